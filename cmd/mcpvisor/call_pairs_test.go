//go:build linux || darwin

package main

import (
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/test/testserver"
)

const noteTool = `{"name":"note","inputSchema":{"required":["key"],"properties":{"key":{"type":"string"},"fail":{"type":"boolean"},"$(id)":{}}}}`

func TestCallWithPairs(t *testing.T) {
	u := newUser(t)
	u.add("other", "", testserver.Options{})
	u.add("files", "untrusted", testserver.Options{ExtraTools: []string{noteTool}})
	assert.Equal(t, outcome{0, "007", ""}, u.run("call", "files__note", "key=007", "fail=false", "--yes"))

	assert.Equal(t, 3, u.run("call", "files__note", "key=denied").code)
	assert.Equal(t, outcome{2, "", "error: mcp__files__note has no parameter \"kye\"\nDid you mean this?\n\tkey\n"}, u.run("call", "files__note", "kye=1"))
	assert.Regexp(t, `^error: mcp__files__note needs key=…\nIts parameters:\n\tkey \(string, required\)\n`, u.run("call", "files__note").stderr)
	assert.Equal(t, "fail=\tboolean\nkey=\tstring, required\n:6\n", u.run("__complete", "call", "files__note", "").stdout)
	assert.Equal(t, "fail=true\n:4\n", u.run("__complete", "call", "files__note", "key=1", "fail=t").stdout)
	assert.Len(t, u.ledger.Entries("start"), 1)
}

func TestCallLooksPastAStaleCache(t *testing.T) {
	u := newUser(t)
	u.add("files", "", testserver.Options{ToolsFile: u.write("tools", "")})
	assert.Zero(t, u.run("tools").code)
	u.write("tools", noteTool)
	assert.Equal(t, "files__read\nfiles__write\n:4\n", u.run("__complete", "call", "files__").stdout)
	config, err := os.ReadFile(filepath.Join(u.home, "config.yaml"))
	require.NoError(t, err)
	u.write("config.yaml", strings.Replace(string(config), "{", `{"defaults":{"lazy":true},`, 1))
	assert.Equal(t, outcome{0, "new", ""}, u.run("call", "files__note", "key=new"))
}

func TestCallGivesUpAtTheFirstFailure(t *testing.T) {
	u := newUser(t)
	u.add("files", "", testserver.Options{ExitAtStart: true})
	for _, argument := range []string{"{}", "key=1"} {
		before := len(u.ledger.Entries("start"))
		got := u.run("call", "files__read", argument)
		assert.Equal(t, 1, got.code)
		assert.Regexp(t, `^error: mcp__files__read did not run: .*cannot log in.*\nnote: 'mcpvisor doctor'`, got.stderr)
		assert.Less(t, len(u.ledger.Entries("start"))-before, 4, "all retries were waited for")
	}
}
