package posixproc_test

import (
	"bufio"
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/mcpvisor/mcpvisor/adapters/posixproc"
	"github.com/mcpvisor/mcpvisor/adapters/posixproc/internal/guardian"
	"github.com/mcpvisor/mcpvisor/adapters/posixproc/internal/tree"
	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
)

const (
	hostVar  = "POSIXPROC_TEST_HOST"
	patience = 30 * time.Second
	quick    = 300 * time.Millisecond

	// The two ways for a server's script to end.
	cooperative = "\nexec cat"
	stubborn    = "\ntrap '' TERM; exec sleep 600"
)

// A plan is what the test binary does when it is started as a host.
type plan struct {
	StateDir string
	Command  ports.Command
	Servers  int
	// Adopts makes it the parent of orphans, as process 1 of a container is.
	Adopts bool
}

func init() {
	if text := os.Getenv(hostVar); text != "" {
		playHost(text)
	}
}

// playHost launches its servers, and then obeys and echoes the lines of stdin.
func playHost(text string) {
	var p plan
	must := func(err error) {
		if err != nil {
			panic(err)
		}
	}
	must(json.Unmarshal([]byte(text), &p))
	if p.Adopts {
		must(unix.Prctl(unix.PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0))
	}
	launcher := posixproc.New(posixproc.Options{StateDir: p.StateDir})
	fmt.Println("launching")
	var servers []ports.Process
	for range max(p.Servers, 1) {
		server, err := launcher.Launch(context.Background(), p.Command)
		must(err)
		servers = append(servers, server)
	}
	for orders := bufio.NewScanner(os.Stdin); orders.Scan(); {
		switch orders.Text() {
		case "active":
			servers[0].Active()
		case "guarded":
			for servers[0].Info().Unguarded != "" {
				time.Sleep(time.Millisecond)
			}
		case "stop":
			must(servers[0].Stop())
		case "crash":
			must(syscall.Kill(servers[0].Info().PID, syscall.SIGKILL))
			<-servers[0].Exited()
		}
		fmt.Println(orders.Text())
	}
	syscall.Exit(0)
}

func (p plan) env() string {
	text, _ := json.Marshal(p)
	return hostVar + "=" + string(text)
}

// A host is the test binary in that role.
type host struct {
	t      *testing.T
	cmd    *exec.Cmd
	orders io.Writer
	echoes *bufio.Scanner
}

func startHost(t *testing.T, p plan, env ...string) *host {
	return startHostAs(t, exec.Command(self(t)), p, env...)
}

// startHostAs runs a command that in turn runs the test binary.
func startHostAs(t *testing.T, cmd *exec.Cmd, p plan, env ...string) *host {
	cmd.Env, cmd.Stderr = append([]string{p.env()}, env...), os.Stderr
	orders, err := cmd.StdinPipe()
	require.NoError(t, err)
	echoes, err := cmd.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, cmd.Start())
	h := &host{t, cmd, orders, bufio.NewScanner(echoes)}
	t.Cleanup(h.kill)
	require.True(t, h.echoes.Scan())
	return h
}

func (h *host) do(order string) {
	fmt.Fprintln(h.orders, order)
	require.True(h.t, h.echoes.Scan(), "the host failed at %q", order)
}

func (h *host) kill() {
	_ = h.cmd.Process.Kill()
	_ = h.cmd.Wait()
}

// killWithGuardian stops the host first, so that it cannot replace the guardian.
func (h *host) killWithGuardian() {
	g := guardianOf(h.t, h.cmd.Process.Pid)
	require.NoError(h.t, h.cmd.Process.Signal(syscall.SIGSTOP))
	eventually(h.t, "the host stops", func() bool { return strings.Contains(procFile(h.cmd.Process.Pid, "status"), "(stopped)") })
	send(g, syscall.SIGKILL)
	eventually(h.t, "the guardian dies", g.Gone)
	h.kill()
}

func guardianOf(t *testing.T, host int) tree.Identity {
	var found []tree.Identity
	eventually(t, "one guardian runs", func() bool {
		found = guardiansOf(host)
		return len(found) == 1
	})
	return found[0]
}

func guardiansOf(host int) []tree.Identity {
	return living(func(pid int) bool {
		return named(pid, guardian.Name) && strings.Contains(procFile(pid, "status"), fmt.Sprintf("\nPPid:\t%d\n", host))
	})
}

// A yard is a working folder by which a test knows its processes, independently of the code under test.
type yard string

func newYard(t *testing.T) yard {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	y := yard(dir)
	t.Cleanup(func() {
		for _, id := range y.processes("") {
			send(id, syscall.SIGKILL)
		}
	})
	return y
}

// processes lists those in the yard with that name, or all.
func (y yard) processes(name string) []tree.Identity {
	return living(func(pid int) bool {
		cwd, _ := os.Readlink(fmt.Sprintf("/proc/%d/cwd", pid))
		return cwd == string(y) && (name == "" || named(pid, name))
	})
}

func (y yard) await(t *testing.T, name string, n int) (found []tree.Identity) {
	t.Helper()
	eventually(t, fmt.Sprintf("%d of %q run", n, name), func() bool {
		found = y.processes(name)
		return len(found) == n
	})
	return found
}

// alias makes sleep available under another name, and returns its path.
func (y yard) alias(t *testing.T, name string) string {
	target, err := exec.LookPath("sleep")
	require.NoError(t, err)
	require.NoError(t, os.Symlink(target, y.path(name)))
	return y.path(name)
}

func (y yard) script(t *testing.T, name, text string) string {
	// A child forked while the file is open would make it too busy to run.
	syscall.ForkLock.RLock()
	defer syscall.ForkLock.RUnlock()
	require.NoError(t, os.WriteFile(y.path(name), []byte(text+"\n"), 0o700))
	return y.path(name)
}

func (y yard) path(name string) string { return filepath.Join(string(y), name) }

func (y yard) has(name string) func() bool {
	return func() bool {
		_, err := os.Stat(y.path(name))
		return err == nil
	}
}

// server returns a shell script to run in the yard, with the yard on its PATH.
func (y yard) server(script string) ports.Command {
	return ports.Command{
		Path: "sh", Args: []string{"-c", script}, Dir: string(y),
		Env:  []string{"PATH=" + string(y) + ":/usr/bin:/bin"},
		Stop: domain.StopRule{Timeout: quick}.WithDefaults(),
	}
}

func launch(t *testing.T, l *posixproc.Launcher, cmd ports.Command) ports.Process {
	p, err := l.Launch(t.Context(), cmd)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, p.Stop()) })
	return p
}

// awaitNoted waits until a census has found the process.
func awaitNoted(t *testing.T, stateDir string, id tree.Identity, hint func()) {
	eventually(t, "the process is noted", func() bool {
		hint()
		return slices.ContainsFunc(records(stateDir), func(file string) bool {
			line, _ := os.ReadFile(file)
			record, _ := tree.Decode(string(line))
			return slices.ContainsFunc(record.Notes, func(n tree.Note) bool { return n.Identity == id })
		})
	})
}

func records(stateDir string) []string {
	files, _ := filepath.Glob(filepath.Join(stateDir, "trees-v1", "*"))
	return files
}

func living(match func(pid int) bool) (found []tree.Identity) {
	entries, _ := os.ReadDir("/proc")
	for _, entry := range entries {
		if pid, err := strconv.Atoi(entry.Name()); err == nil && match(pid) {
			if id, err := tree.Identify(pid); err == nil && !id.Gone() {
				found = append(found, id)
			}
		}
	}
	return found
}

func named(pid int, name string) bool { return procFile(pid, "comm") == name+"\n" }

func procFile(pid int, name string) string {
	text, _ := os.ReadFile(fmt.Sprintf("/proc/%d/%s", pid, name))
	return string(text)
}

func send(id tree.Identity, sig syscall.Signal) {
	if !id.Gone() {
		_ = syscall.Kill(id.PID, sig)
	}
}

func requireUntouched(t *testing.T, ids ...tree.Identity) {
	t.Helper()
	for _, id := range ids {
		require.False(t, id.Gone(), "process %d was ended", id.PID)
		require.NotContains(t, procFile(id.PID, "status"), "(stopped)")
	}
}

func eventually(t *testing.T, what string, holds func() bool) {
	t.Helper()
	for deadline := time.Now().Add(patience); !holds(); time.Sleep(40 * time.Millisecond) {
		require.True(t, time.Now().Before(deadline), "waiting until %s", what)
	}
}

func self(t *testing.T) string {
	path, err := os.Executable()
	require.NoError(t, err)
	return path
}

// A crowd runs subtests that mostly wait, more at a time than there are cores.
type crowd struct {
	t     *testing.T
	seats chan struct{}
	sync.WaitGroup
}

func newCrowd(t *testing.T) *crowd { return &crowd{t: t, seats: make(chan struct{}, 6)} }

func (c *crowd) run(name string, test func(t *testing.T)) {
	c.seats <- struct{}{}
	c.Go(func() {
		defer func() { <-c.seats }()
		c.t.Run(name, test)
	})
}
