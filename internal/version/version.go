// Package version tells which release of this module the running program has.
package version

import "runtime/debug"

// Module returns the release, or "(devel)".
func Module() string {
	if build, ok := debug.ReadBuildInfo(); ok {
		for _, module := range append(build.Deps, &build.Main) {
			if module.Path == "github.com/mcpvisor/mcpvisor" && module.Version != "" {
				return module.Version
			}
		}
	}
	return "(devel)"
}
