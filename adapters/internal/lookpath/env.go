package lookpath

import (
	"path/filepath"
	"runtime"
	"slices"
	"strings"
)

// Path returns the folders on the PATH of env, or the system's if it has none.
func Path(env []string) []string {
	path := Getenv(env, "PATH")
	if path == "" && runtime.GOOS != "windows" {
		path = "/usr/local/bin:/usr/bin:/bin"
	}
	return filepath.SplitList(path)
}

// WithPath returns a copy of env whose PATH is dirs.
func WithPath(env, dirs []string) []string {
	env = slices.DeleteFunc(slices.Clone(env), func(entry string) bool { return sets(entry, "PATH") })
	dirs = slices.Clone(dirs)
	for i, dir := range dirs {
		if runtime.GOOS == "windows" && strings.ContainsRune(dir, filepath.ListSeparator) {
			dirs[i] = `"` + dir + `"`
		}
	}
	return append(env, "PATH="+strings.Join(dirs, string(filepath.ListSeparator)))
}

// Getenv returns the last value of name, which is the one that a child gets.
func Getenv(env []string, name string) string {
	for _, entry := range slices.Backward(env) {
		if sets(entry, name) {
			return entry[len(name)+1:]
		}
	}
	return ""
}

func sets(entry, name string) bool {
	key, _, ok := strings.Cut(entry, "=")
	return ok && (key == name || runtime.GOOS == "windows" && strings.EqualFold(key, name))
}
