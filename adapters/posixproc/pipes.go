//go:build linux || darwin

package posixproc

import (
	"bytes"
	"errors"
	"io"
	"os"
	"sync"
	"syscall"
	"time"

	"github.com/mcpvisor/mcpvisor/adapters/posixproc/internal/tree"
)

// pipeEnds holds one side's ends of stdin, stdout and stderr.
type pipeEnds [3]*os.File

func (e *pipeEnds) close() {
	for _, end := range e {
		_ = end.Close() // nil is allowed
	}
}

type pipes struct {
	host, server pipeEnds
	inodes       [3]uint64
}

func openPipes() (*pipes, error) {
	var p pipes
	for fd := range p.inodes {
		var info os.FileInfo
		var err error
		if p.host[fd], p.server[fd], err = os.Pipe(); err == nil {
			info, err = p.host[fd].Stat()
		}
		if err != nil {
			p.host.close()
			p.server.close()
			return nil, err
		}
		p.inodes[fd] = info.Sys().(*syscall.Stat_t).Ino
	}
	p.host[0], p.server[0] = p.server[0], p.host[0]
	return &p, nil
}

const (
	// maxUnread is the most that a pipe can hold by default.
	maxUnread = 1 << 20

	// A pipe that has once held bulkBytes gets wideBytes, so that a large result
	// takes fewer turns between the processes. Only maxWide do at a time: all of a
	// user's pipes share 64 MiB, and past that each new one is tiny.
	bulkBytes, wideBytes, maxWide = 32 << 10, 256 << 10, 32
)

// An output is the host's end of stdout or stderr. After release it yields what
// was still in the pipe, and then EOF.
type output struct {
	mu       sync.Mutex // held while the pipe is read, which keeps the bytes in order
	pipe     *os.File
	unread   bytes.Buffer
	released chan struct{}
	wide     bool
	places   chan struct{} // each wide pipe of the launcher's holds one
}

func (l *Launcher) newOutput(pipe *os.File) *output {
	return &output{pipe: pipe, released: make(chan struct{}), places: l.widePipes}
}

func (o *output) Read(p []byte) (int, error) {
	o.mu.Lock()
	defer o.mu.Unlock()
	n, err := o.pipe.Read(p)
	if n >= bulkBytes && !o.wide {
		o.widen()
	}
	if !errors.Is(err, os.ErrDeadlineExceeded) && !errors.Is(err, os.ErrClosed) {
		return n, err
	}
	o.mu.Unlock()
	<-o.released
	o.mu.Lock()
	return o.unread.Read(p)
}

func (o *output) widen() {
	select {
	case o.places <- struct{}{}:
		o.wide = true
		resize(o.pipe, wideBytes)
	default:
	}
}

// release closes the pipe. If a spared program still writes to it, it gets another reader.
func (o *output) release() error {
	defer close(o.released)
	_ = o.pipe.SetReadDeadline(time.Unix(0, 1)) // frees a reader, and so the lock
	o.mu.Lock()
	defer o.mu.Unlock()
	defer o.pipe.Close() //nolint:errcheck // only read
	if o.wide {
		<-o.places
	}

	conn, err := o.pipe.SyscallConn()
	if err != nil {
		return err
	}
	var drainErr error
	err = conn.Control(func(fd uintptr) {
		if n, err := o.unread.ReadFrom(io.LimitReader(descriptor(fd), maxUnread)); err != nil || n == maxUnread {
			drainErr = tree.Drain(int(fd))
		}
	})
	return errors.Join(err, drainErr)
}

// A descriptor reads without waiting: an empty pipe that has a writer is an error.
type descriptor int

func (d descriptor) Read(p []byte) (int, error) {
	n, err := syscall.Read(int(d), p)
	if n == 0 {
		return 0, io.EOF
	}
	return max(n, 0), err
}
