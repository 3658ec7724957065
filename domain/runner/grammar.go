package runner

import (
	"slices"
	"strings"
)

// A grammar describes one runner's command line. Each list has flag names
// without their dashes, separated by spaces.
type grammar struct {
	subcommand []string // the spellings of each word that must come first
	spec       func(word) (Package, bool)
	lead       func(string) int  // how many words, from this one on, may precede the subcommand
	renamed    map[string]string // the packages of commands that are not their own

	from   string // flags that name the package in place of the command
	with   string // flags that add packages
	valued string // other flags that take a value
	exact  string // more of those, which cannot be cut short
	colors string // the words that --color takes; it also stands alone
	script string // the flag that makes the command a local file

	interspersed bool // flags may follow the command, up to "--"
	abbreviated  bool // a long flag may be cut short
	clustered    bool // short flags may be joined, also to a value
	booleans     bool // a switch may be given true or false
	unending     bool // "--" does not end the flags
}

const (
	npmValued = `C L c m w reg enjoy-by _auth access allow-directory allow-file allow-git allow-remote allow-scripts also
		audit-level auth-type before ca cache cache-max cache-min cafile call cert cidr cpu depth diff diff-dst-prefix
		diff-src-prefix diff-unified editor expect-result-count expires fetch-retries fetch-retry-factor
		fetch-retry-maxtimeout fetch-retry-mintimeout fetch-timeout git globalconfig heading https-proxy include
		init-author-email init-author-name init-author-url init-license init-module init-type init-version
		install-strategy key libc local-address location lockfile-version loglevel logs-dir logs-max maxsockets message
		min-release-age min-release-age-exclude name node-gyp node-options noproxy omit only orgs orgs-permission os otp
		pack-destination packages packages-and-scopes-permission password prefix preid provenance-file proxy registry
		replace-registry-host save-prefix sbom-format sbom-type scope scopes script-shell searchexclude searchlimit
		searchopts searchstaleness shell tag tag-version-prefix token-description umask user-agent userconfig viewer
		which workspace`
	pnpmValued = `C F allow-build changed-files-ignore-pattern cpu dir filter filter-prod libc loglevel minimum-release-age
		minimum-release-age-exclude npmrc-auth-file os pm-on-fail prefix reporter test-pattern workspace-packages`
	// These are for pnpm 12, which takes no abbreviations.
	pnpmExact = `cache-dir child-concurrency env-file global-dir hoist-pattern http-proxy https-proxy local-address
		lockfile-dir merge-git-branch-lockfiles-branch-pattern modules-dir no-proxy node-linker package-import-method
		public-hoist-pattern registry resume-from runtime-on-fail state-dir store store-dir trust-policy
		trust-policy-exclude trust-policy-ignore-after userconfig virtual-store-dir workspace-concurrency`
	bunValued = `ca cafile cwd env-file minimum-release-age registry`
	uvValued  = `C P b c f i p allow-insecure-host build-constraint build-constraints cache-dir color config-file
		config-setting config-settings config-settings-package constraint constraints default-index directory env-file
		exclude-newer exclude-newer-package extra-index-url find-links fork-strategy index index-strategy index-url
		keyring-provider link-mode no-binary-package no-build-isolation-package no-build-package no-sources-package
		override overrides prerelease prerelease-package preview-feature preview-features project python python-fetch
		python-platform python-preference refresh-package reinstall-package resolution torch-backend trusted-host
		upgrade-group upgrade-package with-editable with-requirements`
	pipxValued = `i backend cooldown fetch-python index-url pip-args python python-args`
)

func grammarOf(program string) (g grammar, ok bool) {
	switch program {
	case "npx":
		g = grammar{spec: npmSpec, from: "p package", valued: npmValued + " n node-arg npm", abbreviated: true}
	case "npm": // here -p is --parseable
		g = grammar{spec: npmSpec, from: "package", valued: npmValued, colors: "always", abbreviated: true, interspersed: true, booleans: true}
	case "pnpm", "pn", "pnpx", "pnx": // --config.package replaces the command in some versions only, so both count
		g = grammar{
			spec: ownRangeSpec, lead: pnpmLead, from: "package", with: "config.package", valued: pnpmValued, exact: pnpmExact,
			colors: "always auto never", abbreviated: true, clustered: true, booleans: true,
		}
	case "bun", "bunx":
		g = grammar{
			spec: ownRangeSpec, from: "p package", valued: bunValued, unending: true,
			renamed: map[string]string{"tsc": "typescript", "claude": "@anthropic-ai/claude-code"},
		}
	case "yarn":
		g = grammar{spec: yarnSpec, lead: yarnLead, from: "p package", valued: "cwd"}
	case "uv", "uvx":
		g = grammar{spec: uvSpec, from: "from", with: "w with", valued: uvValued, clustered: true}
	case "pipx":
		g = grammar{
			spec: pythonSpec, from: "spec", with: "with", valued: pipxValued, script: "path",
			abbreviated: true, clustered: true,
		}
	default:
		return g, false
	}
	g.subcommand = map[string][]string{
		"npm": {"exec exe x"}, "pnpm": {"dlx"}, "pn": {"dlx"}, "yarn": {"dlx"}, "bun": {"x"},
		"uv": {"tool", "run uvx"}, "pipx": {"run"},
	}[program]
	return g, true
}

func pnpmLead(text string) int {
	return map[string]int{"pm": 1, "recursive": 1, "multi": 1, "m": 1, "with": 2}[text]
}

// yarnLead passes over the folder or the workspace to run in.
func yarnLead(text string) int {
	if listed(". ..", text) || strings.ContainsAny(text, `/\`) {
		return 1
	}
	return map[string]int{"workspace": 2}[text]
}

// flag returns the name of the flag in w, and the value attached to it.
func (g grammar) flag(w word) (name string, value word, attached bool) {
	if g.clustered && !strings.HasPrefix(w.text, "--") {
		for i := 1; i < len(w.text) && w.text[i] != '='; i++ {
			if name = w.text[i : i+1]; g.takes(name, "") {
				if value = w.from(i + 1); strings.HasPrefix(value.text, "=") {
					value = value.from(1)
				}
				return name, value, i+1 < len(w.text)
			}
		}
	}
	name, _, attached = strings.Cut(w.text, "=")
	if attached {
		value = w.from(len(name) + 1)
	}
	return g.expand(strings.TrimLeft(name, "-")), value, attached
}

// expand returns the one flag with a value that name abbreviates, or else name.
func (g grammar) expand(name string) string {
	if !g.abbreviated || len(name) < 2 || listed("audit global local provenance save", name) { // switches in their own right
		return name
	}
	var matches []string
	for _, full := range g.flagsWithValues() {
		if strings.HasPrefix(full, name) {
			matches = append(matches, full)
		}
	}
	if len(matches) != 1 {
		return name
	}
	return matches[0]
}

// takes reports whether the word next is the value of the flag called name.
func (g grammar) takes(name, next string) bool {
	if g.booleans && listed("true false", next) || name == "color" && listed(g.colors, next) {
		return true
	}
	return next != "--" && (slices.Contains(g.flagsWithValues(), name) || listed(g.exact, name))
}

func (g grammar) flagsWithValues() []string {
	return strings.Fields(g.from + " " + g.with + " " + g.valued)
}
