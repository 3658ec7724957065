// Package logfile keeps each server's standard error in a rotated, private file.
package logfile

import (
	"context"
	"errors"
	"io"
	"os"
	"path/filepath"

	"github.com/DeRuina/timberjack"

	"github.com/mcpvisor/mcpvisor/domain"
)

// partMiB bounds each of the two parts of a log.
const partMiB = 2

// Store is the [ports.LogStore] for a folder. A server's log takes at most 4 MiB.
type Store struct{ Dir string }

// Path returns the file that holds the latest part of a server's log.
func (s Store) Path(id domain.ServerID) string {
	return filepath.Join(s.Dir, domain.ProfileFolder(id.Profile), id.FileName(), "stderr.log")
}

// Purge implements [ports.Purger].
func (s Store) Purge(_ context.Context, profile string) error {
	return os.RemoveAll(filepath.Join(s.Dir, domain.ProfileFolder(profile)))
}

// Open returns the server's log, for appending.
func (s Store) Open(id domain.ServerID) (io.WriteCloser, error) {
	path := s.Path(id)
	if err := os.MkdirAll(filepath.Dir(path), 0o700); err != nil {
		return nil, err
	}
	return writer(path), nil
}

// A writer appends to the log at a path. Other hosts may write to that log and
// rotate it, so it keeps neither the file nor its size between writes.
type writer string

func (w writer) Write(p []byte) (int, error) {
	log, err := w.open(len(p))
	if err != nil {
		return 0, err
	}
	n, err := log.Write(p)
	return n, errors.Join(err, log.Close())
}

// open returns the latest part, or what rotates it if it has no room for n bytes.
func (w writer) open(n int) (io.WriteCloser, error) {
	if info, err := os.Stat(string(w)); err == nil && info.Size()+int64(n) >= partMiB<<20 || n >= partMiB<<20 {
		return &timberjack.Logger{Filename: string(w), MaxSize: partMiB, MaxBackups: 1, FileMode: 0o600}, nil
	}
	return os.OpenFile(string(w), os.O_WRONLY|os.O_APPEND|os.O_CREATE, 0o600)
}

func (writer) Close() error { return nil }
