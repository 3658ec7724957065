//go:build linux || darwin

package posixproc

import (
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"syscall"

	"github.com/mcpvisor/mcpvisor/adapters/internal/container"
	"github.com/mcpvisor/mcpvisor/adapters/internal/lookpath"
	"github.com/mcpvisor/mcpvisor/adapters/posixproc/internal/tree"
	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
)

// Options configure a Launcher. The zero value works.
type Options struct {
	// Logger receives warnings. Nil discards them.
	Logger *slog.Logger
	// Helper is the program to run as the guardian: any Go program that imports
	// this package. Empty means the running program, which does not work in a
	// c-shared, c-archive or plugin build.
	Helper string
	// StateDir holds the records that [Launcher.Sweep] reads and the stand-ins
	// for spared programs. Empty means that no file is written.
	StateDir string
}

// A Launcher implements [ports.Launcher]. It holds no process, goroutine or
// descriptor once all its processes are stopped.
type Launcher struct {
	log      *slog.Logger
	guard    guard
	ledger   ledger
	standIns standIns
	scanner  tree.Scanner
	meter    tree.Meter

	widePipes chan struct{}
}

// New returns a Launcher. It starts nothing.
func New(opts Options) *Launcher {
	log := cmp.Or(opts.Logger, slog.New(slog.DiscardHandler))
	l := &Launcher{log: log, guard: guard{log: log, helper: opts.Helper}, widePipes: make(chan struct{}, maxWide)}
	if opts.StateDir != "" {
		// Servers and the guardian have working folders of their own.
		if dir, err := filepath.Abs(opts.StateDir); err != nil {
			log.Warn("cannot use the state folder", "error", err)
		} else {
			l.ledger.dir = filepath.Join(dir, ledgerFolder)
			l.standIns.dir = filepath.Join(dir, standInFolder)
		}
	}
	return l
}

// Launch implements [ports.Launcher].
func (l *Launcher) Launch(ctx context.Context, command ports.Command) (ports.Process, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	command.Env = withoutStandIns(command.Env)
	command, err := lookpath.Resolve(command)
	if err != nil {
		return nil, err
	}
	record, err := l.newRecord(command)
	if err != nil {
		return nil, err
	}
	command.Args = claimContainer(command, &record)
	if limit := tree.MaxRecord / 4; len(record.Encode()) > limit {
		return nil, domain.PermanentFault(fmt.Errorf("spare and the container engine's settings are longer than %d bytes; shorten them", limit))
	}
	env, err := l.standIns.install(command.Env, record.Spare)
	if err != nil {
		l.log.Warn("cannot write the stand-ins for spared programs", "error", err)
	}
	pipes, err := openPipes()
	if err != nil {
		return nil, fmt.Errorf("start %s: %w", command.Path, err)
	}
	defer pipes.server.close()
	record.Pipes = pipes.inodes

	cmd := &exec.Cmd{
		Path:        command.Path,
		Args:        append([]string{command.Path}, command.Args...),
		Env:         append(env, tree.MarkerVar+"="+tree.Nest(os.Getenv(tree.MarkerVar), record.ID)),
		Dir:         command.Dir,
		Stdin:       pipes.server[0],
		Stdout:      pipes.server[1],
		Stderr:      pipes.server[2],
		SysProcAttr: &syscall.SysProcAttr{Setsid: true},
	}
	if err := l.start(ctx, cmd, &record); err != nil {
		l.forget(record)
		pipes.host.close()
		return nil, err
	}
	return l.supervise(cmd, record, pipes.host), nil
}

// start makes the tree known before the fork, so that a host killed at any
// moment leaks nothing.
func (l *Launcher) start(ctx context.Context, cmd *exec.Cmd, record *tree.Record) error {
	l.store(*record)
	l.guard.register(ctx, *record)
	if err := ctx.Err(); err != nil {
		return err
	}
	record.Born = tree.Now()
	if err := cmd.Start(); err != nil {
		return startFault(cmd.Path, err)
	}
	// The child is not reaped yet, so its number is still its own. Should it be
	// unreadable, the marker and the pipes find it.
	if root, err := tree.Identify(cmd.Process.Pid); err == nil {
		record.Root = root
		l.publish(*record)
	}
	return nil
}

func (l *Launcher) newRecord(command ports.Command) (tree.Record, error) {
	host, err := tree.Self()
	if err != nil {
		return tree.Record{}, fmt.Errorf("read the process table: %w", err)
	}
	rule := command.Stop.WithDefaults()
	record := tree.Record{
		ID:        tree.NewID(host.Identity, rand.Text()),
		Host:      host,
		Born:      tree.Now(),
		Timeout:   rule.Timeout,
		GroupOnly: rule.Scope == domain.KillGroup,
	}
	record.File = l.ledger.file(record.ID)
	for _, program := range rule.Spare {
		// A server is never the user's, whatever it is called.
		if name := filepath.Base(program); name != filepath.Base(command.Path) {
			record.Spare = append(record.Spare, name)
		}
	}
	return record, nil
}

// claimContainer returns the arguments to run. If they start a container, the record gets its claim.
func claimContainer(command ports.Command, record *tree.Record) []string {
	args, claim, ok := container.Label(command, record.ID)
	if !ok {
		return command.Args
	}
	claim.Dir, _ = filepath.Abs(claim.Dir) // flags may hold relative paths
	record.Container = claim
	// What leaves the client's group is the engine's: monitors, and helpers that other containers share.
	record.GroupOnly = true
	return args
}

// publish tells those who outlive the host what a census has found.
func (l *Launcher) publish(record tree.Record) {
	l.guard.update(record)
	l.store(record)
}

func (l *Launcher) store(record tree.Record) {
	if err := l.ledger.store(record); err != nil {
		l.log.Warn("cannot record a server's processes for the next host to sweep", "error", err)
	}
}

func (l *Launcher) forget(record tree.Record) {
	l.ledger.remove(record)
	l.guard.unregister(record.ID)
}

// startFault classifies a failure of fork or exec.
func startFault(path string, err error) error {
	errno, _ := errors.AsType[syscall.Errno](err)
	var advice string
	switch errno {
	case syscall.ENOENT:
		advice = "the interpreter that it names is missing; check its first line, and that it has Unix line ends"
	case syscall.ENOEXEC:
		advice = "it is no program for this system; a script needs a #! line"
	case syscall.EACCES, syscall.EPERM:
		advice = "check the permissions of the command, its interpreter and the working folder"
	case syscall.E2BIG:
		advice = "shorten the arguments or the environment"
	case syscall.ENOTDIR, syscall.EISDIR, syscall.ELOOP, syscall.ENAMETOOLONG, syscall.EINVAL:
		advice = "check the command and the working folder"
	default:
		return fmt.Errorf("start %s: %w", path, err)
	}
	return domain.PermanentFault(fmt.Errorf("start %s: %w: %s", path, errno, advice))
}
