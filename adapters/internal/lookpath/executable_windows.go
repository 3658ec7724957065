package lookpath

import (
	"cmp"
	"os"
	"path/filepath"
	"slices"
	"strings"
)

const (
	makeExecutable = "name an .exe, .cmd or .bat file"
	// runnable lists what needs no interpreter of its own, in the system's order.
	runnable = ".com;.exe;.bat;.cmd"
)

// executable completes path by the PATHEXT of env, where exec.LookPath would use
// the host's. A file of another kind, such as npm's sh script, is never returned.
func executable(path string, env []string) (program string, ok bool) {
	// Windows drops trailing dots and spaces, so "x.cmd. " is a batch file too.
	path, err := filepath.Abs(path)
	if err != nil {
		return "", false
	}
	extensions := filepath.SplitList(strings.ToLower(cmp.Or(Getenv(env, "PATHEXT"), runnable)))
	for _, extension := range append([]string{""}, extensions...) {
		program := path + strings.TrimSpace(extension)
		if slices.Contains(filepath.SplitList(runnable), strings.ToLower(filepath.Ext(program))) {
			if info, err := os.Stat(program); err == nil && !info.IsDir() {
				return program, true
			}
		}
	}
	return "", false
}

// startingFrom also knows the paths that are neither absolute nor relative: \x and C:x.
func startingFrom(dir, path string) string {
	switch {
	case filepath.VolumeName(path) != "":
		return path
	case os.IsPathSeparator(path[0]):
		return filepath.VolumeName(dir) + path
	}
	return filepath.Join(dir, path)
}
