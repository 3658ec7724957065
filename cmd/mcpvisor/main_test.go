//go:build linux || darwin

package main

import (
	"encoding/json"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/test/testserver"
)

func TestWrongUsage(t *testing.T) {
	u := newUser(t)
	for want, args := range map[string][]string{
		"Did you mean this?\n\ttools":   {"tols"},
		"'mcpvisor tools --help'":       {"tools", "--jsn"},
		`no arguments, but got "x"`:     {"tools", "x"},
		"remove takes the name of":      {"rm"},
		"logout takes the name of":      {"logout", "a", "b"},
		"goes after --http":             {"serve", "8080"},
		"put -- before":                 {"add", "a", "npx", "-y", "package"},
		`unknown command "bsh"`:         {"completion", "bsh"},
		`unknown command "topic"`:       {"help", "topic"},
		"call takes a tool":             {"call"},
		"--config is empty":             {"tools", "--config="},
		"bad.yaml":                      {"tools", "-c", u.write("bad.yaml", "a: [")},
		"not valid JSON":                {"call", "files__read", "{key:1}"},
		"not a JSON object":             {"call", "files__read", "[]"},
		"arguments are empty":           {"call", "files__read", "-"},
		"send them as UTF-8":            {"call", "files__read", "{\"key\":\"\xe9\"}"},
		"named SERVER__TOOL":            {"call", "read"},
		"mean this?\n\tfiles__write\n":  {"call", "filse__write"},
		"'mcpvisor tools' to list them": {"call", "nothing__alike"},
	} {
		got := u.run(args...)
		assert.Equal(t, outcome{2, "", got.stderr}, got, args)
		assert.Contains(t, got.stderr, want)
	}
	assert.Empty(t, u.ledger.Entries("start"))
}

func TestConfigIsNeverTakenFromTheWorkingFolder(t *testing.T) {
	u, home := newUser(t), t.TempDir()
	p := u.command("tools")
	p.Dir, p.Env = u.home, append(p.Env, "MCPVISOR_HOME="+home)
	got := p.finish()
	assert.Equal(t, 2, got.code)
	assert.Contains(t, got.stderr, filepath.Join(home, "config.yaml"))
	assert.Contains(t, got.stderr, "mcp_servers:")
}

func TestVersionAndCompletion(t *testing.T) {
	u := newUser(t)
	u.add("my-db", "", testserver.Options{})
	assert.Regexp(t, `^mcpvisor version \S+\n$`, u.run("--version").stdout)
	assert.Contains(t, u.run("completion", "bash").stdout, "__start_mcpvisor")
	assert.Equal(t, "files__\nmy_db__\n:6\n", u.run("__complete", "call", "").stdout)
	assert.Empty(t, u.ledger.Entries("start"))
	assert.Equal(t, "my_db__write\n:4\n", u.run("__complete", "call", "my_db__w").stdout)
	assert.Len(t, u.ledger.Entries("start"), 1)
}

func TestToolsListsWhatWorks(t *testing.T) {
	u := newUser(t)
	const listing = "mcp__files__read\tfiles\tReads.\nmcp__files__write\tfiles\tWrites.\n"
	assert.Equal(t, outcome{0, listing, ""}, u.run("tools"))
	assert.Contains(t, u.run("tools", "--verbose").stderr, "files: mcp server ready")

	u.add("files", "", testserver.Options{ExtraTools: []string{`{"name":"bad","inputSchema":1}`}})
	u.servers["missing"] = entry{Command: filepath.Join(u.home, "missing"), StopTimeout: "1s"}
	u.add("crashes", "", testserver.Options{ExitAtStart: true})
	got := u.run("tools")
	assert.Equal(t, outcome{1, listing, got.stderr}, got)
	assert.Regexp(t, `^warning: files: tool "bad" is left out.*
error: server "crashes" failed: .*cannot log in.*
error: server "missing" failed: .+
$`, got.stderr)
	u.assertServersGone()
}

func TestToolsJSON(t *testing.T) {
	u := newUser(t)
	const tool = `"description":"<a>\n","inputSchema":{"z":12345678901234567890,"type":"object","a":1.0,"properties":{}}}`
	u.add("files", "", testserver.Options{ExtraTools: []string{`{"name":"a",` + tool}})
	got := u.run("tools", "--json")
	assert.True(t, json.Valid([]byte(got.stdout)))
	assert.Contains(t, got.stdout, `[{"name":"mcp__files__a","server":"files",`+tool)

	got = u.run("tools", "--json", "--config", u.write("none.json", `{"mcpServers":{}}`))
	assert.Equal(t, outcome{0, "[]\n", got.stderr}, got)
}

func TestToolsTableFitsTheTerminal(t *testing.T) {
	u := newUser(t)
	u.add("files", "", testserver.Options{ExtraTools: []string{`{"name":"a","description":"\u001b[2J\n日本語日本語日本語"}`}})
	for columns, want := range map[uint16]string{
		80: "mcp__files__a      files   \\u001b[2J 日本語日本語日本語\n",
		44: "mcp__files__a      files   \\u001b[2J 日本語…\n",
		30: "mcp__files__a      files\n",
		10: "mcp__files__a\n",
	} {
		_, screen := u.command("tools").plain().onTerminal(columns, "")
		assert.Contains(t, screen, want)
		assert.NotRegexp(t, `\x1b\[\d`, screen)
	}
	_, screen := u.command("tools").onTerminal(80, "")
	assert.Contains(t, screen, "\x1b[36mmcp__files__read")
}

func TestDemo(t *testing.T) {
	u, temp := newUser(t), t.TempDir()
	p := u.command("demo")
	p.Dir, p.Env = temp, append(p.Env, "TMPDIR="+temp, "HOME="+temp, "MCPVISOR_HOME="+temp)
	got := p.finish()
	assert.Equal(t, outcome{0, got.stdout, ""}, got)
	assert.Contains(t, got.stdout, "3 of 3 processes gone")
	assert.True(t, strings.HasSuffix(got.stdout, "All 5 promises held.\n"))
	left, err := os.ReadDir(temp)
	require.NoError(t, err)
	assert.Empty(t, left)

	p = u.command("demo")
	p.Env = append(p.Env, "TMPDIR="+filepath.Join(temp, "missing"))
	got = p.finish()
	assert.Equal(t, outcome{1, got.stdout, "error: 5 of 5 promises did not hold\n"}, got)
}
