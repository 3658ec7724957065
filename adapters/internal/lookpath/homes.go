package lookpath

import (
	"fmt"
	"os"
	"path/filepath"
	"runtime"
	"slices"
)

// usualHomes lists where installers put node and uv. A desktop application
// starts with a PATH that has none of them.
func usualHomes(env []string) []string {
	var homes []string
	under := func(variable string, dirs ...string) {
		if base := Getenv(env, variable); filepath.IsAbs(base) {
			for _, dir := range dirs {
				homes = append(homes, filepath.Join(base, dir))
			}
		}
	}
	if runtime.GOOS == "windows" {
		under("USERPROFILE", ".local/bin", ".cargo/bin", ".bun/bin", "scoop/shims")
		under("APPDATA", "npm")
		under("LOCALAPPDATA", "Volta/bin")
		under("ProgramFiles", "nodejs")
		return homes
	}
	under("HOME", ".local/bin", ".cargo/bin", ".volta/bin", ".bun/bin", ".asdf/shims", ".local/share/mise/shims",
		".local/share/fnm/aliases/default/bin", "Library/Application Support/fnm/aliases/default/bin")
	const nvm = ".nvm/versions/node"
	if version := newestVersion(filepath.Join(Getenv(env, "HOME"), nvm)); version != "" {
		under("HOME", filepath.Join(nvm, version, "bin"))
	}
	return append(homes, "/opt/homebrew/bin", "/home/linuxbrew/.linuxbrew/bin", "/usr/local/bin", "/usr/bin")
}

// newestVersion returns the entry of dir with the highest name like v22.1.0, if any.
func newestVersion(dir string) (name string) {
	entries, _ := os.ReadDir(dir)
	var newest [3]int
	for _, entry := range entries {
		var v [3]int
		if _, err := fmt.Sscanf(entry.Name(), "v%d.%d.%d", &v[0], &v[1], &v[2]); err == nil && slices.Compare(v[:], newest[:]) > 0 {
			name, newest = entry.Name(), v
		}
	}
	return name
}
