package configfile

import "github.com/mcpvisor/mcpvisor/domain"

// serverKeys returns the reader of an entry, or of the defaults, into s. It
// sets only what the block names, and serves for one block.
func serverKeys(s *domain.Server, format Format) func(field) {
	e, p := &s.Endpoint, &s.Policy
	power, tools := powerSwitch{disabled: &p.Disabled}, toolLists{filter: &p.Tools}
	idle := key{"idle_timeout_seconds", local, recycleAfter(&p.Recycle.Idle)}
	lifetime := key{"max_lifetime_seconds", local, recycleAfter(&p.Recycle.MaxLifetime)}
	memory := key{"max_memory_mb", local, memoryLimit(&p.Recycle.MaxMemory)}

	keys := []key{
		{"command", local, text(&e.Command, "command: PROGRAM, with its arguments in args")},
		{"args", local, arguments(&e.Args)},
		{"env", local, environment(&e.Env)},
		{"env_file", local, text(&e.EnvFile, "env_file: FILE")},
		{"cwd", local | readsNull, folder(&e.Dir)},
		{"env_passthrough", local, patterns(&e.EnvPassthrough)},
		{"stop_timeout", local, duration(&e.Stop.Timeout)},
		{"kill_scope", local, oneOf(&e.Stop.Scope, domain.KillTree, domain.KillGroup)},
		{"spare", local, textList(&e.Stop.Spare, "a list of programs, as in [tmux, screen]")},
		{"direct_launch", local, opposite(&e.KeepRunner)},
		{"url", remote, text(&e.URL, `url: "https://HOST/PATH"`)},
		{"headers", remote, headers(&e.Headers)},
		{"identity_header", remote, identityHeader(&e.Identity)},
		{"proxy", remote, text(&e.Proxy, `proxy: "http://HOST:PORT"`)},
		{"ssl_verify", remote, verification(&e.TLS)},
		{"client_cert", remote, clientCertificate(&e.TLS)},
		{"client_key", remote, text(&e.TLS.KeyFile, "client_key: FILE")},
		{"oauth", remote, oauth(&e.OAuth)},
		{"auth", remote, authentication(&e.OAuth)},
		{"transport", 0, transport(&e.Transport)},
		{"protocol", 0, oneOf(&e.Protocol, domain.ProtocolAuto, domain.ProtocolLegacy, domain.ProtocolStateless)},

		{"enabled", guard | readsNull, power.offIf(false)},
		{"required", 0, boolean(&p.Required)},
		{"lazy", 0, boolean(&p.Lazy)},
		{"shared", 0, boolean(&p.Shared)},
		{"trust", guard | readsNull, trust(&p.Trust)},
		{"approval", guard, table("approval: {always: [TOOL, ...], never: [TOOL, ...]}", []key{
			{"always", 0, patterns(&p.Approval.Always)},
			{"never", 0, patterns(&p.Approval.Never)},
		})},
		// A bare list names the tools to include, as in GitHub Copilot.
		{"tools", guard, byKind(list, tools.include, table("tools: {include: [TOOL, ...], exclude: [TOOL, ...]}", []key{
			{"include", readsNull, tools.include},
			{"exclude", 0, patterns(&p.Tools.Exclude)},
			{"resources", 0, opposite(&p.Tools.HideResources)},
			{"prompts", 0, opposite(&p.Tools.HidePrompts)},
		}))},
		{"sampling", guard, switchOr(either(&p.Sampling.Enabled, domain.On, domain.Off), "sampling: {enabled: true, max_rpm: 10}", []key{
			{"model", 0, text(&p.Sampling.Model, "model: NAME")},
			{"allowed_models", 0, textList(&p.Sampling.AllowedModels, "a list of models' names")},
			{"max_tokens_cap", 0, count(&p.Sampling.MaxTokens, 1)},
			{"max_rpm", 0, count(&p.Sampling.MaxPerMinute, 1)},
			{"timeout", 0, duration(&p.Sampling.Timeout)},
			{"max_tool_rounds", 0, orNone(&p.Sampling.MaxToolRounds, -1)},
		})},
		{"elicitation", guard, switchOr(opposite(&p.Elicitation.Disabled), "elicitation: {enabled: true, timeout: 300}", []key{
			{"timeout", 0, duration(&p.Elicitation.Timeout)},
		})},

		{"timeout", 0, duration(&p.Timeout)},
		{"max_timeout", 0, duration(&p.MaxTimeout)},
		{"connect_timeout", 0, duration(&p.ConnectTimeout)},
		{"keepalive_interval", 0, keepalive(&p.Keepalive)},
		{"lifecycle", local, table("lifecycle: {idle_timeout_seconds: 600}", []key{idle, lifetime, memory})},
		idle,
		lifetime,
		memory,
		{"supports_parallel_tool_calls", 0, either(&p.Concurrency, domain.Parallel, domain.Serial)},
		{"breaker", 0, table("breaker: {threshold: 3, cooldown: 60}", []key{
			{"threshold", 0, count(&p.Breaker.Threshold, 1)},
			{"cooldown", 0, duration(&p.Breaker.Cooldown)},
			{"tool_errors", 0, boolean(&p.Breaker.ToolErrors)},
		})},

		// Other clients' spellings.
		{"type", 0, transport(&e.Transport)},
		{"disabled", guard | readsNull, power.offIf(true)},
		{"includeTools", guard, tools.include},
		{"enabledTools", guard, tools.include},
		{"enabled_tools", guard, tools.include},
		{"excludeTools", guard, tools.excludeToo},
		{"disabledTools", guard, tools.excludeToo},
		{"disabled_tools", guard, tools.excludeToo},
		{"sandbox", guard, sandbox},
		{"sandboxEnabled", guard, sandbox},
	}
	if !format.native() {
		keys = withForeignKeys(keys, s, format)
	}
	return table("an entry such as {command: PROGRAM} or {url: ADDRESS}", keys)
}

// settingsKeys returns the reader of the settings block into s.
func settingsKeys(s *domain.Settings) func(field) {
	l := &s.Limits
	return table("settings: {max_starting: 8}", []key{
		{"max_starting", 0, count(&s.MaxStarting, 1)},
		{"max_running", 0, orNone(&s.MaxRunning, 0)},
		{"malware_check", 0, malwareCheck(&s.MalwareCheck)},
		{"limits", 0, table("limits: {message_mb: 128}", []key{
			{"message_mb", 0, count(&l.MessageBytes, 1<<20)},
			{"json_depth", 0, count(&l.JSONDepth, 1)},
			{"list_pages", 0, count(&l.ListPages, 1)},
			{"list_items", 0, count(&l.ListItems, 1)},
			{"queued_calls", 0, count(&l.QueuedCalls, 1)},
		})},
	})
}
