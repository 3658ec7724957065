package configedit_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpvisor/mcpvisor/adapters/configedit"
	"github.com/mcpvisor/mcpvisor/adapters/configfile"
	"github.com/mcpvisor/mcpvisor/domain"
)

func fileWith(t *testing.T, name, text string) configedit.File {
	f := configedit.File{
		Path: filepath.Join(t.TempDir(), name), LockDir: t.TempDir(), Read: os.ReadFile,
		Parse: func(path string, data []byte) (domain.Config, error) { return configfile.Parse(path, data, "") },
	}
	require.NoError(t, os.WriteFile(f.Path, []byte(text), 0o600))
	return f
}

func textOf(t *testing.T, path string) string {
	data, err := os.ReadFile(path)
	require.NoError(t, err)
	return string(data)
}

func named(name string) map[string]domain.Server {
	return map[string]domain.Server{name: {Endpoint: domain.Endpoint{Command: "run"}}}
}

func TestOnlyTheEntryChanges(t *testing.T) {
	const n, flowN = "  new:\n    command: run\n", `"new": {"command": "run"}`
	const a, b = "  a:\n    command:   'x' # é\n\n    # env: {}\n", "  b: {\n    command: y\n  }\n"
	for _, c := range []struct{ edit, before, after string }{
		{"+new", "", "mcp_servers:\n" + n},
		{"+new", "# mine", "# mine\nmcp_servers:\n" + n},
		{"+new", "---\n", "---\nmcp_servers:\n" + n},
		{"+new", "defaults:\n  lazy: yes\n...\n", "defaults:\n  lazy: yes\nmcp_servers:\n" + n + "...\n"},
		{"+new", "mcp_servers:", "mcp_servers:\n" + n},
		{"+new", "mcp_servers: # none\n\nother: 1\n", "mcp_servers: # none\n" + n + "\nother: 1\n"},
		{"+new", "mcp_servers: {} # none\nother: 1\n", "mcp_servers: # none\n" + n + "other: 1\n"},
		{"+new", "mcpServers: ~\n", "mcpServers:\n" + n},
		{"+new", "mcp_servers:\n  a: {command: x}", "mcp_servers:\n  a: {command: x}\n" + n},
		{"+new", "mcp_servers:\n    a:\n        command: x\n", "mcp_servers:\n    a:\n        command: x\n    new:\n        command: run\n"},
		{"+new", "# top\nmcp_servers:\n" + b + a + "\n# next\nother: 1.10\n", "# top\nmcp_servers:\n" + b + a + n + "\n# next\nother: 1.10\n"},
		{"+new", "mcp_servers:\n  new: {url: u}\n\n" + a, "mcp_servers:\n" + n + "\n" + a},
		{"+new", `{"mcp_servers":{"é":{"command":"}"}}}`, `{"mcp_servers":{"é":{"command":"}"}, ` + flowN + `}}`},
		{"+new", `{}`, `{"mcp_servers": {` + flowN + `}}`},
		{"+new", `{mcp_servers: null}`, `{mcp_servers: {` + flowN + `}}`},
		{"+new", "mcp_servers: {new: {url: u}, a: {command: it's}} # }\n", "mcp_servers: {" + flowN + ", a: {command: it's}} # }\n"},
		{"-a", "mcp_servers:\n  # on a\n" + a + "\n  # on b\n" + b, "mcp_servers:\n  # on a\n\n  # on b\n" + b},
		{"-b", "mcp_servers:\n" + a + b + "  # c:\n    # command: z\nother: 1\n", "mcp_servers:\n" + a + "  # c:\n    # command: z\nother: 1\n"},
		{"-a", "mcp_servers:\n  a:\n# odd\n    command: |\n      x\n\n      # text\n", "mcp_servers:\n"},
		{"-a", `{"mcp_servers":{"a":{"command":"x"}, "b":{"command":"y"}}}`, `{"mcp_servers":{"b":{"command":"y"}}}`},
		{"-b", "mcp_servers: {a: {url: http://x/#y}, # on a\n  b: {command: y}}", "mcp_servers: {a: {url: http://x/#y} # on a\n}"},
	} {
		for form, save := range map[string]func(string) string{
			"plain": func(text string) string { return text },
			"Windows": func(text string) string {
				if strings.Contains(c.before, "\n") {
					text = strings.ReplaceAll(text, "\n", "\r\n")
				}
				return "\ufeff" + text
			},
			"UTF-16": func(text string) string {
				text, _ = unicode.UTF16(unicode.LittleEndian, unicode.IgnoreBOM).NewEncoder().String("\ufeff" + text)
				return text
			},
		} {
			f := fileWith(t, "config.yaml", save(c.before))
			var err error
			if c.edit[0] == '+' {
				err = f.Add(t.Context(), named(c.edit[1:]), true)
			} else {
				err = f.Remove(t.Context(), c.edit[1:])
			}
			assert.NoError(t, err, "%s %q", form, c.before) //nolint:testifylint // The other cases go on.
			assert.Equal(t, save(c.after), textOf(t, f.Path), form)
		}
	}
}

func TestARefusedEditLeavesTheFileAlone(t *testing.T) {
	const sound = "mcp_servers:\n  a: {command: x}\n"
	for _, c := range []struct{ edit, name, text, want string }{
		{"+a", "c.yaml", sound, `server "a" is already there`},
		{"-b", "c.yaml", sound, `server "b" is not there`},
		{"+ ", "c.yaml", sound, "needs a name"},
		{"+\xff", "c.yaml", sound, "cannot be written"},
		{"+b", "c.yaml", sound + "  b: [", "invalid YAML"},
		{"+b", "c.yaml", "services: {}\n", "found no"},
		{"+b", "c.yaml", sound + "# \xe9\n", "UTF-8"},
		{"+b", "c.yaml", "defaults: {tool: {exclude: x}}\n" + sound, "would not load"},
		{"+b", "mcp.json", `{"mcpServers":{}}`, "only read"},
		{"+b", "mcp", `{"mcpServers":{}}`, "only read"},
		{"-a", "config.toml", "[mcp_servers.a]\ncommand = 'x'\n", "only read"},
		{"-a", "c.yaml", "mcp_servers:\n  a: &a {command: x}\n  b: *a\n", "by hand"},
		{"-a", "c.yaml", "x: &a {command: z}\nmcp_servers:\n  a: &a {command: x}\n  b: *a\n", "by hand"},
		{"-a", "c.yaml", sound + "  a: {command: y}\n", "by hand"},
	} {
		f := fileWith(t, c.name, c.text)
		if c.edit[0] == '+' {
			require.ErrorContains(t, f.Add(t.Context(), named(c.edit[1:]), false), c.want)
		} else {
			require.ErrorContains(t, f.Remove(t.Context(), c.edit[1:]), c.want)
		}
		assert.Equal(t, c.text, textOf(t, f.Path))
	}
}

func TestLinksAndModesAreKept(t *testing.T) {
	if runtime.GOOS == "windows" {
		t.Skip("needs symlinks and modes")
	}
	f := fileWith(t, "other", "")
	f.Path += ".yaml"
	target := filepath.Join(filepath.Dir(f.Path), "dotfiles", "real.yaml")
	require.NoError(t, os.Symlink("dotfiles/real.yaml", f.Path))
	for name, want := range []os.FileMode{0o600, 0o664} {
		require.NoError(t, f.Add(t.Context(), named(fmt.Sprint("s", name)), false))
		info, err := os.Lstat(target)
		require.NoError(t, err)
		assert.Equal(t, want, info.Mode())
		require.NoError(t, os.Chmod(target, 0o664))
	}
	assert.Equal(t, "mcp_servers:\n  s0:\n    command: run\n  s1:\n    command: run\n", textOf(t, target))
}

func TestEditsAtOnceAreAllKept(t *testing.T) {
	f := fileWith(t, "config.yaml", "")
	var editors sync.WaitGroup
	for i := range 12 {
		editors.Go(func() { assert.NoError(t, f.Add(t.Context(), named(fmt.Sprint("s", i)), false)) })
	}
	editors.Wait()
	assert.Equal(t, 12, strings.Count(textOf(t, f.Path), "command"))
}

func TestAValueThatIsNotUTF8IsRefused(t *testing.T) {
	f := fileWith(t, "c.yaml", "mcp_servers: {}\n")
	servers := map[string]domain.Server{"a": {Endpoint: domain.Endpoint{Command: "x", Env: map[string]string{"K": "caf\xe9"}}}}
	require.ErrorContains(t, f.Add(t.Context(), servers, false), "not UTF-8")
}

func TestALongValueStaysOnOneLine(t *testing.T) {
	long := strings.Repeat("My Documents/", 20)
	servers := map[string]domain.Server{"a": {Endpoint: domain.Endpoint{Command: "x", Args: []string{"-y", long}, Env: map[string]string{"K": long}}}}
	for _, text := range []string{"", "mcp_servers:\n b: {command: y}\n", "mcp_servers: {b: {command: y}}\n"} {
		f := fileWith(t, "c.yaml", text)
		require.NoError(t, f.Add(t.Context(), servers, false))
		assert.Equal(t, 2, strings.Count(textOf(t, f.Path), long), text)
	}
}
