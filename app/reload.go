package app

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"reflect"
	"slices"
	"time"

	"github.com/mcpvisor/mcpvisor/domain"
)

// Reload applies a new config. If the profile has been started, it then waits
// for the new and the changed servers as Start does.
func (p *Profile) Reload(ctx context.Context, config domain.Config) error {
	err := p.Apply(ctx, config)
	if p.started.Load() && !errors.Is(err, domain.ErrUnavailable) {
		err = errors.Join(err, p.Start(ctx))
	}
	return err
}

// Apply is Reload without the wait.
func (p *Profile) Apply(ctx context.Context, config domain.Config) error {
	// A caller that leaves must not leave the config half applied.
	err := p.apply(context.WithoutCancel(ctx), config)
	p.ReportReload(err)
	if p.started.Load() {
		p.startServers()
	}
	return err
}

// ReportReload tells the log and the listeners how a reload went.
func (p *Profile) ReportReload(err error) {
	if logger := p.host.deps.Logger; err != nil {
		logger.Warn("mcp config not fully reloaded", "profile", p.name, "error", err)
	} else {
		logger.Info("mcp config reloaded", "profile", p.name)
	}
	p.host.events.publish(domain.ConfigReloaded{Profile: p.name, Err: err})
}

// apply makes the profile's servers those of config. It starts none that has not run.
func (p *Profile) apply(ctx context.Context, config domain.Config) error {
	p.changing.Lock()
	defer p.changing.Unlock()
	if p.removed {
		return unavailableError{domain.ErrRemoved}
	}
	h := p.host
	for _, warning := range config.Warnings {
		h.deps.Logger.Warn("mcp config", "profile", p.name, "warning", warning)
	}
	old, running, loaded := map[string]*server{}, map[string]domain.Server{}, map[string]domain.Server{}
	for _, s := range p.servers() {
		old[s.id.Server], running[s.id.Server] = s, s.spec().Server
	}
	for name, spec := range config.Servers {
		loaded[name] = p.grants.Confine(p.name, spec).WithDefaults()
	}
	specs, problems := domain.Merge(running, loaded)
	if p.name == "" && config.Settings.WithDefaults() != h.settings {
		problems = append(problems, errors.New("the settings block has changed, which takes a new host"))
	}

	names := slices.Sorted(maps.Keys(specs))
	prefixes := domain.Prefixes(names)
	next := &table{byPrefix: make(map[string]*server, len(names))}
	var added []*server
	for _, name := range names {
		e := &entry{Server: specs[name], prefix: prefixes[name], workspace: cmp.Or(config.Workspace, h.deps.System.WorkingDir)}
		s := old[name]
		if s != nil && s.spec().Policy.Disabled == e.Policy.Disabled {
			delete(old, name)
			s.reconfigure(ctx, e)
		} else {
			s = newServer(p, name, e)
			added = append(added, s)
		}
		next.servers, next.byPrefix[e.prefix] = append(next.servers, s), s
	}
	if err := p.replace(next, added, slices.Collect(maps.Values(old))); err != nil {
		return err
	}
	return errors.Join(problems...)
}

// replace puts a new table in force. The servers that it lacks take no more
// calls at once, and finish those that run in the background.
func (p *Profile) replace(next *table, added, removed []*server) error {
	for _, s := range removed {
		s.update(s.dismiss)
	}
	h := p.host
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.closing {
		return unavailableError{domain.ErrClosed}
	}
	for _, s := range removed {
		if p.leaving == nil {
			p.leaving = map[string]<-chan struct{}{}
		}
		gone := make(chan struct{})
		p.leaving[s.id.Server] = gone
		h.tasks.Go(func() { s.retire(gone) })
	}
	for _, s := range added {
		h.all[s], s.predecessor = struct{}{}, p.leaving[s.id.Server]
	}
	p.table.Store(next)
	return nil
}

func (s *server) dismiss() {
	s.closing = cmp.Or(s.closing, domain.ErrRemoved)
	if s.show(nil); s.removed() && len(s.running) == 0 {
		s.step(domain.Shut, nil)
	}
}

// removed reports whether the config no longer has the server, which then launches and sends nothing.
func (s *server) removed() bool { return errors.Is(s.closing, domain.ErrRemoved) }

func (s *server) retire(gone chan struct{}) {
	defer close(gone)
	_ = s.awaitCalls(context.Background()) // their own time limits bound this, and Close ends them
	_, _ = stop([]*server{s})              // a failure has been logged
	if s.predecessor != nil {
		<-s.predecessor
	}
	s.host.mu.Lock()
	defer s.host.mu.Unlock()
	delete(s.host.all, s)
	if s.profile.leaving[s.id.Server] == gone {
		delete(s.profile.leaving, s.id.Server)
	}
}

// reconfigure changes a server's entry in place. Only a new endpoint restarts
// it, once its running calls have finished; waiting calls go to the new one.
func (s *server) reconfigure(ctx context.Context, e *entry) {
	old := s.spec()
	moved := old.connection() != e.connection()
	changed := moved || old.prefix != e.prefix || !reflect.DeepEqual(old.Policy, e.Policy)
	if e.moves = old.moves; moved {
		e.moves++
	}
	s.update(func() {
		s.warn(&s.entryWarnings, e.Warnings)
		if !changed || s.closing != nil {
			return
		}
		s.entry.Store(e)
		s.life, s.breaker.Rule = s.life.WithRule(e.Policy.Recycle), e.Policy.Breaker
		if moved || old.Policy.Trust != e.Policy.Trust || !reflect.DeepEqual(old.Policy.Approval, e.Policy.Approval) {
			s.allowed, s.epoch = nil, s.epoch+1
		}
		if moved {
			s.move()
		} else if s.life.OutOfService() {
			s.retry() // the change may be the cure, such as a longer connect_timeout
		}
	})
	if changed {
		s.rebuild(ctx)
	}
}

// move forgets all that was learned of the earlier endpoint, and leaves it.
func (s *server) move() {
	s.known.Store(nil)
	s.show(nil)
	s.info, s.key, s.cache, s.toolWarnings = domain.ServerInfo{}, domain.CacheKey{}, "", nil
	s.breaker, s.holdUntil = s.breaker.Reset(), time.Time{}
	s.stage, s.wanted = unlisted, s.profile.started.Load() && !s.spec().Policy.Lazy
	if s.life.State != domain.Dormant {
		s.step(domain.Reconfigure, nil)
	}
}

// connection is equal for two entries that can keep one connection.
func (e *entry) connection() [32]byte {
	workspace := ""
	if e.Endpoint.UsesWorkspace() {
		workspace = e.workspace
	}
	return e.Endpoint.Fingerprint(workspace, fmt.Sprint(e.Policy.Shared, e.Validate()))
}
