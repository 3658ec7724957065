package commands

import (
	"errors"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
)

var webAddress = regexp.MustCompile(`^(?i:https?://[^/\s]|\$\{)`)

type addFlags struct {
	env, headers          []string
	cwd, trust, transport string
	oauth, force          bool
}

func newAdd(app *cli.App) *cobra.Command {
	var f addFlags
	cmd := &cobra.Command{
		Use:   "add NAME [flags] {URL | -- COMMAND [ARG...]}",
		Short: "Add a server to your config file",
		Long: `Add a server to your config file, which is made if it is missing.

The rest of the file stays as it is. To keep a secret out of it, write a
variable in single quotes, as in '${TOKEN}'.`,
		Example: `  mcpvisor add files -- npx -y @modelcontextprotocol/server-filesystem ~/notes
  mcpvisor add tickets https://tickets.example.com/mcp --oauth --trust untrusted`,
		Args: func(cmd *cobra.Command, args []string) error {
			if dash := cmd.ArgsLenAtDash(); dash == 1 && len(args) > 1 || dash < 0 && len(args) == 2 && webAddress.MatchString(args[1]) {
				return nil
			}
			return errors.New("give a name, and then an http or https URL, or -- and a command")
		},
		ValidArgsFunction: func(_ *cobra.Command, args []string, _ string) ([]string, cobra.ShellCompDirective) {
			if len(args) == 0 {
				return nil, cobra.ShellCompDirectiveNoFileComp
			}
			return nil, cobra.ShellCompDirectiveDefault
		},
		RunE: func(cmd *cobra.Command, args []string) error {
			server, err := f.server(args[1:], cmd.ArgsLenAtDash() < 0 || len(args) == 2 && strings.Contains(args[1], "://"))
			if err != nil {
				return cli.Usage(err, "")
			}
			return addServers(cmd.Context(), app, app.FormatFlag, map[string]mcpvisor.Server{args[0]: server}, f.force)
		},
	}
	flags := cmd.Flags()
	flags.StringArrayVarP(&f.env, "env", "e", nil, "give a command the variable `NAME=VALUE`; NAME alone refers to yours")
	flags.StringVar(&f.cwd, "cwd", "", "run a command in `FOLDER`")
	flags.StringArrayVarP(&f.headers, "header", "H", nil, "send a URL the header `'NAME: VALUE'`")
	flags.BoolVar(&f.oauth, "oauth", false, "log in to a URL with OAuth")
	flags.StringVar(&f.transport, "transport", "", "reach a URL by `KIND`: http or sse")
	flags.StringVar(&f.trust, "trust", "", "`LEVEL`: full, or untrusted to be asked before a tool writes")
	flags.BoolVarP(&f.force, "force", "f", false, "replace a server of the same name")
	_ = cmd.MarkFlagDirname("cwd")
	completeValues(cmd, "transport", "http", "sse")
	completeValues(cmd, "trust", string(mcpvisor.TrustFull), string(mcpvisor.Untrusted))
	cmd.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		if before := cmd.Flags().Args(); len(before) > 1 && !webAddress.MatchString(before[1]) {
			return fmt.Errorf("%w; put -- before the server's command", err)
		}
		return err
	})
	return cmd
}

// server quotes no value in its errors: it may be a secret.
func (f addFlags) server(target []string, remote bool) (s mcpvisor.Server, err error) {
	e := &s.Endpoint
	switch s.Policy.Trust = mcpvisor.Trust(f.trust); {
	case !slices.Contains([]mcpvisor.Trust{"", mcpvisor.TrustFull, mcpvisor.Untrusted}, s.Policy.Trust):
		return s, errors.New("--trust takes full or untrusted")
	case remote && (f.env != nil || f.cwd != ""):
		return s, errors.New("--env and --cwd are for a command, not for a URL")
	case remote:
		e.URL, e.Transport, e.OAuth.Enabled = target[0], mcpvisor.Transport(f.transport), f.oauth
		e.Headers, err = namedValues(f.headers, ":", "--header takes 'NAME: VALUE', once for each name", strings.TrimSpace)
		return s, err
	case f.headers != nil || f.oauth || f.transport != "" && f.transport != "stdio":
		return s, errors.New("--header, --oauth and --transport are for a URL, not for a command")
	}
	e.Command, e.Args, e.Dir = target[0], target[1:], absolute(f.cwd)
	if e.Dir == "" && filepath.Base(e.Command) != e.Command {
		e.Command = absolute(e.Command)
	}
	for i, variable := range f.env {
		if !strings.Contains(variable, "=") {
			f.env[i] += "=${" + variable + "}"
		}
	}
	e.Env, err = namedValues(f.env, "=", "--env takes NAME=VALUE, once for each name", strings.Clone)
	return s, err
}

func namedValues(flags []string, separator, usage string, tidy func(string) string) (map[string]string, error) {
	values := map[string]string{}
	for _, flag := range flags {
		name, value, ok := strings.Cut(flag, separator)
		if _, repeated := values[tidy(name)]; !ok || name == "" || repeated {
			return nil, errors.New(usage)
		}
		values[tidy(name)] = tidy(value)
	}
	return values, nil
}

// absolute ties a path to the working folder, since the entry will be used from others.
func absolute(path string) string {
	if full, err := filepath.Abs(path); err == nil && path != "" && path[0] != '~' && !strings.HasPrefix(path, "${") {
		return full
	}
	return path
}
