package commands

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/adapters/approval/terminal"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
)

func newTrust(app *cli.App) *cobra.Command {
	var yes, revoke bool
	cmd := &cobra.Command{
		Use:   "trust [SERVER]",
		Short: "Approve this folder's config files, or a server's changed tools",
		Long: `Approve this folder's config files, or a server's changed tools.

A config file in the working folder can run any command, so it is ignored until
its exact content is approved here.

An untrusted server's tools are pinned at first sight. One that is new or
changed later is withheld until it is accepted with 'trust SERVER'.`,
		Args:              takes(0, 1, "the name of one server, or none for this folder's files"),
		ValidArgsFunction: completeNames(1, configured(app, serverNames)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return reviewProject(cmd.Context(), app, yes, revoke)
			} else if revoke {
				return cli.Usage(errors.New("--revoke is for this folder's config files, and takes no server"), "")
			}
			config, err := app.LoadConfig()
			if err != nil {
				return err
			}
			server, known := config.Servers[args[0]]
			switch {
			case !known:
				return unknownServer(args[0], serverNames(config))
			case server.Err == nil && server.Policy.Trust.Full():
				app.Err.Note(fmt.Sprintf("server %q is trusted, so its tools are not pinned", args[0]))
				return nil
			}
			return app.WithHost(config, func(host *mcpvisor.Host) error { return reviewTools(cmd.Context(), app, host, args[0], yes) })
		},
	}
	cmd.Flags().BoolVarP(&yes, "yes", "y", false, "accept without asking")
	cmd.Flags().BoolVar(&revoke, "revoke", false, "take back the approval of this folder's config files")
	return cmd
}

func reviewTools(ctx context.Context, app *cli.App, host *mcpvisor.Host, name string, yes bool) error {
	app.Err.Status("Starting the server…")
	err := host.Reconnect(ctx, name) // the live list, not the cached one
	app.Err.Status("")
	if err != nil {
		return err
	}
	server := host.Server(name)
	changes := server.Withheld()
	if len(changes) == 0 {
		app.Err.Note(fmt.Sprintf("the tools of server %q are as pinned", name))
		return nil
	}
	for _, change := range changes {
		printDiff(app.Out, change)
	}
	if err := confirm(ctx, app, yes, fmt.Sprintf("Accept these tools of server %q?", name)); err != nil {
		return err
	}
	if err := server.Accept(ctx, changes...); err != nil {
		return err
	}
	app.Err.Done(fmt.Sprintf("accepted %s of server %q", counted(len(changes), "tool"), name))
	return nil
}

// printDiff spells out invisible characters even into a pipe: they are what a review is for.
func printDiff(out *cli.Output, change mcpvisor.ToolChange) {
	what := "changed"
	if change.Pinned == nil {
		what = "new"
	}
	fmt.Fprintf(out, "%s (%s)\n", out.Paint(cli.Bold, change.Name), what)
	for line := range strings.Lines(terminal.Escape(change.Diff())) {
		line = strings.TrimSuffix(line, "\n")
		if style, styled := map[byte]cli.Style{'+': cli.Green, '-': cli.Red, '@': cli.Cyan}[(line + " ")[0]]; styled {
			line = out.Paint(style, line)
		}
		fmt.Fprintln(out, line)
	}
}

// confirm returns an error that matches ErrDenied for anything but a yes.
func confirm(ctx context.Context, app *cli.App, yes bool, question string) error {
	// Nothing is accepted that could not be shown.
	if err := app.Out.Flush(); yes || err != nil {
		return err
	}
	yes, err := terminal.New().Confirm(ctx, question)
	switch {
	case errors.Is(err, terminal.ErrNoTerminal):
		return declined("there is no terminal to ask on; pass --yes to accept")
	case err == nil && !yes:
		return declined("nothing was accepted")
	}
	return err
}

func declined(why string) error { return cli.Reword(mcpvisor.ErrDenied, why) }
