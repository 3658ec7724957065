package app

import (
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
)

// A Profile is a set of servers and the catalog that they make.
type Profile struct {
	host       *Host
	name       string
	grants     domain.Grants
	approver   ports.Approver
	secrets    ports.Secrets
	sockets    ports.SocketDialer
	startSlots slots           // its share of the host's
	life       context.Context // ends when it is removed or the host closes
	end        context.CancelFunc
	table      atomic.Pointer[table]
	started    atomic.Bool

	changing sync.Mutex // held while a config is applied
	removed  bool

	// storing counts the writes to stores, which a purge waits for. It grows under the host's lock.
	storing sync.WaitGroup
	// leaving is guarded by the host's lock. Each channel is closed when the removed server of that name is gone.
	leaving map[string]<-chan struct{}
}

// A table holds a profile's servers. A reload replaces it as a whole.
type table struct {
	servers  []*server // sorted by name
	byPrefix map[string]*server
}

func newProfile(parent context.Context, h *Host, name string, o ProfileOptions, starting int) *Profile {
	p := &Profile{
		host: h, name: name, grants: o.Grants, sockets: o.Sockets, startSlots: make(slots, starting),
		approver: cmp.Or(o.Approver, h.deps.Approver), secrets: cmp.Or(o.Secrets, h.deps.Secrets),
	}
	p.life, p.end = context.WithCancel(parent)
	p.table.Store(&table{})
	return p
}

func (p *Profile) servers() []*server { return p.table.Load().servers }

// WhileOpen returns a context that also ends with the profile.
func (p *Profile) WhileOpen(ctx context.Context) (context.Context, context.CancelFunc) {
	ctx, cancel := context.WithCancel(ctx)
	detach := context.AfterFunc(p.life, cancel)
	return ctx, func() { detach(); cancel() }
}

// Events returns a channel of what happens in this profile from now on.
func (p *Profile) Events(ctx context.Context) <-chan domain.Event {
	ctx, cancel := p.WhileOpen(ctx)
	context.AfterFunc(ctx, cancel)
	return p.host.events.subscribe(ctx, func(event domain.Event) bool { return event.InProfile(p.name) })
}

// Start starts the servers that have never been started, and waits until each
// has its tools or has failed its first attempt.
func (p *Profile) Start(ctx context.Context) error {
	p.started.Store(true)
	var errs []error
	for _, s := range p.startServers() {
		switch err, policy := s.awaitSettled(ctx), &s.spec().Policy; {
		case err == nil, errors.Is(err, domain.ErrRemoved):
		case ctx.Err() != nil && errors.Is(err, ctx.Err()), errors.Is(err, domain.ErrClosed):
			return errors.Join(append(errs, err)...)
		case policy.Required && !policy.Disabled:
			errs = append(errs, fmt.Errorf("required %w", err))
		}
	}
	return errors.Join(errs...)
}

func (p *Profile) startServers() []*server {
	servers := p.servers()
	for _, s := range servers {
		s.update(s.start)
	}
	return servers
}

func (s *server) start() {
	if s.wanted = s.wanted || !s.spec().Policy.Lazy; s.closing == nil && !s.settled() {
		s.step(domain.Demand, nil)
	}
}

// Reconnect gives a server a fresh connection and a fresh retry budget, once
// its running calls have finished, and returns the outcome of that attempt.
func (p *Profile) Reconnect(ctx context.Context, name string) error {
	s, err := p.server(name)
	if err != nil {
		return err
	}
	s.update(func() {
		if s.closing == nil {
			s.breaker = s.breaker.Reset()
			s.retry()
		}
	})
	return s.awaitSettled(ctx)
}

// Tools returns the catalog, sorted by server and native name.
func (p *Profile) Tools() []domain.Tool {
	servers := p.servers()
	lists := make([][]domain.Tool, len(servers))
	for i, s := range servers {
		lists[i] = s.shown.Load().All()
	}
	return slices.Concat(lists...)
}

// Status returns a snapshot of each server, sorted by name.
func (p *Profile) Status() []domain.Status {
	servers := p.servers()
	statuses := make([]domain.Status, len(servers))
	for i, s := range servers {
		statuses[i] = s.status()
	}
	return statuses
}

// Call runs a tool by its catalog name.
func (p *Profile) Call(ctx context.Context, name string, args json.RawMessage, opts ...ports.CallOption) (*domain.Result, error) {
	if p.host.deps.Telemetry != nil {
		return p.observedCall(ctx, name, args, opts)
	}
	return p.call(ctx, name, args, opts)
}

// Tool returns one tool of the catalog. If its server has never been listed, it
// waits for that, from the cache or a start, as a call would.
func (p *Profile) Tool(ctx context.Context, name string) (domain.Tool, error) {
	s := p.serverOf(name)
	if s == nil {
		return domain.Tool{}, &domain.CallError{Name: name, Kind: domain.ErrUnknownTool, Cause: errNotListed}
	}
	for {
		if tool, err := s.lookUp(name); err != nil {
			return domain.Tool{}, err
		} else if tool != nil {
			return *tool, nil
		}
		c := s.newCall(name, ports.CallOptions{})
		c.isTool, c.lookOnly = true, true
		if _, err := c.run(ctx, ports.Request{}, ports.CallOptions{}); !errors.Is(err, errJudgeAgain) {
			return domain.Tool{}, err
		}
	}
}

func (p *Profile) call(ctx context.Context, name string, args json.RawMessage, opts []ports.CallOption) (*domain.Result, error) {
	if s := p.serverOf(name); s != nil {
		return s.callTool(ctx, name, args, opts)
	}
	return nil, &domain.CallError{Name: name, Kind: domain.ErrUnknownTool, Cause: errNotListed}
}

// serverOf returns the server whose prefix a tool's name has, or nil.
func (p *Profile) serverOf(name string) *server {
	for prefix := range domain.PrefixesOf(name) {
		if s := p.table.Load().byPrefix[prefix]; s != nil {
			return s
		}
	}
	return nil
}

func (p *Profile) server(name string) (*server, error) {
	servers := p.servers()
	i, found := slices.BinarySearchFunc(servers, name, func(s *server, name string) int { return cmp.Compare(s.id.Server, name) })
	if !found {
		return nil, fmt.Errorf("%w: the config has no server %q", domain.ErrUnavailable, name)
	}
	return servers[i], nil
}
