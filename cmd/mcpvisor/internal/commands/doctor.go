package commands

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"math"
	"slices"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
)

func newDoctor(app *cli.App) *cobra.Command {
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "doctor [SERVER...]",
		Short: "Try each server, and say how to fix what fails",
		Long: `Try each server, and say how to fix what fails.

Each is started once, listed and stopped; no tool is called. The exit code is 1
if any failed. Warnings do not change it.`,
		Example: `  mcpvisor doctor
  mcpvisor doctor files --json`,
		ValidArgsFunction: completeNames(math.MaxInt, configured(app, serverNames)),
		RunE:              func(cmd *cobra.Command, names []string) error { return runDoctor(cmd.Context(), app, names, asJSON) },
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array, with one object for each server")
	return cmd
}

func runDoctor(ctx context.Context, app *cli.App, names []string, asJSON bool) error {
	config, err := app.LoadConfig()
	if err != nil {
		return err
	}
	for _, name := range names {
		if _, known := config.Servers[name]; !known {
			return unknownServer(name, serverNames(config))
		}
	}
	maps.DeleteFunc(config.Servers, func(name string, _ mcpvisor.Server) bool { return len(names) > 0 && !slices.Contains(names, name) })

	diagnoses := diagnose(ctx, app, config)
	if ctx.Err() != nil {
		return ctx.Err()
	}
	if asJSON {
		err = app.Out.JSON(diagnoses)
	}
	failures := 0
	for _, diagnosis := range diagnoses {
		if diagnosis.Failure != nil {
			failures++
		}
		if !asJSON {
			printDiagnosis(app.Out, diagnosis)
		}
	}
	_ = app.Out.Flush() // the verdict comes last
	if failures > 0 {
		return fmt.Errorf("%d of %s failed", failures, counted(len(diagnoses), "server"))
	} else if len(diagnoses) == 0 {
		app.Err.Note("the config has no server; add one with 'mcpvisor add' or 'mcpvisor import'")
	}
	return err
}

// diagnose returns the diagnoses sorted by server.
func diagnose(ctx context.Context, app *cli.App, config mcpvisor.Config) []mcpvisor.Diagnosis {
	board := app.Err.Board()
	defer board.Close()
	for name, server := range config.Servers {
		if !server.Policy.Disabled {
			board.Busy(name, "trying")
		}
	}
	diagnoses := []mcpvisor.Diagnosis{}
	for diagnosis := range mcpvisor.Doctor(ctx, config, mcpvisor.WithLogger(app.HostLogger())) {
		if !diagnosis.Disabled {
			board.Done(diagnosis.Server, verdict(diagnosis), diagnosis.Failure == nil)
		}
		diagnoses = append(diagnoses, diagnosis)
	}
	slices.SortFunc(diagnoses, func(a, b mcpvisor.Diagnosis) int { return cmp.Compare(a.Server, b.Server) })
	return diagnoses
}

func verdict(d mcpvisor.Diagnosis) string {
	switch {
	case d.Disabled:
		return "disabled in the config"
	case d.Failure != nil:
		return "failed at " + string(d.Failure.Stage)
	}
	return fmt.Sprintf("%s in %v, protocol %s", counted(d.Tools, "tool"), d.Elapsed.Round(time.Millisecond), d.Info.Revision)
}

func counted(n int, noun string) string {
	if n != 1 {
		noun += "s"
	}
	return fmt.Sprint(n, " ", noun)
}

func printDiagnosis(out *cli.Output, d mcpvisor.Diagnosis) {
	style, mark := cli.Green, "✓"
	switch {
	case d.Disabled:
		style, mark = cli.Dim, "-"
	case d.Failure != nil:
		style, mark = cli.Red, "✗"
	case len(d.Warnings) > 0:
		style, mark = cli.Yellow, "!"
	}
	out.Heading(style, mark, d.Server, verdict(d))
	if d.Failure != nil {
		out.Item(cli.Red, "cause    ", d.Failure.Cause)
		for _, line := range lastWords(d.Stderr) {
			out.Quote("   ", line)
		}
		out.Item(cli.Cyan, "fix      ", d.Failure.Fix)
	}
	for i, warning := range d.Warnings {
		out.Item(cli.Yellow, "warning  ", warning.Cause)
		if warning.Fix != "" && (i+1 == len(d.Warnings) || d.Warnings[i+1].Fix != warning.Fix) {
			out.Item(cli.Cyan, "fix      ", warning.Fix)
		}
	}
}
