//go:build linux || darwin

package main

import (
	"bufio"
	"io"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/adapters/logfile"
)

func TestLogs(t *testing.T) {
	u := newUser(t)
	u.write("config.yaml", `mcp_servers: {a: {command: /bin/sh, args: [-c, "printf 'one\\ntwo\\n\\033[2Jthree\\n' >&2"], protocol: legacy}}`)
	assert.Equal(t, outcome{0, "", "note: server \"a\" has written nothing to stderr yet\n"}, u.run("logs", "a"))
	u.run("doctor")
	assert.Equal(t, outcome{0, "one\ntwo\n\x1b[2Jthree\n", ""}, u.run("logs", "a"))
	assert.Equal(t, outcome{0, "", ""}, u.run("logs", "a", "-n", "0"))
	assert.Equal(t, 2, u.run("logs", "a", "--profile", "other").code)

	_, screen := u.command("logs", "a", "-n", "2").plain().onTerminal(12, "")
	assert.Equal(t, "│ two\n│ \\u001b[2Jt\n│ hree\n", screen)
}

func TestLogsFollowsAProfile(t *testing.T) {
	u := newUser(t)
	p := u.command("logs", "a", "--profile", "p", "--follow")
	p.Stdout = nil
	pipe, err := p.StdoutPipe()
	require.NoError(t, err)
	require.NoError(t, p.Start())

	log, err := logfile.Store{Dir: filepath.Join(u.home, "state", "logs")}.Open(mcpvisor.ServerID{Profile: "p", Server: "a"})
	require.NoError(t, err)
	for stdout, i := bufio.NewReader(pipe), byte('1'); i < '3'; i++ {
		_, err = io.WriteString(log, string(i)+"\n")
		require.NoError(t, err)
		line, err := stdout.ReadString('\n')
		require.NoError(t, err)
		assert.Equal(t, string(i)+"\n", line)
	}
	require.NoError(t, log.Close())
	require.NoError(t, p.Process.Signal(os.Interrupt))
	assert.Equal(t, 130, p.finish().code)
}
