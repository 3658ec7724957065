//go:build linux || darwin

package main

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpvisor/mcpvisor/test/testserver"
)

func TestHelpIsGroupedAndFitsTheTerminal(t *testing.T) {
	_, screen := newUser(t).command("--help").plain().onTerminal(50, "")
	assert.Contains(t, screen, "Find faults:\n")
	assert.Contains(t, screen, "\n  doctor      Try each server, and say how to fix\n              what fails\n")
}

func TestASlowStartHasALiveLineOnlyOnATerminal(t *testing.T) {
	u := newUser(t)
	u.add("slow\x1b[2J", "", testserver.Options{StartDelayMS: 1000})
	_, screen := u.command("tools").plain().onTerminal(80, "")
	assert.Regexp(t, `files .*\n. slow\\u001b\[2J +starting \ds`, screen)
	assert.Contains(t, screen, "\r\x1b[K\x1b[A\x1b[KNAME")
	assert.Empty(t, u.run("tools").stderr)
}

func TestNarrowHelpKeepsOneLayoutAndItsCommandsWhole(t *testing.T) {
	u := newUser(t)
	_, screen := u.command("add", "--help").plain().onTerminal(50, "")
	assert.Contains(t, screen, "\n  -h, --help\n        help for add\n")
	_, screen = u.command("completion", "bash", "--help").plain().onTerminal(50, "")
	assert.Contains(t, screen, "\tmcpvisor completion bash > /etc/bash_completion.d/mcpvisor\n")
}

func TestHintsWrapBetweenWordsAndAChangeHasAMark(t *testing.T) {
	u := newUser(t)
	_, screen := u.command("add", "files", "--", "x").plain().onTerminal(40, "")
	assert.Contains(t, screen, "\nChoose another name, or pass --force to\nreplace it.\n")
	_, screen = u.command("remove", "files").plain().onTerminal(40, "")
	assert.Regexp(t, `^✓ removed server "files" from`, screen)
}

func TestServeOnATerminalIsForAPerson(t *testing.T) {
	u := newUser(t)
	u.add("crashes\x1b[2J", "", testserver.Options{ExitAtStart: true})
	code, screen := u.command("serve").plain().answering(120, "backing off: ", ctrlC)
	assert.Zero(t, code)
	assert.Regexp(t, `^note: waiting for an MCP client.*--http.*\n[\d:.]+ serving listen=stdio\n`, screen)
	assert.Contains(t, screen, ` crashes\u001b[2J: mcp server backing off: `)
	assert.NotContains(t, screen, "\x1b")
	u.assertServersGone()
}

func TestWatchFitsTheTerminalAndGivesItBack(t *testing.T) {
	u, config := newUser(t), "mcp_servers:\n"
	for i := range 30 {
		config += fmt.Sprintf("  s%02d: {command: x, enabled: false}\n", i)
	}
	u.write("config.yaml", config)
	code, screen := u.command("status", "--watch").plain().answering(80, "shows more", ctrlC)
	assert.Equal(t, 130, code)
	assert.True(t, strings.HasPrefix(screen, "\x1b[?1049h\x1b[H\x1b[JSERVER"), "%q", screen)
	assert.Regexp(t, `\ns20 .*\n… a taller window`, screen)
	assert.Contains(t, screen, "\x1b[?1049l")
	assert.Contains(t, screen, "\r\x1b[K", "the echo of Ctrl-C is erased")
}

func TestCompletionOffersWhatFits(t *testing.T) {
	u := newUser(t)
	u.add("$(id)", "", testserver.Options{})
	u.add("files", "", testserver.Options{ExtraTools: []string{`{"name":"go","inputSchema":{"properties":{"to":{"enum":["Oslo","New York"]}}}}`}})
	const noFiles, files = ":4\n", ":0\n"
	for line, want := range map[string]string{
		"remove ":             "files\n" + noFiles,
		"add a --trust ":      "full\nuntrusted\n" + noFiles,
		"add a -- ":           files,
		"serve --http ":       noFiles,
		"serve --token-file ": files,
		"tools --config ":     files,
		"call files__go to=":  noFiles,
		"call files__go to=O": "to=Oslo\n" + noFiles,
	} {
		assert.Equal(t, want, u.run(strings.Split("__complete "+line, " ")...).stdout, line)
	}
	assert.Contains(t, u.run("__complete", "tools", "--format", "").stdout, "\ncursor\n")
	assert.Equal(t, "db\n"+noFiles, u.run("__complete", "import", "--from", u.write("a.json", `{"mcpServers":{"db":{"command":"x"}}}`), "").stdout)
}
