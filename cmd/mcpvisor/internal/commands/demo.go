package commands

import (
	"context"
	"fmt"
	"log/slog"

	"github.com/spf13/cobra"

	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/demo"
)

func newDemo(app *cli.App) *cobra.Command {
	cmd := &cobra.Command{
		Use:   "demo",
		Short: "Check the five promises on a built-in server",
		Long: `Check the five promises on a built-in server.

It reads no config and writes only to a temporary folder. If a check fails, the
exit code is 1.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error { return runDemo(cmd.Context(), app) },
	}
	cmd.AddCommand(&cobra.Command{
		Use:    demo.ActorCommand + " ROLE LEDGER ADDRESS",
		Hidden: true,
		Args:   cobra.ExactArgs(3),
		RunE: func(cmd *cobra.Command, args []string) error {
			return demo.Act(cmd.Context(), args[0], args[1], args[2])
		},
	})
	return cmd
}

func runDemo(ctx context.Context, app *cli.App) error {
	out, promises, broken := app.Out, demo.Promises(), 0
	logger := slog.New(slog.DiscardHandler) // the faults are staged, so they are no news
	if app.Verbose {
		logger = app.Logger()
	}
	for i, promise := range promises {
		fmt.Fprintln(out, out.Paint(cli.Bold, fmt.Sprintf("%d. %s", i+1, promise.Title)))
		out.Item("", "", promise.Scene)
		if err := out.Flush(); err != nil {
			return err
		}
		findings, err := promise.Check(ctx, logger)
		if ctx.Err() != nil {
			return ctx.Err()
		}
		for _, finding := range findings {
			out.Item(cli.Green, "✓ ", finding)
		}
		if err != nil {
			broken++
			out.Item(cli.Red, "✗ ", err.Error())
		}
		fmt.Fprintln(out)
	}
	if broken > 0 {
		return fmt.Errorf("%d of %d promises did not hold", broken, len(promises))
	}
	fmt.Fprintf(out, "All %d promises held.\n", len(promises))
	return nil
}
