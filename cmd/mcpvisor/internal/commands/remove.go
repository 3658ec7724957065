package commands

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/adapters/approval/terminal"
	"github.com/mcpvisor/mcpvisor/adapters/configedit"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
)

func newRemove(app *cli.App) *cobra.Command {
	return &cobra.Command{
		Use:               "remove NAME",
		Aliases:           []string{"rm"},
		SuggestFor:        []string{"delete"},
		Short:             "Remove a server from your config file",
		Args:              oneServer,
		ValidArgsFunction: completeNames(1, func() []string { return serverNames(ownConfig(app)) }),
		RunE: func(cmd *cobra.Command, args []string) error {
			name := args[0]
			path, err := editConfig(app, app.FormatFlag, func(file configedit.File) error { return file.Remove(cmd.Context(), name) })
			if errors.Is(err, configedit.ErrNotFound) {
				return cli.Usage(err, explainNotOwn(app, name))
			} else if err == nil {
				app.Err.Done(fmt.Sprintf("removed server %q from %s", name, cli.ShortPath(path)))
			}
			return err
		},
	}
}

// explainNotOwn knows that the other commands also show a project's servers.
func explainNotOwn(app *cli.App, name string) string {
	for _, file := range mcpvisor.Discover(".").ProjectFiles() {
		if _, has := file.Config.Servers[name]; has && app.ConfigFlag == "" {
			return fmt.Sprintf("It comes from %s. Edit that file, or run 'mcpvisor trust --revoke'.", terminal.EscapeLine(cli.ShortPath(file.Path)))
		}
	}
	return offerNames(name, serverNames(ownConfig(app)))
}
