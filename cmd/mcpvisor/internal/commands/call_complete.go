package commands

import (
	"context"
	"maps"
	"regexp"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
)

const (
	completionPatience = 5 * time.Second
	// unfinished is for what the user goes on typing.
	unfinished = cobra.ShellCompDirectiveNoFileComp | cobra.ShellCompDirectiveNoSpace
)

// plainWord is all that is offered of a server's or a file's text, since completion scripts expand theirs.
var plainWord = regexp.MustCompile(`^[\pL\pN_.=/@-]+$`)

// completeCall offers servers, then the tools of one, then their parameters. It
// starts a server only once its name is typed in full, and its tools are not cached.
func completeCall(app *cli.App) cobra.CompletionFunc {
	return func(cmd *cobra.Command, args []string, typed string) (offers []string, directive cobra.ShellCompDirective) {
		config, err := app.LoadConfig()
		if directive = cobra.ShellCompDirectiveNoFileComp; err != nil {
			return nil, directive
		}
		offer := func(name string) {
			if !strings.HasPrefix(typed, namePrefix) {
				name = strings.TrimPrefix(name, namePrefix)
			}
			if strings.HasPrefix(name, typed) {
				offers = append(offers, name)
			}
		}
		for _, name := range serverNames(config) {
			server := config.Servers[name]
			if start := namePrefix + notInNames.ReplaceAllString(name, "_") + nameSeparator; len(args) == 0 && !server.Policy.Disabled && start != catalogName(typed) {
				offer(start)
			}
			server.Policy.Lazy = true
			config.Servers[name] = server
		}
		if len(offers) > 0 {
			return offers, unfinished
		}

		ctx, cancel := context.WithTimeout(cmd.Context(), completionPatience)
		defer cancel()
		_ = app.WithHost(config, func(host *mcpvisor.Host) error { // a shell has no place for errors
			_, stop := showStarts(ctx, app, host, cancel)
			defer stop()
			tool, err := host.Tool(ctx, catalogName(append(args, typed)[0]))
			if len(args) == 0 {
				for _, tool := range host.Tools() {
					offer(tool.Name)
				}
			} else if err == nil {
				offers, directive = completePair(parametersOf(tool), args[1:], typed)
			}
			return err
		})
		return offers, directive
	}
}

func completePair(all parameters, given []string, typed string) (offers []string, _ cobra.ShellCompDirective) {
	offer := func(word, remark string) {
		if plainWord.MatchString(word) && strings.HasPrefix(word, typed) {
			offers = append(offers, word+remark)
		}
	}
	if key, _, hasValue := strings.Cut(typed, "="); hasValue {
		for _, choice := range all.byName[key].choices() {
			if word := key + "=" + choice; strings.HasPrefix(word, typed) && !plainWord.MatchString(word) {
				return nil, cobra.ShellCompDirectiveNoFileComp // the shell would take the rest for all there is
			}
			offer(key+"="+choice, "")
		}
		return offers, cobra.ShellCompDirectiveNoFileComp
	}
	for _, key := range slices.Sorted(maps.Keys(all.byName)) {
		if all.byName[key].admits("array") || !slices.ContainsFunc(given, func(pair string) bool { return strings.HasPrefix(pair, key+"=") }) {
			offer(key+"=", "\t"+all.describe(key))
		}
	}
	return offers, unfinished
}
