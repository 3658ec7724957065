package configedit

import (
	"bytes"
	"cmp"
	"errors"
	"fmt"
	"regexp"
	"slices"
	"strings"
	"unicode/utf8"

	"go.yaml.in/yaml/v4"
	"golang.org/x/text/encoding"
	"golang.org/x/text/encoding/unicode"
)

const rootKey, sharedKey = "mcp_servers", "mcpServers"

var (
	errEntangled = errors.New("cannot be edited without touching other parts of the file, as when it shares an anchor; edit the file by hand")

	// lineBreak matches all that the parser counts as one.
	lineBreak   = regexp.MustCompile(`\r\n|[\r\n\x{85}\x{2028}\x{2029}]`)
	documentEnd = regexp.MustCompile(`^(\.\.\.|---)(\s|$)`)
)

// A document is the text of a YAML file, and where its parts are.
type document struct {
	text     string
	encoding encoding.Encoding
	newline  string
	root     *yaml.Node
	starts   []int // of each line, and then the end of the text
}

// newDocument also reports whether data is YAML that can be written back unchanged.
func newDocument(data []byte) (d *document, ok bool) {
	d = &document{encoding: unicode.UTF8}
	for mark, marked := range map[string]encoding.Encoding{
		"\xef\xbb\xbf": unicode.UTF8BOM,
		"\xff\xfe":     unicode.UTF16(unicode.LittleEndian, unicode.UseBOM),
		"\xfe\xff":     unicode.UTF16(unicode.BigEndian, unicode.UseBOM),
	} {
		if bytes.HasPrefix(data, []byte(mark)) {
			d.encoding = marked
		}
	}
	d.text, _ = d.encoding.NewDecoder().String(string(data)) // judged by the way back
	d.newline = cmp.Or(regexp.MustCompile(`\r\n|[\r\n]`).FindString(d.text), "\n")
	again, _ := d.bytes()
	return d, (d.text == "" || bytes.Equal(again, data)) && d.parse() == nil
}

func (d *document) bytes() ([]byte, error) { return d.encoding.NewEncoder().Bytes([]byte(d.text)) }

func (d *document) parse() error {
	var file yaml.Node
	if yaml.Unmarshal([]byte(d.text), &file) != nil {
		return errEntangled
	}
	d.root, d.starts = &yaml.Node{}, []int{0}
	if len(file.Content) > 0 {
		d.root = file.Content[0]
	}
	for _, at := range lineBreak.FindAllStringIndex(d.text, -1) {
		d.starts = append(d.starts, at[1])
	}
	d.starts = append(d.starts, len(d.text))
	return nil
}

// addMissingBlock begins the block of servers in a file that is known to be a
// config, or is empty, or holds only our other keys.
func (d *document) addMissingBlock(known bool) bool {
	if d.root.Kind != yaml.MappingNode && d.root.Value+strings.TrimPrefix(d.root.Tag, "!!null") != "" {
		return false
	}
	for pair := range slices.Chunk(d.root.Content, 2) {
		if name := pair[0].Value; name == rootKey || name == sharedKey || !known && name != "defaults" && name != "settings" {
			return false
		}
	}
	if isFlow(d.root) {
		return d.putFlow(d.root, -1, []pair{{rootKey, mapping()}}) == nil
	}
	end := d.starts[d.lastLine()]
	return d.splice(end, end, d.breakBefore(end)+rootKey+":"+d.newline) == nil
}

// put writes entries, or none, in the place of the named one. If there is no such, they come last.
func (d *document) put(name string, entries ...pair) error {
	block, i := -1, -1
	for _, key := range []string{sharedKey, rootKey} {
		if at := index(d.root, key); at >= 0 && i < 0 {
			block, i = at, index(d.root.Content[at+1], name)
		}
	}
	if block < 0 || i < 0 && len(entries) == 0 {
		return errEntangled
	}
	key, servers := d.root.Content[block], d.root.Content[block+1]
	switch {
	case servers.Kind == yaml.AliasNode:
		return errEntangled
	case len(servers.Content) == 0:
		return d.putFirst(key, servers, entries)
	case isFlow(servers):
		return d.putFlow(servers, i, entries)
	}

	// The entry, or the last one, lies above the next key.
	at, limit := len(servers.Content)-2, d.lastLine()
	if i >= 0 {
		at = i
	}
	if at+2 < len(servers.Content) {
		limit = servers.Content[at+2].Line - 1
	} else if block+2 < len(d.root.Content) {
		limit = d.root.Content[block+2].Line - 1
	}
	first := servers.Content[at].Line
	depth := indentOf(d.line(first))
	from, to := d.starts[first-1], d.starts[d.endOf(first, limit)]
	if i < 0 {
		from = to
	}
	if len(entries) == 0 {
		return d.splice(from, to, "")
	}
	text, err := d.blockText(entries, depth, depth-indentOf(d.line(key.Line)))
	if err != nil {
		return err
	}
	return d.splice(from, to, d.breakBefore(from)+text)
}

// putFirst fills a block that is left blank, or written as null or {}.
func (d *document) putFirst(key, servers *yaml.Node, entries []pair) error {
	from := d.offset(servers)
	to := from + len(servers.Value)
	if isFlow(servers) {
		to += len("{}")
	}
	switch {
	case isFlow(servers) && (isFlow(d.root) || d.text[from:to] != "{}"):
		return d.putFlow(servers, -1, entries)
	case isFlow(d.root):
		text, err := flowText(mapping(entries...))
		return cmp.Or(err, d.splice(from, to, text))
	}
	text, err := d.blockText(entries, indentOf(d.line(key.Line))+2, 2)
	end := max(d.starts[min(max(key.Line, servers.Line), len(d.starts)-1)], to)
	if to > from {
		from = len(strings.TrimRight(d.text[:from], " "))
	}
	return cmp.Or(err, d.splice(from, end, d.text[to:end]+d.breakBefore(end)+text))
}

func (d *document) blockText(entries []pair, depth, step int) (string, error) {
	plain, err := yaml.Dump(mapping(entries...), yaml.WithV3Defaults(), yaml.WithIndent(min(max(step, 2), 9)), yaml.WithLineWidth(-1))
	if err != nil {
		return "", fmt.Errorf("cannot be written as YAML: %w", err)
	}
	var indented strings.Builder
	for line := range strings.Lines(string(plain)) {
		indented.WriteString(strings.Repeat(" ", depth) + strings.TrimSuffix(line, "\n") + d.newline)
	}
	return indented.String(), nil
}

// endOf returns the last line, up to limit, of the entry whose key is on line
// first. Comments below it are its own while they are indented further.
func (d *document) endOf(first, limit int) int {
	end, depth, inside := first, indentOf(d.line(first)), true
	for n := first + 1; n <= limit; n++ {
		switch text := strings.TrimSpace(d.line(n)); {
		case text == "":
		case text[0] != '#' || inside && indentOf(d.line(n)) > depth:
			end, inside = n, true
		default:
			inside = false
		}
	}
	return end
}

// lastLine returns the last line of the YAML document.
func (d *document) lastLine() int {
	n := max(d.root.Line, 1)
	for n < len(d.starts)-1 && !documentEnd.MatchString(d.line(n+1)) {
		n++
	}
	return n
}

func (d *document) line(n int) string { return d.text[d.starts[n-1]:d.starts[n]] }

func (d *document) offset(n *yaml.Node) int {
	at := d.starts[min(n.Line, len(d.starts))-1]
	for range n.Column - 1 {
		_, size := utf8.DecodeRuneInString(d.text[at:])
		at += size
	}
	return at
}

// breakBefore returns what it takes for a line to begin at an offset.
func (d *document) breakBefore(at int) string {
	if at == 0 || d.text[at-1] == '\n' || d.text[at-1] == '\r' {
		return ""
	}
	return d.newline
}

func (d *document) splice(from, to int, text string) error {
	d.text = d.text[:from] + text + d.text[to:]
	return d.parse()
}

// index returns the place of a key in a mapping's Content, or -1.
func index(mapping *yaml.Node, key string) int {
	for i := 0; mapping.Kind == yaml.MappingNode && i < len(mapping.Content); i += 2 {
		if mapping.Content[i].Value == key {
			return i
		}
	}
	return -1
}

func indentOf(line string) int { return len(line) - len(strings.TrimLeft(line, " ")) }
