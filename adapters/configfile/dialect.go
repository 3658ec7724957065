package configfile

import (
	"cmp"
	"fmt"
	"maps"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/mcpvisor/mcpvisor/domain"
)

const (
	nativeRoot = "mcp_servers"
	sharedRoot = "mcpServers"
	// unnamed is the format of a file with mcpServers whose client is not known.
	unnamed Format = ""
)

// dialect is what clients disagree on. Keys that have only one meaning are in
// foreign.go, for all of them.
type dialect struct {
	root      string
	unit      time.Duration // of a bare timeout; 0 if unknown
	variables syntax
	trust     domain.Trust // Untrusted where an entry has to say that its tools may run unasked
}

var dialects = map[Format]dialect{
	Native:        {nativeRoot, time.Second, ourSyntax, ""},
	Hermes:        {nativeRoot, time.Second, ourSyntax, ""},
	unnamed:       {sharedRoot, 0, ourSyntax, ""},
	ClaudeDesktop: {sharedRoot, 0, noSyntax, ""},
	ClaudeCode:    {sharedRoot, time.Millisecond, braceSyntax, ""},
	Cursor:        {sharedRoot, 0, editorSyntax, ""},
	VSCode:        {"servers", 0, editorSyntax, ""},
	Gemini:        {sharedRoot, time.Millisecond, shellSyntax, domain.Untrusted},
	Codex:         {nativeRoot, 0, noSyntax, ""},
	Windsurf:      {sharedRoot, 0, editorSyntax, ""},
	Cline:         {sharedRoot, time.Second, editorSyntax, domain.Untrusted},
	Roo:           {sharedRoot, time.Second, editorSyntax, domain.Untrusted},
	OpenCode:      {"mcp", time.Millisecond, openCodeSyntax, ""},
	Zed:           {"context_servers", time.Second, noSyntax, ""},
}

func (f Format) native() bool { return f == Native || f == Hermes }

// foreign reports whether the file is known to be written for other keys than ours.
func (f Format) foreign() bool { return !f.native() && f != unnamed }

func (f Format) check() error {
	if _, known := dialects[f]; !known {
		return fmt.Errorf("the config format %q is unknown; use one of %q", f, slices.Sorted(maps.Keys(dialects))[1:])
	}
	return nil
}

// place is what a file's path says about it.
type place struct {
	owner     Format // the client that keeps a file there
	workspace string // empty for a client's file that serves whichever project is open
	project   bool   // the client runs the file's servers in the workspace
}

// locate matches the end of an absolute path against the clients' files.
func locate(path string) place {
	endsIn := func(file string) bool {
		return strings.HasSuffix(strings.ToLower(path), string(filepath.Separator)+strings.ToLower(file))
	}
	dir := filepath.Dir(path)
	p := place{workspace: dir}
	settingsFolders := []string{".vscode", ".cursor", ".claude", ".gemini", ".roo", ".windsurf", ".kiro", ".zed", ".codex", ".hermes", ".mcpvisor"}
	if slices.Contains(settingsFolders, strings.ToLower(filepath.Base(dir))) {
		p.workspace = filepath.Dir(dir)
	}
	home, _ := os.UserHomeDir()
	for _, c := range Clients("", "") {
		user := slices.IndexFunc(c.UserFiles, endsIn)
		switch {
		case user >= 0 && (!slices.Contains(c.ProjectFiles, c.UserFiles[user]) || sameFolder(p.workspace, home)):
			return place{owner: c.Format}
		case slices.ContainsFunc(c.ProjectFiles, endsIn):
			return place{c.Format, p.workspace, true}
		}
	}
	name := strings.ToLower(filepath.Base(path))
	p.owner = map[string]Format{"claude_desktop_config.json": ClaudeDesktop, "cline_mcp_settings.json": Cline}[name]
	return p
}

func sameFolder(a, b string) bool {
	if a == b {
		return true
	}
	first, _ := os.Stat(a)
	second, _ := os.Stat(b)
	return os.SameFile(first, second)
}

// detect tells the format from the path, unless the servers stand under another
// client's key, and else from the content.
func (s source) detect(root *node) Format {
	if s.owner != unnamed && root.has(dialects[s.owner].root) {
		return s.owner
	}
	candidates := []Format{unnamed, Native, VSCode, Zed, OpenCode}
	i := slices.IndexFunc(candidates, func(f Format) bool {
		key := dialects[f].root
		return holdsServers(root.get(key)) || s.owner == unnamed && root.has(key)
	})
	switch {
	case i < 0:
		return cmp.Or(s.owner, Native)
	case candidates[i] == Native && s.isTOML() && !root.has("defaults") && !root.has("settings"):
		return Codex
	}
	return candidates[i]
}

func holdsServers(n *node) bool {
	return slices.ContainsFunc(n.members, func(m member) bool { return sideOf(m.value) != 0 })
}

// anchored returns a relative path as it is seen from the workspace.
func (p place) anchored(path string) string {
	if p.workspace == "" || strings.IndexAny(path, `/\~$`) == 0 || strings.IndexByte(path, ':') == 1 {
		return path
	}
	return filepath.Join(escape(p.workspace), path)
}
