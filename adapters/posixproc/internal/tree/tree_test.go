//go:build linux || darwin

package tree

import (
	"maps"
	"math"
	"os/exec"
	"slices"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/adapters/internal/container/engine"
)

// Numbers above any system's limit, so that no real process is looked at.
const (
	hostPID = 10_000_000 + iota
	rootPID
	a
	b
)

func sample() Record {
	host := Host{Identity: Identity{hostPID, time.Second}, Group: hostPID - 1, Session: hostPID - 2, Realm: "a realm"}
	return Record{ID: NewID(host.Identity, "x"), Host: host, Born: time.Minute, Root: Identity{rootPID, time.Minute}}
}

func TestRecordSurvivesEncoding(t *testing.T) {
	r := sample()
	r.File, r.Timeout, r.GroupOnly, r.Pipes, r.RootEnded = "/a b/\"c\"\n\xff", time.Second, true, [3]uint64{1, 2, math.MaxUint64}, 5
	r.Spare, r.Notes = []string{"", "two words", "é\n"}, []Note{{Identity{a, 1}, true}, {Identity{b, 2}, false}}
	r.Container = engine.Claim{Label: "k=v", Engine: "/bin/docker", Dir: "/a b", Flags: []string{"-H", ""}, Env: []string{"A=\n"}, Volumes: true}
	line := r.Encode()
	assert.NotContains(t, line, "\n")
	got, err := Decode(line)
	require.NoError(t, err)
	assert.Equal(t, r, got)

	for n := range len(line) {
		_, err := Decode(line[:n])
		require.Error(t, err, "cut off after %d bytes", n)
	}
}

func TestRecordOfHugeTreeFits(t *testing.T) {
	r := sample()
	r.Notes = slices.Repeat([]Note{{Identity{4 << 20, math.MaxInt64}, true}}, 10*maxNotes)
	assert.Less(t, len(r.Encode()), MaxRecord/2)
}

func TestDecodeRefusesRootsThatAreNoServers(t *testing.T) {
	r := sample()
	for _, r.Root.PID = range []int{-5, -1, 0, 1, r.Host.PID, r.Host.Group, r.Host.Session, syscall.Getpgrp()} {
		_, err := Decode(r.Encode())
		assert.ErrorContains(t, err, "no server's", r.Root.PID)
	}
}

func TestMembersWhenNumbersMislead(t *testing.T) {
	r := sample()
	r.RootEnded = 2 * time.Minute
	r.Notes = []Note{{Identity: Identity{b, 61 * time.Second}}}
	row := func(pid int, start time.Duration, parent, session int, marks ...string) *process {
		return &process{Identity: Identity{pid, start}, parent: parent, session: session, marks: marks}
	}
	for name, c := range map[string]struct {
		table []*process
		want  []int
	}{
		"left in the root's session":   {[]*process{row(a, 90*time.Second, 1, rootPID)}, []int{a}},
		"its late sibling":             {[]*process{row(a, 90*time.Second, 1, rootPID), row(b, time.Hour, 1, rootPID)}, []int{a, b}},
		"the root being reaped":        {[]*process{row(rootPID, time.Minute, 0, -1), row(a, 90*time.Second, 1, rootPID)}, []int{a}},
		"a leader being reaped":        {[]*process{row(7, time.Hour, 0, 0), row(a, time.Hour, 1, 7, r.ID), row(b, time.Hour, 1, 7)}, []int{a, b}},
		"the root's number reused":     {[]*process{row(rootPID, 2*time.Minute, 1, rootPID), row(a, 2*time.Minute, rootPID, rootPID)}, nil},
		"the session's number reused":  {[]*process{row(a, time.Hour, 1, rootPID)}, nil},
		"a note's number reused":       {[]*process{row(b, time.Hour, 1, b)}, nil},
		"marked before the launch":     {[]*process{row(a, time.Second, 1, a, r.ID)}, nil},
		"marked in the host's session": {[]*process{row(a, time.Hour, 1, r.Host.Session, r.ID)}, nil},
		"a longer marker":              {[]*process{row(a, time.Hour, 1, a, r.ID+"y")}, nil},
		"in a stranger's session":      {[]*process{row(a, time.Hour, b, b, r.ID), row(b, time.Hour, 1, b)}, []int{a}},
		"in an old session":            {[]*process{row(a, time.Hour, 1, 7, r.ID), row(b, time.Hour, 1, 7), row(8, 0, 1, 7)}, []int{a}},
		"older than its parent":        {[]*process{row(a, time.Hour, 1, a, r.ID), row(b, 3*time.Minute, a, b)}, []int{a}},
	} {
		assert.Equal(t, c.want, slices.Sorted(maps.Keys(r.members(index(c.table)))), name)
	}
}

func TestSparesProgram(t *testing.T) {
	r := Record{Spare: []string{"xdg-open", "tmux", "sensible-browser"}}
	for _, c := range []struct {
		name, args string
		want       bool
	}{
		{"tmux: server", "", true},
		{"sensible-browse", "/bin/sh|/usr/bin/sensible-browser|page", true},
		{"podman pause", "podman", true},
		{"catatonit", "catatonit|-P", true},
		{"catatonit", "catatonit|--|server", false},
		{"tmux-mcp", "tmux-mcp", false},
		{"grep", "grep|tmux", false},
		{"node", "node|server.js|xdg-open", false},
		{"firefox-esr", "/usr/lib/firefox-esr/firefox-esr|https://login.test", true},
		{"chrome", "/opt/google/chrome/chrome --enable-crashpad http://127.0.0.1/login", true},
		{"chrome", "chrome|--remote-debugging-pipe|https://login.test", false},
		{"chrome", "chrome|--type=renderer", false},
		{"firefox", "firefox|-headless|https://login.test", false},
		{"node", "node|mcp-remote|https://server.test", false},
		{"node", "node|/bin/chrome-devtools-mcp|--browserUrl|http://127.0.0.1:9222", false},
		{"zen-mcp-server", "zen-mcp-server|https://server.test", false},
	} {
		assert.Equal(t, c.want, r.sparesProgram(c.name, strings.Split(c.args, "|")), c)
	}
}

func TestSignalChecksIdentity(t *testing.T) {
	cmd := exec.Command("sleep", "600")
	require.NoError(t, cmd.Start())
	id, err := Identify(cmd.Process.Pid)
	require.NoError(t, err)

	Identity{id.PID, id.Start - time.Second}.signal(syscall.SIGKILL)
	id.signal(syscall.SIGTERM)
	assert.EqualError(t, cmd.Wait(), "signal: terminated")
}

func TestTreesShareScans(t *testing.T) {
	var s Scanner
	asked := time.Now().Add(-time.Millisecond)
	first, err := s.snapshot(asked, Now())
	require.NoError(t, err)
	shared, _ := s.snapshot(asked, Now())
	fresh, _ := s.snapshot(time.Now(), Now())
	deeper, _ := s.snapshot(asked, first.since-time.Millisecond)
	assert.Same(t, first, shared)
	assert.NotSame(t, first, fresh)
	assert.NotSame(t, fresh, deeper)
}

func TestMeterSharesReadingUntilTreeAsksAgain(t *testing.T) {
	var m Meter
	r := sample()
	first, err := m.snapshot(r)
	require.NoError(t, err)
	first.ended = time.Now().Add(time.Hour) // however slow the machine is
	for n := range 100 {
		r.ID = itoa(n)
		shared, _ := m.snapshot(r)
		require.Same(t, first, shared)
	}
	again, _ := m.snapshot(r)
	assert.NotSame(t, first, again)

	again.begun, again.ended = again.begun.Add(-time.Hour), again.ended.Add(-time.Hour)
	later, _ := m.snapshot(sample())
	assert.NotSame(t, again, later)
}
