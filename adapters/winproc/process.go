//go:build windows

package winproc

import (
	"errors"
	"fmt"
	"io"
	"os"
	"sync"
	"time"

	"golang.org/x/sys/windows"

	"github.com/mcpvisor/mcpvisor/domain"
)

// reapPatience bounds the wait for a server whose job is closed.
const reapPatience = 500 * time.Millisecond

// A cleanup ends what a server has outside its job, once the job has ended.
// interrupted is whether the server had to be terminated.
type cleanup func(interrupted bool) error

// A process implements ports.Process.
type process struct {
	pid     int
	tree    *tree
	timeout time.Duration
	after   cleanup

	stdin          *os.File
	stdout, stderr *output

	exited   chan struct{}
	status   string
	stopOnce func() error
}

// supervise takes over root, tree and the host's ends of the pipes.
func supervise(root windows.Handle, pid int, tree *tree, pipes *pipes, timeout time.Duration, after cleanup) *process {
	p := &process{
		pid:     pid,
		tree:    tree,
		timeout: timeout,
		after:   after,
		stdin:   pipes.host[0],
		stdout:  newOutput(pipes.host[1]),
		stderr:  newOutput(pipes.host[2]),
		exited:  make(chan struct{}),
	}
	p.stopOnce = sync.OnceValue(p.stop)
	go p.reap(root)
	return p
}

func (p *process) Stdin() io.Writer         { return p.stdin }
func (p *process) Stdout() io.Reader        { return p.stdout }
func (p *process) Stderr() io.Reader        { return p.stderr }
func (p *process) Exited() <-chan struct{}  { return p.exited }
func (p *process) ExitStatus() string       { return p.status }
func (p *process) Info() domain.ProcessInfo { return domain.ProcessInfo{PID: p.pid} }
func (p *process) Stop() error              { return p.stopOnce() }

// Active has nothing to do: the system puts each descendant in the job.
func (p *process) Active() {}

func (p *process) Usage() domain.Usage {
	usage, _ := p.tree.usage() // zero if the job cannot be listed
	return usage
}

func (p *process) reap(root windows.Handle) {
	defer close(p.exited)
	defer closeHandle(root)
	var code uint32
	_, err := windows.WaitForSingleObject(root, windows.INFINITE)
	if err == nil {
		err = windows.GetExitCodeProcess(root, &code)
	}
	switch {
	case err != nil:
		p.status = fmt.Sprintf("unknown exit status (%v)", err)
	case code > 0xffff: // an NTSTATUS, which is known by its hexadecimal form
		p.status = fmt.Sprintf("exit status %#x", code)
	default:
		p.status = fmt.Sprintf("exit status %d", code)
	}
}

// stop has no step like SIGTERM, so the end of stdin is the only warning.
func (p *process) stop() error {
	deadline := time.Now().Add(p.timeout)
	_ = p.stdin.Close() // also fails a write in progress
	exited := p.exitsWithin(p.timeout)
	if exited {
		p.tree.awaitEmpty(time.Now().Add(min(p.timeout/3, time.Until(deadline))))
	}
	err := p.tree.end()
	if !p.exitsWithin(reapPatience) {
		err = errors.Join(err, fmt.Errorf("the server (pid %d) has not exited", p.pid))
	}
	p.stdout.release()
	p.stderr.release()
	if p.after != nil {
		err = errors.Join(err, p.after(!exited))
	}
	return err
}

func (p *process) exitsWithin(d time.Duration) bool {
	select {
	case <-p.exited:
		return true
	case <-time.After(d):
		return false
	}
}
