//go:build linux || darwin

package tree

import (
	"errors"
	"slices"
	"syscall"
	"time"

	"github.com/mcpvisor/mcpvisor/adapters/internal/container/engine"
)

// maxAnswer is how much is kept of the end of each of a client's streams.
const maxAnswer = 4 << 10

func (t *Tree) client(deadline time.Time) engine.Client {
	return engine.Client{Claim: t.record.Container, Deadline: deadline, Run: t.runEngine}
}

// runEngine is [engine.Client.Run], without os/exec.
func (t *Tree) runEngine(deadline time.Time, args []string) (engine.Answer, error) {
	var stdout, stderr capture
	defer stdout.close()
	defer stderr.close()
	if err := errors.Join(stdout.open(), stderr.open()); err != nil {
		return engine.Answer{}, err
	}
	client := Record{Host: t.record.Host, Born: Now(), GroupOnly: true}
	pid, err := startEngine(t.record.Container, args, &stdout, &stderr)
	if err != nil {
		return engine.Answer{}, err
	}
	client.Root, _ = Identify(pid) // not reaped yet, so still there

	// Helpers that the engine leaves running may hold the pipes, so their end is no sign.
	for pause, killed := time.Millisecond, false; ; pause = min(2*pause, 20*time.Millisecond) {
		var status syscall.WaitStatus
		reaped, err := syscall.Wait4(pid, &status, syscall.WNOHANG, nil)
		stdout.collect()
		stderr.collect()
		switch {
		case killed:
			return engine.Answer{}, syscall.ETIMEDOUT
		case reaped == pid || errors.Is(err, syscall.ECHILD): // the application may reap it
			return engine.Answer{Stdout: string(stdout.text), Stderr: string(stderr.text), Failed: status != 0}, nil
		case time.Now().After(deadline):
			_ = New(client, t.scanner, func(Record) {}).kill()
			killed = true
		default:
			time.Sleep(pause)
		}
	}
}

func startEngine(c engine.Claim, args []string, stdout, stderr *capture) (pid int, err error) {
	null, err := syscall.Open("/dev/null", syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return 0, err
	}
	defer syscall.Close(null) //nolint:errcheck // only read
	const searchable = 1
	if syscall.Access(c.Dir, searchable) != nil { // removed since the launch
		c.Dir = "/"
	}
	return syscall.ForkExec(c.Engine, append([]string{c.Engine}, args...), &syscall.ProcAttr{
		Dir:   c.Dir,
		Env:   c.Env,
		Files: []uintptr{uintptr(null), uintptr(stdout.pipe[1]), uintptr(stderr.pipe[1])},
		Sys:   &syscall.SysProcAttr{Setsid: true},
	})
}

// A capture is a pipe, and the end of what has come through it.
type capture struct {
	pipe []int
	text []byte
}

func (c *capture) open() error {
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	pipe := make([]int, 2)
	if err := syscall.Pipe(pipe); err != nil {
		return err
	}
	syscall.CloseOnExec(pipe[0])
	syscall.CloseOnExec(pipe[1])
	c.pipe = pipe
	return syscall.SetNonblock(pipe[0], true)
}

func (c *capture) close() {
	for _, end := range c.pipe {
		_ = syscall.Close(end)
	}
}

// collect reads what waits in the pipe, but no more than a pipe can hold.
func (c *capture) collect() {
	var chunk [maxAnswer]byte
	for range 1 << 20 / maxAnswer {
		n, _ := syscall.Read(c.pipe[0], chunk[:])
		if n <= 0 {
			return
		}
		c.text = append(c.text, chunk[:n]...)
		c.text = slices.Delete(c.text, 0, max(0, len(c.text)-maxAnswer))
	}
}
