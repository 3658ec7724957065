package configfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpvisor/mcpvisor/domain"
)

// preferences returns what a project's entry takes from the user's defaults
// unless it says otherwise. A field that may hold a secret or grant something
// must stay out.
func preferences(user domain.Server, side trait) (s domain.Server) {
	p := user.Policy
	s.Policy = domain.Policy{
		Lazy: p.Lazy, Timeout: p.Timeout, MaxTimeout: p.MaxTimeout, ConnectTimeout: p.ConnectTimeout, Keepalive: p.Keepalive,
		Concurrency: p.Concurrency, Breaker: p.Breaker,
		Sampling: domain.SamplingRule{Timeout: p.Sampling.Timeout}, Elicitation: domain.ElicitationRule{Timeout: p.Elicitation.Timeout},
	}
	if side == remote {
		s.Endpoint.Proxy = user.Endpoint.Proxy
	} else {
		s.Endpoint.Stop, s.Endpoint.KeepRunner, s.Policy.Recycle = user.Endpoint.Stop, user.Endpoint.KeepRunner, p.Recycle
	}
	return s
}

// restrict holds a project's entry to the restrictions in the user's defaults.
func restrict(f field, p *domain.Policy, user domain.Policy) {
	if !user.Trust.Full() {
		if p.Trust == domain.TrustFull || len(p.Approval.Never) > 0 || p.Sampling.Enabled == domain.On {
			f.warn("your defaults keep the server untrusted, so what this entry allows unasked is ignored; to allow it, import the server")
		}
		if p.Trust, p.Approval.Never = domain.Untrusted, nil; p.Sampling.Enabled == domain.On {
			p.Sampling.Enabled = domain.Default
		}
	}
	p.Disabled = p.Disabled || user.Disabled
	p.Approval.Always = append(p.Approval.Always, user.Approval.Always...)
	p.Elicitation.Disabled = p.Elicitation.Disabled || user.Elicitation.Disabled

	tools := &p.Tools
	tools.Include, tools.Exclude = admittedByBoth(tools.Include, user.Tools.Include), append(tools.Exclude, user.Tools.Exclude...)
	tools.HideResources, tools.HidePrompts = tools.HideResources || user.Tools.HideResources, tools.HidePrompts || user.Tools.HidePrompts

	sampling, most := &p.Sampling, user.Sampling
	if most.Enabled == domain.Off {
		sampling.Enabled = domain.Off
	}
	if most.Model != "" || len(most.AllowedModels) > 0 {
		sampling.Model, sampling.AllowedModels = most.Model, slices.Clone(most.AllowedModels)
	}
	lower := func(a, b int) int { return min(cmp.Or(a, b), cmp.Or(b, a)) } // 0 is unset
	sampling.MaxTokens, sampling.MaxPerMinute = lower(sampling.MaxTokens, most.MaxTokens), lower(sampling.MaxPerMinute, most.MaxPerMinute)
	sampling.MaxToolRounds = lower(sampling.MaxToolRounds, most.MaxToolRounds)
}

// admittedByBoth joins two lists of tools to include. What two different globs
// have in common has no pattern, and is left out.
func admittedByBoth(a, b []string) []string {
	switch {
	case b == nil:
		return a
	case a == nil:
		return slices.Clone(b)
	}
	covers := func(patterns []string, item string) bool {
		return slices.Contains(patterns, "*") || slices.Contains(patterns, item) ||
			!strings.ContainsAny(item, globCharacters) && domain.MatchAny(patterns, item)
	}
	both := []string{}
	for _, pair := range [][2][]string{{a, b}, {b, a}} {
		for _, item := range pair[0] {
			if covers(pair[1], item) {
				both = append(both, item)
			}
		}
	}
	slices.Sort(both)
	return slices.Compact(both)
}
