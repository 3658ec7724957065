//go:build windows

package winproc_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/ports"
)

var (
	serversID = strings.Repeat("0", 64)
	usersID   = strings.Repeat("a", 64)
)

// playEngine plays docker and its daemon. A container is a file that holds its
// label, in the folder that --context names.
func playEngine(args []string) (status uint32) {
	if args[0] != "--context" || os.Chdir(args[1]) != nil {
		return 1
	}
	switch args = args[2:]; args[0] {
	case "run":
		_ = os.WriteFile(serversID, []byte(args[slices.Index(args, "--label")+1]), 0o600)
		fmt.Println("created")
		time.Sleep(2 * time.Minute)
	case "ps":
		fmt.Fprint(os.Stderr, strings.Repeat("more than a pipe holds\n", 10_000))
		for _, id := range []string{serversID, usersID} {
			if label, _ := os.ReadFile(id); "label="+string(label) == args[len(args)-1] {
				fmt.Println(id)
			}
		}
	case "rm":
		if _, err := os.Stat("crashes"); err == nil {
			fmt.Fprintln(os.Stderr, "device is busy")
			_ = os.WriteFile("down", nil, 0o600)
			return 1
		}
		_ = os.Remove(args[len(args)-1])
	}
	if _, err := os.Stat("down"); err == nil {
		return 1
	}
	return 0
}

func runContainer(t *testing.T) (_ ports.Process, daemon string) {
	dir := t.TempDir()
	daemon = filepath.Dir(write(t, filepath.Join(dir, "daemon", usersID), "mcpvisor.tree=another"))
	command := role{Engine: true, Path: install(t, dir, "docker.exe"), Args: []string{"--context", "daemon", "run", "-i", "image"}}.command()
	command.Dir = dir
	p, err := newLauncher().Launch(t.Context(), command)
	require.NoError(t, err)
	t.Cleanup(func() { _ = p.Stop() })
	_, err = io.ReadFull(p.Stdout(), make([]byte, len("created")))
	require.NoError(t, err)
	require.FileExists(t, filepath.Join(daemon, serversID))
	return p, daemon
}

func TestOnlyTheServersContainerIsRemoved(t *testing.T) {
	t.Parallel()
	p, daemon := runContainer(t)
	require.NoError(t, p.Stop())
	assert.NoFileExists(t, filepath.Join(daemon, serversID))
	assert.FileExists(t, filepath.Join(daemon, usersID))
}

func TestStopNamesAContainerThatStays(t *testing.T) {
	t.Parallel()
	p, daemon := runContainer(t)
	write(t, filepath.Join(daemon, "crashes"), "")
	err := p.Stop()
	require.ErrorContains(t, err, "container "+serversID+" would not go; remove it with `docker.exe rm -f`")
	assert.ErrorContains(t, err, "device is busy")
}
