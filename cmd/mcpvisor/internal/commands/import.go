package commands

import (
	"context"
	"errors"
	"fmt"
	"math"
	"reflect"
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/adapters/approval/terminal"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
)

type importer struct {
	app        *cli.App
	from       string
	all, force bool
	own        map[string]mcpvisor.Server
}

// An offer is a server in another file.
type offer struct {
	name   string
	server mcpvisor.Server
	file   *mcpvisor.FoundConfig
}

func newImport(app *cli.App) *cobra.Command {
	im := importer{app: app}
	cmd := &cobra.Command{
		Use:   "import [NAME...]",
		Short: "Copy servers from other clients into your config file",
		Long: `Copy servers from other clients into your config file.

Lists the servers of the installed clients and of this folder's approved files,
and copies those that you name, or asks on a terminal. It starts none of them.`,
		Example: `  mcpvisor import
  mcpvisor import files tickets
  mcpvisor import --all --from servers.json --format cursor`,
		ValidArgsFunction: completeNames(math.MaxInt, func() []string {
			offers, _ := im.find() // a shell has no place for errors
			return namesOf(offers)
		}),
		Args: func(cmd *cobra.Command, names []string) error {
			switch {
			case im.all && len(names) > 0:
				return errors.New("give names or --all, not both")
			case im.from == "" && (app.FormatFlag != "" || cmd.Flag("from").Changed):
				return errors.New("name a file with --from")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, names []string) error { return im.run(cmd.Context(), names) },
	}
	cmd.Flags().StringVar(&im.from, "from", "", "look only in `FILE`")
	cmd.Flags().BoolVar(&im.all, "all", false, "copy every server that can be copied")
	cmd.Flags().BoolVarP(&im.force, "force", "f", false, "replace servers of the same name")
	completeFiles(cmd, "from")
	return cmd
}

func (im importer) run(ctx context.Context, names []string) error {
	im.own = ownConfig(im.app).Servers
	offers, err := im.find()
	if err != nil {
		return err
	}
	im.list(offers)
	if err := im.app.Out.Flush(); err != nil {
		return err
	}
	if len(names) > 0 {
		offers, err = named(offers, names)
	} else {
		offers, err = im.choose(ctx, offers)
	}
	if err != nil || len(offers) == 0 {
		return err
	}
	servers := map[string]mcpvisor.Server{}
	for _, o := range offers {
		servers[o.name] = o.server
		for _, warning := range o.server.Warnings {
			im.app.Err.Note(o.name + ": " + warning)
		}
	}
	return addServers(ctx, im.app, "", servers, im.force)
}

// find takes nothing from an unapproved file: a copy would run without approval.
func (im importer) find() (offers []offer, err error) {
	discovery := mcpvisor.Discover(".")
	var files []mcpvisor.FoundConfig
	if im.from == "" {
		files = append(discovery.ClientFiles(), discovery.ProjectFiles()...)
	} else {
		files = append(files, discovery.Open(im.from, im.app.FormatFlag))
	}
	for _, file := range files {
		unapproved := cli.ShortPath(file.Path) + " is not approved; review it with 'mcpvisor trust' to import from it"
		switch {
		case file.Err != nil && im.from != "":
			return nil, cli.Usage(file.Err, "")
		case file.Err != nil:
			im.app.Err.Note("skipped: " + file.Err.Error())
		case file.Unapproved && im.from != "":
			return nil, declined(unapproved)
		case file.Unapproved:
			im.app.Err.Note(unapproved)
		default:
			for _, name := range serverNames(file.Config) {
				offers = append(offers, offer{name, file.Config.Servers[name], &file})
			}
		}
	}
	return offers, nil
}

func namesOf(offers []offer) (names []string) {
	for _, o := range offers {
		names = append(names, o.name)
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// named leaves a broken or existing server for the edit to refuse.
func named(offers []offer, names []string) (chosen []offer, err error) {
	for _, name := range names {
		matches := slices.DeleteFunc(slices.Clone(offers), func(o offer) bool { return o.name != name })
		if len(matches) == 0 {
			return nil, cli.Usage(fmt.Errorf("found no server %q to import", name), didYouMean(nearest(name, namesOf(offers))))
		}
		if slices.ContainsFunc(matches, matches[0].differsFrom) {
			return nil, cli.Usage(fmt.Errorf("several files have a server %q, and they differ", name), "Choose one with --from FILE.")
		}
		chosen = append(chosen, matches[0])
	}
	return chosen, nil
}

func (o offer) differsFrom(other offer) bool {
	return !reflect.DeepEqual(o.server.Endpoint, other.server.Endpoint) || !reflect.DeepEqual(o.server.Policy, other.server.Policy)
}

// choose takes all that can be copied, or asks about each. Of two with one name, the first chosen wins.
func (im importer) choose(ctx context.Context, offers []offer) (chosen []offer, err error) {
	prompt, taken := terminal.New(), map[string]offer{}
	for _, o := range offers {
		_, exists := im.own[o.name]
		first, repeated := taken[o.name]
		if repeated && first.differsFrom(o) {
			im.app.Err.Note(fmt.Sprintf("server %q comes from %s; the one in %s differs", o.name, cli.ShortPath(first.file.Path), cli.ShortPath(o.file.Path)))
		}
		if repeated || o.server.Err != nil || exists && !im.force {
			continue
		}
		yes := im.all
		if !yes && im.app.Out.IsTerminal {
			yes, err = prompt.Confirm(ctx, fmt.Sprintf("Import %q from %s?", o.name, source(o.file)))
		}
		switch {
		case errors.Is(err, terminal.ErrNoTerminal), !im.all && !im.app.Out.IsTerminal:
			im.app.Err.Note("nothing was imported; name the servers, or pass --all")
			return nil, nil
		case err != nil:
			return nil, err
		case yes:
			chosen, taken[o.name] = append(chosen, o), o
		}
	}
	if len(offers) == 0 {
		im.app.Err.Note("found no server to import; name a file with --from, or use 'mcpvisor add'")
	} else if len(chosen) == 0 {
		im.app.Err.Note("nothing was imported")
	}
	return chosen, nil
}
