package configfile_test

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/text/encoding/unicode"

	"github.com/mcpvisor/mcpvisor/adapters/configfile"
	"github.com/mcpvisor/mcpvisor/domain"
)

type (
	endpoint = domain.Endpoint
	policy   = domain.Policy
	names    = []string
	pairs    = map[string]string
)

func TestEachClientsFile(t *testing.T) {
	t.Parallel()
	const tickets, asks = "https://tickets.example.com/mcp", domain.Untrusted
	shop := filepath.Join(t.TempDir(), "shop")
	type server struct {
		endpoint
		policy
		warning string
	}
	files := map[configfile.Format]map[string]server{
		configfile.Hermes: {"notes": {
			endpoint{Command: "uvx", Args: names{"notes-mcp", "${NOTES_DIR}"}, EnvFile: "notes.env"},
			policy{Shared: true, Timeout: 45 * time.Second}, "",
		}},
		configfile.ClaudeDesktop: {"notes": {
			endpoint{Command: "sh", Args: names{"-c", "exec notes-mcp $${HOME}/notes"}, Env: pairs{"API_VERSION": "1.10"}},
			policy{}, ":5: args: ${...} is passed on as written",
		}},
		configfile.ClaudeCode: {
			"build":   {endpoint{Command: "./bin/build-mcp", Dir: shop, Env: pairs{"LEVEL": "${LEVEL:-info}"}}, policy{Timeout: 90 * time.Second}, ""},
			"tickets": {endpoint{URL: tickets, OAuth: domain.OAuth{Enabled: true, ClientID: "tickets-cli", RedirectPort: 8123}}, policy{}, "http://127.0.0.1:8123/callback"},
		},
		configfile.Cursor: {
			"db": {endpoint{Command: "node", Args: names{filepath.Join("tools", "db.js"), "shop"}, Dir: shop, EnvFile: filepath.Join(shop, ".env")}, policy{}, ""},
			"tickets": {
				endpoint{URL: tickets, OAuth: domain.OAuth{Enabled: true, ClientID: "cursor", ClientSecret: "${env:TICKETS_SECRET}", Scope: "read write"}},
				policy{}, "",
			},
		},
		configfile.VSCode: {"db": {
			endpoint{Command: "python", Dir: filepath.Join(shop, "tools", "db"), Env: pairs{"PGPASSWORD": "${input:db-password}"}, EnvFile: "${workspaceFolder}/.env"},
			policy{}, `:9: env.PGPASSWORD: mcpvisor does not prompt for ${input:db-password}; have the application supply the secret "input:db-password"`,
		}},
		configfile.Gemini: {
			"tickets": {endpoint{URL: tickets, Headers: pairs{"Authorization": "Bearer ${TICKETS_TOKEN}"}}, policy{
				Trust: domain.TrustFull, Timeout: 15 * time.Second,
				Tools: domain.ToolFilter{Include: names{"search", "delete"}, Exclude: names{"delete", "close"}},
			}, ""},
			"old": {endpoint{Command: "old-mcp", Dir: shop}, policy{Trust: asks, Disabled: true, Tools: domain.ToolFilter{Exclude: names{"tickets__close"}}}, ""},
		},
		configfile.Codex: {
			"notes": {
				endpoint{Command: "uvx", Args: names{"notes-mcp", "--api", "1.10"}, Dir: shop, Env: pairs{"NOTES_DIR": `C:\notes`}, EnvPassthrough: names{"NOTES_TOKEN"}},
				policy{
					Trust: asks, ConnectTimeout: 20 * time.Second, Timeout: 7500 * time.Millisecond,
					Tools: domain.ToolFilter{Exclude: names{"purge"}}, Approval: domain.ApprovalRule{Never: names{"append"}},
				}, "",
			},
			"tickets": {
				endpoint{URL: tickets, Headers: pairs{"Authorization": "Bearer ${TICKETS_TOKEN}", "X-Team": "shop", "X-User": "${USER:-}"}},
				policy{Trust: domain.TrustFull, Disabled: true, ConnectTimeout: 5 * time.Second, Approval: domain.ApprovalRule{Always: names{"close"}}}, "",
			},
		},
		configfile.Windsurf: {"tickets": {
			endpoint{URL: tickets, Headers: pairs{"X-Key": "${env:TICKETS_KEY}"}},
			policy{Disabled: true, Tools: domain.ToolFilter{Exclude: names{"close"}}}, "",
		}},
		configfile.Cline: {
			"old":     {endpoint{URL: "https://old.example.com/sse", Transport: domain.SSE}, policy{Trust: asks}, ""},
			"tickets": {endpoint{URL: tickets}, policy{Trust: asks, Timeout: time.Minute, Approval: domain.ApprovalRule{Never: names{"search"}}}, ""},
		},
		configfile.Roo: {"db": {endpoint{Command: "node", Args: names{"db.js"}, Dir: shop}, policy{
			Trust: asks, Timeout: 2 * time.Minute, Approval: domain.ApprovalRule{Never: names{"query"}}, Tools: domain.ToolFilter{Exclude: names{"drop"}},
		}, ""}},
		configfile.OpenCode: {
			"db": {
				endpoint{Command: "bun", Args: names{"x", "db-mcp"}, Dir: shop, Env: pairs{"DSN": "${env:DB_DSN}"}},
				policy{ConnectTimeout: 8 * time.Second, Tools: domain.ToolFilter{Exclude: names{"drop*"}}}, "",
			},
			"tickets": {endpoint{URL: tickets}, policy{Approval: domain.ApprovalRule{Always: names{"*"}}}, ""},
		},
		configfile.Zed: {
			"db":    {endpoint{Command: "db-mcp", Args: names{}, Dir: shop}, policy{Timeout: 30 * time.Second, Tools: domain.ToolFilter{Exclude: names{"drop"}}}, ""},
			"notes": {endpoint{Command: "uvx", Args: names{"notes-mcp"}, Dir: shop, Env: pairs{"DEBUG": "true"}}, policy{}, ""},
		},
	}
	for _, client := range configfile.Clients(shop, shop) {
		t.Run(client.Name, func(t *testing.T) {
			path := client.UserFiles[0]
			if client.ProjectFiles != nil {
				path = filepath.Join(shop, client.ProjectFiles[0])
			}
			clean, err := os.ReadFile(filepath.Join("testdata", string(client.Format)+filepath.Ext(path)))
			require.NoError(t, err)
			windows, err := unicode.UTF16(unicode.LittleEndian, unicode.UseBOM).NewEncoder().String(strings.NewReplacer("\r\n", "\r\n", "\n", "\r\n").Replace(string(clean)))
			require.NoError(t, err)
			for format, data := range map[configfile.Format][]byte{client.Format: clean, "": []byte(windows)} {
				cfg, err := configfile.Parse(path, data, format)
				require.NoError(t, err)
				assert.Empty(t, cfg.Warnings)
				require.Len(t, cfg.Servers, len(files[client.Format]))
				for name, want := range files[client.Format] {
					got := cfg.Servers[name]
					if want.warning != "" {
						require.Len(t, got.Warnings, 1)
						assert.Contains(t, got.Warnings[0], want.warning)
						got.Warnings = nil
					}
					assert.Equal(t, domain.Server{Endpoint: want.endpoint, Policy: want.policy}, got, name)
				}
			}
		})
	}
}

// foreign parses an entry with the given keys, in JSON, as a client's.
func foreign(t *testing.T, format configfile.Format, keys string) domain.Server {
	t.Helper()
	root := map[configfile.Format]string{configfile.VSCode: "servers", configfile.Codex: "mcp_servers", configfile.OpenCode: "mcp", configfile.Zed: "context_servers"}[format]
	if root == "" {
		root = "mcpServers"
	}
	cfg, err := configfile.Parse("a.json", fmt.Appendf(nil, `{%q: {"a": {%s}, "b": {"command": "x"}}}`, root, keys), format)
	require.NoError(t, err)
	require.NoError(t, cfg.Servers["b"].Err)
	assert.NotContains(t, fmt.Sprint(cfg.Servers["a"].Err, cfg.Servers["a"].Warnings), secret)
	return cfg.Servers["a"]
}

func TestVariablesMeanWhatTheyDoInTheirClient(t *testing.T) {
	t.Parallel()
	scope := domain.Scope{Secret: func(name string) (string, bool, error) { return "1", name == "V" || name == "v", nil }}
	const written = "$V ${V} ${env:V} {env:V} $${V} ${U:-d} pa$WORD $v $5 ${"
	for format, want := range map[configfile.Format]string{
		"":                       "$V 1 1 {env:V} ${V} d pa$WORD $v $5 ${",
		configfile.ClaudeDesktop: written,
		configfile.Codex:         written,
		configfile.ClaudeCode:    "$V 1 1 {env:V} $1 d pa$WORD $v $5 ${",
		configfile.Gemini:        "1 1 1 {env:V} $1 d pa$WORD 1 $5 ${",
		configfile.VSCode:        "$V ${V} 1 {env:V} $${V} ${U:-d} pa$WORD $v $5 ${",
		configfile.OpenCode:      "$V ${V} $1 1 $${V} ${U:-d} pa$WORD $v $5 ${",
	} {
		resolved, err := scope.Resolve(foreign(t, format, fmt.Sprintf(`"command": "x", "args": [%q]`, written)).Endpoint)
		require.NoError(t, err)
		assert.Equal(t, names{want}, resolved.Endpoint.Args, format)
	}
}

func TestForeignEntryStaysOff(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		format     configfile.Format
		keys, want string
	}{
		{configfile.ClaudeCode, `"url": "u", "headersHelper": "echo s3cr3t"`, "headersHelper: mcpvisor runs no command"},
		{configfile.VSCode, `"command": "x", "sandboxEnabled": true`, "sandboxEnabled: mcpvisor has no sandbox"},
		{configfile.VSCode, `"command": "${command:s3cr3t}"`, "command: mcpvisor does not resolve a command reference"},
		{configfile.OpenCode, `"url": "u", "headers": {"A": "{file:s3cr3t}"}`, "headers.A: mcpvisor does not resolve a file reference"},
		{configfile.OpenCode, `"command": ["npx -y s3cr3t"]`, "command: this looks like a whole command line"},
		{configfile.Gemini, `"httpUrl": "u", "authProviderType": "google_credentials"`, "authProviderType: mcpvisor has no such provider"},
		{configfile.Gemini, `"httpUrl": "u", "command": "x"`, "the entry has both"},
		{configfile.Gemini, `"command": "x", "trust": true, "excludTools": ["rm"]`, `unknown key "excludTools", so the server stays off`},
		{configfile.Cursor, `"command": "x", "blockedTools": ["rm"]`, `unknown key "blockedTools" looks like a restriction`},
		{configfile.Zed, `"settings": {"token": "s3cr3t"}`, "a Zed extension supplies"},
		{configfile.Zed, `"command": {"path": "x", "args": "-k s3cr3t"}`, "command.args: found a single value"},
		{configfile.Codex, `"url": "u", "bearer_token_env_var": "sk-s3cr3t"`, "bearer_token_env_var: write the name"},
		{configfile.Codex, `"url": "u", "env_http_headers": {"A": "sk-s3cr3t"}`, "env_http_headers.A: write the name"},
		{configfile.Codex, `"command": "x", "env_vars": [{"name": "A", "source": "remote"}]`, "env_vars.source: mcpvisor runs servers only"},
		{configfile.Codex, `"command": "x", "environment_id": "box"`, "environment_id: mcpvisor runs servers only"},
		{configfile.Codex, `"command": "x", "tools": {"rm": {"approval_mod": "prompt"}}`, `tools.rm: unknown key "approval_mod", so`},
		{configfile.Codex, `"command": "x", "default_tools_approval_mode": "ask"`, "default_tools_approval_mode: write one of"},
	} {
		require.ErrorContains(t, foreign(t, c.format, c.keys).Err, "a.json:1: "+c.want)
	}
}

func TestKeysMeanWhatTheyDoInTheirClient(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		format configfile.Format
		keys   string
		want   endpoint
	}{
		{configfile.Codex, `"command": "x", "env_vars": ["A", {"name": "B"}, {"name": "C", "source": "local"}]`, endpoint{Command: "x", EnvPassthrough: names{"A", "B", "C"}}},
		{configfile.Gemini, `"url": "old", "httpUrl": "new", "type": "sse"`, endpoint{URL: "new"}},
		{configfile.ClaudeCode, `"url": "u", "oauth": {"callbackPort": 8123.0}`, endpoint{URL: "u", OAuth: domain.OAuth{Enabled: true, RedirectPort: 8123}}},
	} {
		s := foreign(t, c.format, c.keys)
		assert.Equal(t, domain.Server{Endpoint: c.want}, domain.Server{Endpoint: s.Endpoint, Err: s.Err})
	}
	args := load(t, "shop/a.yaml", `mcp_servers: {a: {command: x, args: ["a${/}b${pathSeparator}c", "${workspaceFolderBasename}", "$${/}"]}}`).Servers["a"].Endpoint.Args
	assert.Equal(t, names{filepath.Join("a", "b", "c"), "shop", "$${/}"}, args)
}

// To Windows, a path that begins with two slashes is on another machine. Here it is a file that a look would find.
func TestLoadingLooksAtNoNetworkPath(t *testing.T) {
	t.Parallel()
	if runtime.GOOS == "windows" {
		t.Skip("the path would leave the machine")
	}
	program := write(t, "a -b", "")
	entry := func(keys string, args ...any) error { return foreign(t, "", fmt.Sprintf(keys, args...)).Err }
	require.NoError(t, entry(`"command": %q`, program))
	require.ErrorContains(t, entry(`"command": %q`, "/"+program), "whole command line")
	require.NoError(t, entry(`"command": "a -b", "cwd": %q`, filepath.Dir(program)))
	require.ErrorContains(t, entry(`"command": "a -b", "cwd": %q`, "/"+filepath.Dir(program)), "whole command line")
}

func TestApprovalsOpenOnlyWhatTheyName(t *testing.T) {
	t.Parallel()
	for _, c := range []struct {
		format configfile.Format
		keys   string
	}{
		{"", `"autoApprove": []`},
		{"", `"trust": true`},
		{"", `"trust": false`},
		{configfile.Cline, `"autoApprove": ["*", "r?"]`},
		{configfile.Cline, `"autoApprove": true`},
		{configfile.Gemini, `"trust": "ture"`},
		{configfile.Gemini, `"trust": "false"`},
		{configfile.Codex, `"tools": {"*": {"approval_mode": "approve"}}`},
		{configfile.Codex, `"default_tools_approval_mode": "approve", "tools": {"rm": {"approval_mode": "writes"}}`},
	} {
		s := foreign(t, c.format, `"command": "x", `+c.keys)
		require.NoError(t, s.Err, c.keys)
		assert.True(t, s.Policy.NeedsApproval(&domain.Tool{NativeName: "rm"}), c.keys)
	}
	cfg := load(t, ".gemini/settings.json", `{"mcp": {"allowed": ["a"]}, "mcpServers": {"a": {"command": "x"}, "b": {"command": "x"}}}`)
	assert.False(t, cfg.Servers["a"].Policy.Disabled)
	assert.True(t, cfg.Servers["b"].Policy.Disabled)
	cfg = load(t, ".gemini/settings.json", `{"mcp": {}, "mcp": {"excluded": ["a"]}, "mcpServers": {"a": {"command": "x"}}}`)
	require.ErrorContains(t, cfg.Servers["a"].Err, "mcp: the key is also on line 1")
	cfg = load(t, "opencode.json", `{"permission": {"a_*": "aks"}, "mcp": {"a": {"command": ["x"]}}}`)
	require.ErrorContains(t, cfg.Servers["a"].Err, "permission.a_*: write allow, ask or deny")
}

func TestTOMLMistakeStaysWithItsEntry(t *testing.T) {
	t.Parallel()
	for rest, want := range map[string]string{
		"[mcp_servers.a]\ncommand = 'y'":           "3: a server of this name is also on line 1",
		"command = 'y'":                            "3: command: the key is also on line 2",
		"url = 's3cr3t'":                           "1: the entry has both",
		"args = '--key s3cr3t'":                    "3: args: found a single value",
		"args = [\n'-d',\n\"C:\\temp\\ns3cr3t\"]":  "5: args: a backslash escape",
		`args = ["dist\entry.js"]`:                 "3: args: a backslash escape",
		"env = {A = 1}\n[mcp_servers.a.env]":       "4: env: the key is also on line 3",
		"[mcp_servers.a.env]\nenabled = false":     "4: env.enabled: this is a key of the entry",
		"[mcp_servers.a.tools]\nexlude = ['rm']":   `4: tools: unknown key "exlude"`,
		"[mcp_servers.a.tool.rm]\napproval_mode=1": `3: unknown key "tool", so the server stays off`,
	} {
		cfg := load(t, "a.toml", "[mcp_servers.a]\ncommand = 'x'\n"+rest+"\n[mcp_servers.b]\ncommand = 'x'")
		require.ErrorContains(t, cfg.Servers["a"].Err, "a.toml:"+want)
		require.NoError(t, cfg.Servers["b"].Err)
	}
}

func TestPastedSpaceWarns(t *testing.T) {
	t.Parallel()
	assert.Regexp(t, "headers.A: a no-break space", foreign(t, configfile.Cursor, "\"url\": \"u\", \"headers\": {\"A\": \"Bearer\u00a0s3cr3t\"}").Warnings)
}

func TestFormatFromContent(t *testing.T) {
	t.Parallel()
	for _, c := range []struct{ name, text, want string }{
		{"a.json", `{"servers": {"a": {"command": "${A}"}}}`, "$${A}"},
		{".mcp.json", `{"servers": {"a": {"command": "${A}"}}}`, "$${A}"},
		{"a.json", `{"mcp": {"a": {"command": ["{env:A}"]}}}`, "${env:A}"},
		{"a.json", `{"context_servers": {"a": {"command": {"path": "x"}}}}`, "x"},
		{"a.toml", "mcp_servers.a.command = '${A}'", "$${A}"},
		{"a.toml", "mcp_servers.a.command = '${A}'\n[defaults]", "${A}"},
	} {
		assert.Equal(t, c.want, load(t, c.name, c.text).Servers["a"].Endpoint.Command, c.text)
	}
	assert.Empty(t, load(t, ".gemini/settings.json", `{"mcp": {"excluded": ["a"]}}`).Servers)
	assert.Regexp(t, "found no mcpServers", load(t, ".mcp.json", `{"a": {"command": "x"}}`).Warnings)
	_, err := configfile.Parse("a.json", nil, "emacs")
	require.ErrorContains(t, err, `"emacs" is unknown; use one of ["claude-code"`)
}

func TestUserFilesServeTheWorkingFolder(t *testing.T) {
	home := t.TempDir()
	t.Setenv("HOME", home)
	t.Setenv("USERPROFILE", home)
	cfg, err := configfile.Parse(filepath.Join(home, ".cursor", "mcp.json"), []byte(`{"mcpServers": {"a": {"command": "x"}}}`), "")
	require.NoError(t, err)
	assert.Empty(t, cfg.Workspace)
	assert.Empty(t, cfg.Servers["a"].Endpoint.Dir)

	cfg, err = configfile.Parse(filepath.Join(home, ".hermes", "config.yaml"), []byte(`mcp_servers: {a: {command: x}}`), "")
	require.NoError(t, err)
	assert.Empty(t, cfg.Workspace, "a server meant for one project must not get the home folder")

	project := filepath.Dir(write(t, ".git", ""))
	inner := filepath.Join(project, "src")
	require.NoError(t, os.Mkdir(inner, 0o700))
	for _, dir := range []string{project, inner} {
		t.Chdir(dir)
		servers := load(t, ".claude.json", fmt.Sprintf(`{"numStartups": 3,
			"mcpServers": {"a": {"command": "user"}, "b": {"command": "user"}},
			"projects": {
				"/elsewhere": {"mcpServers": {"c": {"command": "other"}}},
				%q: {"mcpServers": {"a": {"command": "local"}}, "disabledMcpServers": ["b"]}}}`, filepath.ToSlash(project))).Servers
		assert.Equal(t, map[string]domain.Server{
			"a": {Endpoint: endpoint{Command: "local"}},
			"b": {Endpoint: endpoint{Command: "user"}, Policy: policy{Disabled: true}},
		}, servers)
	}
}

func TestClientsFurtherFiles(t *testing.T) {
	t.Parallel()
	found := map[string]configfile.Format{}
	for _, client := range configfile.Clients("home", "app") {
		for _, path := range client.UserFiles {
			found[filepath.ToSlash(path)] = client.Format
		}
	}
	for path, want := range map[string]configfile.Format{
		"home/.config/devin/mcp_config.json":     configfile.Windsurf,
		"app/devin/mcp_config.json":              configfile.Windsurf,
		"home/.codeium/mcp_config.json":          configfile.Windsurf,
		"home/.codeium/windsurf/mcp_config.json": configfile.Windsurf,
		"home/AppData/Local/Packages/Claude_pzs8sxrjxfjjc/LocalCache/Roaming/Claude/claude_desktop_config.json": configfile.ClaudeDesktop,
	} {
		assert.Equal(t, want, found[path], path)
		cfg := load(t, path, `{"mcpServers": {"a": {"command": "${A}"}}}`)
		assert.Equal(t, "$${A}", cfg.Servers["a"].Endpoint.Command, path)
		assert.Empty(t, cfg.Workspace, path)
	}
}
