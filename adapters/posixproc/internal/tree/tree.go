//go:build linux || darwin

package tree

import (
	"cmp"
	"slices"
	"syscall"
	"time"
)

// A Tree follows the processes of one server. It is not safe for concurrent use.
type Tree struct {
	record  Record
	scanner *Scanner
	changed func(Record)
	// doomed holds the living processes that end with the server, as of the last census.
	doomed []*process
}

// New returns the tree of a record. It calls changed whenever a census has
// altered the record.
func New(record Record, scanner *Scanner, changed func(Record)) *Tree {
	t := &Tree{record: record, scanner: scanner, changed: changed}
	if record.Root.PID != 0 { // so that the root ends even if no census succeeds
		t.doomed = []*process{{Identity: record.Root, name: "the server"}}
	}
	return t
}

// Census notes the tree's processes as they are at some moment after asked, so
// that they stay known whatever they do next.
func (t *Tree) Census(asked time.Time) error {
	snap, err := t.scanner.snapshot(asked, t.record.Born)
	if err != nil {
		return err
	}
	t.reapOrphans(t.note(snap))
	return nil
}

// reapOrphans is for a host that adopts orphans, as process 1 of a container
// does. Nobody else would take the tree's dead out of the process table.
func (t *Tree) reapOrphans(members map[int]*process) {
	host, root := t.record.Host.Identity, t.record.Root
	if host.PID != syscall.Getpid() || root.PID == 0 {
		return
	}
	for _, p := range members {
		// The snapshot's parent may have died since, so the kernel is left to say whose child p is.
		if p.zombie && p.Identity != root && host.holdsNumber() && p.holdsNumber() {
			_, _ = syscall.Wait4(p.PID, nil, syscall.WNOHANG, nil)
		}
	}
}

// note brings the record and the doomed up to date, and returns the members.
func (t *Tree) note(snap *snapshot) map[int]*process {
	r := &t.record
	rootEnded := r.Root.PID != 0 && r.RootEnded == 0 && snap.find(r.Root) == nil
	if rootEnded {
		r.RootEnded = Now()
	}
	members := r.members(snap)
	spared := r.spared(members)
	group := r.group(members)

	var notes []Note
	t.doomed = nil
	for pid, p := range members {
		if p.Identity != r.Root { // a zombie too, which the host may yet adopt
			notes = append(notes, Note{p.Identity, spared[pid]})
		}
		if !p.zombie && !spared[pid] && (!r.GroupOnly || p.group == group) {
			t.doomed = append(t.doomed, p)
		}
	}
	slices.SortFunc(t.doomed, func(a, b *process) int { return byAge(a.Identity, b.Identity) })
	// The spared come first, as the ones that an encoding must not cut off.
	slices.SortFunc(notes, func(a, b Note) int {
		return cmp.Or(cmp.Compare(bit(b.Spared), bit(a.Spared)), byAge(a.Identity, b.Identity))
	})
	if rootEnded || !slices.Equal(notes, r.Notes) {
		r.Notes = notes
		t.changed(*r)
	}
	return members
}

func byAge(a, b Identity) int {
	return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(a.PID, b.PID))
}
