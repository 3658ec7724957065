package commands

import (
	"context"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
)

const (
	askTheDoctor = "'mcpvisor doctor' gives the stage that failed, and the fix"
	// shownStderr is how many of a failed server's last lines are printed.
	shownStderr = 10
)

// failed reports whether a server that was started has no tools for want of a connection.
func failed(server mcpvisor.Status) bool {
	return server.Tools == 0 && !atEase(server.State)
}

func atEase(state mcpvisor.State) bool {
	return state == mcpvisor.Ready || state == mcpvisor.Dormant || state == mcpvisor.Disabled
}

// reportFailure takes one line, but on a terminal sets the server's last words below it.
func reportFailure(app *cli.App, lead string, server mcpvisor.Status) {
	reason, words := server.Reason, []string(nil)
	if cause, _, quotes := strings.Cut(reason, `; stderr: "`); quotes && app.Err.IsTerminal && len(server.Stderr) > 0 {
		reason, words = cause, lastWords(server.Stderr)
	}
	app.Err.Error(fmt.Sprintf("%sserver %q failed: %s", lead, server.Server, reason))
	for _, line := range words {
		app.Err.Quote(line)
	}
}

// lastWords leaves out blank lines and stack frames, which would crowd out the error above them.
func lastWords(stderr []string) []string {
	lines := slices.DeleteFunc(slices.Clone(stderr), func(line string) bool {
		return strings.TrimSpace(line) == "" || strings.HasPrefix(line, "    at ")
	})
	return lines[max(0, len(lines)-shownStderr):]
}

func nextStep(failed mcpvisor.Status) string {
	if failed.State == mcpvisor.NeedsLogin {
		return "log in with 'mcpvisor login " + failed.Server + "'"
	}
	return askTheDoctor
}

// showStarts keeps a board of the servers that start, until stop is called.
// giveUp, if any, is called when one fails and means to try again.
func showStarts(ctx context.Context, app *cli.App, host *mcpvisor.Host, giveUp func()) (_ *cli.Board, stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	board, events := app.Err.Board(), host.Events(ctx)
	var listener sync.WaitGroup
	listener.Go(func() {
		for event := range events {
			change, _ := event.(mcpvisor.StateChanged)
			switch change.To {
			case mcpvisor.Connecting:
				if change.Reason == "" { // a retry is not waited for
					board.Busy(change.Server, "starting")
				}
			case mcpvisor.Ready:
				board.Done(change.Server, "ready", true)
			case mcpvisor.Dormant:
				board.Done(change.Server, "listed", true)
			case mcpvisor.BackingOff, mcpvisor.Parked, mcpvisor.NeedsLogin:
				board.Done(change.Server, change.Reason, false)
				// A call that was sent ends by itself, and with the better message.
				if giveUp != nil && change.To == mcpvisor.BackingOff && !slices.ContainsFunc(host.Status(), func(s mcpvisor.Status) bool { return s.Running > 0 }) {
					giveUp()
				}
			default:
			}
		}
	})
	return board, func() {
		cancel()
		listener.Wait()
		board.Close()
	}
}
