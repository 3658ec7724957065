// Package cli holds what all commands share: the config, the host, the
// standard streams, signals and exit codes.
package cli

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"strings"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/adapters/homedir"
)

const exampleConfig = `  mcp_servers:
    files:
      command: npx
      args: ["-y", "@modelcontextprotocol/server-filesystem", "."]`

// An App is one run of the program.
type App struct {
	// ConfigFlag, FormatFlag and Verbose are the global flags.
	ConfigFlag string
	FormatFlag string
	Verbose    bool

	Out *Output
	Err *Messages

	noted bool // the unapproved files
}

// Run runs a command until it returns or a signal ends its context, reports
// its error and returns the exit code.
func Run(command func(context.Context, *App) error) int {
	ctx, stop := watchSignals()
	defer stop()
	app := &App{Out: newOutput(ctx, os.Stdout), Err: &Messages{Screen: screenOf(os.Stderr), w: os.Stderr}}
	err := command(ctx, app)
	if flushErr := app.Out.Flush(); err == nil {
		err = flushErr
	}
	app.Err.Status("")
	return app.report(ctx, err)
}

// ConfigPath returns the user's own file, or the one named with --config.
func (a *App) ConfigPath() (string, error) {
	if a.ConfigFlag != "" {
		return a.ConfigFlag, nil
	}
	dir := homedir.Default().Config
	if dir == "" {
		return "", Usage(errors.New("there is no config folder"), "Set MCPVISOR_HOME, or name a file with --config.")
	}
	return filepath.Join(dir, "config.yaml"), nil
}

// LoadConfig reads the file named with --config, or else the user's own and the
// approved files of the working folder.
func (a *App) LoadConfig() (config mcpvisor.Config, err error) {
	path, err := a.ConfigPath()
	switch {
	case err != nil:
		return config, err
	case a.ConfigFlag != "":
		config, err = mcpvisor.LoadConfig(path, mcpvisor.ConfigFormat(a.FormatFlag))
	case a.FormatFlag != "":
		return config, Usage(errors.New("--format needs a file"), "Name one with --config.")
	default:
		var unapproved []mcpvisor.FoundConfig
		config, unapproved, err = mcpvisor.Discover(".").Load()
		for _, file := range unapproved {
			if !a.noted {
				a.Err.Note(ShortPath(file.Path) + " is not approved, so it is ignored; review it with 'mcpvisor trust'")
			}
		}
		a.noted = true
	}
	switch {
	case errors.Is(err, fs.ErrNotExist):
		return config, Usage(fmt.Errorf("there is no config file at %s", path),
			"Run 'mcpvisor import' or 'mcpvisor add', name another file with --config, or create it:\n\n"+exampleConfig)
	case err != nil:
		return config, Usage(err, "")
	}
	return config, nil
}

// ShortPath spells a path from the working folder or the home folder, if it lies in one.
func ShortPath(path string) string {
	working, _ := os.Getwd()
	home, _ := os.UserHomeDir()
	if resolved, err := filepath.EvalSymlinks(working); err == nil {
		working = resolved
	}
	for _, base := range [][2]string{{working, "."}, {home, "~"}} {
		if rest, ok := strings.CutPrefix(path, base[0]+string(filepath.Separator)); ok && base[0] != "" {
			return base[1] + string(filepath.Separator) + rest
		}
	}
	return path
}

// WithHost runs use with a host that has started no server, and then closes it.
func (a *App) WithHost(config mcpvisor.Config, use func(*mcpvisor.Host) error) (err error) {
	host, err := mcpvisor.New(config, mcpvisor.WithLogger(a.Logger()))
	if err != nil {
		return Usage(err, "")
	}
	defer func() {
		_ = a.Out.Flush() // results need not wait for slow servers; Run reports the error
		if closeErr := host.Close(); closeErr != nil && err == nil {
			err = closeErr
		} else if closeErr != nil {
			a.Err.Error(closeErr.Error())
		}
	}()
	return use(host)
}
