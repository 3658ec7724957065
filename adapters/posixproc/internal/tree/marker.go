//go:build linux || darwin

package tree

import (
	"slices"

	"github.com/mcpvisor/mcpvisor/adapters/internal/str"
)

const (
	// MarkerVar is the environment variable that lists the trees a process was
	// started in, outermost first and separated by commas.
	MarkerVar = "MCPVISOR_TREE"
	// Spared is the value of MarkerVar in a process that belongs to the user.
	Spared = "spared"
)

// NewID names a tree of host. The nonce must be unique and of letters and digits.
func NewID(host Identity, nonce string) string { return hostPrefix(host) + nonce }

func hostPrefix(host Identity) string { return itoa(host.PID) + "." + itoa(host.Start) + "." }

// Nest returns the marker of a tree whose host bears the marker outer.
func Nest(outer, id string) string {
	if outer == "" || outer == Spared {
		return id
	}
	return outer + "," + id
}

func (p *process) bears(id string) bool { return slices.Contains(p.marks, id) }

// marksIn returns the marker's parts, given NAME=value entries that each end in NUL.
func marksIn(environ []byte) []string {
	const prefix = MarkerVar + "="
	for len(environ) > 0 {
		end := slices.Index(environ, 0)
		if end < 0 {
			break
		}
		if end >= len(prefix) && string(environ[:len(prefix)]) == prefix {
			return str.Split(string(environ[len(prefix):end]), ',')
		}
		environ = environ[end+1:]
	}
	return nil
}
