package commands

import (
	"cmp"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/agnivade/levenshtein"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/adapters/approval/terminal"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
)

const (
	namePrefix    = "mcp__"
	nameSeparator = "__"

	maxSuggestions = 3
)

var notInNames = regexp.MustCompile(`\W`)

// catalogName also takes server__tool, spelled as in the config and by the server.
func catalogName(typed string) string {
	name := notInNames.ReplaceAllString(typed, "_")
	if short, ok := strings.CutPrefix(name, namePrefix); ok && strings.Contains(short, nameSeparator) {
		return name
	}
	return namePrefix + name
}

// suggest starts no server: it knows the tools of the one that the call
// started, if any, and else only the servers' names.
func suggest(typed string, host *mcpvisor.Host) string {
	short := strings.TrimPrefix(catalogName(typed), namePrefix)
	server, tool, hasServer := strings.Cut(short, nameSeparator)
	var tools, servers []string
	for _, t := range host.Tools() {
		tools = append(tools, strings.TrimPrefix(t.Name, namePrefix+server+nameSeparator))
	}
	for _, s := range host.Status() {
		if s.Starts == 0 && s.Server != server {
			servers = append(servers, s.Server)
		}
	}

	var names []string
	for _, near := range nearest(tool, tools) {
		names = append(names, server+nameSeparator+near)
	}
	if len(tools) == 0 {
		for _, near := range nearest(server, servers) {
			names = append(names, near+nameSeparator+tool)
		}
	}
	const listThem = "Run 'mcpvisor tools' to list them."
	switch {
	case !hasServer:
		return "A tool is named SERVER__TOOL, with two underscores. " + listThem
	case len(names) == 0:
		return listThem
	}
	return didYouMean(names)
}

// nearest returns the candidates that typed is a part of, or a slip away from, best first.
func nearest(typed string, candidates []string) (near []string) {
	typed = strings.ToLower(typed)
	distances := map[string]int{}
	for _, candidate := range candidates {
		lower := strings.ToLower(candidate)
		if distance := levenshtein.ComputeDistance(typed, lower); distance <= max(min(2, len(typed)-1), len(typed)/4) || strings.Contains(lower, typed) {
			near, distances[candidate] = append(near, candidate), distance
		}
	}
	slices.SortStableFunc(near, func(a, b string) int { return cmp.Compare(distances[a], distances[b]) })
	return near[:min(len(near), maxSuggestions)]
}

func didYouMean(names []string) string {
	if len(names) == 0 {
		return ""
	}
	lines := []string{"Did you mean this?"}
	for _, name := range names {
		lines = append(lines, terminal.EscapeLine(name))
	}
	return strings.Join(lines, "\n\t")
}

func serverNames(config mcpvisor.Config) []string { return slices.Sorted(maps.Keys(config.Servers)) }

func unknownServer(name string, known []string) error {
	return cli.Usage(fmt.Errorf("the config has no server %q", name), offerNames(name, known))
}

// offerNames suggests the names that are near the one typed, or else lists all.
func offerNames(typed string, known []string) string {
	return cmp.Or(didYouMean(nearest(typed, known)), "It has: "+terminal.EscapeLine(cmp.Or(strings.Join(known, ", "), "none")))
}
