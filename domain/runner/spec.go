package runner

import (
	"regexp"
	"slices"
	"strings"
)

// The ecosystems, by the names that OSV gives them.
const (
	NPM  = "npm"
	PyPI = "PyPI"
)

// A Package is a request for a package from a registry.
type Package struct {
	Ecosystem string
	// Name is the registry's name for it: normalised, and never an alias.
	Name string
	// Version is set when only one will do.
	Version string
	// Wanted is the version, range or tag as written, if any.
	Wanted string

	selector word // what follows the name and extras
}

// Pin returns a copy of args, the arguments that p was read from, that asks
// for exactly version. To pin several packages, go in the order of [LastFirst].
func (p Package) Pin(args []string, version string) []string {
	operator := "@"
	if p.Ecosystem == PyPI {
		operator = "=="
	}
	s, args := p.selector, slices.Clone(args)
	args[s.arg] = args[s.arg][:s.offset] + operator + version + args[s.arg][s.offset+len(s.text):]
	return args
}

// LastFirst orders packages so that pinning one does not move those that remain.
func LastFirst(a, b Package) int { return b.selector.offset - a.selector.offset }

var (
	npmAlias   = regexp.MustCompile(`^(?:(?:@[^@/]+/)?[^@/:]+@)?(?i:npm:)`)
	npmName    = regexp.MustCompile(`^(@[\w.~-]+/[\w.~-]+|\w[\w.~-]*)(@(?:[^./\\:][^/\\:]*)?)?$`)
	npmVersion = regexp.MustCompile(`^[=v\s]*(\d+\.\d+\.\d+(?:-[\w.-]+)?)(?:\+[\w.-]+)?$`)
	npmArchive = regexp.MustCompile(`(?i)^[^@].*\.(tgz|tar\.gz|tar)$|.@.*\.(tgz|tar\.gz|tar)$`)

	// These match NAME@npm:RANGE, which is no alias. To yarn a lone word there is a tag.
	ownRange  = regexp.MustCompile(`^(@?[^@:]+)@npm:((?:[~^<>=*]|v?\d+\.\d)[^@/]*)$`)
	yarnRange = regexp.MustCompile(`^(@?[^@:]+)@npm:([^@/]*)$`)

	pythonName    = regexp.MustCompile(`^\s*([A-Za-z0-9][\w.-]*)\s*(?:\[[^\]]*\])?(\s*(?:[@(<>=!~][^;/\\:]*)?)(?:;.*)?$`)
	pythonVersion = regexp.MustCompile(`^(?:===?|@)\s*v?(\d[\w.!+-]*)$`)
	pythonFile    = regexp.MustCompile(`(?i)\.(whl|zip|tar\.gz|tgz|pyw?)$`)
	pythonItself  = regexp.MustCompile(`(?i)^(pythonw?|cpython|pypy|graalpy)[\d.]*(@|$)`)
	separators    = regexp.MustCompile(`[-_.]+`)
	requirement   = regexp.MustCompile(`(?:\[[^\]]*\]|,\s*[<>=!~]|[^,])+`)
)

func npmSpec(w word) (Package, bool) {
	w = w.from(len(npmAlias.FindString(w.text)))
	match := npmName.FindStringSubmatch(w.text)
	if match == nil || npmArchive.MatchString(w.text) {
		return Package{}, false
	}
	p := Package{Ecosystem: NPM, Name: match[1], selector: w.from(len(match[1]))}
	p.Wanted = strings.TrimSpace(strings.TrimPrefix(match[2], "@"))
	if exact := npmVersion.FindStringSubmatch(p.Wanted); exact != nil {
		p.Version = exact[1]
	}
	return p, true
}

func ownRangeSpec(w word) (Package, bool) { return rangeOrAlias(ownRange, w) }

func yarnSpec(w word) (Package, bool) { return rangeOrAlias(yarnRange, w) }

func rangeOrAlias(form *regexp.Regexp, w word) (Package, bool) {
	match := form.FindStringSubmatch(w.text)
	if match == nil {
		return npmSpec(w)
	}
	p, ok := npmSpec(word{text: match[1] + "@" + match[2]})
	p.selector = w.from(len(match[1]))
	return p, ok
}

func uvSpec(w word) (Package, bool) {
	if pythonItself.MatchString(w.text) {
		return Package{}, false
	}
	return pythonSpec(w)
}

func pythonSpec(w word) (Package, bool) {
	at := pythonName.FindStringSubmatchIndex(w.text)
	if at == nil || pythonFile.MatchString(w.text) {
		return Package{}, false
	}
	p := Package{
		Ecosystem: PyPI,
		Name:      separators.ReplaceAllString(strings.ToLower(w.text[at[2]:at[3]]), "-"),
		selector:  word{w.text[at[4]:at[5]], w.arg, w.offset + at[4]},
	}
	p.Wanted = strings.Trim(p.selector.text, "() \t")
	if exact := pythonVersion.FindStringSubmatch(p.Wanted); exact != nil {
		p.Version = exact[1]
	} else if p.Wanted == "@latest" {
		p.Wanted = ""
	} else if strings.HasPrefix(p.Wanted, "@") {
		return Package{}, false // a path
	}
	return p, true
}

// splitRequirements splits at the commas that are not within extras or a range.
func splitRequirements(w word) (words []word) {
	for _, at := range requirement.FindAllStringIndex(w.text, -1) {
		words = append(words, word{w.text[at[0]:at[1]], w.arg, w.offset + at[0]})
	}
	return words
}
