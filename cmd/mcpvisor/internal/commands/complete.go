package commands

import (
	"slices"

	"github.com/spf13/cobra"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/adapters/configfile"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
)

// completeNames offers the names that are not given yet, for up to limit arguments.
func completeNames(limit int, names func() []string) cobra.CompletionFunc {
	return func(_ *cobra.Command, args []string, _ string) (offers []string, _ cobra.ShellCompDirective) {
		if len(args) < limit {
			offers = slices.DeleteFunc(names(), func(name string) bool { return slices.Contains(args, name) || !plainWord.MatchString(name) })
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
}

// configured picks names from the config: none if it cannot be read.
func configured(app *cli.App, pick func(mcpvisor.Config) []string) func() []string {
	return func() []string {
		config, _ := app.LoadConfig()
		return pick(config)
	}
}

func completeValues(cmd *cobra.Command, flag string, values ...string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(values, cobra.ShellCompDirectiveNoFileComp)) // fails only for a flag that is not there
}

func completeFiles(cmd *cobra.Command, flag string) {
	_ = cmd.RegisterFlagCompletionFunc(flag, cobra.FixedCompletions(nil, cobra.ShellCompDirectiveDefault))
}

func formatNames() []string {
	names := []string{string(configfile.Native)}
	for _, client := range configfile.Clients("", "") {
		names = append(names, string(client.Format))
	}
	slices.Sort(names)
	return slices.Compact(names)
}
