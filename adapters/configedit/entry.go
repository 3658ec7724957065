package configedit

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strconv"
	"time"

	"go.yaml.in/yaml/v4"

	"github.com/mcpvisor/mcpvisor/domain"
)

const stringTag = "!!str"

// entry spells a server in the native keys, and leaves out what is unset.
func entry(s domain.Server) *yaml.Node {
	e, p := s.Endpoint, s.Policy
	certificate := text(e.TLS.CertFile)
	key := text(e.TLS.KeyFile)
	if e.TLS.KeyPassword != "" {
		certificate, key = list([]string{e.TLS.CertFile, e.TLS.KeyFile, e.TLS.KeyPassword}), nil
	}
	oauth := section(
		pair{"client_id", text(e.OAuth.ClientID)},
		pair{"client_secret", text(e.OAuth.ClientSecret)},
		pair{"client_metadata_url", text(e.OAuth.ClientMetadataURL)},
		pair{"scope", text(e.OAuth.Scope)},
		pair{"redirect_port", count(e.OAuth.RedirectPort)},
		pair{"grant", text(e.OAuth.Grant)},
	)
	return mapping(
		pair{"command", text(e.Command)},
		pair{"args", items(e.Args)},
		pair{"env", variables(e.Env)},
		pair{"env_file", text(e.EnvFile)},
		pair{"cwd", text(e.Dir)},
		pair{"env_passthrough", items(e.EnvPassthrough)},
		pair{"stop_timeout", duration(e.Stop.Timeout)},
		pair{"kill_scope", text(e.Stop.Scope)},
		pair{"spare", list(e.Stop.Spare)},
		pair{"direct_launch", when(e.KeepRunner, "false")},

		pair{"url", text(e.URL)},
		pair{"transport", text(e.Transport)},
		pair{"headers", variables(e.Headers)},
		pair{"identity_header", section(
			pair{"name", text(e.Identity.Name)},
			pair{"value", text(e.Identity.Value)},
			pair{"value_from", word(e.Identity.FromProfile, "profile")},
		)},
		pair{"proxy", text(e.Proxy)},
		pair{"ssl_verify", cmp.Or(when(e.TLS.Insecure, "false"), text(e.TLS.CAFile))},
		pair{"client_cert", certificate},
		pair{"client_key", key},
		pair{"auth", cmp.Or(word(e.OAuth.Enabled, "oauth"), word(oauth != nil, "none"))},
		pair{"oauth", oauth},
		pair{"protocol", text(e.Protocol)},

		pair{"enabled", when(p.Disabled, "false")},
		pair{"required", when(p.Required, "true")},
		pair{"lazy", when(p.Lazy, "true")},
		pair{"shared", when(p.Shared, "true")},
		pair{"trust", text(p.Trust)},
		pair{"approval", section(pair{"always", items(p.Approval.Always)}, pair{"never", items(p.Approval.Never)})},
		pair{"tools", section(
			pair{"include", list(p.Tools.Include)},
			pair{"exclude", items(p.Tools.Exclude)},
			pair{"resources", when(p.Tools.HideResources, "false")},
			pair{"prompts", when(p.Tools.HidePrompts, "false")},
		)},
		pair{"sampling", section(
			pair{"enabled", when(p.Sampling.Enabled != domain.Default, strconv.FormatBool(p.Sampling.Enabled == domain.On))},
			pair{"model", text(p.Sampling.Model)},
			pair{"allowed_models", items(p.Sampling.AllowedModels)},
			pair{"max_tokens_cap", count(p.Sampling.MaxTokens)},
			pair{"max_rpm", count(p.Sampling.MaxPerMinute)},
			pair{"timeout", duration(p.Sampling.Timeout)},
			pair{"max_tool_rounds", cmp.Or(count(p.Sampling.MaxToolRounds), when(p.Sampling.MaxToolRounds < 0, "0"))},
		)},
		pair{"elicitation", section(pair{"enabled", when(p.Elicitation.Disabled, "false")}, pair{"timeout", duration(p.Elicitation.Timeout)})},

		pair{"timeout", duration(p.Timeout)},
		pair{"max_timeout", duration(p.MaxTimeout)},
		pair{"connect_timeout", duration(p.ConnectTimeout)},
		pair{"keepalive_interval", cmp.Or(duration(p.Keepalive), when(p.Keepalive < 0, "0"))},
		pair{"idle_timeout_seconds", duration(p.Recycle.Idle)},
		pair{"max_lifetime_seconds", duration(p.Recycle.MaxLifetime)},
		pair{"max_memory_mb", when(p.Recycle.MaxMemory > 0, strconv.FormatFloat(float64(p.Recycle.MaxMemory)/(1<<20), 'f', -1, 64))},
		pair{"supports_parallel_tool_calls", when(p.Concurrency != domain.SerialWrites, strconv.FormatBool(p.Concurrency == domain.Parallel))},
		pair{"breaker", section(
			pair{"threshold", count(p.Breaker.Threshold)},
			pair{"cooldown", duration(p.Breaker.Cooldown)},
			pair{"tool_errors", when(p.Breaker.ToolErrors, "true")},
		)},
	)
}

// A pair with a nil value is left out.
type pair struct {
	key   string
	value *yaml.Node
}

func mapping(pairs ...pair) *yaml.Node {
	n := &yaml.Node{Kind: yaml.MappingNode}
	for _, p := range pairs {
		if p.value != nil {
			n.Content = append(n.Content, scalar(p.key), p.value)
		}
	}
	return n
}

// section is a mapping, or nil for an empty one.
func section(pairs ...pair) *yaml.Node {
	if n := mapping(pairs...); len(n.Content) > 0 {
		return n
	}
	return nil
}

func variables(values map[string]string) *yaml.Node {
	var pairs []pair
	for _, name := range slices.Sorted(maps.Keys(values)) {
		pairs = append(pairs, pair{name, quoted(values[name])})
	}
	return section(pairs...)
}

// list keeps an empty list, for a key where that differs from none.
func list(texts []string) *yaml.Node {
	if texts == nil {
		return nil
	}
	n := &yaml.Node{Kind: yaml.SequenceNode, Style: yaml.FlowStyle}
	for _, item := range texts {
		n.Content = append(n.Content, quoted(item))
	}
	return n
}

func items(texts []string) *yaml.Node {
	if len(texts) == 0 {
		return nil
	}
	return list(texts)
}

var (
	plainText = regexp.MustCompile(`^[A-Za-z/][\w./:-]*$`)
	// oldBoolean is a boolean to programs that read YAML 1.1.
	oldBoolean = regexp.MustCompile(`^(?i:y|n|yes|no|on|off)$`)
)

func quoted(value string) *yaml.Node {
	return &yaml.Node{Kind: yaml.ScalarNode, Tag: stringTag, Value: value, Style: yaml.DoubleQuotedStyle}
}

func scalar(value string) *yaml.Node {
	n := quoted(value)
	if plainText.MatchString(value) && !oldBoolean.MatchString(value) {
		n.Style = 0 // the encoder still quotes what would not read as text
	}
	return n
}

func text[T ~string](value T) *yaml.Node { return word(value != "", string(value)) }

func word(set bool, value string) *yaml.Node {
	if !set {
		return nil
	}
	return scalar(value)
}

// when is word for a number or a boolean.
func when(set bool, literal string) *yaml.Node {
	if !set {
		return nil
	}
	return &yaml.Node{Kind: yaml.ScalarNode, Value: literal}
}

func count(n int) *yaml.Node { return when(n > 0, strconv.Itoa(n)) }

func duration(d time.Duration) *yaml.Node { return word(d > 0, d.String()) }
