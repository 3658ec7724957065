package app

import (
	"context"
	"errors"
	"fmt"

	"github.com/mcpvisor/mcpvisor/domain"
)

// finish settles a call that was handed to the connection: it is queued again,
// or its caller gets the error returned. ctx is the call's own context, which
// its time limits end.
func (s *server) finish(ctx, callerCtx context.Context, c *call, err error) (again bool, _ error) {
	refusal, refused := errors.AsType[*domain.RPCError](err)
	switch {
	case err == nil && c.toolFailed:
		s.complete(c, domain.ToolFailed)
	case err == nil:
		s.complete(c, domain.Succeeded)
	case refused:
		s.complete(c, domain.Refused)
		s.counts.Failures++
		masker := s.output.masker()
		err = &domain.RPCError{Code: refusal.Code, Message: masker.Text(refusal.Message), Data: masker.JSON(refusal.Data)}
	case errors.Is(err, errReloaded):
		s.release(c, false)
		again, err = true, nil
	case s.absorb(c, err, ctx.Err() != nil):
		again, err = true, nil
	default:
		var outcome domain.Outcome
		outcome, err = s.failure(ctx, callerCtx, c, err)
		s.counts.Failures++
		s.record(c, outcome)
	}
	if again {
		s.requeue(c)
	}
	return again, err
}

// absorb draws the consequences of a fault for the connection and the call, and
// reports whether the call may be sent again.
func (s *server) absorb(c *call, err error, gaveUp bool) (again bool) {
	fault := domain.FaultOf(err)
	if fault.ConnectionLost {
		c.conn.lose(err)
	}
	if !gaveUp && !fault.Answered {
		c.conn.suspect()
	}
	s.hold(fault)
	// A call may be refused once and cut once, as when its server restarts under it.
	spent := c.mayHaveRun
	if fault.NotRun {
		spent, c.resent = c.resent, true
	}
	c.mayHaveRun = c.mayHaveRun || !fault.NotRun
	s.release(c, gaveUp && !fault.NotRun)
	return !gaveUp && !spent && fault.MaySendAgain(c.readOnly(), s.spec().Policy.Trust)
}

// failure says what a call's last fault means to the breaker and to the caller.
func (s *server) failure(ctx, callerCtx context.Context, c *call, err error) (domain.Outcome, error) {
	fault, conn, outcome := domain.FaultOf(err), c.conn, domain.Inconclusive
	var cause error
	switch {
	case callerCtx.Err() != nil:
		if cause = callerCtx.Err(); errors.Is(cause, context.DeadlineExceeded) {
			conn.suspect()
		}
		if !c.mayHaveRun {
			return outcome, cancelled(callerCtx, c.name)
		}
	case ctx.Err() != nil:
		conn.suspect()
		if cause = context.Cause(ctx); !conn.lastHeard().After(c.sentAt) {
			outcome = domain.TransportFailed
		}
	case s.life.Leaving == domain.StopShut:
		cause = domain.ErrClosed
	default:
		// By now the output may be the next process's, so a loss is told as it was noted.
		lost := conn.lost
		if lost == nil || !fault.ConnectionLost {
			lost = s.output.explain(err)
		}
		cause = fmt.Errorf("server %q: %w", s.id.Server, lost)
		// One crash is one strike, however many calls it takes down.
		if !fault.Answered && fault.Kind == domain.Transient && c.strikes == s.strikes {
			outcome = domain.TransportFailed
			s.strikes++
		}
	}
	if !c.mayHaveRun && fault.Kind == domain.Transient && s.life.Leaving != domain.StopShut {
		cause = fmt.Errorf("%w. Try again later", cause)
	}
	return outcome, &domain.CallError{Name: c.name, Kind: domain.ErrUnavailable, Cause: cause, RetryAt: fault.HoldUntil(s.now)}
}

// inDoubt makes a failure say that the call may have run, if any sending of it
// may have. Every error passes it on its way to the caller.
func (c *call) inDoubt(err error) error {
	if failure, ok := errors.AsType[*domain.CallError](err); ok && c.mayHaveRun {
		failure.Kind = domain.ErrOutcomeUnknown
	}
	return err
}

// complete settles a call that the server answered.
func (s *server) complete(c *call, outcome domain.Outcome) {
	s.counts.Latency = s.counts.Latency.With(s.now.Sub(c.sentAt))
	c.conn.prove()
	s.release(c, false)
	s.record(c, outcome)
}
