package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
)

// ProfileOptions hold what the application decides for a profile. The zero
// value is safe for a stranger's config.
type ProfileOptions struct {
	domain.Grants
	// Approver and Secrets replace the host's.
	Approver ports.Approver
	Secrets  ports.Secrets
	// Sockets opens the profile's network connections, and so can restrict where they go.
	Sockets ports.SocketDialer
}

// AddProfile adds a set of servers that shares nothing with the others, and starts none of them.
func (h *Host) AddProfile(name string, config domain.Config, o ProfileOptions) (*Profile, error) {
	// The host's own servers go by "default" in an identity header.
	if name == "" || name == "default" {
		return nil, fmt.Errorf("a profile cannot be named %q", name)
	}
	if err := o.Validate(name); err != nil {
		return nil, fmt.Errorf("profile %q: %w", name, err)
	}
	p := newProfile(h.life, h, name, o, max(1, h.settings.MaxStarting/2))
	h.mu.Lock()
	_, exists := h.profiles[name]
	if exists = exists || slices.Contains(h.removing, name); !exists {
		h.profiles[name] = p
	}
	h.mu.Unlock()
	if exists {
		p.end()
		return nil, fmt.Errorf("there is a profile %q already", name)
	}
	if err := p.apply(context.Background(), config); err != nil {
		h.mu.Lock()
		defer h.mu.Unlock()
		if p.end(); h.profiles[name] == p {
			delete(h.profiles, name)
		}
		return nil, err
	}
	return p, nil
}

// RemoveProfile lets the profile's running calls finish until ctx ends, and stops its
// servers. With purge it then removes what was stored for that name, also by an
// earlier host.
func (h *Host) RemoveProfile(ctx context.Context, name string, purge bool) error {
	if name == "" {
		return errors.New("the host's own servers are no profile to remove")
	}
	var errs []error
	h.mu.Lock()
	p := h.profiles[name]
	h.removing = append(h.removing, name)
	h.mu.Unlock()
	// The name is free only at the end, so that a successor's files are not purged.
	defer func() {
		h.mu.Lock()
		defer h.mu.Unlock()
		i := slices.Index(h.removing, name)
		h.removing = slices.Delete(h.removing, i, i+1)
		delete(h.profiles, name)
	}()
	if p != nil {
		errs = append(errs, p.remove(ctx))
	}
	for _, store := range h.deps.Purgers {
		if purge {
			errs = append(errs, store.Purge(context.WithoutCancel(ctx), name))
		}
	}
	return errors.Join(errs...)
}

// Ended reports whether the profile has been removed, or its host closed.
func (p *Profile) Ended() bool { return p.life.Err() != nil }

// store runs a write to a store, unless the profile has ended: what is purged must not come back.
func (p *Profile) store(write func() error) error {
	p.host.mu.Lock()
	ended := p.Ended()
	if !ended {
		p.storing.Add(1)
		defer p.storing.Done()
	}
	p.host.mu.Unlock()
	if ended {
		return unavailableError{domain.ErrRemoved}
	}
	return write()
}

func (p *Profile) remove(ctx context.Context) error {
	p.changing.Lock()
	p.removed = true
	_ = p.replace(&table{}, nil, p.servers()) // a host that is closing stops them itself
	p.changing.Unlock()

	servers := slices.DeleteFunc(p.host.everyServer(), func(s *server) bool { return s.profile != p })
	var waitErr error
	for _, s := range servers {
		waitErr = cmp.Or(waitErr, s.awaitCalls(ctx))
	}
	_, err := stop(servers)
	p.host.mu.Lock()
	p.end()
	p.host.mu.Unlock()
	p.storing.Wait()
	return errors.Join(waitErr, err)
}
