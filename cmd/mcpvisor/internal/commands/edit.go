package commands

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"slices"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/adapters/configedit"
	"github.com/mcpvisor/mcpvisor/adapters/configfile"
	"github.com/mcpvisor/mcpvisor/adapters/homedir"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
)

// ownConfig returns the file that is edited: an empty one if it cannot be read.
func ownConfig(app *cli.App) mcpvisor.Config {
	path, _ := app.ConfigPath()
	config, _ := mcpvisor.LoadConfig(path)
	return config
}

// addServers writes new entries, which are all lazy.
func addServers(ctx context.Context, app *cli.App, format string, servers map[string]mcpvisor.Server, force bool) error {
	what, mayHoldSecrets := fmt.Sprintf("%d servers", len(servers)), false
	for name, server := range servers {
		server.Policy.Lazy = true
		servers[name] = server
		mayHoldSecrets = mayHoldSecrets || len(server.Endpoint.Env)+len(server.Endpoint.Headers) > 0
		if len(servers) == 1 {
			what = fmt.Sprintf("server %q", name)
		}
	}
	path, err := editConfig(app, format, func(file configedit.File) error { return file.Add(ctx, servers, force) })
	if err != nil {
		return err
	}
	app.Err.Done(fmt.Sprintf("added %s to %s", what, cli.ShortPath(path)))
	if info, err := os.Stat(path); err == nil && mayHoldSecrets && info.Mode()&0o044 != 0 && runtime.GOOS != "windows" {
		app.Err.Note("other users can read that file; if it holds secrets, make it private with chmod 600")
	}
	return nil
}

func editConfig(app *cli.App, format string, edit func(configedit.File) error) (path string, err error) {
	if path, err = app.ConfigPath(); err != nil {
		return "", err
	}
	file := configedit.File{
		Path:  path,
		Read:  func(path string) ([]byte, error) { return configfile.Read(path, 0) },
		Parse: func(path string, data []byte) (mcpvisor.Config, error) { return configfile.Parse(path, data, "") },
	}
	if state := homedir.Default().State; state != "" {
		file.LockDir = filepath.Join(state, "edits")
	}
	if slices.Contains([]configfile.Format{"", configfile.Native, configfile.Hermes}, configfile.Format(format)) {
		err = edit(file)
	} else {
		err = fmt.Errorf("a file in the format %q %w", format, configedit.ErrNotYAML)
	}
	_, ofSystem := errors.AsType[*fs.PathError](err)
	switch {
	case err == nil, ofSystem:
		return path, err
	case errors.Is(err, configedit.ErrExists):
		return path, cli.Usage(err, "Choose another name, or pass --force to replace it.")
	case errors.Is(err, configedit.ErrNotYAML):
		return path, cli.Usage(err, "Edit it with its own client, or copy its servers with 'mcpvisor import --from FILE'.")
	}
	return path, cli.Usage(err, "")
}
