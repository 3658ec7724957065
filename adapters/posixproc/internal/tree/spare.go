//go:build linux || darwin

package tree

import (
	"slices"
	"strconv"
	"syscall"

	"github.com/mcpvisor/mcpvisor/adapters/internal/browser"
	"github.com/mcpvisor/mcpvisor/adapters/internal/str"
)

// spared returns the numbers of the members that belong to the user. Only
// members count: a host that itself runs under tmux spares nothing for that.
func (r *Record) spared(members map[int]*process) map[int]bool {
	verdicts := map[int]bool{}
	for _, note := range r.Notes {
		if p := members[note.PID]; note.Spared && p != nil && p.Identity == note.Identity {
			verdicts[p.PID] = true
		}
	}
	self := syscall.Getpid()
	var judge func(p *process) bool
	judge = func(p *process) bool {
		if p == nil || p.Identity == r.Root {
			return false
		}
		if verdict, judged := verdicts[p.PID]; judged {
			return verdict
		}
		verdicts[p.PID] = false // ends a cycle, as when p leads its own session
		verdicts[p.PID] = p.PID == self || p.bears(Spared) ||
			judge(members[p.parent]) || judge(members[p.session]) || judge(hostOf(p, members)) ||
			r.sparesProgram(p.name, readArgs(p.PID))
		return verdicts[p.PID]
	}
	for _, p := range members {
		judge(p)
	}
	return verdicts
}

// hostOf returns the member, if any, that is the host of p's innermost tree.
func hostOf(p *process, members map[int]*process) *process {
	if len(p.marks) == 0 {
		return nil
	}
	id := p.marks[len(p.marks)-1]
	number, _ := str.Cut(id, '.')
	pid, _ := strconv.Atoi(number)
	if host := members[pid]; host != nil && str.HasPrefix(id, hostPrefix(host.Identity)) {
		return host
	}
	return nil
}

func (r *Record) sparesProgram(name string, args []string) bool {
	if isPodmanPause(name, args) {
		return true
	}
	if len(args) == 1 { // Chromium joins its arguments into a title
		args = str.Split(args[0], ' ')
	}
	name, _ = str.Cut(name, ':') // as in "tmux: server"
	names := []string{name}
	if len(args) > 0 {
		names = append(names, str.Base(args[0]))
	}
	if len(args) > 1 && isInterpreter(names[1]) {
		names = append(names, str.Base(args[1]))
	}
	return slices.ContainsFunc(names, func(n string) bool { return slices.Contains(r.Spare, n) }) ||
		slices.Contains(r.Spare, browser.Opener) && slices.ContainsFunc(names, browser.Known) && browser.ShowsPage(args)
}

// isPodmanPause recognises the process that holds the namespaces of all of a
// user's containers. Whichever podman command comes first starts it.
func isPodmanPause(name string, args []string) bool {
	return name == "podman pause" || slices.Equal(args, []string{"catatonit", "-P"})
}

func isInterpreter(name string) bool {
	return slices.Contains([]string{"sh", "bash", "dash", "zsh", "perl", "node"}, name) || str.HasPrefix(name, "python")
}
