package commands

import (
	"context"
	"os"
	"path/filepath"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/adapters/homedir"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/board"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
)

const watchInterval = time.Second

// An overview has the running gateways or, if there is none, the configured servers.
type overview struct {
	Gateways   []board.Report    `json:"gateways"`
	Configured []mcpvisor.Status `json:"configured,omitzero"`

	failures []error
}

func newStatus(app *cli.App) *cobra.Command {
	var asJSON, watch bool
	cmd := &cobra.Command{
		Use:   "status",
		Short: "Show the servers of the running gateways",
		Long: `Show the servers of each running 'mcpvisor serve', or with --config of those
that serve that file.

With none running, show the config and what the cache knows. No server is started.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if watch {
				return watchStatus(cmd.Context(), app, asJSON)
			}
			found, err := takeOverview(cmd.Context(), app)
			if err == nil {
				err = found.print(app.Out, app.Err, asJSON)
			}
			if err == nil && len(found.failures) > 0 {
				return cli.ErrReported
			}
			return err
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON object")
	cmd.Flags().BoolVarP(&watch, "watch", "w", false, "show it anew each second, until Ctrl-C")
	return cmd
}

func watchStatus(ctx context.Context, app *cli.App, asJSON bool) error {
	pages := app.Pages()
	defer pages.Close()
	for {
		found, err := takeOverview(ctx, app)
		if err != nil {
			return err
		}
		if err := pages.Show(func(out *cli.Output, messages *cli.Messages) error { return found.print(out, messages, asJSON) }); err != nil {
			return err
		}
		select {
		case <-time.After(watchInterval):
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func takeOverview(ctx context.Context, app *cli.App) (found overview, err error) {
	found.Gateways, found.failures = board.In(homedir.Default().State).Read(ctx)
	if app.ConfigFlag != "" {
		found.Gateways = slices.DeleteFunc(found.Gateways, func(g board.Report) bool { return !sameConfig(g.Config, app.ConfigFlag) })
	}
	if len(found.Gateways) > 0 {
		return found, ctx.Err()
	}
	found.Gateways = []board.Report{}
	if len(found.failures) > 0 {
		return found, ctx.Err()
	}
	config, err := app.LoadConfig()
	if err == nil {
		found.Configured, err = statusFromCache(ctx, config)
	}
	return found, err
}

func sameConfig(served, named string) bool {
	absolute, _ := filepath.Abs(named)
	a, errA := os.Stat(served)
	b, errB := os.Stat(named)
	return served == absolute || errA == nil && errB == nil && os.SameFile(a, b)
}

func (found overview) print(out *cli.Output, messages *cli.Messages, asJSON bool) error {
	switch {
	case asJSON:
		if err := out.JSON(found); err != nil {
			return err
		}
	case found.Configured != nil:
		printConfigured(out, found.Configured)
	default:
		printGateways(out, found.Gateways, time.Now())
	}
	err := out.Flush()
	if found.Configured != nil && !asJSON {
		messages.Note("no gateway is running; this is from the config and the cache")
	}
	for _, failure := range found.failures {
		messages.Error(failure.Error())
	}
	return err
}
