//go:build windows

package winproc

import (
	"path/filepath"
	"slices"
	"strings"

	"github.com/mcpvisor/mcpvisor/adapters/internal/browser"
)

// A spareRule says which processes of a job belong to the user.
type spareRule struct {
	programs []string
	// own is the server itself, which is never the user's, whatever it is called.
	own []string
}

func newSpareRule(programs []string, own ...string) (rule spareRule) {
	for _, path := range programs {
		rule.programs = append(rule.programs, programName(path))
	}
	for _, path := range own {
		rule.own = append(rule.own, programName(path))
	}
	return rule
}

func programName(path string) string {
	return strings.TrimSuffix(strings.ToLower(filepath.Base(path)), ".exe")
}

// split divides a job's processes into the server's and the user's. Consoles are neither's.
func (r spareRule) split(all members) (servers, users []*member) {
	verdicts := map[*member]bool{}
	var spared func(m *member) bool
	spared = func(m *member) bool {
		if _, judged := verdicts[m]; m != nil && !judged {
			verdicts[m] = false // ends a cycle of reused numbers
			verdicts[m] = spared(m.parentIn(all)) || r.names(m)
		}
		return verdicts[m]
	}
	for _, m := range all {
		switch {
		case m.isConsole():
		case spared(m):
			users = append(users, m)
		default:
			servers = append(servers, m)
		}
	}
	return servers, users
}

func (r spareRule) names(m *member) bool {
	name := programName(m.image)
	if slices.Contains(r.own, name) {
		return false
	}
	return slices.Contains(r.programs, name) ||
		slices.Contains(r.programs, browser.Opener) && browser.Known(name) && browser.ShowsPage(m.args())
}
