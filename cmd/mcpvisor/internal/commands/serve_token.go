package commands

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"path/filepath"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpvisor/mcpvisor/adapters/homedir"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/tokens"
)

const tokenVariable = "MCPVISOR_TOKEN"

func newServeToken(app *cli.App, f *serveFlags) *cobra.Command {
	return &cobra.Command{
		Use:   "token [PROFILE]",
		Short: "Print the bearer token of the gateway or of a profile",
		Long:  "Print the bearer token of the gateway or of a profile. One that does not exist yet is made.",
		Args:  takes(0, 1, "the name of one profile, or none for the gateway"),
		RunE: func(cmd *cobra.Command, args []string) error {
			profile := ""
			if len(args) > 0 {
				if profile = args[0]; checkProfileName(profile) != nil {
					return cli.Usage(checkProfileName(profile), "")
				}
			}
			set, err := f.loadTokens(cmd.Context(), []string{profile}, true, slog.New(slog.DiscardHandler))
			if err == nil {
				fmt.Fprintln(app.Out, set[profile])
			}
			return err
		},
	}
}

// loadTokens returns a token for each profile. It adds to a file that the operator
// has named only if asked to: replicas that each made their own would not agree.
func (f *serveFlags) loadTokens(ctx context.Context, profiles []string, addToNamed bool, logger *slog.Logger) (set tokens.Set, err error) {
	given, isGiven := os.LookupEnv(tokenVariable)
	if isGiven {
		_ = os.Unsetenv(tokenVariable) // so that no config can pass it on to a server
		profiles = slices.DeleteFunc(slices.Clone(profiles), func(name string) bool { return name == "" })
		logger.Info("the gateway's bearer token is given", "variable", tokenVariable)
	}
	path, state := f.tokenFile, homedir.Default().State
	switch {
	case len(profiles) == 0:
		set = tokens.Set{}
	case path != "" && !addToNamed:
		set, err = tokens.Read(path)
	case path == "" && state == "":
		err = errors.New("there is no state folder for the tokens; set MCPVISOR_HOME, or give --token-file")
	case path == "":
		path = filepath.Join(state, "serve-tokens.json")
		fallthrough
	default:
		set, err = tokens.Ensure(ctx, path, profiles)
	}
	if err != nil {
		return nil, cli.Usage(err, "")
	}
	if lacking := set.Lacking(profiles); len(lacking) > 0 {
		return nil, cli.Usage(fmt.Errorf("%s has no token for %s", path, tokens.Holder(lacking[0])),
			fmt.Sprintf("Add one with 'mcpvisor serve %s --token-file FILE'.", strings.TrimSpace("token "+lacking[0])))
	}
	if len(profiles) > 0 && f.tokenFile != "" { // a plain 'serve token' would print another
		logger.Info("bearer tokens are in the file of --token-file", "file", path)
	} else if len(profiles) > 0 {
		logger.Info("bearer tokens are in a file; 'mcpvisor serve token' prints one", "file", path)
	}
	if isGiven {
		set[""] = strings.TrimSpace(given)
		if err := set.Validate(); err != nil {
			return nil, cli.Usage(fmt.Errorf("%s: %w", tokenVariable, err), "")
		}
	}
	return set, nil
}
