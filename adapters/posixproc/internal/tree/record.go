//go:build linux || darwin

package tree

import (
	"errors"
	"strconv"
	"syscall"
	"time"

	"github.com/mcpvisor/mcpvisor/adapters/internal/container/engine"
	"github.com/mcpvisor/mcpvisor/adapters/internal/str"
)

const (
	// Version numbers the encoding of a Record, on the guardian's pipe and on disk.
	Version = "1"
	// MaxRecord bounds an encoded Record.
	MaxRecord = 256 << 10
	// maxNotes keeps the notes of an encoded Record within half of MaxRecord.
	maxNotes = 4000
)

// An Identity names one process for good: its number may be reused, but not
// with the same start time.
type Identity struct {
	PID int
	// Start is on the clock of [Now].
	Start time.Duration
}

// A Host is the process that launches servers.
type Host struct {
	Identity
	Group, Session int
	// Realm names the boot and namespace in which process numbers hold.
	Realm string
}

// A Note remembers a process that a census found in the tree.
type Note struct {
	Identity
	Spared bool
}

// A Record holds all that is needed to end a tree without its host.
type Record struct {
	// ID is the tree's part of the marker.
	ID   string
	Host Host
	// File is where the record is stored, if anywhere.
	File string

	// Timeout, GroupOnly and Spare are the stop rule.
	Timeout   time.Duration
	GroupOnly bool
	Spare     []string

	// Container is the one that the server runs, if its Label is set.
	Container engine.Claim

	// Born is a time just before the launch. No older process is in the tree.
	Born time.Duration
	// Pipes holds the inode numbers of the server's stdin, stdout and stderr.
	Pipes [3]uint64
	// Root is the server, which leads a session and a group. It is zero until the launch is over.
	Root Identity
	// RootEnded is when the root was found to have been reaped, or zero.
	RootEnded time.Duration
	Notes     []Note
}

// Encode returns the record as one line, without a line end. It begins with the ID and a space.
func (r Record) Encode() string {
	line := []byte(r.ID)
	text := func(s string) { line = strconv.AppendQuote(append(line, ' '), s) }
	numbers := func(ns ...int64) {
		for _, n := range ns {
			line = strconv.AppendInt(append(line, ' '), n, 10)
		}
	}
	texts := func(list []string) {
		numbers(int64(len(list)))
		for _, s := range list {
			text(s)
		}
	}
	text(r.Host.Realm)
	text(r.File)
	numbers(int64(r.Host.PID), int64(r.Host.Start), int64(r.Host.Group), int64(r.Host.Session))
	numbers(int64(r.Born), int64(r.Pipes[0]), int64(r.Pipes[1]), int64(r.Pipes[2]))
	numbers(int64(r.Root.PID), int64(r.Root.Start), int64(r.RootEnded))
	numbers(int64(r.Timeout), bit(r.GroupOnly))
	texts(r.Spare)
	text(r.Container.Label)
	text(r.Container.Engine)
	text(r.Container.Dir)
	texts(r.Container.Flags)
	texts(r.Container.Env)
	numbers(bit(r.Container.Volumes))
	notes := r.Notes[:min(len(r.Notes), maxNotes)]
	numbers(int64(len(notes)))
	for _, n := range notes {
		numbers(int64(n.PID), int64(n.Start), bit(n.Spared))
	}
	return string(line) + " ."
}

// Decode is the inverse of [Record.Encode]. It refuses a damaged line, and a
// record whose root is no server that its host can have launched.
func Decode(line string) (Record, error) {
	var r Record
	var d decoder
	r.ID, d.rest = str.Cut(line, ' ')
	r.Host.Realm, r.File = d.text(), d.text()
	r.Host.Identity, r.Host.Group, r.Host.Session = d.identity(), int(d.number()), int(d.number())
	r.Born = time.Duration(d.number())
	r.Pipes = [3]uint64{uint64(d.number()), uint64(d.number()), uint64(d.number())}
	r.Root, r.RootEnded = d.identity(), time.Duration(d.number())
	r.Timeout, r.GroupOnly = time.Duration(d.number()), d.number() != 0
	r.Spare = d.texts()
	r.Container = engine.Claim{Label: d.text(), Engine: d.text(), Dir: d.text(), Flags: d.texts(), Env: d.texts(), Volumes: d.number() != 0}
	for n := d.number(); n > 0 && !d.failed; n-- {
		r.Notes = append(r.Notes, Note{d.identity(), d.number() != 0})
	}
	if d.failed || d.rest != "." || !str.HasPrefix(r.ID, hostPrefix(r.Host.Identity)) {
		return Record{}, errors.New("the record is damaged")
	}
	if pid := r.Root.PID; r.Root != (Identity{}) &&
		(pid < 2 || pid == r.Host.PID || pid == r.Host.Group || pid == r.Host.Session || pid == syscall.Getpgrp()) {
		return Record{}, errors.New("the record names process group " + itoa(pid) + ", which is no server's")
	}
	return r, nil
}

type decoder struct {
	rest   string
	failed bool
}

func (d *decoder) number() int64 {
	var field string
	field, d.rest = str.Cut(d.rest, ' ')
	n, err := strconv.ParseInt(field, 10, 64)
	d.failed = d.failed || err != nil
	return n
}

func (d *decoder) identity() Identity { return Identity{int(d.number()), time.Duration(d.number())} }

func (d *decoder) text() string {
	quoted, _ := strconv.QuotedPrefix(d.rest)
	_, d.rest = str.Cut(d.rest[len(quoted):], ' ')
	s, err := strconv.Unquote(quoted)
	d.failed = d.failed || err != nil
	return s
}

func (d *decoder) texts() (list []string) {
	for n := d.number(); n > 0 && !d.failed; n-- {
		list = append(list, d.text())
	}
	return list
}

func bit(b bool) int64 {
	if b {
		return 1
	}
	return 0
}

func itoa[T ~int | ~int64](n T) string { return strconv.FormatInt(int64(n), 10) }
