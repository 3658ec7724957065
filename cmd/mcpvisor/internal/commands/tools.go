package commands

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
)

func newTools(app *cli.App) *cobra.Command {
	var asJSON bool
	var dialect mcpvisor.Dialect
	cmd := &cobra.Command{
		Use:        "tools",
		SuggestFor: []string{"list", "ls"},
		Short:      "List the tools of all servers",
		Long: `List the tools of all servers.

If a server fails, the others' tools are still listed, and the exit code is 1.

With --dialect, print the JSON array that the model API takes as a request's
tools. With --json as well, print the usual array with that dialect's schemas.`,
		Args: noArguments,
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := dialect.Validate(); err != nil && cmd.Flags().Changed("dialect") {
				return cli.Usage(err, "")
			}
			config, err := app.LoadConfig()
			if err != nil {
				return err
			}
			return app.WithHost(config, func(host *mcpvisor.Host) error { return listTools(cmd.Context(), app, host, asJSON, dialect) })
		},
	}
	cmd.Flags().BoolVar(&asJSON, "json", false, "print a JSON array, with the input schemas")
	var names []string
	for _, d := range mcpvisor.Dialects() {
		names = append(names, string(d))
	}
	cmd.Flags().StringVar((*string)(&dialect), "dialect", "", "convert for a model `API`: "+strings.Join(names, ", "))
	completeValues(cmd, "dialect", names...)
	return cmd
}

func listTools(ctx context.Context, app *cli.App, host *mcpvisor.Host, asJSON bool, dialect mcpvisor.Dialect) (err error) {
	_, stop := showStarts(ctx, app, host, nil)
	_ = host.Start(ctx) // the status has every failure, not only those of required servers
	stop()
	if ctx.Err() != nil {
		return ctx.Err()
	}
	servers, tools := host.Status(), host.Tools()
	switch {
	case dialect != "":
		err = printDialect(app, mcpvisor.ForDialect(host, dialect).Definitions(), asJSON)
	case asJSON:
		err = printToolsJSON(app.Out, tools)
	case len(tools) > 0:
		printToolsTable(app.Out, tools)
	}
	_ = app.Out.Flush() // failures come last, where they are seen

	for _, server := range servers {
		if failed(server) {
			reportFailure(app, "", server)
			err = cli.ErrReported
		}
	}
	if errors.Is(err, cli.ErrReported) && app.Err.IsTerminal {
		app.Err.Note(askTheDoctor)
	}
	if err == nil && len(tools) == 0 {
		app.Err.Note("no enabled server in the config offers a tool")
	}
	return err
}

func printToolsTable(out *cli.Output, tools []mcpvisor.Tool) {
	rows := make([][]string, len(tools))
	for i, tool := range tools {
		rows[i] = []string{tool.Name, tool.Server, tool.Description}
	}
	out.Table([]string{"NAME", "SERVER", "DESCRIPTION"}, rows)
}

func printToolsJSON(out *cli.Output, tools []mcpvisor.Tool) error {
	type entry struct {
		Name        string          `json:"name"`
		Server      string          `json:"server"`
		Description string          `json:"description"`
		InputSchema json.RawMessage `json:"inputSchema"`
	}
	entries := make([]entry, len(tools))
	for i, tool := range tools {
		entries[i] = entry{tool.Name, tool.Server, tool.Description, tool.InputSchema}
	}
	return out.JSON(entries)
}

func printDialect(app *cli.App, definitions mcpvisor.ToolDefinitions, asJSON bool) (err error) {
	if asJSON {
		err = printToolsJSON(app.Out, definitions.Tools)
	} else {
		err = app.Out.JSON(definitions.JSON)
	}
	_ = app.Out.Flush()
	for _, tool := range definitions.LeftOut {
		app.Err.Note(fmt.Sprintf("%s is left out: %s", tool.Name, tool.Reason))
	}
	if moved := len(definitions.Moved); moved > 0 {
		app.Err.Note(fmt.Sprintf("constraints that the dialect lacks were moved into descriptions: %d", moved))
	}
	return err
}
