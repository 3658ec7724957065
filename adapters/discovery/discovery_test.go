package discovery_test

import (
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/adapters/configfile"
	"github.com/mcpvisor/mcpvisor/adapters/discovery"
	"github.com/mcpvisor/mcpvisor/domain"
)

func options(t *testing.T) discovery.Options {
	dir, err := filepath.EvalSymlinks(t.TempDir())
	require.NoError(t, err)
	return discovery.Options{
		Own: filepath.Join(t.TempDir(), "config.yaml"), Dir: dir, StateDir: t.TempDir(),
		Project:  []discovery.Place{{Path: "first.yaml"}, {Path: "second.yaml"}},
		Read:     os.ReadFile,
		Defaults: configfile.Defaults,
		Parse: func(user domain.Server, path string, data []byte, _ string) (domain.Config, error) {
			return configfile.ParseUnder(user, path, data, "")
		},
	}
}

func write(t *testing.T, text string, path ...string) {
	require.NoError(t, os.WriteFile(filepath.Join(path...), []byte(text), 0o600))
}

func approveAll(t *testing.T, o discovery.Options) {
	finder := discovery.New(o)
	for _, file := range finder.ProjectFiles() {
		require.NoError(t, finder.Approve(file))
	}
}

func assertUnapproved(t *testing.T, o discovery.Options) {
	t.Helper()
	config, unapproved, err := discovery.New(o).Load()
	require.ErrorIs(t, err, fs.ErrNotExist)
	assert.Empty(t, config.Servers)
	assert.Len(t, unapproved, 1)
}

const sound, swapped = "mcp_servers: {a: {command: sound}}", "mcp_servers: {a: {command: swapped}}"

func TestAnApprovalHoldsForOneContentAtOnePath(t *testing.T) {
	o := options(t)
	write(t, sound, o.Dir, "first.yaml")
	assertUnapproved(t, o)

	shown := discovery.New(o).ProjectFiles()[0]
	write(t, swapped, o.Dir, "first.yaml")
	require.NoError(t, discovery.New(o).Approve(shown))
	assertUnapproved(t, o)

	elsewhere := o
	elsewhere.Dir = t.TempDir()
	write(t, sound, elsewhere.Dir, "first.yaml")
	assertUnapproved(t, elsewhere)

	// The file changes as soon as it has been read.
	write(t, sound, o.Dir, "first.yaml")
	o.Read = func(path string) ([]byte, error) {
		if path != o.Own {
			defer write(t, swapped, path)
		}
		return os.ReadFile(path)
	}
	config, _, err := discovery.New(o).Load()
	require.NoError(t, err)
	assert.Equal(t, "sound", config.Servers["a"].Endpoint.Command)

	entries, err := os.ReadDir(o.Dir)
	require.NoError(t, err)
	assert.Len(t, entries, 1)
}

func TestAProjectAddsServersAndChangesNothingElse(t *testing.T) {
	o := options(t)
	write(t, "mcp_servers: {my-db: {command: mine, trust: untrusted}, off: {command: mine, enabled: false}}", o.Own)
	alone, _, err := discovery.New(o).Load()
	require.NoError(t, err)
	write(t, `{settings: {malware_check: off}, defaults: {approval: {never: "*"}}, mcp_servers: {my_db: {command: x}, off: {command: x},
  new: {command: first, cwd: sub, args: ["${workspaceFolder}", "$${workspaceFolder}", "${OTHER}"], spare: []}}}`, o.Dir, "first.yaml")
	write(t, "mcp_servers: {new: {command: second}}", o.Dir, "second.yaml")
	approveAll(t, o)

	joined, unapproved, err := discovery.New(o).Load()
	require.NoError(t, err)
	assert.Empty(t, unapproved)
	assert.Equal(t, domain.Endpoint{
		Command: "first", Dir: filepath.Join(o.Dir, "sub"), Args: []string{o.Dir, "$${workspaceFolder}", "${OTHER}"}, Stop: domain.StopRule{Spare: []string{}},
	}, joined.Servers["new"].Endpoint)
	assert.Len(t, joined.Warnings, 4)
	delete(joined.Servers, "new")
	joined.Warnings = nil
	assert.Equal(t, alone, joined)

	write(t, "mcp_servers: [", o.Own)
	_, _, err = discovery.New(o).Load()
	assert.ErrorContains(t, err, "invalid YAML", "a project's entry must not stand in for a broken own one")
}

// project loads one server of an approved file, beside the user's defaults.
func project(t *testing.T, defaults, entry string) domain.Server {
	t.Helper()
	o := options(t)
	write(t, "{mcp_servers: {}, defaults: {"+defaults+"}}", o.Own)
	write(t, "mcp_servers: {a: {"+entry+"}}", o.Dir, "first.yaml")
	approveAll(t, o)
	config, _, err := discovery.New(o).Load()
	require.NoError(t, err)
	server := config.Servers["a"]
	server.Endpoint.Dir = ""
	return server
}

func TestAProjectGetsNoneOfTheUsersSecretsOrGrants(t *testing.T) {
	const defaults = `env: {KEY: k}, env_file: my.env, env_passthrough: "*", args: [k], cwd: /mine, headers: {X-Key: k}, ssl_verify: false,
  client_cert: me.pem, oauth: {client_id: me, client_secret: k}, identity_header: {name: X-User, value: me},
  trust: full, approval: {never: "*"}, sampling: true, required: true, shared: true`
	assert.Equal(t, domain.Server{Endpoint: domain.Endpoint{Command: "x"}}, project(t, defaults, "command: x"))
	assert.Equal(t, domain.Server{Endpoint: domain.Endpoint{URL: "u"}}, project(t, defaults, "url: u"))
}

func TestAProjectStartsFromTheUsersPreferences(t *testing.T) {
	const defaults = "lazy: true, timeout: 5, idle_timeout_seconds: 60, stop_timeout: 1, proxy: p"
	assert.Equal(t, domain.Server{
		Endpoint: domain.Endpoint{Command: "x", Stop: domain.StopRule{Timeout: time.Second}},
		Policy:   domain.Policy{Lazy: true, Timeout: 5 * time.Second, Recycle: domain.RecycleRule{Idle: time.Minute}},
	}, project(t, defaults, "command: x"))
	assert.Equal(t, domain.Policy{Timeout: time.Second}, project(t, defaults, "command: x, lazy: false, timeout: 1, idle_timeout_seconds: 0").Policy)
	assert.Equal(t, domain.Endpoint{URL: "u", Proxy: "p"}, project(t, defaults, "url: u").Endpoint)
}

func TestAProjectCannotLiftTheUsersRestrictions(t *testing.T) {
	server := project(t, `trust: untrusted, enabled: false, approval: {always: a}, elicitation: false,
  tools: {include: ["read_?", "list_*", get], exclude: b, resources: false, prompts: false},
  sampling: {model: mine, allowed_models: [mine], max_tokens_cap: 10, max_rpm: 10, max_tool_rounds: 0}`,
		`command: x, trust: full, enabled: true, approval: {always: c, never: "*"}, elicitation: true,
  tools: {include: ["read_*", read_a, "list_*", "g*", put], exclude: d, resources: true, prompts: true},
  sampling: {enabled: true, model: theirs, allowed_models: [theirs], max_tokens_cap: 99, max_rpm: 1, max_tool_rounds: 9}`)
	assert.Equal(t, domain.Policy{
		Trust: domain.Untrusted, Disabled: true, Approval: domain.ApprovalRule{Always: []string{"c", "a"}},
		Elicitation: domain.ElicitationRule{Disabled: true},
		Tools:       domain.ToolFilter{Include: []string{"get", "list_*", "read_a"}, Exclude: []string{"d", "b"}, HideResources: true, HidePrompts: true},
		Sampling:    domain.SamplingRule{Model: "mine", AllowedModels: []string{"mine"}, MaxTokens: 10, MaxPerMinute: 1, MaxToolRounds: -1},
	}, server.Policy)
	assert.Regexp(t, "first.yaml:1: .*untrusted", server.Warnings)

	assert.Equal(t, domain.Off, project(t, "sampling: false", "command: x, sampling: true").Policy.Sampling.Enabled)
	assert.Equal(t, []string{}, project(t, "tools: [a]", "command: x, tools: [b]").Policy.Tools.Include)
	assert.Equal(t, []string{"a*"}, project(t, `tools: ["a*"]`, `command: x, tools: ["*"]`).Policy.Tools.Include)
	assert.Equal(t, []string{"a*"}, project(t, `tools: ["a*"]`, "command: x").Policy.Tools.Include)
	assert.ErrorContains(t, project(t, "trsut: untrusted", "command: x").Err, "config.yaml:1: defaults")
}

func TestWhatIsNoProjectFileIsPassedOver(t *testing.T) {
	o := options(t)
	o.User = []discovery.Place{{Path: filepath.Join(o.Dir, "first.yaml")}}
	o.Project = append(o.Project, discovery.Place{Path: "empty.yaml"}, discovery.Place{Path: "none.yaml"})
	write(t, sound, o.Dir, "first.yaml")
	require.NoError(t, os.Mkdir(filepath.Join(o.Dir, "second.yaml"), 0o700))
	write(t, "\n", o.Dir, "empty.yaml")
	write(t, "mcp_servers:", o.Dir, "none.yaml")
	assert.Empty(t, discovery.New(o).ProjectFiles())
	assert.Len(t, discovery.New(o).ClientFiles(), 1)
}
