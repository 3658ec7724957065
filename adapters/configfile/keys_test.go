package configfile_test

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/domain"
)

// entry loads one entry, from line 3 on, and checks that its neighbour is unharmed.
func entry(t *testing.T, keys string) domain.Server {
	t.Helper()
	cfg := load(t, "a.yaml", "mcp_servers:\n  a:\n    "+strings.ReplaceAll(keys, "\n", "\n    ")+"\n  b: {command: x}\n")
	assert.Equal(t, domain.Server{Endpoint: domain.Endpoint{Command: "x"}}, cfg.Servers["b"])
	return cfg.Servers["a"]
}

func TestEveryKey(t *testing.T) {
	t.Parallel()
	assert.Equal(t, domain.Server{
		Endpoint: domain.Endpoint{
			Command: "~/run", Args: []string{"~", "", "010"}, Env: map[string]string{"A": "${B}"}, Dir: "~",
			EnvPassthrough: []string{"AWS_*"}, Protocol: domain.ProtocolLegacy,
			Stop: domain.StopRule{Timeout: 1500 * time.Millisecond, Scope: domain.KillGroup, Spare: []string{}},
		},
		Policy: domain.Policy{
			Disabled: true, Required: true, Lazy: true, Trust: domain.Untrusted,
			Approval: domain.ApprovalRule{Always: []string{"rm"}, Never: []string{"{a,b}*"}},
			Tools:    domain.ToolFilter{Include: []string{}, Exclude: []string{"x"}, HideResources: true},
			Timeout:  30 * time.Second, MaxTimeout: 15 * time.Minute, ConnectTimeout: 20 * time.Second, Keepalive: -1,
			Recycle:     domain.RecycleRule{Idle: time.Second, MaxLifetime: time.Hour},
			Concurrency: domain.Serial,
			Breaker:     domain.BreakerRule{Threshold: 5, Cooldown: 10 * time.Second, ToolErrors: true},
		},
	}, entry(t, `command: ~/run
args: [~, "", 010]
env: {A: "${B}"}
cwd: ~
env_passthrough: AWS_*
protocol: Legacy
stop_timeout: 1.5
kill_scope: group
spare: []
enabled: off
required: "true"
lazy: Yes
trust: untrusted
approval: {always: rm, never: ["{a,b}*"]}
tools: {include: [], exclude: [" x"], resources: false, prompts: true}
timeout: 30
max_timeout: 15m
connect_timeout: "20"
keepalive_interval: 0
idle_timeout_seconds: 1
lifecycle: {idle_timeout_seconds: 2, max_lifetime_seconds: 3600}
supports_parallel_tool_calls: false
breaker: {threshold: 5, cooldown: 10, tool_errors: on}`))

	assert.Equal(t, domain.Server{
		Endpoint: domain.Endpoint{URL: "${URL}", Headers: map[string]string{"X-Key": "1"}},
		Policy:   domain.Policy{Trust: domain.TrustFull, Keepalive: time.Minute, Concurrency: domain.Parallel},
	}, entry(t, "url: ${URL}\ntype: streamableHttp\nheaders: {X-Key: 1}\nenv: {}\ntrust: full\nkeepalive_interval: 60\nsupports_parallel_tool_calls: true"))
}

func TestOtherClientsRestrictions(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]domain.Policy{
		"disabled: true":                            {Disabled: true},
		"disabled: true\nenabled: true":             {Disabled: true},
		"disabled: false\nenabled: false":           {Disabled: true},
		"disabled: false\nsandboxEnabled: false":    {},
		"trust: true":                               {Trust: domain.Untrusted},
		"trust: ful":                                {Trust: domain.Untrusted},
		"trust:":                                    {Trust: domain.Untrusted},
		"tools: [a]":                                {Tools: domain.ToolFilter{Include: []string{"a"}}},
		"includeTools: []":                          {Tools: domain.ToolFilter{Include: []string{}}},
		"enabled_tools: [a]\nexcludeTools: [b]":     {Tools: domain.ToolFilter{Include: []string{"a"}, Exclude: []string{"b"}}},
		"disabledTools: [b]\ntools: {exclude: [a]}": {Tools: domain.ToolFilter{Exclude: []string{"a", "b"}}},
	} {
		s := entry(t, "command: x\n"+keys)
		require.NoError(t, s.Err, keys)
		assert.Equal(t, want, s.Policy, keys)
	}
}

func TestBadKeyFailsItsEntry(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		"command: y":                      "command: the key is also on line 3",
		"args: --key s3cr3t":              "args: found a single value; write a list",
		"args: [--key: s3cr3t]":           "args: found a mapping",
		"args: [s3cr3t, null]":            "args: found no value",
		"env: [A=s3cr3t]":                 "env: found a list",
		"env: {A=s3cr3t}":                 "env: a name holds",
		"env: {A: s3cr3t, A: s3cr3t}":     "env: this name is also on line 4",
		"env: {A: !s3cr3t x}":             "env.A: found a YAML tag",
		"env: {A: &s3cr3t}":               "env.A: found a YAML tag (!), or an alias or merge that cannot be resolved, or an anchor (&)",
		"args: [&s3cr3t]":                 "args: found a YAML tag",
		"env: &e {A: *e}":                 "env.A: found a YAML tag (!), or an alias",
		"env: {enabled: false}":           "env.enabled: this is a key of the entry",
		"env: {trust: untrusted}":         "env.trust: this is a key of the entry",
		`cwd: "C:\temp\ns3cr3t"`:          "cwd: a backslash escape",
		`cwd: "C:\Program"`:               "cwd: a backslash escape",
		`args: ["C:\\s3cr3t\tom"]`:        "args: a backslash escape",
		`args: ["--dir=.\tools"]`:         "args: a backslash escape",
		`args: ["src\run.js"]`:            "args: a backslash escape",
		`env: {A: "s3cr3t\build"}`:        "env.A: a backslash escape",
		"type: http":                      "type: this transport needs a url",
		"type: ws":                        "type: write stdio, http or sse",
		"timeout: soon":                   "timeout: write seconds",
		"timeout: -1":                     "timeout: write seconds",
		"timeout: NaN":                    "timeout: write seconds",
		"timeout: 1e30":                   "timeout: write seconds",
		"kill_scope: all":                 `kill_scope: write one of ["tree" "group"]`,
		"breaker: {threshold: 1.5}":       "breaker.threshold: write a whole number",
		"breaker: {threshold: 1e30}":      "breaker.threshold: the number is too large",
		"enabled: flase":                  "enabled: write true or false",
		"enabled:":                        "enabled: write true or false",
		"disabled: ture":                  "disabled: write true or false",
		"trust: [full]":                   "trust: found a list",
		"trsut: full":                     `unknown key "trsut", so the server stays off; did you mean "trust"?`,
		"Enable: false":                   `unknown key "Enable", so the server stays off; did you mean "enabled"?`,
		"tols: [a]":                       `unknown key "tols", so the server stays off`,
		"aprovall: {never: a}":            `unknown key "aprovall", so the server stays off`,
		"exclude: [rm]":                   `unknown key "exclude" looks like a restriction`,
		"blockedTools: [rm]":              `unknown key "blockedTools" looks like a restriction`,
		"isActive: false":                 `unknown key "isActive" looks like a restriction`,
		"level: untrusted":                `unknown key "level" looks like a restriction`,
		"filter: {include: [a]}":          `unknown key "filter" looks like a restriction`,
		"breaker: {trust: untrusted}":     `breaker: unknown key "trust" looks like a restriction`,
		"sandboxEnabled: true":            "sandboxEnabled: mcpvisor has no sandbox",
		"sandbox: {network: none}":        "sandbox: mcpvisor has no sandbox",
		"tools: false":                    "tools: found a single value",
		"tools: {exlude: [a]}":            `tools: unknown key "exlude", so the server stays off; did you mean "exclude"?`,
		"tools: {only: [a]}":              `tools: unknown key "only", so the server stays off; use include, exclude`,
		"tools: {include: }":              "tools.include: found no value",
		"tools: {<<: a}":                  "tools: found a YAML tag (!), or an alias or merge",
		"tools: {exclude: a b}":           "tools.exclude: write a list",
		`tools: {exclude: "a,b"}`:         "tools.exclude: an item holds several names",
		`tools: {exclude: ["${A}"]}`:      "tools.exclude: variables are not expanded",
		`tools: {exclude: ["rm["]}`:       "tools.exclude: the pattern",
		"approval: always":                "approval: found a single value",
		"approval: {always: true}":        "approval.always: write a list",
		"includeTools: [a]\ntools: ['*']": "includeTools: tools also says",
	} {
		require.ErrorContains(t, entry(t, "command: x\n"+keys).Err, "a.yaml:4: "+want, keys)
	}
}

func TestBadEntry(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		"":                                "a.yaml:2: found no value",
		"npx s3cr3t":                      "a.yaml:2: found a single value",
		"comand: x":                       "a.yaml:2: the entry needs a command or a url",
		"command: x\nurl: s3cr3t":         "a.yaml:2: the entry has both",
		"command: [x, s3cr3t]":            "a.yaml:3: command: found a list",
		"url: x\nheaders: {a: b, A: c}":   "a.yaml:4: headers: this name is also",
		"url: x\nheaders: {Token s3cr3t}": "a.yaml:4: headers: a name holds",
	} {
		require.ErrorContains(t, entry(t, keys).Err, want, keys)
	}
}

func TestWarnings(t *testing.T) {
	t.Parallel()
	for keys, want := range map[string]string{
		"timout: 5":                  `unknown key "timout" is ignored; did you mean "timeout"?`,
		"environment: {A: s3cr3t}":   `unknown key "environment" is ignored; did you mean "env"?`,
		"autoApprove: [a]":           `unknown key "autoApprove" is ignored`,
		"tool_timeout_sec: 5":        `unknown key "tool_timeout_sec" is ignored`,
		"s3cr3t:":                    "unknown key is ignored",
		"env: {s3cr3t}":              "env: a name without a value is left out",
		"headers: {A: s3cr3t}":       "headers: ignored, since it is only for a server with a url",
		"timeout: 0":                 "timeout: 0 does not turn this off",
		"idle_timeout_seconds: -5":   "idle_timeout_seconds: ignored",
		"max_lifetime_seconds: long": "max_lifetime_seconds: ignored",
	} {
		s := entry(t, "command: x\n"+keys)
		require.Len(t, s.Warnings, 1, keys)
		assert.Contains(t, s.Warnings[0], "a.yaml:4: "+want)
		s.Warnings = nil
		assert.Equal(t, domain.Server{Endpoint: domain.Endpoint{Command: "x"}}, s, keys)
	}
	assert.Len(t, entry(t, strings.Repeat("note: 1\n", 500)).Warnings, 51)
}

func TestEscapesThatAreMeant(t *testing.T) {
	t.Parallel()
	for _, arg := range []string{"for a in b:\n\tprint(a)", "-----BEGIN KEY-----\nabc\n-----END KEY-----\n", "\t", `C:\temp\new`, "a\nb", "./key\n"} {
		s := entry(t, fmt.Sprintf("command: x\nargs: [%q]", arg))
		require.NoError(t, s.Err, arg)
		assert.Equal(t, []string{arg}, s.Endpoint.Args)
	}
}

func TestCommandLineOrPath(t *testing.T) {
	t.Parallel()
	program := write(t, "run -x", "")
	for command, isLine := range map[string]bool{
		"npx -y s3cr3t":                         true,
		"node dist/index.js":                    true,
		"/opt/none/node /srv/index.js":          true,
		"${HOME}/bin/run --stdio":               true,
		`C:\Program Files\node.exe index.js`:    true,
		`"C:\Program Files\node.exe"`:           true,
		write(t, "node", "") + " index.js":      true,
		program:                                 false,
		"/Applications/My App.app/Contents/run": false,
		`C:\OneDrive - Work\My Tools\run.exe`:   false,
		"~/My Tools/run":                        false,
		"${TOOLS:-/My Tools}/run":               false,
		"npx ":                                  false,
	} {
		if err := entry(t, fmt.Sprintf("command: '%s'", command)).Err; isLine {
			require.ErrorContains(t, err, "a.yaml:3: command: this looks like a whole command line", command)
		} else {
			require.NoError(t, err, command)
		}
	}
}

func TestTimeoutUnitInSharedFormat(t *testing.T) {
	t.Parallel()
	servers := load(t, "a.json", `{"mcpServers": {
		"bare": {"command": "x", "timeout": 60000},
		"unit": {"command": "x", "timeout": "30s"}}}`).Servers
	assert.Zero(t, servers["bare"].Policy.Timeout)
	assert.Regexp(t, "a.json:2: timeout: .*milliseconds", servers["bare"].Warnings)
	assert.Equal(t, 30*time.Second, servers["unit"].Policy.Timeout)
	assert.Empty(t, servers["unit"].Warnings)
}
