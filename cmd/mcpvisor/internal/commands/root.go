// Package commands is the command line. Each command has a file, and a line in [Main].
package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
	"github.com/mcpvisor/mcpvisor/internal/version"
)

// Main runs the program and returns its exit code.
func Main() int {
	return cli.Run(func(ctx context.Context, app *cli.App) error {
		cobra.EnableCommandSorting = false
		root := newRoot(app)
		addGroup(root, "Use tools", newTools(app), newCall(app), newServe(app))
		addGroup(root, "Manage servers", newAdd(app), newImport(app), newRemove(app), newTrust(app), newLogin(app), newLogout(app))
		addGroup(root, "Find faults", newStatus(app), newDoctor(app), newLogs(app))
		root.AddCommand(newDemo(app))
		addBuiltins(root)
		return execute(ctx, root)
	})
}

func newRoot(app *cli.App) *cobra.Command {
	root := &cobra.Command{
		Use:   "mcpvisor",
		Short: "Run MCP servers and call their tools",
		Long: `Run MCP servers and call their tools.

Exit codes: 0 done, 1 a tool or server failed, 2 wrong usage or unreadable
config, 3 denied, 4 outcome unknown.`,
		Example: `  mcpvisor demo
  mcpvisor --config mcp.json tools
  mcpvisor call files__read_text_file path=go.mod`,
		Version:       version.Module(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetOut(app.Out)
	root.SetHelpFunc(func(cmd *cobra.Command, _ []string) { app.Out.Help(cmp.Or(cmd.Long, cmd.Short), usageOf(cmd)) })
	flags := root.PersistentFlags()
	flags.StringVarP(&app.ConfigFlag, "config", "c", "", "read `FILE`, not config.yaml in the config folder")
	flags.StringVar(&app.FormatFlag, "format", "", "read that file as `CLIENT` does, such as cursor or codex")
	flags.BoolVarP(&app.Verbose, "verbose", "v", false, "show the host's whole log")
	root.CompletionOptions.SetDefaultShellCompDirective(cobra.ShellCompDirectiveNoFileComp)
	completeFiles(root, "config")
	completeValues(root, "format", formatNames()...)
	return root
}

func addGroup(root *cobra.Command, title string, commands ...*cobra.Command) {
	root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
	for _, cmd := range commands {
		cmd.GroupID = title
		root.AddCommand(cmd)
	}
}

// addBuiltins adds cobra's own commands, which by themselves take a wrong argument for success.
func addBuiltins(root *cobra.Command) {
	root.InitDefaultHelpCmd()
	root.InitDefaultCompletionCmd()
	for _, cmd := range root.Commands() {
		switch cmd.Name() {
		case "completion":
			cmd.RunE = func(cmd *cobra.Command, _ []string) error { return cmd.Help() }
		case "help":
			cmd.Args = func(_ *cobra.Command, args []string) error {
				_, _, err := root.Find(args)
				return err
			}
		}
	}
}

func noArguments(cmd *cobra.Command, args []string) error {
	if len(args) > 0 {
		return fmt.Errorf("%s takes no arguments, but got %q", cmd.Name(), args[0])
	}
	return nil
}

// takes checks the number of a command's arguments, and else says what they are.
func takes(least, most int, what string) cobra.PositionalArgs {
	return func(cmd *cobra.Command, args []string) error {
		if len(args) < least || len(args) > most {
			return fmt.Errorf("%s takes %s", cmd.Name(), what)
		}
		return nil
	}
}

func oneServer(cmd *cobra.Command, args []string) error {
	return takes(1, 1, "the name of one server")(cmd, args)
}

// execute takes any error from before a command runs for wrong usage.
func execute(ctx context.Context, root *cobra.Command) error {
	running := false
	root.PersistentPreRunE = func(cmd *cobra.Command, _ []string) error {
		if flag := root.Flag("config"); flag.Changed && flag.Value.String() == "" {
			return errors.New("--config is empty")
		}
		err := errors.Join(cmd.ValidateRequiredFlags(), cmd.ValidateFlagGroups())
		running = err == nil
		return err
	}
	cmd, err := root.ExecuteContextC(ctx)
	if err == nil || running {
		return err
	}
	// Cobra's suggestions follow its message on further lines.
	message, more, _ := strings.Cut(err.Error(), "\n\n")
	return cli.Usage(errors.New(message), fmt.Sprintf("%sRun '%s --help' for usage.", more, cmd.CommandPath()))
}

// usageOf shows a switch without the "[=true|false]" that pflag appends to a value with an IsBoolFlag method.
func usageOf(cmd *cobra.Command) string {
	cmd.InheritedFlags() // merges them into Flags
	cmd.Flags().VisitAll(func(flag *pflag.Flag) {
		if flag.Value.Type() == "bool" {
			flag.Value = struct{ pflag.Value }{flag.Value}
		}
	})
	return cmd.UsageString()
}
