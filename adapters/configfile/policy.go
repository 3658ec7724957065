package configfile

import (
	"strings"

	"github.com/mcpvisor/mcpvisor/domain"
)

// powerSwitch reads enabled and disabled. Within one block, off wins.
type powerSwitch struct {
	disabled *bool
	off      bool
}

func (s *powerSwitch) offIf(offValue bool) func(field) {
	return func(f field) {
		// A bad value fails the entry, which shows; a disabled one would not.
		value := !offValue
		boolean(&value)(f)
		s.off = s.off || value == offValue
		*s.disabled = s.off
	}
}

func trust(to *domain.Trust) func(field) {
	return func(f field) {
		*to = domain.Untrusted
		switch domain.Trust(f.word()) {
		case domain.TrustFull:
			*to = domain.TrustFull
		case domain.Untrusted:
		default:
			if f.kind == null || f.is(scalar, "full or untrusted") {
				f.warn("the server counts as untrusted; write full or untrusted")
			}
		}
	}
}

func sandbox(f field) {
	if on, ok := f.boolean(); on || !ok {
		f.fail("mcpvisor has no sandbox, so the server stays off; remove the key to run it without one")
	}
}

// toolLists reads a filter in all its spellings.
type toolLists struct {
	filter     *domain.ToolFilter
	includedBy string
}

func (t *toolLists) include(f field) {
	if t.includedBy != "" {
		f.fail("%s also says which tools to include; keep one", t.includedBy)
	}
	if f.kind == null {
		f.fail("found no value; list the tools, write [] for none, or remove the key for all")
	}
	t.includedBy = f.path
	patterns(&t.filter.Include)(f)
}

// excludeToo adds to what is excluded: clients write such a key, empty, unasked.
func (t *toolLists) excludeToo(f field) {
	var more []string
	patterns(&more)(f)
	t.filter.Exclude = append(t.filter.Exclude, more...)
}

// severalNames matches a list written as one string. A comma within braces is
// part of a glob.
var severalNames = pattern(`^[^{]*[,;]|["'\n]`)

// patterns reads names and globs: a list, or a single one. It refuses what would
// match nothing for a reason that its writer cannot have meant.
func patterns(to *[]string) func(field) {
	const form = `a list of names or globs, as in [NAME, "PREFIX_*"], or ["*"] for all`
	return func(f field) {
		if f.kind == scalar {
			if _, isBoolean := f.boolean(); isBoolean || f.word() == "all" || len(strings.Fields(f.text)) != 1 {
				f.fail("write " + form)
			}
			f.node = &node{kind: list, items: []*node{f.node}}
		}
		*to = f.texts(form)
		for i, item := range *to {
			(*to)[i] = strings.TrimSpace(item)
			if severalNames().MatchString((*to)[i]) {
				f.fail("an item holds several names; write " + form)
			} else if strings.Contains(item, "${") {
				f.fail("variables are not expanded here; write " + form)
			}
		}
		probe := domain.Server{Endpoint: domain.Endpoint{Command: "probe", EnvPassthrough: *to}}
		if err := probe.Validate(); err != nil {
			f.fail("%v", err)
		}
	}
}

// switchOr reads a mapping with the key "enabled" among others, or that key's value alone.
func switchOr(enabled func(field), form string, keys []key) func(field) {
	return byKind(scalar, enabled, table(form, append(keys, key{"enabled", readsNull, enabled})))
}
