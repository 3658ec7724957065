//go:build interop

package posixproc_test

import (
	"os/exec"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/adapters/posixproc"
)

func need(t *testing.T, program string) {
	if _, err := exec.LookPath(program); err != nil {
		t.Skip(err)
	}
}

func output(t *testing.T, program string, args ...string) string {
	text, err := exec.Command(program, args...).CombinedOutput()
	require.NoError(t, err, "%s", text)
	return string(text)
}

func TestLibraryBuildsNeedHelper(t *testing.T) {
	need(t, "gcc")
	y := newYard(t)
	output(t, "go", "build", "-buildmode=plugin", "-o", y.path("plugin.so"), "./testdata/library")
	output(t, "go", "build", "-o", y.path("plugin"), "./testdata/loader")
	output(t, "go", "build", "-buildmode=c-shared", "-o", y.path("shared.so"), "./testdata/library")
	output(t, "gcc", "-o", y.path("c-shared"), y.script(t, "main.c", "void Run(); int main() { Run(); }"), y.path("shared.so"))

	for _, mode := range []string{"plugin", "c-shared"} {
		t.Setenv("HELPER", "")
		assert.Contains(t, output(t, y.path(mode), y.path("plugin.so")), "a "+mode+" build cannot start itself")
		t.Setenv("HELPER", self(t))
		assert.Equal(t, "unguarded: \"\"\n", output(t, y.path(mode), y.path("plugin.so")))
	}
}

func TestRealSparedPrograms(t *testing.T) {
	for program, script := range map[string]string{
		"tmux":     "tmux -f /dev/null -S socket new-session -d 'exec ./target 600'",
		"xdg-open": "BROWSER=$PWD/browser xdg-open http://127.0.0.1/login",
	} {
		t.Run(program, func(t *testing.T) {
			need(t, program)
			y := newYard(t)
			y.alias(t, "target")
			y.script(t, "browser", "#!/bin/sh\n./target 600 &")
			cmd := y.server(script + cooperative)
			cmd.Env = append(cmd.Env, "HOME="+string(y))
			p := launch(t, posixproc.New(posixproc.Options{StateDir: t.TempDir()}), cmd)
			y.await(t, "cat", 1)
			target := y.await(t, "target", 1)

			require.NoError(t, p.Stop())
			requireUntouched(t, target...)
		})
	}
}

// The leader of such a host's session is outside its namespace, so its session shows as 0.
func TestProcessOneKeepsNoZombies(t *testing.T) {
	need(t, "unshare")
	checkNoZombies(t, exec.Command("unshare", "--map-root-user", "--pid", "--mount-proc", "--kill-child", self(t)))
}
