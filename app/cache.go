package app

import (
	"context"
	"errors"
	"log/slog"

	"github.com/mcpvisor/mcpvisor/domain"
)

// errCached ends an attempt that found the tools in the cache, and so launched nothing.
var errCached = errors.New("the tools are cached")

// consultCache looks for the server's listing before its first launch. It
// returns errCached if that will do in place of one. A lazy server that misses
// takes the entry's lock, so that other processes wait for this listing instead
// of launching their own; release frees it.
func (c *connection) consultCache(ctx context.Context) (release func(), _ error) {
	s, cache := c.server, c.server.host.deps.Cache
	release = func() {}
	if cache == nil {
		return release, nil
	}
	key := s.cacheKey(ctx, c.endpoint)
	var first bool
	s.update(func() {
		if c.ctx.Err() == nil {
			s.key, first = key, s.stage == unlisted
		}
	})
	if !first {
		return release, nil
	}

	snapshot, miss := cache.Load(ctx, key)
	if s.spec().Policy.Lazy && (miss != nil || s.wantsCheck(snapshot)) {
		if miss == nil {
			// The tools are served meanwhile.
			c.adopt(ctx, snapshot, true)
		}
		if unlock, err := cache.Lock(ctx, key); err == nil {
			release = unlock
			snapshot, miss = cache.Load(c.ctx, key)
		}
	}
	if miss != nil {
		s.update(func() { s.cache = "miss: " + s.output.masker().Text(miss.Error()) })
		return release, nil
	}
	if c.adopt(c.ctx, snapshot, s.wantsCheck(snapshot)) {
		return release, errCached
	}
	return release, nil
}

// wantsCheck reports whether a lazy server is to be started once, listed and
// stopped. An untrusted one is never woken unasked.
func (s *server) wantsCheck(snapshot *domain.Snapshot) bool {
	return s.spec().Policy.Lazy && s.spec().Policy.Trust.Full() && snapshot.Stale(s.host.deps.System.WallClock())
}

// adopt takes a cached listing, and reports whether the server can stay off.
// Beside a lazy server, that serves an untrusted one that only a call has asked
// for: the gate can then judge the call without waking it.
func (c *connection) adopt(ctx context.Context, snapshot *domain.Snapshot, check bool) (enough bool) {
	s, policy := c.server, &c.server.spec().Policy
	var serve bool
	s.update(func() {
		if c.ctx.Err() == nil {
			s.info, serve = snapshot.Info, !s.wanted && (policy.Lazy || !policy.Trust.Full())
		}
	})
	if !serve {
		return false
	}
	s.install(ctx, c.moves, snapshot, func(tools *domain.Toolset) {
		s.setTools(tools)
		s.stage, s.cache, c.checking = cached, "hit", check && s.profile.started.Load()
		enough = !c.checking && !s.wanted
	})
	return enough
}

func (s *server) cacheKey(ctx context.Context, endpoint domain.Endpoint) domain.CacheKey {
	system, offers := s.host.deps.System, s.offers(ctx)
	return domain.ListInputs{
		Environment: system.Environment(), WorkingDir: system.WorkingDir,
		Sampling: offers.Sampling, Elicitation: offers.Elicitation, Roots: offers.Roots,
	}.Key(s.id, endpoint)
}

// remember stores a live listing, unless it may be that of an earlier endpoint.
func (s *server) remember(ctx context.Context, moves int, snapshot *domain.Snapshot) {
	cache := s.host.deps.Cache
	var key domain.CacheKey
	s.update(func() {
		if s.spec().moves == moves && !s.removed() {
			key = s.key
		}
	})
	if key.Inputs == "" {
		return
	}
	err := errors.New("the server's list holds one of its secrets")
	if !snapshot.Reveals(s.output.masker()) {
		err = s.profile.store(func() error { return cache.Store(ctx, key, snapshot) })
	}
	if err != nil {
		s.update(func() {
			s.cache = "not stored: " + s.output.masker().Text(err.Error())
			s.log(slog.LevelDebug, "mcp tool list "+s.cache)
		})
	}
}
