package app

import (
	"context"
	"fmt"
	"slices"

	"github.com/mcpvisor/mcpvisor/domain"
)

// pinsFor returns what an untrusted server's tools must match, pinning them if
// this is their first sight. It fails closed: without readable pins none match.
func (s *server) pinsFor(ctx context.Context, snapshot *domain.Snapshot) (pins domain.Pins, warning string) {
	if s.spec().Policy.Trust.Full() || s.host.deps.Pins == nil {
		return nil, ""
	}
	pins = domain.Pins{}
	err := s.updatePins(ctx, func(stored domain.Pins, unreadable error) domain.Pins {
		switch {
		case unreadable != nil:
			warning = fmt.Sprintf("its pins cannot be read, so every tool is withheld: %v", unreadable)
		case stored != nil:
			pins = stored
		default:
			pins = domain.FirstPins(snapshot.Definitions)
			return pins
		}
		return nil
	})
	if err != nil && !s.profile.Ended() {
		warning = fmt.Sprintf("its pins cannot be stored: %v", err)
	}
	return pins, warning
}

func (s *server) updatePins(ctx context.Context, change func(stored domain.Pins, unreadable error) domain.Pins) error {
	return s.profile.store(func() error { return s.host.deps.Pins.Update(ctx, s.id, change) })
}

// Withheld returns the tools of an untrusted server that are new or have changed
// since they were pinned, as of its latest listing.
func (c Client) Withheld() []domain.ToolChange {
	if c.server == nil || c.server.known.Load() == nil {
		return nil
	}
	return slices.Clone(c.server.known.Load().Withheld)
}

// Accept pins exactly these definitions, which puts their tools in the catalog.
// One that has changed again since it was shown stays withheld.
func (c Client) Accept(ctx context.Context, changes ...domain.ToolChange) error {
	s := c.server
	if s == nil || len(changes) == 0 || s.host.deps.Pins == nil {
		return c.err
	}
	var closing error
	if s.update(func() { closing = s.closing }); closing != nil {
		return unavailableError{closing}
	}
	err := s.updatePins(ctx, func(stored domain.Pins, _ error) domain.Pins { return stored.Accept(changes) })
	// A fresh entry makes a listing that has read the earlier pins start over.
	s.update(func() { s.entry.Store(new(*s.spec())) })
	s.rebuild(context.WithoutCancel(ctx))
	return err
}
