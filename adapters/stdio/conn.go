package stdio

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/mcpvisor/mcpvisor/adapters/internal/session"
	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/internal/lines"
	"github.com/mcpvisor/mcpvisor/ports"
)

// exitGrace is how long a server that closed a stream gets to exit, so that
// its status can be given as the cause.
const exitGrace = 500 * time.Millisecond

// conn is a session over one process.
type conn struct {
	*session.Session
	process        ports.Process
	stdin          *input
	stdout, stderr *output
	broken         chan error
	tasks          sync.WaitGroup
}

func newConn(target ports.Target, process ports.Process, buffers *lines.Pool) *conn {
	c := &conn{
		process: process,
		stdin:   newInput(process.Stdin()),
		stdout:  newOutput(process.Stdout()),
		stderr:  newOutput(process.Stderr()),
		broken:  make(chan error, 1),
	}
	c.Session = session.New(target, c)
	c.tasks.Go(func() {
		defer close(c.stdout.ended)
		c.readMessages(buffers, target.Limits)
	})
	c.tasks.Go(func() {
		defer close(c.stderr.ended)
		drainLines(c.stderr, target.Observer.Stderr)
	})
	c.tasks.Go(c.watch)
	return c
}

func (c *conn) Process() domain.ProcessInfo { return c.process.Info() }
func (c *conn) Usage() domain.Usage         { return c.process.Usage() }

func (c *conn) Do(ctx context.Context, req ports.Request) (json.RawMessage, error) {
	defer c.process.Active()
	return c.Session.Do(ctx, req)
}

func (c *conn) Close() error {
	c.End()
	err := c.process.Stop()
	c.stdin.close()
	c.tasks.Wait()
	c.Wait()
	return err
}

// Send implements [session.Wire].
func (c *conn) Send(ctx context.Context, out session.Outgoing) error {
	begun, err := c.stdin.write(ctx, c.Life(), append(out.Frame, '\n'))
	if err == nil {
		return nil
	}
	if ctx.Err() != nil {
		return &domain.Fault{Err: ctx.Err(), NotRun: !begun}
	}
	// The watcher knows best why the pipe broke.
	c.report(errors.New("the server closed its stdin"))
	select {
	case <-c.Life().Done():
		err = context.Cause(c.Life())
	case <-ctx.Done():
	}
	return &domain.Fault{Err: err, NotRun: !begun, ConnectionLost: true}
}

func (c *conn) readMessages(buffers *lines.Pool, limits domain.Limits) {
	reader := buffers.NewReader(c.stdout, limits.MessageBytes)
	for {
		line, err := reader.Next()
		c.Receive(line, 0)
		if err == nil {
			continue
		}
		if errors.Is(err, lines.ErrTooLong) {
			c.Fail(session.TooLarge(limits))
		}
		break
	}
	reader.Release()
	c.report(errors.New("the server closed its stdout"))
	_, _ = io.Copy(io.Discard, c.stdout) // a server blocked on a full pipe could not stop by itself
}

func (c *conn) report(breakage error) {
	select {
	case c.broken <- breakage:
	default:
	}
}

// watch ends the session when the process ends. It cannot rely on EOF, since a
// grandchild may hold stdout open.
func (c *conn) watch() {
	select {
	case <-c.Life().Done():
		return
	case <-c.process.Exited():
	case breakage := <-c.broken:
		select {
		case <-c.Life().Done():
			return
		case <-time.After(exitGrace):
			c.Fail(breakage)
			return
		case <-c.process.Exited():
		}
	}
	// Its last answer and its last words may still be in the pipes.
	c.stdout.settle(c.Life(), time.Second)
	c.stderr.settle(c.Life(), 100*time.Millisecond)
	c.Fail(fmt.Errorf("the server exited (%s)", c.process.ExitStatus()))
}
