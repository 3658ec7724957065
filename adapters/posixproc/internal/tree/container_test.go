//go:build linux || darwin

package tree

import (
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/adapters/internal/container/engine"
)

// scripted returns a tree whose engine is a shell script, and the script's working folder.
func scripted(t *testing.T, script string) (*Tree, string) {
	host, err := Self()
	require.NoError(t, err)
	c := engine.Claim{Label: "k=v", Engine: "/bin/sh", Dir: t.TempDir(), Flags: []string{"-c", script}, Env: []string{"PATH=/usr/bin:/bin"}}
	return New(Record{Host: host, Born: Now(), Container: c}, new(Scanner), func(Record) {}), c.Dir
}

func TestEngineThatHangsIsKilled(t *testing.T) {
	t.Parallel()
	tree, dir := scripted(t, "sleep 600 & echo $$ $! >pids; wait")
	_, err := tree.client(time.Now().Add(time.Second)).Remove(false)
	require.EqualError(t, err, "cannot tell whether the container labelled k=v is left: sh ps: no answer in time")

	pids, _ := os.ReadFile(filepath.Join(dir, "pids"))
	for word := range strings.FieldsSeq(string(pids)) {
		pid, _ := strconv.Atoi(word)
		id, err := Identify(pid)
		assert.True(t, err != nil || id.Gone(), "process %d is left", pid)
	}
}

func TestRemovalIsRepeated(t *testing.T) {
	t.Parallel()
	id := strings.Repeat("0f", 32)
	// The noise is more than a pipe holds.
	tree, _ := scripted(t, `case $0 in ps) [ -e gone ] || echo `+id+`;; rm) seq 30000 >&2; mv tried gone || touch tried;; esac`)
	found, err := tree.client(time.Now().Add(time.Minute)).Remove(false)
	require.NoError(t, err)
	assert.Equal(t, []string{id}, found)
}
