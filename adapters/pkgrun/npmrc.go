package pkgrun

import (
	"cmp"
	"iter"
	"os"
	"path/filepath"
	"regexp"
	"runtime"
	"slices"
	"strings"

	"gopkg.in/ini.v1"

	"github.com/mcpvisor/mcpvisor/adapters/internal/lookpath"
	"github.com/mcpvisor/mcpvisor/ports"
)

const windows = runtime.GOOS == "windows"

// npmSettings is npm's configuration for one command.
type npmSettings struct {
	values map[string]string
	// unreadable is set if a file of it could not be understood.
	unreadable                 bool
	workDir, cache, globalBins string
}

// readNpmSettings merges npm's layers, of which the first to set a key wins:
// flags, environment, project, user, installation.
func readNpmSettings(cmd ports.Command, flags map[string]string) npmSettings {
	s := npmSettings{values: map[string]string{}}
	s.workDir, _ = filepath.Abs(cmd.Dir)
	if actual, err := filepath.EvalSymlinks(s.workDir); err == nil {
		s.workDir = actual
	}
	home, _ := os.UserHomeDir()
	home = cmp.Or(lookpath.Getenv(cmd.Env, "HOME"), lookpath.Getenv(cmd.Env, "USERPROFILE"), home)
	set := func(key, value string) {
		if value != "" && s.values[key] == "" {
			s.values[key] = value
		}
	}
	path := func(key, fallback string) string {
		value := cmp.Or(s.values[key], fallback)
		if rest, ok := strings.CutPrefix(filepath.ToSlash(value), "~/"); ok {
			return filepath.Join(home, rest)
		}
		if filepath.IsAbs(value) {
			return filepath.Clean(value)
		}
		return filepath.Join(s.workDir, value)
	}
	load := func(file string) {
		rc, err := ini.LoadSources(ini.LoadOptions{Loose: true, AllowBooleanKeys: true, IgnoreContinuation: true, KeyValueDelimiters: "="}, file)
		if err != nil {
			s.unreadable = true
			return
		}
		for key, value := range rc.Section("").KeysHash() {
			set(key, expand(value, cmd.Env))
		}
	}

	for key, value := range flags {
		set(key, value)
	}
	for _, entry := range slices.Backward(cmd.Env) {
		name, value, _ := strings.Cut(entry, "=")
		if key, ok := strings.CutPrefix(strings.ToLower(name), "npm_config_"); ok {
			set(strings.ReplaceAll(key, "_", "-"), value)
		}
	}
	load(filepath.Join(projectOf(s.workDir), ".npmrc"))
	load(path("userconfig", "~/.npmrc"))
	prefix := cmp.Or(lookpath.Getenv(cmd.Env, "PREFIX"), nodePrefix(cmd.Env))
	load(path("globalconfig", filepath.Join(path("prefix", prefix), "etc", "npmrc")))

	s.cache, s.globalBins = path("cache", "~/.npm"), filepath.Join(path("prefix", prefix), "bin")
	if windows {
		s.cache = path("cache", cmp.Or(lookpath.Getenv(cmd.Env, "LOCALAPPDATA"), "~")+"/npm-cache")
		s.globalBins = path("prefix", filepath.Join(lookpath.Getenv(cmd.Env, "APPDATA"), "npm"))
	}
	return s
}

var npmVariable = regexp.MustCompile(`\$\{([^${}?]+)(\??)\}`)

// expand fills in ${NAME} and ${NAME?}. Unset, the first stays and the second is dropped.
func expand(text string, env []string) string {
	return npmVariable.ReplaceAllStringFunc(text, func(variable string) string {
		match := npmVariable.FindStringSubmatch(variable)
		if value := lookpath.Getenv(env, match[1]); value != "" || match[2] == "?" {
			return value
		}
		return variable
	})
}

// changeTheRun reports whether npx would do more than find the package and start it.
func (s npmSettings) changeTheRun() bool {
	keys := []string{"package", "call", "node-options", "script-shell", "workspace", "workspaces", "global", "location", "prefer-online"}
	return s.unreadable || slices.ContainsFunc(keys, func(key string) bool { return s.values[key] != "" && s.values[key] != "false" })
}

func nodePrefix(env []string) string {
	node, _ := lookpath.In(lookpath.Path(env), "node")
	node, _ = filepath.EvalSymlinks(node)
	if windows {
		return filepath.Dir(node)
	}
	return filepath.Dir(filepath.Dir(node))
}

func projectOf(workDir string) string {
	for dir := range upFrom(workDir) {
		if exists(dir, "package.json") || exists(dir, "node_modules") {
			return dir
		}
	}
	return workDir
}

// upFrom yields dir and each folder above it.
func upFrom(dir string) iter.Seq[string] {
	return func(yield func(string) bool) {
		at := dir
		for yield(at) && at != filepath.Dir(at) {
			at = filepath.Dir(at)
		}
	}
}

func exists(path ...string) bool {
	_, err := os.Stat(filepath.Join(path...))
	return err == nil
}
