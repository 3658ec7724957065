// Package pinfile keeps the pinned tool definitions of untrusted servers in private files.
package pinfile

import (
	"context"
	"errors"
	"io/fs"

	"github.com/mcpvisor/mcpvisor/adapters/internal/statefile"
	"github.com/mcpvisor/mcpvisor/domain"
)

const formatVersion = 1

// Store is the [ports.PinStore] for a folder.
type Store struct{ files *statefile.Profiles[record] }

type record struct {
	domain.ServerID
	Tools domain.Pins `json:"tools"`
}

// New returns a store in dir. With no dir, the pins stay in memory.
func New(dir string) Store { return Store{statefile.NewProfiles[record](dir, formatVersion)} }

// Purge implements [ports.Purger].
func (s Store) Purge(ctx context.Context, profile string) error { return s.files.Purge(ctx, profile) }

// Update implements [ports.PinStore]. Pins that cannot be written hold for this process.
func (s Store) Update(ctx context.Context, id domain.ServerID, change func(domain.Pins, error) domain.Pins) error {
	files, key := s.files.Of(id.Profile), id.Server
	unlock, err := files.Lock(ctx, key)
	if err != nil {
		return err
	}
	defer unlock()

	stored, err := files.Load(key)
	switch {
	case errors.Is(err, fs.ErrNotExist):
		err = nil
	case err == nil && stored.Tools == nil:
		stored.Tools = domain.Pins{} // a file is no first sight, whatever it holds
	}
	if pins := change(stored.Tools, err); pins != nil {
		return files.Save(key, record{id, pins})
	}
	return nil
}
