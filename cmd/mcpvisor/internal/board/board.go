// Package board lets the status command read the running gateways. Each listens
// on a socket in a private folder, and writes one report to whoever connects.
package board

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"net"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"sync"
	"syscall"
	"time"

	"github.com/gofrs/flock"

	"github.com/mcpvisor/mcpvisor"
)

const (
	formatVersion  = 1
	extension      = ".sock"
	maxReportBytes = 64 << 20
	patience       = 5 * time.Second
	pause          = 20 * time.Millisecond
	// maxSocketPath fits the address of a Unix socket on every system.
	maxSocketPath = 103
	// refusedOnWindows is WSAECONNREFUSED, which does not match syscall.ECONNREFUSED.
	refusedOnWindows = syscall.Errno(10061)
)

// A Report is a snapshot of one gateway.
type Report struct {
	PID int `json:"pid"`
	// Listen is "stdio", or the URL that it serves.
	Listen string `json:"listen"`
	// Config is the absolute path of its config file.
	Config  string    `json:"config"`
	Started time.Time `json:"started"`
	Clients int       `json:"clients"`
	// Servers includes those of the profiles.
	Servers []mcpvisor.Status `json:"servers"`
}

type envelope struct {
	Version int    `json:"version"`
	Report  Report `json:"report"`
}

// A Board is the folder of the sockets.
type Board struct{ dir string }

// In returns the board of a state folder.
func In(stateDir string) Board {
	if stateDir == "" {
		return Board{}
	}
	return Board{filepath.Join(stateDir, "gateways")}
}

// lock keeps a socket from being taken for stale between its bind and its listen.
func (b Board) lock() *flock.Flock { return flock.New(filepath.Join(b.dir, "lock")) }

func (b Board) sockets() (paths []string) {
	entries, _ := os.ReadDir(b.dir) // with no folder, no gateway has run
	for _, entry := range entries {
		if strings.HasSuffix(entry.Name(), extension) {
			paths = append(paths, filepath.Join(b.dir, entry.Name()))
		}
	}
	return paths
}

// Post answers with report until withdraw is called.
func (b Board) Post(ctx context.Context, report func() Report) (withdraw func(), err error) {
	if b.dir == "" {
		return nil, errors.New("there is no state folder; set MCPVISOR_HOME")
	}
	if err := cmp.Or(os.MkdirAll(b.dir, 0o700), os.Chmod(b.dir, 0o700)); err != nil {
		return nil, err
	}
	ctx, cancel := context.WithTimeout(ctx, patience)
	defer cancel()
	lock := b.lock()
	if _, err := lock.TryLockContext(ctx, pause); err != nil {
		return nil, err
	}
	defer lock.Close() //nolint:errcheck // The program's exit frees it too.
	b.sweep(ctx)

	path := filepath.Join(b.dir, fmt.Sprintf("%d-%s%s", os.Getpid(), rand.Text()[:4], extension))
	listener, err := listen(path)
	if err != nil {
		remove(path)
		return nil, err
	}
	var answerer sync.WaitGroup
	answerer.Go(func() { answer(listener, report) })
	return func() {
		_ = listener.Close()
		remove(path)
		answerer.Wait()
	}, nil
}

// listen makes a path that is too long for a socket a link to one in a private temporary folder.
func listen(path string) (net.Listener, error) {
	if len(path) > maxSocketPath {
		dir, err := os.MkdirTemp("", "mcpvisor")
		if err != nil {
			return nil, err
		}
		if err := os.Symlink(filepath.Join(dir, filepath.Base(path)), path); err != nil {
			return nil, errors.Join(err, os.Remove(dir))
		}
	}
	return net.Listen("unix", socketOf(path))
}

func socketOf(path string) string {
	target, _ := os.Readlink(path)
	return cmp.Or(target, path)
}

// remove leaves what it cannot remove to the next sweep.
func remove(path string) {
	if socket := socketOf(path); socket != path && filepath.Base(socket) == filepath.Base(path) {
		_, _ = os.Remove(socket), os.Remove(filepath.Dir(socket))
	}
	_ = os.Remove(path)
}

func answer(listener net.Listener, report func() Report) {
	for {
		conn, err := listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		} else if err != nil {
			time.Sleep(pause) // out of descriptors, say
			continue
		}
		_ = conn.SetWriteDeadline(time.Now().Add(patience))
		_ = json.NewEncoder(conn).Encode(envelope{formatVersion, report()}) // the reader may have left
		_ = conn.Close()
	}
}

func dial(ctx context.Context, path string) (net.Conn, error) {
	return (&net.Dialer{Timeout: patience}).DialContext(ctx, "unix", socketOf(path))
}

func isStale(err error) bool {
	return errors.Is(err, syscall.ECONNREFUSED) || errors.Is(err, refusedOnWindows) || errors.Is(err, fs.ErrNotExist)
}

// sweep removes the sockets of gateways that were killed. The caller holds the lock.
func (b Board) sweep(ctx context.Context) {
	for _, path := range b.sockets() {
		if conn, err := dial(ctx, path); err == nil {
			_ = conn.Close()
		} else if isStale(err) {
			remove(path)
		}
	}
}

// Read returns the reports, oldest gateway first, and an error for each gateway that gave none.
func (b Board) Read(ctx context.Context) (reports []Report, failures []error) {
	paths := b.sockets()
	answers, errs := make([]Report, len(paths)), make([]error, len(paths))
	var readers sync.WaitGroup
	for i, path := range paths {
		readers.Go(func() { answers[i], errs[i] = read(ctx, path) })
	}
	readers.Wait()

	for i, err := range errs {
		if err == nil {
			reports = append(reports, answers[i])
		} else if !isStale(err) {
			pid, _, _ := strings.Cut(filepath.Base(paths[i]), "-")
			failures = append(failures, fmt.Errorf("the gateway with pid %s gave no report: %w", pid, err))
		}
	}
	if lock := b.lock(); slices.ContainsFunc(errs, isStale) {
		if locked, _ := lock.TryLock(); locked {
			b.sweep(ctx)
			_ = lock.Close()
		}
	}
	slices.SortFunc(reports, func(a, b Report) int { return a.Started.Compare(b.Started) })
	return reports, failures
}

func read(ctx context.Context, path string) (Report, error) {
	conn, err := dial(ctx, path)
	if err != nil {
		return Report{}, err
	}
	defer conn.Close() //nolint:errcheck // It is only read.
	_ = conn.SetReadDeadline(time.Now().Add(patience))
	defer context.AfterFunc(ctx, func() { _ = conn.Close() })()

	var got envelope
	err = json.NewDecoder(io.LimitReader(conn, maxReportBytes)).Decode(&got)
	if got.Version != formatVersion && (err == nil || got.Version != 0) {
		err = fmt.Errorf("it writes format %d, not %d; it is another release of mcpvisor", got.Version, formatVersion)
	}
	return got.Report, err
}
