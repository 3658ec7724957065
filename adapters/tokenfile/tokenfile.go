// Package tokenfile keeps OAuth tokens in private files.
package tokenfile

import (
	"context"
	"errors"
	"fmt"
	"io/fs"

	"github.com/mcpvisor/mcpvisor/adapters/internal/statefile"
	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
)

const formatVersion = 1

// Store is the [ports.TokenStore] for a folder.
type Store struct {
	// A writer remembers what it could not write, which must not hide the file from Load.
	reader, writer *statefile.Profiles[ports.Tokens]
}

// New returns a store in dir. With no dir, the tokens stay in memory.
func New(dir string) Store {
	writer := statefile.NewProfiles[ports.Tokens](dir, formatVersion)
	if dir == "" {
		return Store{writer, writer}
	}
	return Store{statefile.NewProfiles[ports.Tokens](dir, formatVersion), writer}
}

// Load implements [ports.TokenStore].
func (s Store) Load(_ context.Context, key ports.TokenKey) (ports.Tokens, error) {
	tokens, err := s.reader.Of(key.Profile).Load(nameOf(key))
	if err == nil || errors.Is(err, fs.ErrNotExist) {
		return tokens, nil
	}
	if _, unread := errors.AsType[*fs.PathError](err); unread {
		return tokens, err
	}
	return tokens, &domain.Fault{Err: err, Kind: domain.LoginNeeded}
}

// Save implements [ports.TokenStore].
func (s Store) Save(_ context.Context, key ports.TokenKey, tokens ports.Tokens) error {
	return s.writer.Of(key.Profile).Save(nameOf(key), tokens)
}

// Delete implements [ports.TokenStore].
func (s Store) Delete(_ context.Context, key ports.TokenKey) error {
	return s.writer.Of(key.Profile).Remove(nameOf(key))
}

// Lock implements [ports.TokenStore].
func (s Store) Lock(ctx context.Context, key ports.TokenKey) (unlock func(), err error) {
	return s.writer.Of(key.Profile).Lock(ctx, nameOf(key))
}

// Purge implements [ports.Purger].
func (s Store) Purge(ctx context.Context, profile string) error {
	return errors.Join(s.reader.Purge(ctx, profile), s.writer.Purge(ctx, profile))
}

func nameOf(key ports.TokenKey) string {
	return fmt.Sprintf("%q %q %q %q %q", key.Profile, key.Server, key.URL, key.ClientID, key.Grant)
}
