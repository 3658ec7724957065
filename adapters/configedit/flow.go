package configedit

import (
	"fmt"
	"regexp"
	"strings"

	"go.yaml.in/yaml/v4"
)

// flowToken matches a comment, a quoted scalar, an indicator or a plain scalar.
var flowToken = regexp.MustCompile(`(?s)#[^\r\n]*|"(?:[^"\\]|\\.)*"|'[^']*'|[\[\]{},:]|` +
	`[^\s\[\]{},:](?:[^\s\[\]{},:]|:[^\s\[\]{},]|[ \t]+[^\s\[\]{},:#])*`)

func isFlow(n *yaml.Node) bool { return n.Style&yaml.FlowStyle != 0 }

// A span is a member of a mapping in braces. comma is the offset of the one after it, or 0.
type span struct{ from, to, comma int }

// putFlow is put for a mapping in braces, whose key at place i goes, unless i is -1.
func (d *document) putFlow(servers *yaml.Node, i int, entries []pair) error {
	inside, members := d.members(servers)
	if 2*len(members) != len(servers.Content) {
		return errEntangled
	}
	if len(entries) == 0 {
		m := members[i/2]
		from, to := m.from, m.to
		switch {
		case m.comma > 0:
			to = m.comma + 1
		case i > 0: // JSON allows no comma after the last member
			from = members[i/2-1].comma
			return d.splice(from, to, strings.TrimRight(d.text[from+1:m.from], " "))
		}
		return d.splice(from, len(d.text)-len(strings.TrimLeft(d.text[to:], " ")), "")
	}
	text, err := flowText(mapping(entries...))
	if err != nil {
		return err
	}
	switch text = text[1 : len(text)-1]; {
	case i >= 0:
		return d.splice(members[i/2].from, members[i/2].to, text)
	case len(members) > 0:
		inside, text = members[len(members)-1].to, ", "+text
	}
	return d.splice(inside, inside, text)
}

// members finds the members of a mapping in braces, and the offset after the opening one.
func (d *document) members(mapping *yaml.Node) (inside int, members []span) {
	at, depth, between := d.offset(mapping), 0, true
	for {
		token := flowToken.FindStringIndex(d.text[at:])
		if token == nil {
			return inside, nil
		}
		from, to := at+token[0], at+token[1]
		at = to
		switch first := d.text[from]; {
		case first == '#':
		case depth == 0: // an anchor or a tag may come first
			if first == '{' {
				inside, depth = to, 1
			}
		case depth == 1 && first == '}':
			return inside, members
		case depth == 1 && first == ',' && !between:
			members[len(members)-1].comma, between = from, true
		default:
			if between {
				members, between = append(members, span{from: from}), false
			}
			members[len(members)-1].to = to
			depth += strings.Count("{[", string(first)) - strings.Count("}]", string(first))
		}
	}
}

// flowText writes a node on one line, and so that JSON stays JSON.
func flowText(n *yaml.Node) (string, error) {
	var restyle func(*yaml.Node)
	restyle = func(n *yaml.Node) {
		if n.Tag == stringTag {
			n.Style = yaml.DoubleQuotedStyle
		}
		for _, child := range n.Content {
			restyle(child)
		}
	}
	restyle(n)
	n.Style = yaml.FlowStyle
	text, err := yaml.Marshal(n)
	if err != nil {
		return "", fmt.Errorf("cannot be written as YAML: %w", err)
	}
	return strings.TrimSpace(string(text)), nil
}
