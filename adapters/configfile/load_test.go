package configfile_test

import (
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpvisor/mcpvisor/adapters/configfile"
	"github.com/mcpvisor/mcpvisor/domain"
)

// secret stands wherever a value must stay out of messages.
const secret = "s3cr3t"

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func write(tb testing.TB, name, text string) string {
	tb.Helper()
	path := filepath.Join(tb.TempDir(), name)
	require.NoError(tb, os.MkdirAll(filepath.Dir(path), 0o700))
	require.NoError(tb, os.WriteFile(path, []byte(text), 0o600))
	return path
}

func loadFile(path string, maxBytes int64) (domain.Config, error) {
	data, err := configfile.Read(path, maxBytes)
	if err != nil {
		return domain.Config{}, err
	}
	return configfile.Parse(path, data, "")
}

// load also checks that no message holds the secret.
func load(t *testing.T, name, text string) domain.Config {
	t.Helper()
	cfg, err := loadFile(write(t, name, text), 0)
	require.NoError(t, err)
	assert.NotContains(t, fmt.Sprint(cfg.Warnings), secret)
	for _, s := range cfg.Servers {
		assert.NotContains(t, fmt.Sprint(s.Err, s.Warnings), secret)
	}
	return cfg
}

func TestFilesAsPeopleSaveThem(t *testing.T) {
	t.Parallel()
	want := map[string]domain.Server{"my café": {
		Endpoint: domain.Endpoint{
			Command: `C:\Program Files\nodejs\node.exe`,
			Args:    []string{"1.10", "true", "${DIR}//[x]"},
			Env:     map[string]string{"PORT": "1e3", "ON": "false"},
		},
		Policy: domain.Policy{Lazy: true},
	}}
	files := map[string]string{
		"a.json": `// mine [
{"theme": {"trust": 1}, "mcpServers": { /* " */
  "//": "a remark",
  "my caf\u00e9": {"command": "C:\\Program Files\\nodejs\\node.exe", "type": "stdio", "lazy": "true",
    "args": [1.10, true, "${DIR}//[x]",], "env": {"PORT": 1e3, "ON": false},},
}} // end`,
		"a.yaml": `---
other: !python/tuple [1]
first: &first {lazy: yes, env: {PORT: 1e3, ON: false}}
second: &second {lazy: no, command: lost}
mcp_servers:
  my café:
    <<: [*first, *second]
    command: C:\Program Files\nodejs\node.exe # mine
    args: [1.10, true, "${DIR}//[x]"]
    tools:
---
`,
		"a.toml": `# mine
[settings]
[mcp_servers."my café"] # [
command = 'C:\Program Files\nodejs\node.exe'
lazy = "true"
args = [1.10, true, # more
  "${DIR}//[x]",]
env.PORT = 1e3
env.ON = false`,
	}
	files["cr.toml"] = strings.ReplaceAll(files["a.toml"], "\n", "\r")
	files["toml.conf"] = files["a.toml"]
	files["json-without-extension"], files["yaml.conf"] = files["a.json"], files["a.yaml"]
	files["native.json"] = strings.Replace(files["a.json"], "mcpServers", "mcp_servers", 1)
	files["shared.yml"] = strings.Replace(files["a.yaml"], "mcp_servers", "mcpServers", 1)
	for name, text := range files {
		little, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		big, err := unicode.UTF16(unicode.BigEndian, unicode.UseBOM).NewEncoder().String(text)
		require.NoError(t, err)
		for i, saved := range []string{text, "\ufeff" + text, strings.ReplaceAll(text, "\n", "\r\n"), little, big} {
			cfg := load(t, name, saved)
			assert.Equal(t, want, cfg.Servers, "%s, form %d", name, i)
			assert.Empty(t, cfg.Warnings)
		}
	}
}

func TestUnusableFiles(t *testing.T) {
	t.Parallel()
	bomb := "a0: &a0 [x, x]\n"
	for i := range 60 {
		bomb += fmt.Sprintf("a%d: &a%[1]d {<<: {k: *a%d}, l: *a%[2]d}\n", i+1, i)
	}
	for _, c := range []struct{ name, text, want string }{
		{"a.json", "", "found no mcp_servers or mcpServers"},
		{"a.json", `{"tools": {}}`, "found no mcp_servers or mcpServers"},
		{"a.json", `{"mcpServers": ["s3cr3t"]}`, "a.json:1: mcpServers: write the servers by name"},
		{"a.json", "{\n\"a\": \"C:\\Users\\s3cr3t\"}", "a.json:2: invalid JSON at column 6; a string must"},
		{"a.json", `{"a": s3cr3t}`, "double quotes"},
		{"a.json", `{"a": 1 "b": 2}`, "a comma"},
		{"a.json", `"mcpServers": {}`, "one pair of braces"},
		{"a.json", `{"a": "s3cr3t`, "ends too early"},
		{"a.json", `{“a”: 1}`, "curly quotes"},
		{"a.json", "```json\n{}\n```", "Markdown"},
		{"a.json", `["\"]", /*]*/` + strings.Repeat("[", 8<<20), "limit of 1000 levels"},
		{"a.json", "{\"caf\xe9\": 1}", "save it as UTF-8"},
		{"a.json", "\ufeff{\"caf\xe9\": 1}", "save it as UTF-8"},
		{"a.json", "{\x00}\x00", "save it as UTF-8"},
		{"a.toml", "a = 1\nb = \"C:\\Users\\s3cr3t\"", "a.toml:2: invalid TOML; in double quotes, write each backslash"},
		{"a.toml", "a = 1\r\n\r\nb = s3cr3t", `a.toml:3: invalid TOML; write KEY = "TEXT"`},
		{"a.toml", "a = 1\nb = \"s3cr3t", "a.toml:2: invalid TOML"},
		{"a.toml", "\n[mcp_servers.my café]", "a.toml:2: invalid TOML; put quotes around a name"},
		{"a.toml", "a = “s3cr3t”", "curly quotes"},
		{"a.toml", "[[mcp_servers]]\ncommand = 'x'", "a.toml:1: mcp_servers: write the servers by name"},
		{"a.toml", strings.Repeat("a.", 2000) + "a = 1", "limit of 1000 levels"},
		{"a.toml", "a = " + strings.Repeat("[", 1<<20), "nests too deep"},
		{".zed/settings.json", "", "found no context_servers key"},
		{"a.yaml", "a: 1\nb: *s3cr3t", "a.yaml:2: invalid YAML: an alias"},
		{"a.yaml", "a: 1\nb: \"C:\\Users\\s3cr3t\"", "each backslash"},
		{"a.yaml", "a:\n\tb: s3cr3t", "no tabs"},
		{"a.yaml", "a: 1\n\n\nb: @s3cr3t", "a.yaml:4: invalid YAML"},
		{"a.yaml", "a: 1\nb: 's3cr3t\nc: 2\nd: 3", "a quoted scalar from line 2"},
		{"a.yaml", "```yaml\na: 1\n```", "Markdown"},
		{"a.yaml", "a:\u00a01\nb:\n  c: 2", "no-break"},
		{"a.yaml", "mcp_servers:\n  a:\n    command: x\n\u00a0\u00a0enabled: false", "a.yaml:4: the line is indented with no-break"},
		{"a.yaml", "mcp_servers: {}\n---\ndefaults: {trust: untrusted}", "a.yaml:2: a second YAML document"},
		{"a.yaml", strings.Repeat("[", 1<<20), "max depth"},
		{"a.yaml", bomb + "mcp_servers: {}", "aliases expand past"},
		{"a.yaml", "defaults: {args: [" + strings.Repeat("x,", 5000) + "]}\nmcp_servers: {" + strings.Repeat("a,", 5000) + "}", "copied to every server"},
	} {
		_, err := loadFile(write(t, c.name, c.text), 0)
		require.ErrorContains(t, err, c.want)
		assert.NotContains(t, err.Error(), secret)
	}
}

func TestMissingFile(t *testing.T) {
	t.Parallel()
	_, err := loadFile(filepath.Join(t.TempDir(), "none.yaml"), 0)
	require.ErrorIs(t, err, fs.ErrNotExist)
}

func TestSizeLimit(t *testing.T) {
	t.Parallel()
	path := write(t, "a.yaml", "mcp_servers:")
	_, err := loadFile(path, 12)
	require.NoError(t, err)
	_, err = loadFile(path, 11)
	require.ErrorContains(t, err, "limit of 11 bytes")

	require.NoError(t, os.Truncate(path, 32<<20+1))
	_, err = loadFile(path, 0)
	require.ErrorContains(t, err, "limit of 32 MiB")
}

func TestEndlessInput(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("needs /dev")
	}
	_, err := loadFile("/dev/zero", 0)
	require.ErrorContains(t, err, "limit of 32 MiB")

	r, w, err := os.Pipe()
	require.NoError(t, err)
	_, err = w.WriteString(strings.Repeat("#", 200))
	require.NoError(t, err)
	_, err = loadFile(fmt.Sprint("/dev/fd/", r.Fd()), 100)
	require.ErrorContains(t, err, "limit of 100 bytes")
	require.NoError(t, r.Close())
	require.NoError(t, w.Close())
}

func TestWorkspace(t *testing.T) {
	root := filepath.Dir(write(t, "a", ""))
	t.Chdir(root)
	for folder, want := range map[string]string{".": root, ".vscode": root, ".cursor": root, ".dotfiles": filepath.Join(root, ".dotfiles")} {
		path := filepath.Join(folder, "mcp.yaml")
		require.NoError(t, os.MkdirAll(folder, 0o700))
		require.NoError(t, os.WriteFile(path, []byte("mcp_servers:"), 0o600))
		cfg, err := loadFile(path, 0)
		require.NoError(t, err)
		assert.Equal(t, want, cfg.Workspace)
	}
}

func FuzzLoad(f *testing.F) {
	f.Add(`{"mcpServers": {"a": {"command": "x", "args": ["C:\t"], "tools": ["*"]}}} // c`)
	f.Add("defaults: &d {env: {A: 1}, timeout: 5}\nmcp_servers:\n  a:\n    <<: *d\n    url: x\n")
	f.Add("[mcp_servers.a]\ncommand = ['x', 1]\nenv = {A.b = '$C'}\n[[mcp_servers.a.tools.t]]\n")
	f.Add(`{"mcp": {"a": {"command": ["x", "${env:A}"]}}, "permission": {"a*": "ask"}}`)
	f.Fuzz(func(t *testing.T, text string) {
		cfg, _ := loadFile(write(t, "config", text), 0)
		for _, s := range cfg.Servers {
			require.Equal(t, s.Err, s.Validate())
		}
	})
}

func BenchmarkLoad(b *testing.B) {
	syntaxes := []struct{ name, head, entry, tail string }{
		{"yaml", "mcp_servers:\n", "  s%d:\n    command: npx # note\n    args: [-y, package]\n    env: {TOKEN: abc}\n    tools: {exclude: [rm]}\n", ""},
		{"json", `{"mcpServers": {`, `"s%d": {"command": "npx", "args": ["-y", "package"], "env": {"TOKEN": "abc"}, "tools": {"exclude": ["rm"]}},` + "\n", "}}"},
		{"toml", "", "[mcp_servers.s%d]\ncommand = 'npx'\nargs = ['-y', 'package']\nenv = {TOKEN = 'abc'}\ndisabled_tools = ['rm']\n", ""},
	}
	for _, syntax := range syntaxes {
		for _, servers := range []int{100, 1000, 10_000} {
			b.Run(fmt.Sprint(syntax.name, "/", servers), func(b *testing.B) {
				var entries strings.Builder
				for i := range servers {
					fmt.Fprintf(&entries, syntax.entry, i)
				}
				path := write(b, "a."+syntax.name, syntax.head+entries.String()+syntax.tail)
				for b.Loop() {
					cfg, err := loadFile(path, 0)
					require.NoError(b, err)
					require.NoError(b, cfg.Servers["s0"].Validate())
				}
			})
		}
	}
}
