package configfile

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpvisor/mcpvisor/domain"
)

// withForeignKeys adds other clients' keys to ours. A row here replaces ours of
// the same name, and is read after all of those.
func withForeignKeys(ours []key, s *domain.Server, format Format) []key {
	e, p := &s.Endpoint, &s.Policy
	our := func(name string) func(field) {
		return ours[slices.IndexFunc(ours, func(k key) bool { return k.name == name })].read
	}
	timeout := &p.Timeout
	if format == OpenCode {
		timeout = &p.ConnectTimeout
	}
	theirs := []key{
		{"command", local, commandInAnyShape(e, our("command"))},
		{"environment", local, our("env")},
		{"envFile", local, our("env_file")},
		{"env_vars", local, variableNames(&e.EnvPassthrough)},

		{"serverUrl", remote, our("url")},
		{"transportType", 0, our("transport")},
		{"type", 0, our("transport")},
		{"httpUrl", remote, func(f field) { our("url")(f); e.Transport = "" }},
		{"http_headers", remote, our("headers")},
		{"env_http_headers", remote, headersFromVariables(&e.Headers)},
		{"bearer_token_env_var", remote, func(f field) { setHeader(&e.Headers, "Authorization", "Bearer ${"+f.variableName()+"}") }},
		{"oauth", remote, foreignOAuth(&e.OAuth)},
		{"auth", remote, byKind(mapping, foreignOAuth(&e.OAuth), our("auth"))},
		{"scopes", remote, func(f field) { scopes(&e.OAuth.Scope)(f); e.OAuth.Enabled = true }},

		{"timeout", 0, durationIn(dialects[format].unit, timeout)},
		{"tool_timeout_sec", 0, duration(&p.Timeout)},
		{"startup_timeout_ms", 0, durationIn(time.Millisecond, &p.ConnectTimeout)},
		{"startup_timeout_sec", 0, duration(&p.ConnectTimeout)},

		{"autoApprove", 0, preapproved(p)},
		{"alwaysAllow", 0, preapproved(p)},
		{"default_tools_approval_mode", guard, defaultApprovalMode(p)},
		{"trust", guard | readsNull, booleanTrust(&p.Trust, format)},
		{"tools", guard, toolApprovalModes(p, our("tools"))},

		{"headersHelper", guard, refuse("runs no command to get headers", "put them in headers", "")},
		{"http_headers_helper", guard, refuse("runs no command to get headers", "put them in http_headers", "")},
		{"bearer_token", remote, refuse("reads no token from this key", "name its variable in bearer_token_env_var", "")},
		{"authProviderType", remote, refuse("has no such provider", "use oauth or headers", "dynamic_discovery")},
		{"environment_id", guard, onlyLocal},
		{"experimental_environment", guard, onlyLocal},
		{"tool_input_schema_max_bytes", 0, func(field) {}}, // not the restriction that it looks like
	}
	keys := slices.DeleteFunc(slices.Clone(ours), func(k key) bool {
		return slices.ContainsFunc(theirs, func(t key) bool { return t.name == k.name })
	})
	return append(keys, theirs...)
}

// commandInAnyShape also reads OpenCode's list and the mapping of older Zed files.
func commandInAnyShape(e *domain.Endpoint, program func(field)) func(field) {
	return byKind(list, func(f field) {
		if words := f.texts("[PROGRAM, ARGUMENT, ...]"); len(words) > 0 {
			e.Command, e.Args = words[0], append(words[1:], e.Args...)
		}
	}, byKind(mapping, func(f field) {
		table("", []key{{"path", 0, program}, {"args", 0, arguments(&e.Args)}, {"env", 0, environment(&e.Env)}})(f)
	}, program))
}

// durationIn counts a bare number in the given unit, which is 0 if unknown.
func durationIn(unit time.Duration, to *time.Duration) func(field) {
	return func(f field) {
		if n, bare := f.number(); bare && unit == 0 {
			f.warn(`the default is kept, since some clients count this in seconds and others in milliseconds; ` +
				`add the unit, as in "30s" or "500ms"`)
			return
		} else if bare {
			f.node = &node{kind: scalar, text: strconv.FormatFloat(n*unit.Seconds(), 'g', -1, 64)}
		}
		duration(to)(f)
	}
}

func foreignOAuth(to *domain.OAuth) func(field) {
	return func(f field) {
		ours := map[string]string{"clientid": "client_id", "clientsecret": "client_secret", "scopes": "scope", "callbackport": "redirect_port"}
		renamed := *f.node
		renamed.members = slices.Clone(f.members)
		for i, m := range f.members {
			renamed.members[i].name = cmp.Or(ours[fold(m.name)], m.name)
		}
		callbackPort := f.has("callbackPort")
		f.node = &renamed
		if oauth(to)(f); callbackPort && to.ClientID != "" && to.RedirectPort != 0 {
			f.warn("a login returns to http://127.0.0.1:%d/callback; if the client was registered with localhost, add that address", to.RedirectPort)
		}
	}
}

// headersFromVariables leaves a header empty if its variable is unset, which is no error to Codex.
func headersFromVariables(to *map[string]string) func(field) {
	return func(f field) {
		headers(new(map[string]string))(f) // checks the names
		for _, m := range f.members {
			setHeader(to, m.name, "${"+f.child(m).variableName()+":-}")
		}
	}
}

func setHeader(to *map[string]string, name, value string) {
	if *to == nil {
		*to = map[string]string{}
	}
	maps.DeleteFunc(*to, func(other, _ string) bool { return strings.EqualFold(other, name) })
	(*to)[name] = value
}

var identifier = pattern(`^[A-Za-z_]\w*$`)

func (f field) variableName() string {
	if f.kind != scalar || !identifier().MatchString(f.text) {
		f.fail(`write the name of an environment variable, such as "API_TOKEN", not its value`)
		return ""
	}
	return f.text
}

// variableNames reads Codex's list of names, each of which may be {name, source}.
func variableNames(to *[]string) func(field) {
	return func(f field) {
		names := *f.node
		names.items = slices.Clone(f.items)
		for i, item := range f.items {
			if item.kind == mapping {
				f.node, names.items[i] = item, item.get("name")
				onlyLocal(f.at("source"))
			}
		}
		f.node = &names
		exactNames(to)(f)
	}
}

func onlyLocal(f field) {
	refuse("runs servers only on this machine", "remove the key to run it here", "local")(f)
}

// refuse keeps a server off for a key that cannot be honoured, unless its value is empty or harmless.
func refuse(reason, advice, harmless string) func(field) {
	return func(f field) {
		if !f.empty() && (harmless == "" || f.word() != harmless) {
			f.fail("mcpvisor %s, so the server stays off; %s", reason, advice)
		}
	}
}
