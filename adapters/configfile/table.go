package configfile

import (
	"fmt"
	"slices"
)

// key is a row of a table: a name in the file, and the reader of its value.
type key struct {
	name   string
	traits trait
	read   func(field)
}

type trait int

const (
	// local and remote keys apply to that kind of server alone.
	local trait = 1 << iota
	remote
	// guard marks a key that restricts a server. A near miss of its name, or an
	// unknown key inside it, fails the entry.
	guard
	// readsNull marks a key whose reader sees a null. For the others a null is
	// the same as no key.
	readsNull
)

const maxWarnings = 50

// report collects what reading one block turns up: the first error, and warnings.
type report struct {
	source
	side     trait // local, remote, both (a mistake) or unknown
	lenient  bool  // errors count as warnings
	err      error
	warnings []string
}

// field is a value together with its place in the file.
type field struct {
	*node
	report  *report
	path    string
	line    int
	guarded bool
}

func (r *report) field(path string, m member) field {
	return field{node: m.value, report: r, path: path, line: m.line}
}

func (f field) child(m member) field {
	if f.path != "" {
		f.path += "."
	}
	f.node, f.path, f.line = m.value, f.path+m.name, m.line
	return f
}

// at returns the value at a path of keys, or a null.
func (f field) at(path ...string) field {
	for _, name := range path {
		found := member{name: name, value: &node{}}
		for _, m := range f.members {
			if m.name == name && found.line != 0 {
				f.child(m).fail("the key is also on line %d; keep one", found.line)
			} else if m.name == name {
				found = m
			}
		}
		f = f.child(found)
	}
	return f
}

func (f field) message(format string, args ...any) error {
	if f.path != "" {
		format, args = "%s: "+format, append([]any{f.path}, args...)
	}
	return f.report.errorf(f.line, format, args...)
}

func (f field) fail(format string, args ...any) {
	if f.report.lenient {
		f.warn("ignored: "+format, args...)
	} else if f.report.err == nil {
		f.report.err = f.message(format, args...)
	}
}

func (f field) warn(format string, args ...any) {
	switch r := f.report; {
	case len(r.warnings) < maxWarnings:
		r.warnings = append(r.warnings, f.message(format, args...).Error())
	case len(r.warnings) == maxWarnings:
		r.warnings = append(r.warnings, r.errorf(f.line, "further warnings are left out").Error())
	}
}

// complain fails if the matter is grave, and warns otherwise.
func (f field) complain(grave bool, format string, args ...any) {
	if grave {
		f.fail(format, args...)
	} else {
		f.warn(format, args...)
	}
}

// is reports whether the value has the given kind. If not, it fails the entry
// and shows the right form.
func (f field) is(want kind, form string) bool {
	if f.kind != want {
		found := [...]string{
			null: "no value", scalar: "a single value", list: "a list", mapping: "a mapping",
			unusable: "a YAML tag (!), or an alias or merge that cannot be resolved, or an anchor (&) without a value",
		}
		f.fail("found %s; write %s", found[f.kind], form)
	}
	return f.kind == want
}

// table returns the reader of a mapping with the given keys. They are read in
// the table's order, so a later row wins over an earlier one.
func table(form string, keys []key) func(field) {
	return func(f field) {
		if !f.is(mapping, form) {
			return
		}
		found := make([]member, len(keys))
		for _, m := range f.members {
			switch i := slices.IndexFunc(keys, func(k key) bool { return k.name == m.name }); {
			case i < 0:
				f.unknown(m, keys)
			case found[i].value != nil:
				f.child(m).fail("the key is also on line %d; keep one", found[i].line)
			default:
				found[i] = m
			}
		}
		for i, m := range found {
			if m.value != nil {
				keys[i].apply(f.child(m))
			}
		}
	}
}

func (k key) apply(f field) {
	f.guarded = k.traits&guard != 0
	switch side := k.traits & (local | remote); {
	case f.kind == null && k.traits&readsNull == 0:
	case side == 0 || f.report.side == 0 || side&f.report.side != 0:
		k.read(f)
	case !f.empty():
		f.warn("ignored, since it is only for a server with a %s", side.key())
	}
}

// key returns the key that makes a server local or remote.
func (t trait) key() string {
	if t == local {
		return "command"
	}
	return "url"
}

// unknown reports a key that is not in the table. One that may have been meant
// to restrict the server fails the entry; any other is ignored.
func (f field) unknown(m member, keys []key) {
	if isComment(m) {
		return
	}
	meant, near := nearest(m.name, keys)
	problem, advice := "unknown key", ""
	// What lacks a value or the look of a name may be a stray piece of a secret.
	if len(m.name) <= 64 && plainName().MatchString(m.name) && (near || m.value.kind != null) {
		problem = fmt.Sprintf("unknown key %q", m.name)
	}
	if meant.name != "" {
		advice = fmt.Sprintf("; did you mean %q?", meant.name)
	}
	f.line = m.line
	switch {
	case near && (f.guarded || meant.traits&guard != 0):
		f.fail("%s, so the server stays off%s", problem, advice)
	case f.guarded:
		f.fail("%s, so the server stays off; use %s", problem, names(keys))
	case !near && !f.report.lenient && looksRestrictive(m):
		f.fail("%s looks like a restriction, so the server stays off; remove it, or set trust, enabled, "+
			"tools: {include, exclude} or approval: {always, never} in the entry", problem)
	case near || f.path != "" || !f.report.format.foreign(): // another client's entry may hold settings of its own
		f.warn("%s is ignored%s", problem, advice)
	}
}
