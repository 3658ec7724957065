package configfile

import (
	"path/filepath"
	"strings"
)

// syntax is a client's way to write variables.
type syntax int

const (
	ourSyntax      syntax = iota
	noSyntax              // all text is literal
	braceSyntax           // ${V}, ${V:-default}
	shellSyntax           // the same, and $V
	editorSyntax          // ${env:V}, ${input:id}, ${workspaceFolder} and their kin
	openCodeSyntax        // {env:V}
)

var (
	bracedReference   = pattern(`\$\{([^{}]|\$\{[^{}]*\})+\}`)
	shellReference    = pattern(`\$\{[^{}]+\}|\$[A-Za-z_]\w*`)
	openCodeReference = pattern(`\{(env|file):[^{}]+\}`)
	inputReference    = pattern(`(?:^|[^$])\$\{(input:[\w.-]{1,64})\}`)
	// pathReference also matches an escape, so that what follows one is passed over.
	pathReference = pattern(`\$\$\{|\$\{(/|pathSeparator|workspaceFolderBasename)\}`)
	wordEnd       = pattern(`\w$`)
)

func escape(text string) string { return strings.ReplaceAll(text, "${", "$${") }

// translate returns text in our syntax, with the meaning that it has in its client.
func (f field) translate(text string) string {
	if !strings.ContainsAny(text, "${") {
		return text
	}
	syntax := dialects[f.report.format].variables
	var references [][]int
	switch syntax {
	case braceSyntax, editorSyntax:
		references = bracedReference().FindAllStringIndex(text, -1)
	case shellSyntax:
		references = shellReference().FindAllStringIndex(text, -1)
	case openCodeSyntax:
		references = openCodeReference().FindAllStringIndex(text, -1)
	}
	if syntax == ourSyntax {
		text = pathReference().ReplaceAllStringFunc(text, func(written string) string {
			if written == "$${" {
				return written
			}
			return f.reference(editorSyntax, written, false)
		})
	} else {
		var out strings.Builder
		end := 0
		for _, at := range references {
			before := text[end:at[0]]
			reference := f.reference(syntax, text[at[0]:at[1]], wordEnd().MatchString(before))
			if trimmed, ok := strings.CutSuffix(before, "$"); ok && strings.HasPrefix(reference, "${") {
				before, reference = trimmed, "${dollar:-$}"+reference // $${ would be an escape
			}
			out.WriteString(f.verbatim(before) + reference)
			end = at[1]
		}
		text = out.String() + f.verbatim(text[end:])
	}
	for _, input := range inputReference().FindAllStringSubmatch(text, maxWarnings) {
		f.warn("mcpvisor does not prompt for ${%s}; have the application supply the secret %q, or write ${env:NAME}", input[1], input[1])
	}
	return text
}

// verbatim keeps text from being expanded, and says so if it looks as if it would be.
func (f field) verbatim(text string) string {
	if bracedReference().MatchString(text) {
		f.warn("${...} is passed on as written, since the %s format does not expand it", f.report.format)
	}
	return escape(text)
}

func (f field) reference(s syntax, written string, midWord bool) string {
	name := strings.Trim(written, "${}")
	scheme, _, _ := strings.Cut(name, ":")
	switch {
	case s == shellSyntax && written[1] != '{' && (midWord || name != strings.ToUpper(name)):
		return "${" + name + ":-" + written + "}" // more likely a piece of a password, which stays if unset
	case s == shellSyntax && written[1] != '{', s == openCodeSyntax && scheme == "env":
		return "${" + name + "}"
	case s == braceSyntax, s == shellSyntax:
		return written
	}
	switch scheme {
	case "env", "input", "userHome", "workspaceFolder":
		return written
	case "workspaceRoot", "cwd":
		return "${workspaceFolder}"
	case "workspaceFolderBasename":
		folder, _ := filepath.Abs(f.report.workspace)
		return escape(filepath.Base(folder))
	case "pathSeparator", "/":
		return string(filepath.Separator)
	case "file", "command", "config":
		f.fail("mcpvisor does not resolve a %s reference, so the server stays off; put the value in an environment variable, and name that", scheme)
	}
	return f.verbatim(written)
}
