// Package pkgrun launches servers that a runner such as npx or uvx fetches. It
// refuses known malware, and runs what npx has cached without npx.
package pkgrun

import (
	"cmp"
	"context"
	"log/slog"
	"path/filepath"
	"time"

	"github.com/mcpvisor/mcpvisor/adapters/internal/statefile"
	"github.com/mcpvisor/mcpvisor/domain/runner"
	"github.com/mcpvisor/mcpvisor/ports"
)

// Options configure a [Launcher]. The zero value checks nothing and writes no file.
type Options struct {
	// Advisories is asked about each package first. Nil turns the check off.
	Advisories ports.Advisories
	// Strict refuses a package that could not be checked.
	Strict bool
	// Dir is a folder of the launcher's own, through which processes take turns
	// to install and share what they learn. Without one that stays in memory.
	Dir    string
	Logger *slog.Logger
}

// Launcher is a [ports.Launcher] and [ports.Sweeper] around another launcher.
// A command that is no runner's passes through unchanged.
type Launcher struct {
	inner      ports.Launcher
	advisories ports.Advisories
	strict     bool
	logger     *slog.Logger
	receipts   *statefile.Store[receipt]
	pins       *statefile.Store[string]
	now        func() time.Time
}

// New wraps inner. The result holds nothing that needs closing.
func New(inner ports.Launcher, o Options) *Launcher {
	under := func(name string) string {
		if o.Dir == "" {
			return ""
		}
		return filepath.Join(o.Dir, name)
	}
	return &Launcher{
		inner:      inner,
		advisories: o.Advisories,
		strict:     o.Strict,
		logger:     cmp.Or(o.Logger, slog.New(slog.DiscardHandler)),
		receipts:   statefile.New[receipt](under("npx"), 1),
		pins:       statefile.New[string](under("pins"), 1),
		now:        time.Now,
	}
}

// Launch implements [ports.Launcher]. Malware is a permanent fault that names its advisories.
func (l *Launcher) Launch(ctx context.Context, cmd ports.Command) (ports.Process, error) {
	inv, ok := runner.Parse(cmd.Path, cmd.Args)
	if ok && l.advisories != nil {
		var err error
		if cmd.Args, err = l.check(ctx, cmd, inv); err != nil {
			return nil, err
		}
		inv, _ = runner.Parse(cmd.Path, cmd.Args)
	}
	if run, ok := newNpxRun(cmd, inv); ok {
		return l.launchNpx(ctx, run)
	}
	return l.inner.Launch(ctx, cmd)
}

// Sweep implements [ports.Sweeper] by the inner launcher's, if it has one.
func (l *Launcher) Sweep() error {
	if sweeper, ok := l.inner.(ports.Sweeper); ok {
		return sweeper.Sweep()
	}
	return nil
}
