// Package container recognises a server that is started by `docker run` or
// `podman run`. Such a container outlives its client, so a launcher labels it
// and later asks the engine to remove what bears the label.
package container

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpvisor/mcpvisor/adapters/internal/container/engine"
	"github.com/mcpvisor/mcpvisor/ports"
)

// labelKey is the label whose value tells one launch from all others.
const labelKey = "mcpvisor.tree"

// Label returns the arguments with which cmd gives its container a label made
// of the unique id, and the claim on it. It reports false if cmd runs no container.
func Label(cmd ports.Command, id string) (args []string, claim engine.Claim, ok bool) {
	name := strings.TrimSuffix(strings.ToLower(filepath.Base(cmd.Path)), ".exe")
	if !slices.Contains([]string{"docker", "podman", "podman-remote"}, name) {
		return nil, engine.Claim{}, false
	}
	global, rest := cutOptions(cmd.Args, globalSwitches)
	if len(rest) > 0 && rest[0] == "container" {
		var more []option
		more, rest = cutOptions(rest[1:], globalSwitches)
		global = append(global, more...)
	}
	if len(rest) == 0 || rest[0] != "run" {
		return nil, engine.Claim{}, false
	}
	rest = rest[1:]

	claim = engine.Claim{Label: labelKey + "=" + id, Engine: cmd.Path, Dir: cmd.Dir, Env: engineVariables(cmd.Env)}
	own, _ := cutOptions(rest, runSwitches)
	for _, o := range own {
		if o.is("--rm") {
			claim.Volumes = o.isOn()
		} else if o.is(podmanGlobals) && (name != "docker" || !o.is(dockerRunsOwn)) {
			global = append(global, o)
		}
	}
	for _, o := range global {
		if !o.is(outputFlags) {
			claim.Flags = append(claim.Flags, o...)
		}
	}
	return slices.Insert(slices.Clone(cmd.Args), len(cmd.Args)-len(rest), "--label", claim.Label), claim, true
}
