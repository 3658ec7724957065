//go:build windows

package winproc_test

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/windows"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
	"github.com/mcpvisor/mcpvisor/test/rig"
)

const roleVariable = "WINPROC_TEST_ROLE"

// A role is what the test binary does as a child process. With no field set, it
// prints its arguments and exits.
type role struct {
	// Name makes it print its name and number, start its children and idle.
	Name     string
	Children []role
	// Path, Args and Flags say how its parent starts it.
	Path  string
	Args  []string
	Flags uint32
	// Prefix is its answer when it is run as npm's way to find the global prefix.
	Prefix string
	// Stutter writes no bytes before the arguments. Status is the exit status.
	Stutter bool
	Status  uint32
	// Churn is a program that it launches again and again.
	Churn string
	// Engine makes it a container engine.
	Engine bool
}

func playRole() {
	var r role
	if json.Unmarshal([]byte(os.Getenv(roleVariable)), &r) != nil {
		return
	}
	switch line := strings.Join(os.Args, " "); {
	case r.Churn != "":
		for {
			if _, err := newLauncher().Launch(context.Background(), role{Name: "server", Path: r.Churn}.command()); err != nil {
				panic(err)
			}
			fmt.Println("launched")
		}
	case r.Engine:
		r.Status = playEngine(os.Args[1:])
	case r.Name != "":
		for _, child := range r.Children {
			if err := child.cmd().Start(); err != nil {
				fmt.Println(child.Name, 0)
			}
		}
		fmt.Println(r.Name, os.Getpid())
		time.Sleep(2 * time.Minute)
	case strings.HasSuffix(line, "npm-prefix.js"), strings.HasSuffix(line, "npm-cli.js prefix -g"):
		fmt.Println(r.Prefix)
	default:
		if r.Stutter {
			_, _ = os.Stdin.Read(make([]byte, 1))
			var written uint32
			_ = windows.WriteFile(windows.Stdout, nil, &written, nil)
			time.Sleep(50 * time.Millisecond)
		}
		_ = json.NewEncoder(os.Stdout).Encode(os.Args)
	}
	windows.ExitProcess(r.Status)
}

func (r role) command() ports.Command {
	if r.Path == "" {
		r.Path, _ = os.Executable() // an empty path fails the launch
	}
	encoded, _ := json.Marshal(r)
	return ports.Command{
		Path: r.Path, Args: r.Args, Env: []string{roleVariable + "=" + string(encoded)},
		Stop: domain.StopRule{Timeout: 100 * time.Millisecond},
	}
}

func (r role) cmd() *exec.Cmd {
	command := r.command()
	cmd := exec.Command(command.Path, command.Args...)
	cmd.Env, cmd.Stdout, cmd.SysProcAttr = command.Env, os.Stdout, &syscall.SysProcAttr{CreationFlags: r.Flags}
	return cmd
}

func launch(t *testing.T, command ports.Command) ports.Process {
	t.Helper()
	p, err := newLauncher().Launch(t.Context(), command)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, p.Stop()) })
	return p
}

// received runs a command that prints its arguments, and returns them.
func received(t *testing.T, command ports.Command) (args []string) {
	t.Helper()
	text, err := io.ReadAll(launch(t, command).Stdout())
	require.NoError(t, err)
	require.NoError(t, json.Unmarshal(text, &args), "%q", text)
	return args
}

func refusal(t *testing.T, command ports.Command) string {
	t.Helper()
	_, err := newLauncher().Launch(t.Context(), command)
	require.Error(t, err)
	assert.Equal(t, domain.Permanent, domain.FaultOf(err).Kind, err)
	return err.Error()
}

// rollCall reads count names, and returns a handle to each process that started.
func rollCall(t *testing.T, p ports.Process, count int) map[string]windows.Handle {
	t.Helper()
	handles := map[string]windows.Handle{}
	for range count {
		var name string
		var pid uint32
		_, err := fmt.Fscanln(p.Stdout(), &name, &pid)
		require.NoError(t, err)
		if pid != 0 {
			handles[name] = hold(t, pid)
		}
	}
	return handles
}

// hold opens a process that the test started, and ends it with the test.
func hold(t *testing.T, pid uint32) windows.Handle {
	t.Helper()
	handle, err := windows.OpenProcess(windows.SYNCHRONIZE|windows.PROCESS_TERMINATE, false, pid)
	require.NoError(t, err)
	t.Cleanup(func() {
		_ = windows.TerminateProcess(handle, 1)
		assert.True(t, endsWithin(handle, rig.Patience))
		assert.NoError(t, windows.CloseHandle(handle))
	})
	return handle
}

func endsWithin(process windows.Handle, d time.Duration) bool {
	event, _ := windows.WaitForSingleObject(process, uint32(d.Milliseconds()))
	return event == windows.WAIT_OBJECT_0
}

func write(t *testing.T, path, text string) string {
	t.Helper()
	require.NoError(t, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(t, os.WriteFile(path, []byte(text), 0o700))
	return path
}

// install copies the test binary.
func install(t *testing.T, dir, name string) string {
	t.Helper()
	self, err := os.ReadFile(role{}.command().Path)
	require.NoError(t, err)
	return write(t, filepath.Join(dir, name), string(self))
}
