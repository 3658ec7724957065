package configfile

import (
	"bytes"
	"fmt"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"sync"
)

// source is a config file as text.
type source struct {
	place
	name   string
	format Format
	text   []byte
}

// pattern compiles on first use, so that a program pays nothing at its start.
func pattern(expression string) func() *regexp.Regexp {
	return sync.OnceValue(func() *regexp.Regexp { return regexp.MustCompile(expression) })
}

var tomlStart = pattern(`^(\s*#.*\n)*\s*(\[\[? *[\w"'][^\n,]*\]\s*(#|\n|$)|[\w.-]+ *=)`)

func (s source) isTOML() bool {
	ext := strings.ToLower(filepath.Ext(s.name))
	return ext == ".toml" || !slices.Contains([]string{".yaml", ".yml", ".json", ".jsonc"}, ext) && tomlStart().Match(s.text)
}

// parse chooses the syntax by the file's extension, or else by how it begins.
func (s source) parse() (*node, error) {
	text := bytes.TrimSpace(s.text)
	if len(text) == 0 {
		return &node{}, nil
	}
	switch ext := strings.ToLower(filepath.Ext(s.name)); {
	case s.isTOML():
		return parseTOML(s)
	case ext == ".yaml", ext == ".yml":
		return parseYAML(s)
	case ext == ".json", ext == ".jsonc", text[0] == '{', text[0] == '/':
		return parseJSON(s)
	}
	return parseYAML(s)
}

// maxGrowth bounds the weight that aliases, or defaults, may add to the file,
// so that the work of loading stays in proportion to its size.
func (s source) maxGrowth() int64 { return 32<<20 + 16*int64(len(s.text)) }

// errorf returns an error about a line, or about the whole file if line is 0.
func (s source) errorf(line int, format string, args ...any) error {
	where := s.name
	if line > 0 {
		where = fmt.Sprintf("%s:%d", s.name, line)
	}
	return fmt.Errorf("%s: %s", where, fmt.Sprintf(format, args...))
}

// pasteDamage lists what copying from a page or a chat does to a file.
var pasteDamage = []struct {
	sign func() *regexp.Regexp
	hint string
}{
	{pattern("(?m)^```"), "remove the ``` lines of the Markdown fence"},
	{pattern(`(?m)(^[ \t]*|[:=,-])\x{A0}|\x{A0}=`), "replace the no-break spaces, which come from web pages, with plain ones"},
	{pattern(`(?m)(^|[:=,\[{])[ \t]*[“”]`), "replace the curly quotes with straight ones"},
}

// syntaxError returns a parser's complaint. Where the line at fault shows damage
// from pasting, it says so in place of the hint.
func (s source) syntaxError(line int, problem, hint string) error {
	lines := bytes.SplitN(s.text, []byte("\n"), line+2)
	// A parser may notice the damage only on the next line.
	near := bytes.Join(lines[min(max(line-2, 0), len(lines)):min(line+1, len(lines))], []byte("\n"))
	for _, damage := range pasteDamage {
		if damage.sign().Match(near) {
			return s.errorf(line, "%s; %s", problem, damage.hint)
		}
	}
	return s.errorf(line, "%s; %s", problem, hint)
}

func countLines(text []byte) int { return bytes.Count(text, []byte("\n")) }
