package configfile

import (
	"cmp"
	"os"
	"path/filepath"
	"regexp"
	"strings"

	"github.com/mcpvisor/mcpvisor/domain"
)

func arguments(to *[]string) func(field) {
	return textList(to, `a list with one item for each argument, as in args: ["-y", "PACKAGE"]`)
}

func folder(to *string) func(field) {
	return func(f field) {
		if f.text == "~" || f.kind != null && f.is(scalar, "cwd: FOLDER") {
			*to = f.literal()
		}
	}
}

var (
	variableName = pattern(`^[^\s=:\pC]+$`)
	headerName   = pattern("^[\\w!#$%&'*+.^`|~-]+$")
)

func environment(to *map[string]string) func(field) {
	return pairs(to, variableName(), func(name string) string { return name })
}

func headers(to *map[string]string) func(field) { return pairs(to, headerName(), strings.ToLower) }

// pairs reads names and values over those of the defaults. Two names with the
// same identity are one name.
func pairs(to *map[string]string, validName *regexp.Regexp, identity func(string) string) func(field) {
	const form = `{NAME: "VALUE", ...}`
	return func(f field) {
		if !f.is(mapping, form) {
			return
		}
		values, lines := map[string]string{}, map[string]int{}
		for _, m := range f.members {
			// A malformed name, or one without a value, may be a piece of a
			// secret, so messages give only its line.
			f.line = m.line
			value, id := f.child(m), identity(m.name)
			switch {
			case len(m.name) > 256 || !validName.MatchString(m.name):
				f.fail("a name holds a character that names cannot have, such as = or a space; write " + form)
			case lines[id] != 0:
				f.fail("this name is also on line %d; keep one", lines[id])
			case m.value.kind == null:
				f.warn(`a name without a value is left out; put its value in quotes, or write "" for an empty one`)
			case holdsBack(m):
				value.fail("this is a key of the entry; move it out of %s", f.path)
			case value.is(scalar, "the value as text in quotes"):
				if values[m.name] = value.literal(); strings.ContainsRune(value.text, '\u00a0') {
					value.warn("a no-break space is passed on as it is; if it came from a web page, type a plain one")
				}
			}
			lines[id] = m.line
		}
		for name, value := range *to {
			if lines[identity(name)] == 0 {
				values[name] = value
			}
		}
		if *to = nil; len(values) > 0 {
			*to = values
		}
	}
}

// transport checks the named transport against the entry, whose command or url
// has already chosen the side.
func transport(to *domain.Transport) func(field) {
	return func(f field) {
		side := remote
		switch fold(f.word()) {
		case "stdio", "local":
			side = local
		case "http", "streamablehttp", "remote":
			*to = ""
		case "sse":
			*to = domain.SSE
		default:
			f.fail("write stdio, http or sse, or remove the key")
		}
		if f.report.side != 0 && f.report.side&side == 0 {
			f.fail("this transport needs a %s, but the entry has a %s; remove the key", side.key(), f.report.side.key())
		}
	}
}

// lostBackslash matches what escapes make of a Windows path such as "C:\temp\new":
// a control character in what begins like a path or ends like a file name, or
// one that no text holds on purpose.
var lostBackslash = pattern(`(^|=)([A-Za-z]:|\.\.?|~|%\w+%|\$\{\w+\})(\\[^\\].*)?[\pC\x{A0}]\S|` +
	`^\\\w.*\pC\S|^[\w.\\-]+[\t\n\r\x1b][\w.\\\t\n\r\x1b-]*\.\w{1,4}$|[\x00\a\x08\f\v\x{85}\x{2028}\x{2029}]`)

// literal returns a scalar's text with its variables in our syntax, and
// fails the entry if escapes have mangled it.
func (f field) literal() string {
	if f.escaped && strings.ContainsFunc(f.text, isEscapeResult) && lostBackslash().MatchString(f.text) {
		f.fail("a backslash escape puts a control character into the value; " + backslashHint)
	}
	return f.translate(f.text)
}

func isEscapeResult(r rune) bool {
	return r < ' ' || strings.ContainsRune("\u0085\u00a0\u2028\u2029", r)
}

var (
	variable = pattern(`\$\{[^}]*\}`)
	// argumentStart matches a word that cannot be the rest of a folder's name.
	argumentStart = pattern(`^["']|\s(-\S|[/~@"']|\.\.?[/\\]|[A-Za-z]:[/\\]|\w+://)|(?i:\.(exe|cmd|bat))\s`)
)

// isCommandLine tells a program with arguments from a path that holds spaces.
func isCommandLine(e domain.Endpoint, workspace string) bool {
	words := strings.Fields(variable().ReplaceAllString(e.Command, "./variable"))
	switch {
	case len(words) < 2, isFile("", e.Command), isFile("", cmp.Or(e.Dir, ".")+"/"+e.Command), isFile(workspace, e.Command):
		return false
	case !strings.ContainsAny(words[0], `/\`), isFile("", words[0]):
		return true
	}
	return argumentStart().MatchString(variable().ReplaceAllString(strings.TrimSpace(e.Command), "variable"))
}

var networkPath = pattern(`^[\\/]([\\/]|\?\?)`)

// isFile does not follow a path to another machine: the file may be a stranger's,
// and Windows would log in there.
func isFile(dir, path string) bool {
	if networkPath().MatchString(path) {
		return false
	}
	info, err := os.Stat(filepath.Join(dir, path))
	return err == nil && !info.IsDir()
}
