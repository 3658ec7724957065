//go:build linux || darwin

package posixproc

import (
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path/filepath"
	"syscall"
	"time"

	"github.com/mcpvisor/mcpvisor/adapters/internal/container"
	"github.com/mcpvisor/mcpvisor/adapters/posixproc/internal/tree"
)

const (
	ledgerFolder = "trees-v" + tree.Version
	// draftSuffix marks a record that is being written.
	draftSuffix = ".draft"
	// litterAge is when a file that this machine cannot act on is removed. Until
	// then it may be in use by another machine or container.
	litterAge = 30 * 24 * time.Hour
)

// A ledger keeps one file per running tree. With no folder it keeps nothing.
type ledger struct{ dir string }

func (l ledger) file(id string) string {
	if l.dir == "" {
		return ""
	}
	return filepath.Join(l.dir, id)
}

// store does not sync: a record need only outlast processes, never the machine.
func (l ledger) store(record tree.Record) error {
	if l.dir == "" {
		return nil
	}
	if err := os.MkdirAll(l.dir, 0o700); err != nil {
		return err
	}
	record.Container = container.WithoutSecrets(record.Container)
	if err := os.WriteFile(record.File+draftSuffix, []byte(record.Encode()), 0o600); err != nil {
		return err
	}
	return os.Rename(record.File+draftSuffix, record.File)
}

func (l ledger) remove(record tree.Record) {
	if l.dir != "" {
		_ = os.Remove(record.File) // a sweep takes what is left
	}
}

// Sweep ends the servers of hosts that had the same StateDir and died together
// with their guardian. It never touches those of a living host. It returns soon
// after the longest of their stop timeouts and the removal of their containers,
// and at once if there are none.
func (l *Launcher) Sweep() error {
	records, err := l.ledger.abandoned()
	if err != nil {
		return fmt.Errorf("look for servers that an earlier host left: %w", err)
	}
	if len(records) > 0 {
		l.log.Info("ending servers that an earlier host left", "servers", len(records))
	}
	err = tree.EndAbandoned(records)
	for _, record := range records { // what would not end is reported once, and delays no later start
		l.ledger.remove(record)
	}
	return err
}

// abandoned returns the records whose host has died, and clears away litter.
func (l ledger) abandoned() ([]tree.Record, error) {
	if l.dir == "" {
		return nil, nil
	}
	entries, err := os.ReadDir(l.dir)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	} else if err != nil {
		return nil, err
	}
	self, err := tree.Self()
	if err != nil {
		return nil, err
	}
	var records []tree.Record
	for _, entry := range entries {
		info, err := entry.Info()
		if err != nil || !info.Mode().IsRegular() || int(info.Sys().(*syscall.Stat_t).Uid) != os.Geteuid() {
			continue
		}
		record, ok := l.load(info)
		switch {
		case !ok || record.Host.Realm != self.Realm:
			if time.Since(info.ModTime()) > litterAge {
				_ = os.Remove(l.file(info.Name()))
			}
		case record.Host.Gone():
			// Nobody saw the root end, so its session's number may be another's by now.
			if record.RootEnded == 0 && record.Root.Gone() {
				record.RootEnded = record.Born
			}
			records = append(records, record)
		}
	}
	return records, nil
}

func (l ledger) load(info fs.FileInfo) (record tree.Record, ok bool) {
	// A record can name a program to run, so nobody else may have written it.
	if info.Size() > tree.MaxRecord || info.Mode().Perm()&0o022 != 0 {
		return record, false
	}
	line, err := os.ReadFile(l.file(info.Name()))
	if err == nil {
		record, err = tree.Decode(string(line))
	}
	record.File = l.file(info.Name())
	return record, err == nil && record.ID == info.Name()
}
