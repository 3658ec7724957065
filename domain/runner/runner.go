// Package runner reads the command lines of programs that fetch a package and
// run it, such as npx and uvx.
package runner

import (
	"cmp"
	"regexp"
	"slices"
	"strings"
)

// An Invocation is what a runner was asked to do.
type Invocation struct {
	// Program is the runner, in lower case and without folder or extension.
	Program string
	// Specs are all that it is to install, as written.
	Specs []string
	// Packages are those of them that come from a registry.
	Packages []Package
	// Options has the last value of each flag that was given one, by its name without dashes.
	Options map[string]string
	// Plain is set when one package is run by its own name, with no flag that
	// changes how, and no shell would alter Args.
	Plain bool
	// Args are the arguments for the package's program.
	Args []string
}

// A word is text that begins at an offset in one of the arguments.
type word struct {
	text        string
	arg, offset int
}

// from returns what follows the first n bytes.
func (w word) from(n int) word { return word{w.text[n:], w.arg, w.offset + n} }

// Parse reads a command line. ok is false unless it invokes a known runner.
func Parse(path string, args []string) (_ Invocation, ok bool) {
	words := make([]word, len(args))
	for i, arg := range args {
		words[i] = word{text: arg, arg: i}
	}
	program, verbatim := programName(path), true
	if program == "cmd" {
		if words = shellCommand(words); len(words) == 0 {
			return Invocation{}, false
		}
		verbatim = !strings.ContainsAny(strings.Join(args, ""), `"%!^&|<>()`)
		program, words = programName(words[0].text), words[1:]
	}
	g, ok := grammarOf(program)
	if !ok {
		return Invocation{}, false
	}
	inv, ok := g.read(words)
	inv.Program, inv.Plain = program, inv.Plain && verbatim
	return inv, ok
}

func programName(path string) string {
	name := strings.ToLower(path[strings.LastIndexAny(path, `/\`)+1:])
	for _, extension := range []string{".exe", ".cmd", ".bat", ".ps1"} {
		name = strings.TrimSuffix(name, extension)
	}
	return name
}

var shellWord = regexp.MustCompile(`"([^"]*)"|([^\s"]+)`)

// shellCommand returns the words of what cmd.exe is told to run.
func shellCommand(words []word) []word {
	at := slices.IndexFunc(words, func(w word) bool { return strings.EqualFold(w.text, "/c") || strings.EqualFold(w.text, "/k") })
	if at < 0 {
		return nil
	}
	if words = words[at+1:]; len(words) != 1 {
		return words
	}
	line, split := words[0], []word(nil)
	for _, match := range shellWord.FindAllStringSubmatchIndex(line.text, -1) {
		start, end := max(match[2], match[4]), max(match[3], match[5])
		split = append(split, word{line.text[start:end], line.arg, start})
	}
	return split
}

func (g grammar) read(words []word) (_ Invocation, ok bool) {
	inv := Invocation{Options: map[string]string{}, Plain: true}
	var operands, main, extra []word
	for flags, lead := true, 0; len(words) > 0; {
		w := words[0]
		words = words[1:]
		if flags && w.text == "--" {
			flags = g.unending
			continue
		}
		if !flags || !strings.HasPrefix(w.text, "-") {
			if lead == 0 && g.lead != nil && len(operands) < len(g.subcommand) {
				lead = g.lead(w.text)
			}
			if lead > 0 {
				lead--
				continue
			}
			operands = append(operands, w)
			flags = flags && (g.interspersed || len(operands) <= len(g.subcommand))
			continue
		}
		inv.Plain = inv.Plain && listed("-y --yes -q --quiet -s --silent", w.text)
		name, value, attached := g.flag(w)
		if !attached && len(words) > 0 && g.takes(name, words[0].text) {
			value, words = words[0], words[1:]
		}
		inv.Options[name] = value.text
		switch {
		case value.text == "":
		case listed(g.from, name):
			main = append(main, value)
		case listed(g.with, name):
			extra = append(extra, splitRequirements(value)...)
		}
	}
	for _, names := range g.subcommand {
		if len(operands) == 0 || !listed(names, operands[0].text) {
			return Invocation{}, false
		}
		operands = operands[1:]
	}
	var renamed map[string]string
	if len(operands) > 0 {
		if _, script := inv.Options[g.script]; len(main) == 0 && (g.script == "" || !script) {
			main, renamed = operands[:1], g.renamed
		}
		for _, w := range operands[1:] {
			inv.Args = append(inv.Args, w.text)
		}
	}
	for _, w := range slices.Concat(main, extra) {
		inv.Specs = append(inv.Specs, w.text)
		if pkg, ok := g.spec(w); ok {
			pkg.Name = cmp.Or(renamed[pkg.Name], pkg.Name)
			inv.Packages = append(inv.Packages, pkg)
		}
	}
	inv.Plain = inv.Plain && len(inv.Packages) == 1
	return inv, true
}

func listed(list, name string) bool { return slices.Contains(strings.Fields(list), name) }
