// Package follow keeps a host in step with the user's own config and the
// approved files of a project.
package follow

import (
	"bytes"
	"context"
	"errors"
	"io/fs"
	"log/slog"
	"os"
	"reflect"
	"slices"
	"time"

	"golang.org/x/sync/errgroup"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/adapters/configfile"
	"github.com/mcpvisor/mcpvisor/adapters/configwatch"
)

// projectInterval is how often the project is looked at. It is polled, since its
// files come and go, and an approval or a revocation touches none of them.
const projectInterval = 500 * time.Millisecond

// A Follower reloads a host through [mcpvisor.Discovery.Load].
type Follower struct {
	Host      *mcpvisor.Host
	Discovery *mcpvisor.Discovery
	// Own is the path of the user's own file, and Config what the host was made with.
	Own    string
	Config mcpvisor.Config
	Logger *slog.Logger

	own       []byte // the content of Own that is in force
	ownUsable bool   // Own had that content when it last settled
}

type content struct {
	data []byte
	err  error
}

func read(path string) ([]byte, error) { return configfile.Read(path, 0) }

// Run blocks until ctx ends. An error means that the own file cannot be watched.
func (f *Follower) Run(ctx context.Context) error {
	f.own, _ = read(f.Own) // the watch reports what is wrong with it
	group, ctx := errgroup.WithContext(ctx)
	settled := make(chan content)
	group.Go(func() error {
		return configwatch.Watch(ctx, f.Own, read, func(data []byte, err error) {
			select {
			case settled <- content{data, err}:
			case <-ctx.Done():
			}
		})
	})

	ticker := time.NewTicker(projectInterval)
	defer ticker.Stop()
	var seen, applied []string
	for due := true; ; {
		select {
		case <-ctx.Done():
			return group.Wait()
		case own := <-settled:
			f.takeOwn(own)
			due = true
		case <-ticker.C:
		}
		// A project counts once it is seen twice alike, so that a save under way stops no server.
		before := seen
		if seen = f.approvedFiles(); slices.Equal(seen, before) && (due || !slices.Equal(seen, applied)) && f.reload(ctx) {
			applied, due = seen, false
		}
	}
}

func (f *Follower) approvedFiles() (pathsAndTexts []string) {
	for _, file := range f.Discovery.ProjectFiles() {
		if !file.Unapproved {
			pathsAndTexts = append(pathsAndTexts, file.Path, file.Text())
		}
	}
	return pathsAndTexts
}

func (f *Follower) takeOwn(own content) {
	switch {
	case errors.Is(own.err, fs.ErrNotExist) && f.own == nil: // a project's files can do without it
		own.err = nil
	case own.err == nil:
		own.err = configwatch.CheckWhole(f.Own, own.data, f.own)
	}
	if f.ownUsable = own.err == nil; f.ownUsable {
		f.own = own.data
	} else {
		f.Logger.Warn("mcp config not reloaded", "error", own.err)
	}
}

// reload returns false if it must be tried again, because the own file has not settled.
func (f *Follower) reload(ctx context.Context) (done bool) {
	if info, err := os.Stat(f.Own); !f.ownUsable || err == nil && !info.Mode().IsRegular() {
		return false
	}
	config, unapproved, err := f.Discovery.Load()
	if now, _ := read(f.Own); !bytes.Equal(now, f.own) {
		return false
	}
	if err != nil && (f.own != nil || !errors.Is(err, fs.ErrNotExist)) {
		f.Logger.Warn("mcp config not reloaded", "error", err)
		return true
	}
	if reflect.DeepEqual(config, f.Config) {
		return true
	}
	for _, file := range unapproved {
		f.Logger.Warn("a project file is not approved, so it is ignored; review it with 'mcpvisor trust'", "file", file.Path)
	}
	// The context bounds only the wait for new servers, which must not hold up the next reload.
	noWait, cancel := context.WithCancel(ctx)
	cancel()
	f.Config = config
	_ = f.Host.Reload(noWait, config) // it logs its outcome
	return true
}
