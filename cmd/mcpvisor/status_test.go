//go:build linux || darwin

package main

import (
	"bufio"
	"encoding/json"
	"fmt"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/mattn/go-runewidth"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/test/testserver"
)

type statusOutput struct {
	Gateways []struct {
		PID, Clients int
		Listen       string
		Servers      []mcpvisor.Status
	}
	Configured []mcpvisor.Status
}

func (u *user) statusJSON(args ...string) (status statusOutput) {
	got := u.run(append([]string{"status", "--json"}, args...)...)
	require.Equal(u, outcome{0, got.stdout, ""}, got)
	require.NoError(u, json.Unmarshal([]byte(got.stdout), &status))
	return status
}

func TestStatusShowsEachRunningGateway(t *testing.T) {
	u := newUser(t)
	u.servers["gone\x1b[2J"] = entry{Command: "/missing", StopTimeout: "1s"}
	u.add("files", "", testserver.Options{})
	first := u.command("serve").servingStdio()
	first.ask("tools/list", "{}")
	first.ask("tools/call", `{"name":"files__read","arguments":{}}`)
	other := u.write("other.yaml", "mcp_servers:")
	second := u.command("serve", "--http=0", "-c", other).servingHTTP()

	gateways := u.statusJSON().Gateways
	require.Len(t, gateways, 2)
	assert.Equal(t, []any{first.Process.Pid, "stdio", 1, second.url + "/mcp"}, []any{gateways[0].PID, gateways[0].Listen, gateways[0].Clients, gateways[1].Listen})
	assert.Len(t, u.statusJSON("-c", other).Gateways, 1)
	assert.Regexp(t, fmt.Sprintf(`^files\tready\t2\t1\t0\t[\d.]+m?s\t[\d.]+m?s\t1\t[\d.]+ MiB\tclosed\t-\t%d\t-
gone\\u001b\[2J\tparked\t0\t0\t0\t-\t-\t0\t-\tclosed\t\w+s\t%[1]d\t.*/missing.*
$`, first.Process.Pid), u.run("status").stdout)

	_, screen := u.command("status").plain().onTerminal(44, "")
	assert.NotContains(t, screen, "\x1b")
	assert.Regexp(t, `next\s+retry\s+in\s+\d`, screen)
	for line := range strings.Lines(screen) {
		assert.True(t, runewidth.StringWidth(strings.TrimSpace(line)) <= 44 || strings.Contains(line, "/"), line)
	}
	assert.NotContains(t, first.log(), "\x1b")

	require.NoError(t, second.Process.Kill())
	second.finish()
	require.Len(t, u.statusSockets(), 2)
	assert.Len(t, u.statusJSON().Gateways, 1)
	assert.Len(t, u.statusSockets(), 1)
}

func TestStatusWatchFindsAGatewayInADeepHome(t *testing.T) {
	u, temp := newUser(t), t.TempDir()
	env := []string{"MCPVISOR_HOME=" + filepath.Join(u.home, strings.Repeat("deep", 30))}
	if len(temp) < 70 { // else the socket would not fit there either
		env = append(env, "TMPDIR="+temp)
	}
	watch := u.command("status", "--watch", "--json", "-c", filepath.Join(u.home, "config.yaml"))
	watch.Env, watch.Stdout = append(watch.Env, env...), nil
	stdout, err := watch.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, watch.Start())
	lines := bufio.NewScanner(stdout)
	require.True(t, lines.Scan())
	assert.Contains(t, lines.Text(), `{"gateways":[],"configured":[{"server":"files"`)

	p := u.command("serve", "-c", filepath.Join(u.home, "config.yaml"))
	p.Env = append(p.Env, env...)
	s := p.servingStdio()
	for !strings.Contains(lines.Text(), `"listen":"stdio"`) {
		require.True(t, lines.Scan())
	}
	require.NoError(t, watch.Process.Signal(os.Interrupt))
	assert.Equal(t, 130, watch.finish().code)
	require.NoError(t, s.stdin.Close())
	s.finish()
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, left)
}

func TestStatusWithNoGatewayStartsNothing(t *testing.T) {
	u := newUser(t)
	require.Zero(t, u.run("tools").code)
	delete(u.servers, "files")
	u.add("served", "", testserver.Options{})
	s := u.command("serve").servingStdio()
	s.awaitServers("served")
	require.NoError(t, s.stdin.Close())
	s.finish()
	u.servers["bad"] = entry{Command: "${UNSET}", StopTimeout: "1s"}
	u.add("files", "", testserver.Options{})
	u.add("new", "", testserver.Options{})

	const want = `^bad\tparked\t-\t-\t.*UNSET.*
files\tstopped\t2\thit\t-
new\tstopped\t-\tmiss: nothing is cached yet\t-
served\tstopped\t2\thit\t-
$`
	got := u.run("status")
	assert.Regexp(t, want, got.stdout)
	assert.Contains(t, got.stderr, "no gateway is running")

	// A list past its age would have a lazy server checked.
	cached, err := filepath.Glob(filepath.Join(u.home, "cache", "tools", "*", "*", "*.tools"))
	require.NoError(t, err)
	require.Len(t, cached, 2)
	for _, path := range cached {
		require.NoError(t, os.Chtimes(path, time.Time{}, time.Now().AddDate(0, 0, -7)))
	}
	assert.Regexp(t, want, u.run("status").stdout)
	assert.Len(t, u.ledger.Entries("start"), 2)
}
