package app

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"sync"
	"time"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
)

// This file answers a server's own requests. What goes wrong inside the
// application is logged, and not told to the server.

const rootsTimeout = 30 * time.Second

func (s *server) offers(ctx context.Context) ports.Offers {
	deps, policy := s.host.deps, &s.spec().Policy
	offers := ports.Offers{
		Sampling:    deps.Sampler != nil && policy.MaySample(),
		Elicitation: deps.Elicitor != nil && !policy.Elicitation.Disabled,
		Roots:       deps.Roots != nil && !s.shares(),
		LogLevel:    slog.LevelDebug,
	}
	for offers.LogLevel < slog.LevelError && !deps.Logger.Enabled(ctx, offers.LogLevel) {
		offers.LogLevel += slog.LevelInfo - slog.LevelDebug
	}
	return offers
}

func (c *connection) Roots(ctx context.Context) ([]domain.Root, error) {
	return c.server.listRoots(ctx, ctx, c.server.host.deps.Roots)
}

// ownRoots returns what answers for the roots that came with the call, or nil if they are not to be offered.
func (c *call) ownRoots(roots ports.Roots) func(context.Context) ([]domain.Root, error) {
	s := c.server
	if roots == nil || s.host.deps.Roots != nil || !s.spec().Policy.Trust.Full() {
		return nil
	}
	return func(ctx context.Context) ([]domain.Root, error) {
		if !s.spec().Policy.Trust.Full() { // a reload may have come since
			return nil, errors.New("this server is not trusted with roots")
		}
		return s.listRoots(c.ctx, ctx, roots)
	}
}

func (s *server) listRoots(caller, waiting context.Context, roots ports.Roots) ([]domain.Root, error) {
	return inquire(caller, waiting, s, "listing roots", rootsTimeout, func(ctx context.Context) ([]domain.Root, error) {
		return roots.Roots(ctx, s.id)
	})
}

func (c *call) Sample(ctx context.Context, req domain.SamplingRequest) (result domain.SamplingResult, err error) {
	s, rule := c.server, c.server.spec().Policy.Sampling
	// A reload may have withdrawn what the connection still advertises.
	if !s.spec().Policy.MaySample() {
		return result, errors.New("sampling is turned off for this server")
	}
	req = rule.Apply(req)
	req.ServerID = s.id
	s.update(func() {
		if s.samplings, err = s.samplings.Admit(rule, req, c.toolRounds, s.now); err == nil {
			c.clock = c.clock.Progress(s.now)
		}
	})
	if err != nil {
		return result, err
	}
	result, err = inquire(c.ctx, ctx, s, "sampling", rule.Timeout, func(ctx context.Context) (domain.SamplingResult, error) {
		return s.host.deps.Sampler.Sample(ctx, req)
	})
	s.update(func() {
		if c.clock = c.clock.Progress(s.now); result.UsesTools() {
			c.toolRounds++
		}
	})
	return result, err
}

func (c *call) Elicit(ctx context.Context, question domain.Elicitation) (domain.ElicitationResult, error) {
	s := c.server
	if question.ServerID = s.id; !question.Safe() || s.spec().Policy.Elicitation.Disabled {
		return domain.ElicitationResult{Action: domain.Decline}, nil
	}
	s.update(func() { c.clock = c.clock.Pause(s.now) })
	defer s.update(func() {
		c.clock = c.clock.Resume(s.now)
		s.wakeAt(c.clock.Deadline())
	})
	answer, err := inquire(c.ctx, ctx, s, "elicitation", s.spec().Policy.Elicitation.Timeout, func(ctx context.Context) (domain.ElicitationResult, error) {
		answer, err := s.host.deps.Elicitor.Elicit(ctx, question)
		if err != nil {
			return answer, err
		}
		return question.Settle(answer)
	})
	if err != nil {
		answer.Action = domain.Dismiss
	}
	return answer, nil
}

// inquire asks the application under the caller's context, for as long as the
// server still waits and the limit allows.
func inquire[T any](caller, waiting context.Context, s *server, what string, limit time.Duration, ask func(context.Context) (T, error)) (answer T, err error) {
	ctx, cancel := context.WithTimeout(caller, limit)
	defer cancel()
	defer context.AfterFunc(waiting, cancel)()
	defer func() {
		if panicked := recover(); panicked != nil {
			err = fmt.Errorf("panic: %v", panicked)
		}
		if err == nil {
			return
		}
		if caller.Err() == nil && waiting.Err() == nil {
			s.update(func() { s.log(slog.LevelWarn, "mcp "+what+" failed", slog.Any("error", s.output.masker().Error(err))) })
		}
		answer, err = *new(T), errors.New(what+" failed in the client")
	}()
	if err := ctx.Err(); err != nil {
		return answer, err
	}
	return ask(ctx)
}

// RootsChanged tells the connected servers to ask for their roots again. One that
// is connecting may have asked already, so it is told as soon as it is ready.
func (p *Profile) RootsChanged(ctx context.Context) {
	var told sync.WaitGroup
	defer told.Wait()
	for _, s := range p.servers() {
		s.update(func() {
			switch c := s.conn; {
			case s.host.deps.Roots == nil:
			case s.life.State == domain.Ready:
				told.Go(func() { c.tellRootsChanged(ctx) })
			case s.life.State == domain.Connecting:
				s.host.tasks.Go(func() {
					if s.await(c.ctx, func() bool { return s.conn == c && s.life.State == domain.Ready }) == nil {
						c.tellRootsChanged(c.ctx)
					}
				})
			}
		})
	}
}

func (c *connection) tellRootsChanged(ctx context.Context) {
	ctx, cancel := context.WithTimeout(ctx, domain.ProbeTimeout)
	defer cancel()
	_, _ = c.conn.Do(ctx, ports.Request{Method: ports.RootsChanged}) // a new connection asks anyway
}
