package configfile

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"io"
	"strings"
	"unicode"

	"go.yaml.in/yaml/v4"
)

func parseYAML(src source) (*node, error) {
	tree := yamlTree{anchors: map[*yaml.Node]*node{}, room: src.maxGrowth()}
	root := &node{}
	for decoder := yaml.NewDecoder(bytes.NewReader(src.text)); ; {
		var document yaml.Node
		if err := decoder.Decode(&document); errors.Is(err, io.EOF) {
			return root, nil
		} else if err != nil {
			return nil, yamlError(src, err)
		}
		switch n := tree.node(document.Content[0]); {
		case tree.room < 0:
			return nil, src.errorf(0, "its aliases expand past the limit of %d MiB; use fewer or smaller ones", src.maxGrowth()>>20)
		case tree.falseIndent != 0:
			return nil, src.errorf(tree.falseIndent, "the line is indented with no-break or wide spaces; replace them with plain ones")
		case n.kind == null:
		case root.kind != null:
			return nil, src.errorf(document.Line, "a second YAML document begins here; remove the --- line")
		default:
			root = n
		}
	}
}

// yamlError adds advice to the parser's error. Only that of an unknown anchor
// quotes a word of the file, and the "anchor" may be a password that begins with a star.
func yamlError(src source, err error) error {
	problem, ok := errors.AsType[*yaml.LoadError](err)
	if !ok {
		problem = &yaml.LoadError{Message: err.Error()}
	}
	if strings.HasPrefix(problem.Message, "unknown anchor") {
		return src.errorf(problem.Mark.Line, "invalid YAML: an alias has no anchor above it; put quotes around a value that begins with *")
	}
	hint := "indent evenly, with spaces and no tabs, and put quotes around a value that begins with @ or holds a colon or a brace"
	if strings.Contains(problem.Message, "escape") || strings.Contains(problem.Message, "hexadecimal") {
		hint = backslashHint
	}
	// An unclosed quote or bracket shows only further down.
	if begun := problem.ContextMark.Line; begun > 0 && begun < problem.Mark.Line {
		problem.Message += fmt.Sprintf(" (%s from line %d)", problem.ContextMsg, begun)
	}
	return src.syntaxError(problem.Mark.Line, "invalid YAML: "+problem.Message, hint)
}

// yamlTree resolves aliases and merge keys. An alias shares its anchor's node,
// but is charged as a copy, since readers visit it like one.
type yamlTree struct {
	anchors map[*yaml.Node]*node
	room    int64
	// falseIndent is the first line whose key looks indented but, to YAML, is
	// not. Such a key would leave its entry unnoticed.
	falseIndent int
}

func (t *yamlTree) node(y *yaml.Node) *node {
	n := &node{line: y.Line}
	switch {
	case y.Kind == yaml.AliasNode:
		// An anchor that is not yet converted contains this alias.
		if target := t.anchors[y.Alias]; target != nil && t.room >= 0 {
			t.room -= target.weight()
			return target
		}
		n.kind = unusable
	case y.Kind == yaml.MappingNode:
		t.mapping(n, y.Content)
	case y.Kind == yaml.SequenceNode:
		n.kind = list
		for _, item := range y.Content {
			n.items = append(n.items, t.node(item))
		}
	case y.Anchor != "" && y.Value == "" && y.Style == 0: // more likely a password that begins with &
		n.kind = unusable
	case y.Tag == "!!null":
		n.text = y.Value
	default:
		n.kind, n.text, n.escaped = scalar, y.Value, y.Style&yaml.DoubleQuotedStyle != 0
	}
	if y.Style&yaml.TaggedStyle != 0 && !plainTag().MatchString(y.Tag) {
		n = &node{kind: unusable, line: y.Line}
	}
	if y.Anchor != "" {
		t.anchors[y] = n
	}
	return n
}

// plainTag matches the tags that leave a value's text as it is.
var plainTag = pattern(`^!!(str|int|float|bool|null|seq|map|merge)$`)

// mapping fills n. Its own keys win over merged ones, and an earlier merged
// mapping over a later one.
func (t *yamlTree) mapping(n *node, pairs []*yaml.Node) {
	n.kind = mapping
	var merged []*node
	for ; len(pairs) >= 2; pairs = pairs[2:] {
		name, value := t.node(pairs[0]), t.node(pairs[1])
		if pairs[0].Style == 0 && strings.IndexFunc(name.text, unicode.IsSpace) == 0 {
			t.falseIndent = cmp.Or(t.falseIndent, pairs[0].Line)
		}
		switch {
		case pairs[0].Tag != "!!merge":
			n.members = append(n.members, member{name.text, pairs[0].Line, value})
		case value.kind == list:
			merged = append(merged, value.items...)
		default:
			merged = append(merged, value)
		}
	}
	if merged == nil {
		return
	}
	taken := map[string]bool{}
	for _, m := range n.members {
		taken[m.name] = true
	}
	for _, from := range merged {
		if from.kind != mapping {
			*n = node{kind: unusable, line: n.line}
			return
		}
		// Taken only after the loop, so that a key repeated in from stays repeated.
		start := len(n.members)
		for _, m := range from.members {
			if !taken[m.name] {
				n.members = append(n.members, m)
			}
		}
		for _, m := range n.members[start:] {
			taken[m.name] = true
		}
	}
}
