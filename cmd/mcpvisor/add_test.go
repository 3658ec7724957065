//go:build linux || darwin

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func (u *user) configText() string {
	data, err := os.ReadFile(filepath.Join(u.home, "config.yaml"))
	require.NoError(u, err)
	return string(data)
}

func TestAddAndRemoveEditTheOwnFile(t *testing.T) {
	u := newUser(t)
	require.NoError(t, os.Remove(filepath.Join(u.home, "config.yaml")))
	working, err := os.Getwd()
	require.NoError(t, err)

	require.Zero(t, u.run("add", "local", "-e", "A=1,b=2", "-e", "TOKEN", "--trust", "untrusted", "--", "./run", "1.10", "yes", "*", "#", "--force").code)
	require.Zero(t, u.run("add", "web", "https://127.0.0.1/mcp", "-H", "Authorization: Bearer ${T}", "--oauth", "--transport", "sse").code)
	const web = `  web:
    url: https://127.0.0.1/mcp
    transport: sse
    headers:
      Authorization: "Bearer ${T}"
    auth: oauth
    lazy: true
`
	assert.Equal(t, `mcp_servers:
  local:
    command: `+working+`/run
    args: ["1.10", "yes", "*", "#", "--force"]
    env:
      A: "1,b=2"
      TOKEN: "${TOKEN}"
    lazy: true
    trust: untrusted
`+web, strings.Replace(u.configText(), `"`+working+`/run"`, working+"/run", 1))

	require.Zero(t, u.run("add", "local", "--force", "--", "other").code)
	assert.Equal(t, "mcp_servers:\n  local:\n    command: other\n    lazy: true\n"+web, u.configText())
	require.Zero(t, u.run("remove", "local").code)
	assert.Equal(t, "mcp_servers:\n"+web, u.configText())
}

func TestARefusedEditSaysWhy(t *testing.T) {
	u := newUser(t)
	before, foreign := u.configText(), u.write("mcp.json", `{"mcpServers":{"a":{"command":"x"}}}`)
	for want, args := range map[string][]string{
		"--force":            {"add", "files", "--", "x"},
		"is not there":       {"remove", "nobody"},
		"-- and a command":   {"add", "a", "npx"},
		"whole command line": {"add", "a", "--", "npx -y package"},
		"full or untrusted":  {"add", "a", "--trust", "no", "--", "x"},
		"are for a URL":      {"add", "a", "--oauth", "--", "x"},
		"'NAME: VALUE'":      {"add", "a", "http://127.0.0.1", "-H", "hunter2"},
		"import --from":      {"remove", "a", "--config", foreign},
		"needs a file":       {"tools", "--format", "cursor"},
		"is unknown":         {"tools", "--format", "nobody", "--config", foreign},
	} {
		got := u.run(args...)
		assert.Equal(t, 2, got.code, want)
		assert.Contains(t, got.stderr, want)
		assert.NotContains(t, got.stderr, "hunter2")
	}
	assert.Equal(t, before, u.configText())
}

func TestRemoveSaysWhereAProjectsServerIs(t *testing.T) {
	w := newWorker(t)
	w.put(w.project, "mcpvisor.yaml", "mcp_servers: {theirs: {command: x}}")
	assert.Contains(t, w.run("remove", "theirs").stderr, "It comes from ./mcpvisor.yaml.")
	assert.Contains(t, w.run("remove", "nobody").stderr, "It has: files")
}
