package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
)

// A connection is one launch of a server, from the attempt to connect until
// nothing is left of it.
type connection struct {
	server   *server
	ctx      context.Context
	cancel   context.CancelFunc
	tasks    sync.WaitGroup
	launched time.Time
	moves    int             // of the entry that it was launched for
	heard    atomic.Int64    // the latest message, as time since launched
	endpoint domain.Endpoint // resolved
	conn     ports.Conn      // set before the server is ready
	pingless bool            // only the running probe touches it

	// Guarded by the server's lock.
	lost       *domain.Fault
	placed     bool // in the host's room
	checking   bool // it was launched only to check the cached tools
	health     domain.Health
	probing    bool
	refresh    domain.Refresh
	measuredAt time.Time // zero while the tree's memory is being measured
}

func newConnection(s *server) *connection {
	c := &connection{server: s, launched: s.now, moves: s.spec().moves}
	c.ctx, c.cancel = context.WithCancel(context.Background())
	return c
}

func (c *connection) run() {
	s := c.server
	s.output.begin(s.id, s.host.deps.Logs)
	err := c.connect()
	if err == nil {
		<-c.ctx.Done()
	}
	c.cancel()
	var stopErr error
	if c.conn != nil {
		stopErr = c.conn.Close()
	}
	c.tasks.Wait()
	s.output.end()

	s.update(func() {
		if stopErr != nil {
			s.stopErr = s.output.masker().Error(stopErr)
			s.log(slog.LevelError, "mcp server did not stop cleanly", slog.Any("error", s.stopErr))
		}
		var fault *domain.Fault
		if err != nil && !errors.Is(err, errCached) && s.life.Leaving != domain.StopRestart {
			fault = s.output.explain(err)
			s.endAttempt(fault)
		}
		if s.conn = nil; c.placed {
			s.host.room.leave()
		}
		if s.removed() {
			s.step(domain.Shut, nil)
		}
		s.step(domain.Gone, fault)
		if errors.Is(err, errCached) && s.wanted {
			s.step(domain.Demand, nil) // asked for since the cache was read
		}
	})
}

// connect launches, shakes hands and lists, within one start slot and one timeout.
func (c *connection) connect() error {
	s := c.server
	release, err := c.prepare()
	defer release()
	if errors.Is(err, errCached) {
		return err
	}
	s.update(func() { s.counts.Starts++ })
	if err != nil {
		return err
	}
	if err := c.takeSlot(); err != nil {
		return err
	}
	defer s.profile.startSlots.release()
	defer s.host.startSlots.release()
	ctx, cancel := context.WithTimeout(c.ctx, s.spec().Policy.ConnectTimeout)
	defer cancel()

	if err := c.dial(ctx, nil); err != nil {
		return s.failedAt(ctx, "connecting", err)
	}
	s.update(func() { c.refresh = c.refresh.Begin() })
	snapshot, err := c.listTools(ctx)
	if err != nil {
		return s.failedAt(ctx, "listing its tools", err)
	}
	if err := c.resubscribe(ctx); err != nil {
		return s.failedAt(ctx, "subscribing again", err)
	}

	s.install(ctx, c.moves, snapshot, func(tools *domain.Toolset) {
		if err = c.ctx.Err(); err != nil {
			return
		}
		s.info, c.measuredAt = c.conn.Info(), s.now
		s.setTools(tools)
		c.refresh = c.refresh.End(true, false, s.now)
		s.endAttempt(nil)
		s.step(domain.Connected, nil)
		switch {
		case c.lost != nil:
			s.step(domain.Lost, c.lost)
		case c.checking && !s.wanted && len(s.waiting) == 0:
			s.step(domain.Checked, nil)
		}
	})
	return err
}

// prepare resolves the endpoint and consults the cache, whose lock release frees.
func (c *connection) prepare() (release func(), err error) {
	s := c.server
	ctx, cancel := context.WithTimeout(c.ctx, s.spec().Policy.ConnectTimeout)
	defer cancel()
	if c.endpoint, err = s.resolve(ctx); err != nil {
		return func() {}, err
	}
	return c.consultCache(ctx)
}

func (c *connection) takeSlot() error {
	s := c.server
	s.host.sweep()
	if s.predecessor != nil {
		select {
		case <-s.predecessor:
		case <-c.ctx.Done():
			return c.ctx.Err()
		}
	}
	if room := s.host.room; room != nil && !c.endpoint.Remote() {
		if err := room.enter(c.ctx, s.host.everyServer); err != nil {
			return err
		}
		s.update(func() { c.placed = true })
	}
	if err := s.profile.startSlots.acquire(c.ctx); err != nil {
		return err
	}
	err := s.host.startSlots.acquire(c.ctx)
	if err != nil {
		s.profile.startSlots.release()
	}
	return err
}

func (s *server) failedAt(ctx context.Context, stage string, err error) error {
	if ctx.Err() != nil && errors.Is(err, context.DeadlineExceeded) {
		err = &domain.TimeoutError{Setting: "connect_timeout", Limit: s.spec().Policy.ConnectTimeout}
	}
	return fmt.Errorf("%s: %w", stage, err)
}

// dial connects. login is nil unless a person has asked to log in.
func (c *connection) dial(ctx context.Context, login ports.LoginPrompt) error {
	s, deps := c.server, c.server.host.deps
	target := ports.Target{ID: s.id, Endpoint: c.endpoint, Limits: s.host.settings.Limits, Offers: s.offers(ctx), Observer: c, Login: login}
	target.Sockets = s.profile.sockets
	s.update(func() { target.Last = s.info })

	dialer := deps.Dialers.Remote
	if !c.endpoint.Remote() {
		dialer, target.Environment = deps.Dialers.Local, deps.System.Environment().For(c.endpoint)
	}
	if s.shares() && !c.endpoint.OAuth.Enabled { // a login outlasts a reload
		dialer = sharingDialer{dialer, c}
	}
	conn, err := dialer.Dial(ctx, target)
	if err == nil {
		c.conn = conn
		c.Heard()
	}
	return err
}
