package commands

import (
	"errors"
	"fmt"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/front"
	"github.com/mcpvisor/mcpvisor/gateway"
)

type serveFlags struct {
	gateway      gateway.Options
	drainTimeout time.Duration

	// These apply to HTTP alone.
	address, tokenFile      string
	names, profiles, grants []string
}

func newServe(app *cli.App) *cobra.Command {
	var f serveFlags
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Serve all servers as one MCP server",
		Long: `Serve all servers as one MCP server, with tools named SERVER__TOOL. The config
is reloaded when it changes.

On stdio it ends with its client. With --http, many clients share the servers at
/mcp, and each sends the bearer token that 'mcpvisor serve token' prints.`,
		Example: `  mcpvisor serve
  mcpvisor serve --http 8080
  mcpvisor serve --http 8080 --profile team=team.yaml --grant team=local-servers`,
		Args: takes(0, 0, "no arguments; an address goes after --http"),
		RunE: func(cmd *cobra.Command, _ []string) error {
			if err := f.check(cmd.Flags().Changed); err != nil {
				return cli.Usage(err, "")
			}
			return runServe(cmd.Context(), app, &f)
		},
	}
	flags := cmd.Flags()
	flags.StringVar(&f.address, "http", "", "serve HTTP at `ADDR`: a port on loopback, or HOST:PORT")
	flags.BoolVar(&f.gateway.Search, "search", false, "offer tools that search the catalog, in place of all of it")
	flags.BoolVar(&f.gateway.Stateless, "stateless", false, "keep no sessions, so that any replica can take any request")
	flags.BoolVar(&f.gateway.TrustRoots, "trust-roots", false, "pass on the roots of clients that have your own token")
	flags.DurationVar(&f.gateway.IdleTimeout, "idle-timeout", 30*time.Minute, "forget a client that is silent for this `TIME`")
	flags.IntVar(&f.gateway.MaxClients, "max-clients", 1024, "let one token have at most `N` clients")
	flags.DurationVar(&f.drainTimeout, "drain-timeout", 20*time.Second, "give running calls this `TIME` after Ctrl-C or SIGTERM")
	flags.StringSliceVar(&f.names, "allow-host", nil, "also answer to this `NAME`, such as a proxy's")
	flags.StringArrayVar(&f.profiles, "profile", nil, "serve `NAME=FILE`, another config, to a token of its own")
	flags.StringArrayVar(&f.grants, "grant", nil, "allow a profile more, as `NAME=GRANT,...`: "+grantNames)
	cmd.PersistentFlags().StringVar(&f.tokenFile, "token-file", "", "take the tokens from `FILE`, not from the state folder")
	completeFiles(cmd, "token-file")
	cmd.AddCommand(newServeToken(app, &f))
	return cmd
}

// check also brings the address and the names into the form that the front takes.
func (f *serveFlags) check(given func(flag string) bool) (err error) {
	if f.drainTimeout <= 0 || f.gateway.IdleTimeout <= 0 || f.gateway.MaxClients <= 0 {
		return errors.New("--drain-timeout, --idle-timeout and --max-clients must be above zero")
	}
	if !given("http") {
		for _, flag := range []string{"stateless", "trust-roots", "idle-timeout", "max-clients", "allow-host", "profile", "grant", "token-file"} {
			if given(flag) {
				return fmt.Errorf("--%s needs --http", flag)
			}
		}
		return nil
	}
	for i, name := range f.names {
		if f.names[i], err = front.HostName(name); err != nil {
			return fmt.Errorf("--allow-host: %w", err)
		}
	}
	if f.address, err = front.ListenAddress(f.address); err != nil {
		return fmt.Errorf("--http: %w", err)
	}
	return nil
}
