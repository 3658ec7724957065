//go:build linux || darwin

package tree

import (
	"errors"
	"slices"
	"time"

	"github.com/mcpvisor/mcpvisor/adapters/internal/container/engine"
)

// endContainer is the last step of the ladder for a server that is an engine's client.
func (t *Tree) endContainer(interrupted bool) error {
	begun := time.Now()
	t.awaitCreation(t.client(begun.Add(engine.Patience / 2)))
	killErr := t.kill()
	ids, err := t.client(begun.Add(engine.Patience)).Remove(interrupted)
	return errors.Join(killErr, err, t.endMonitors(ids))
}

// awaitCreation returns once the client has gone or its container is listed.
// Killed before that, podman leaves storage that holds the name but has no label.
func (t *Tree) awaitCreation(client engine.Client) {
	for anyAlive(t.doomed) {
		if ids, err := client.List(); len(ids) > 0 || err != nil {
			return
		}
		await(t.doomed, time.Now().Add(100*time.Millisecond), nil)
	}
}

// endMonitors ends podman's conmon for these containers, and what runs under it.
// One is left over if the client died before it had recorded the start.
func (t *Tree) endMonitors(ids []string) error {
	if len(ids) == 0 {
		return nil
	}
	snap, err := t.scanner.snapshot(time.Now(), t.record.Born)
	if err != nil {
		return err
	}
	monitors := Record{Host: t.record.Host, Born: t.record.Born}
	for _, p := range snap.byPID {
		if p.name != "conmon" || p.zombie || !monitors.mayHold(p) {
			continue
		}
		args := readArgs(p.PID)
		if i := slices.Index(args, "-c"); i >= 0 && i+1 < len(args) && slices.Contains(ids, args[i+1]) {
			monitors.Notes = append(monitors.Notes, Note{Identity: p.Identity})
		}
	}
	if len(monitors.Notes) == 0 {
		return nil
	}
	return New(monitors, t.scanner, func(Record) {}).kill()
}
