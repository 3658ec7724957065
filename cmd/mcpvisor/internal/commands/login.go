package commands

import (
	"bufio"
	"context"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/adapters/approval/terminal"
	"github.com/mcpvisor/mcpvisor/adapters/oauth/browser"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
)

func newLogin(app *cli.App) *cobra.Command {
	prompt := browser.Prompt{Paste: readPasted}
	cmd := &cobra.Command{
		Use:   "login SERVER",
		Short: "Log in to a server that uses OAuth",
		Long: `Log in to a server that uses OAuth.

The login page's address is printed, and opened if this machine has a browser.
Over SSH, open it in your own browser, and paste the address that it ends at.
Hosts that are running pick the login up by themselves.`,
		Args:              oneServer,
		ValidArgsFunction: completeNames(1, configured(app, oauthServers)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withOAuthServer(app, args[0], func(host *mcpvisor.Host) error {
				if err := host.Login(cmd.Context(), args[0], prompt); err != nil {
					return err
				}
				app.Err.Done(fmt.Sprintf("logged in to server %q", args[0]))
				return nil
			})
		},
	}
	cmd.Flags().BoolVar(&prompt.PrintOnly, "no-browser", false, "only print the address")
	return cmd
}

// readPasted returns the first line of stdin that is not blank, or "" at its end.
func readPasted(ctx context.Context) (string, error) {
	return cli.Interruptible(ctx, func() (string, error) {
		for lines := bufio.NewScanner(os.Stdin); lines.Scan(); {
			if line := strings.TrimSpace(lines.Text()); line != "" {
				return line, nil
			}
		}
		return "", nil
	})
}

func withOAuthServer(app *cli.App, name string, use func(*mcpvisor.Host) error) error {
	config, err := app.LoadConfig()
	if err != nil {
		return err
	}
	hint := "Give a server's entry a url and `auth: oauth`."
	if names := oauthServers(config); len(names) > 0 {
		hint = "These use OAuth: " + terminal.EscapeLine(strings.Join(names, ", "))
	}
	switch server, known := config.Servers[name]; {
	case !known:
		hint = strings.TrimSpace(didYouMean(nearest(name, serverNames(config))) + "\n" + hint)
		return cli.Usage(fmt.Errorf("the config has no server %q", name), hint)
	case server.Validate() != nil:
		return cli.Usage(fmt.Errorf("server %q: %w", name, server.Validate()), "")
	case !server.Endpoint.OAuth.Enabled:
		return cli.Usage(fmt.Errorf("server %q does not use OAuth", name), hint)
	}
	return app.WithHost(config, use)
}

func oauthServers(config mcpvisor.Config) []string {
	return slices.DeleteFunc(serverNames(config), func(name string) bool { return !config.Servers[name].Endpoint.OAuth.Enabled })
}
