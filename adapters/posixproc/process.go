//go:build linux || darwin

package posixproc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpvisor/mcpvisor/adapters/posixproc/internal/tree"
	"github.com/mcpvisor/mcpvisor/domain"
)

const (
	// A census follows the launch and each hint of work after censusSoon, and
	// once more censusLater after the last of them.
	censusSoon  = 25 * time.Millisecond
	censusLater = time.Second

	// reapPatience bounds the wait for a server that was sent SIGKILL.
	reapPatience = 500 * time.Millisecond
)

// A process implements ports.Process.
type process struct {
	launcher *Launcher
	cmd      *exec.Cmd
	// record is as the last census left it.
	record atomic.Pointer[tree.Record]
	// tree belongs to the watch goroutine, and after that to stop.
	tree *tree.Tree

	stdin          *os.File
	stdout, stderr *output

	active   chan struct{}
	stopping chan struct{}
	watching sync.WaitGroup
	exited   chan struct{}
	status   string
	stopped  atomic.Bool
	stopOnce func() error
}

func (l *Launcher) supervise(cmd *exec.Cmd, record tree.Record, ends pipeEnds) *process {
	p := &process{
		launcher: l,
		cmd:      cmd,
		stdin:    ends[0],
		stdout:   l.newOutput(ends[1]),
		stderr:   l.newOutput(ends[2]),
		active:   make(chan struct{}, 1),
		stopping: make(chan struct{}),
		exited:   make(chan struct{}),
	}
	p.record.Store(&record)
	p.tree = tree.New(record, &l.scanner, func(record tree.Record) {
		p.record.Store(&record)
		l.publish(record)
	})
	p.stopOnce = sync.OnceValue(p.stop)
	p.Active()
	p.watching.Go(p.watch)
	go p.reap()
	return p
}

func (p *process) Stdin() io.Writer        { return p.stdin }
func (p *process) Stdout() io.Reader       { return p.stdout }
func (p *process) Stderr() io.Reader       { return p.stderr }
func (p *process) Exited() <-chan struct{} { return p.exited }
func (p *process) ExitStatus() string      { return p.status }
func (p *process) Stop() error             { return p.stopOnce() }

func (p *process) Active() {
	select {
	case p.active <- struct{}{}:
	default:
	}
}

func (p *process) Info() domain.ProcessInfo {
	return domain.ProcessInfo{PID: p.cmd.Process.Pid, Unguarded: p.launcher.guard.trouble()}
}

func (p *process) Usage() domain.Usage {
	if p.stopped.Load() {
		return domain.Usage{}
	}
	processes, memory, err := p.launcher.meter.Measure(*p.record.Load())
	if err != nil {
		p.launcher.log.Warn("cannot measure a server's processes", "pid", p.cmd.Process.Pid, "error", err)
	}
	return domain.Usage{Processes: processes, MemoryBytes: memory}
}

func (p *process) reap() {
	defer close(p.exited)
	if err := p.cmd.Wait(); p.cmd.ProcessState == nil { // the application reaped it
		p.status = fmt.Sprintf("unknown exit status (%v)", err)
	} else {
		p.status = p.cmd.ProcessState.String()
	}
}

// watch takes the censuses. While the server is idle it has no timer.
func (p *process) watch() {
	exited := p.exited
	var later <-chan time.Time
	for {
		var pause time.Duration
		select {
		case <-p.stopping:
			return
		case <-exited:
			exited = nil
		case <-later:
			later = nil
		case <-p.active:
			pause, later = censusSoon, time.After(censusLater)
		}
		asked := time.Now().Add(pause)
		if !p.sleep(pause) || !p.sleep(p.launcher.scanner.Rest()) {
			return
		}
		if err := p.tree.Census(asked); err != nil {
			p.launcher.log.Warn("cannot list a server's processes", "pid", p.cmd.Process.Pid, "error", err)
		}
	}
}

// sleep reports false if Stop was called before d had passed.
func (p *process) sleep(d time.Duration) bool {
	select {
	case <-p.stopping:
		return false
	case <-time.After(d):
		return true
	}
}

func (p *process) stop() error {
	close(p.stopping)
	p.watching.Wait()
	err := p.tree.End(func() { _ = p.stdin.Close() }, p.exited)

	_ = p.cmd.Process.Kill() // needed only if the process table could not be read
	select {
	case <-p.exited:
	case <-time.After(reapPatience):
		err = errors.Join(err, fmt.Errorf("%s (pid %d) has not exited", p.cmd.Path, p.cmd.Process.Pid))
	}

	if err := errors.Join(p.stdout.release(), p.stderr.release()); err != nil {
		p.launcher.log.Warn("a spared program may get SIGPIPE from the server's output", "pid", p.cmd.Process.Pid, "error", err)
	}
	p.launcher.forget(*p.record.Load())
	p.stopped.Store(true)
	return err
}
