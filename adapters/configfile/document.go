package configfile

import (
	"cmp"
	"slices"
	"strings"

	"github.com/mcpvisor/mcpvisor/domain"
)

// document is the part of a file that is ours.
type document struct {
	report   *report // its error fails every entry
	blocks   []field // of servers
	project  *node   // the block whose servers replace those of the same name
	rules    []rule
	defaults field
	common   domain.Server // what the defaults say
	settings domain.Settings
}

func (s source) document(root *node) (*document, error) {
	doc := &document{report: &report{source: s}}
	top := doc.report.field("", member{value: root})
	doc.readRoot(root)
	if s.format == ClaudeCode {
		if block := workingProject(top).at(sharedRoot); block.kind != null {
			doc.blocks, doc.project = append(doc.blocks, block), block.node
		}
	}
	if len(doc.blocks) == 0 {
		// A client's settings need not name servers, but an empty file may be half saved.
		keys := dialects[s.format].root
		if s.format == Native {
			keys += " or " + sharedRoot
		}
		missing := s.errorf(0, "found no %s key at the top level; put the servers under one, by name", keys)
		if s.format != s.owner || root.kind != mapping {
			return nil, missing
		} else if holdsServers(root) {
			top.warn("found no %s key at the top level, so no servers", keys)
		}
	}
	var entries int64
	for _, block := range doc.blocks {
		if block.kind != mapping && !block.empty() {
			return nil, block.message("write the servers by name, as in {NAME: {command: PROGRAM}}")
		}
		entries += int64(len(block.members))
		if stray := block.get("defaults"); stray.kind == mapping && sideOf(stray) == 0 {
			block.child(member{"defaults", stray.line, stray}).fail("no server runs until this moves to the top level, beside %s", block.path)
		}
	}
	if doc.defaults.node != nil && entries*doc.defaults.weight() > s.maxGrowth() {
		return nil, doc.defaults.message("copied to every server, they pass the limit of %d MiB; make them smaller", s.maxGrowth()>>20)
	}
	doc.rules = rules(top)
	for _, r := range doc.rules {
		if entries*r.weight() > s.maxGrowth() {
			return nil, r.message("applied to every server, this passes the limit of %d MiB; make it smaller", s.maxGrowth()>>20)
		}
	}
	return doc, nil
}

func (d *document) readRoot(root *node) {
	keys := []key{
		{"defaults", guard, d.readDefaults},
		{"settings", 0, d.readSettings},
	}
	if format := d.report.format; format.foreign() {
		keys = append(keys, key{dialects[format].root, 0, d.addBlock})
	} else {
		keys = append(keys, key{nativeRoot, 0, d.addBlock}, key{sharedRoot, 0, d.addBlock})
	}
	lines := map[string]int{}
	for _, m := range root.members {
		f := d.report.field(m.name, m)
		if i := slices.IndexFunc(keys, func(k key) bool { return k.name == m.name }); i >= 0 {
			if lines[m.name] != 0 {
				f.complain(keys[i].traits&guard != 0, "the key is also on line %d; join the two blocks", lines[m.name])
			}
			lines[m.name] = m.line
			keys[i].read(f)
		} else if m.name == "trust" && holdsBack(m) {
			f.fail("no server runs until this moves into an entry, or into defaults")
		} else if meant, near := nearest(m.name, keys); near && m.value.kind == mapping {
			restricts := meant.traits&guard != 0 && slices.ContainsFunc(m.value.members, looksRestrictive)
			f.complain(restricts, "unknown key; did you mean %q?", meant.name)
		}
	}
}

func (d *document) addBlock(f field) { d.blocks = append(d.blocks, f) }

// readDefaults checks the defaults once, so that they are reported once.
func (d *document) readDefaults(f field) {
	if f.kind != null {
		d.defaults = f
		serverKeys(&d.common, f.report.format)(f)
	}
}

// readSettings only warns: a setting that cannot be read keeps its default.
func (d *document) readSettings(f field) {
	if f.kind != null {
		d.report.lenient = true
		settingsKeys(&d.settings)(f)
		d.report.lenient = false
	}
}

func (d *document) servers(user domain.Server) map[string]domain.Server {
	servers, lines := map[string]domain.Server{}, map[string]int{}
	for _, block := range d.blocks {
		previous, src := "", d.report.source
		if src.format == unnamed && block.path == nativeRoot {
			src.format = Native
		}
		if block.node == d.project {
			clear(lines)
		}
		for _, m := range block.members {
			if isComment(m) {
				continue
			}
			f := (&report{source: src}).field("", m)
			if strings.TrimSpace(m.name) == "" {
				f.fail("the server has no name; give it one")
			} else if lines[m.name] != 0 {
				f.fail("a server of this name is also on line %d; rename or remove one", lines[m.name])
			}
			servers[m.name], lines[m.name] = d.server(m.name, f, user), m.line

			if above, ok := servers[previous]; ok && isStrayGuard(m) {
				above.Err = cmp.Or(above.Err, f.message("%s stands beside this server, not in it; indent it like the server's other keys", m.name))
				servers[previous] = above
			}
			previous = m.name
		}
	}
	return servers
}

// isStrayGuard reports whether what stands as a server is a restriction that
// slipped out of the entry above it.
func isStrayGuard(m member) bool {
	return sideOf(m.value) == 0 && slices.Contains([]string{"trust", "tools", "approval", "enabled", "disabled"}, m.name)
}

// server reads an entry over the defaults that apply to its kind of server.
func (d *document) server(name string, f field, user domain.Server) domain.Server {
	r := f.report
	r.side = sideOf(f.node)
	s := preferences(user, r.side)
	s.Policy.Trust = dialects[r.format].trust
	if r.format == Cline && r.side == remote {
		s.Endpoint.Transport = domain.SSE
	}
	if defaults := d.defaults; defaults.node != nil {
		r.side = cmp.Or(r.side, sideOf(defaults.node))
		defaults.report = &report{source: d.report.source, side: r.side}
		serverKeys(&s, d.report.format)(defaults)
		if s.Policy.Sampling.Enabled == domain.On {
			s.Policy.Sampling.Enabled = domain.Default // only its own entry lets an untrusted server sample
		}
	}
	if r.format == Zed && r.side == 0 && f.has("settings") {
		f.fail("a Zed extension supplies this server; write its command or url to run it here")
	}
	serverKeys(&s, r.format)(f)
	for _, rule := range d.rules {
		rule.report = r
		rule.apply(rule.field, name, &s.Policy)
	}
	restrict(f, &s.Policy, user.Policy)
	if r.project && r.side == local {
		s.Endpoint.Dir = r.anchored(s.Endpoint.Dir)
	}
	if s.Endpoint.EnvFile != "" {
		s.Endpoint.EnvFile = r.anchored(s.Endpoint.EnvFile)
	}

	if isCommandLine(s.Endpoint, r.workspace) {
		command := member{"command", cmp.Or(f.get("command").line, f.line), nil}
		f.child(command).fail(`this looks like a whole command line; write the program alone and the rest in args, ` +
			`as in {command: npx, args: ["-y", "PACKAGE"]}, or begin a relative path with ./`)
	}
	if err := s.Validate(); err != nil {
		f.fail("%v", err)
	}
	s.Err, s.Warnings = cmp.Or(user.Err, d.report.err, r.err), r.warnings
	return s
}

// sideOf says whether an entry names a command, a url, both or neither.
func sideOf(entry *node) (side trait) {
	if !entry.get("command").empty() {
		side = local
	}
	if slices.ContainsFunc([]string{"url", "httpUrl", "serverUrl"}, func(key string) bool { return !entry.get(key).empty() }) {
		side |= remote
	}
	return side
}
