package commands

import (
	"fmt"

	"github.com/spf13/cobra"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
)

func newLogout(app *cli.App) *cobra.Command {
	return &cobra.Command{
		Use:   "logout SERVER",
		Short: "Forget a server's OAuth tokens",
		Long: `Forget a server's OAuth tokens.

Hosts that are running stop using them. They are not revoked at their issuer.`,
		Args:              oneServer,
		ValidArgsFunction: completeNames(1, configured(app, oauthServers)),
		RunE: func(cmd *cobra.Command, args []string) error {
			return withOAuthServer(app, args[0], func(host *mcpvisor.Host) error {
				if err := host.Logout(cmd.Context(), args[0]); err != nil {
					return err
				}
				app.Err.Done(fmt.Sprintf("logged out of server %q", args[0]))
				return nil
			})
		},
	}
}
