//go:build linux || darwin

package main

import (
	"context"
	"encoding/json"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strconv"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/creack/pty"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/test/testserver"
)

const (
	patience = time.Minute
	ctrlC    = "\x03"
)

// TestMain makes the test binary the CLI, unless go test has started it.
func TestMain(m *testing.M) {
	testserver.Main()
	if len(os.Args) > 1 && !strings.HasPrefix(os.Args[1], "-test.") {
		main()
	}
	os.Exit(m.Run())
}

// A user has a home with a config.
type user struct {
	*testing.T
	home    string
	ledger  testserver.Ledger
	servers map[string]entry
}

type entry struct {
	Command     string            `json:"command"`
	Env         map[string]string `json:"env,omitempty"`
	Trust       string            `json:"trust,omitempty"`
	StopTimeout string            `json:"stop_timeout"`
}

// newUser has one sound server, named "files".
func newUser(t *testing.T) *user {
	t.Parallel()
	u := &user{T: t, home: t.TempDir(), servers: map[string]entry{}}
	u.ledger = testserver.Ledger(filepath.Join(u.home, "ledger"))
	u.add("files", "", testserver.Options{})
	return u
}

func (u *user) add(name, trust string, options testserver.Options) {
	options.Ledger = u.ledger
	endpoint := options.Endpoint()
	u.servers[name] = entry{endpoint.Command, endpoint.Env, trust, "300ms"}
	config, err := json.Marshal(map[string]any{"mcp_servers": u.servers})
	require.NoError(u, err)
	u.write("config.yaml", string(config))
}

func (u *user) write(name, text string) string {
	path := filepath.Join(u.home, name)
	require.NoError(u, os.WriteFile(path, []byte(text), 0o600))
	return path
}

type process struct {
	*exec.Cmd
	u              *user
	stdout, stderr strings.Builder
}

type outcome struct {
	code           int
	stdout, stderr string
}

// command has no controlling terminal, even if the tests do.
func (u *user) command(args ...string) *process {
	ctx, cancel := context.WithTimeout(u.Context(), patience)
	u.Cleanup(cancel)
	self, err := os.Executable()
	require.NoError(u, err)
	p := &process{Cmd: exec.CommandContext(ctx, self, args...), u: u}
	p.Env = []string{"MCPVISOR_HOME=" + u.home, "GORACE=atexit_sleep_ms=0", "TERM=xterm"}
	p.Stdout, p.Stderr, p.SysProcAttr = &p.stdout, &p.stderr, &syscall.SysProcAttr{Setsid: true}
	return p
}

func (u *user) run(args ...string) outcome { return u.command(args...).finish() }

func (p *process) finish() outcome {
	if p.Process == nil {
		require.NoError(p.u, p.Start())
	}
	_ = p.Wait() // the exit code tells
	return outcome{p.ProcessState.ExitCode(), p.stdout.String(), p.stderr.String()}
}

// onTerminal runs the process on a terminal, and types keys at its question, if any.
func (p *process) onTerminal(columns uint16, keys string) (code int, screen string) {
	return p.answering(columns, "[N]o: ", keys)
}

// answering runs the process on a terminal, and types keys each time that it prints the cue.
func (p *process) answering(columns uint16, cue, keys string) (code int, screen string) {
	p.Stdout, p.Stderr = nil, nil
	tty, err := pty.StartWithAttrs(p.Cmd, &pty.Winsize{Rows: 24, Cols: columns}, &syscall.SysProcAttr{Setsid: true, Setctty: true, Ctty: 1})
	require.NoError(p.u, err)
	defer tty.Close() //nolint:errcheck // It has been read to its end.
	for chunk := make([]byte, 4096); err == nil; {
		var n int
		n, err = tty.Read(chunk)
		asked := strings.Count(screen, cue)
		if screen += string(chunk[:n]); strings.Count(screen, cue) > asked {
			if _, err = io.WriteString(tty, keys); keys == ctrlC {
				keys = "" // a second one would kill it
			}
		}
	}
	return p.finish().code, strings.ReplaceAll(screen, "\r\n", "\n")
}

// plain turns colour off.
func (p *process) plain() *process {
	p.Env = append(p.Env, "NO_COLOR=1")
	return p
}

func (u *user) await(word string) {
	require.Eventually(u, func() bool { return len(u.ledger.Entries(word)) > 0 }, patience, 5*time.Millisecond)
}

// assertServersGone does not wait: the CLI, and not its guardian, must have ended them.
func (u *user) assertServersGone() {
	starts := u.ledger.Entries("start")
	require.NotEmpty(u, starts)
	for _, start := range starts {
		pid, err := strconv.Atoi(start)
		require.NoError(u, err)
		_, err = syscall.Getpgid(pid)
		assert.ErrorIs(u, err, syscall.ESRCH)
	}
}

func raw(result string) string { return string(testserver.Args{Raw: result}.JSON()) }
