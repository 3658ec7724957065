package app

import (
	"fmt"
	"slices"
	"time"

	"github.com/mcpvisor/mcpvisor/domain"
)

// maxAbandoned bounds the calls given up that still hold off recycling.
const maxAbandoned = 1024

// queue holds a server's calls. Everything in this file runs under the server's lock.
type queue struct {
	waiting []*call // in order of arrival
	running []*call
	// abandoned calls were given up by their callers, but may still be running.
	abandoned []*call
	laneTaken bool    // by a call that runs alone
	strikes   int     // the broken calls that have counted against the breaker
	judged    outlook // under which the waiting calls were last decided
}

// An outlook is all that a waiting call's fate depends on, but for the lane and
// its own deadlines. The zero value differs from every real one.
type outlook struct {
	state         domain.State
	leaving       domain.StopReason
	entry         *entry
	tools         *domain.Toolset
	holdUntil     time.Time
	held, removed bool
}

func (s *server) outlook() outlook {
	return outlook{s.life.State, s.life.Leaving, s.spec(), s.known.Load(), s.holdUntil, s.now.Before(s.holdUntil), s.removed()}
}

// admit takes a call past the breaker and into the queue, or refuses it.
func (s *server) admit(c *call) {
	c.conn, c.decided, c.refusal, c.waitEnds = nil, nil, nil, time.Time{}
	if !s.worthWaitingFor(c) {
		c.refusal = s.unavailable(c.name)
		return
	}
	var open error
	if s.breaker, c.isProbe, open = s.breaker.Admit(s.now); open != nil {
		c.refusal = &domain.CallError{Name: c.name, Kind: domain.ErrCircuitOpen, Cause: open, RetryAt: s.breaker.OpenUntil()}
		return
	}
	s.counts.Calls++
	// Whatever still waits after this waits for the lane, so a call that can run overtakes nothing.
	s.dispatch()
	switch limit := s.host.settings.Limits.QueuedCalls; {
	case s.decide(c):
	case len(s.waiting) >= limit:
		cause := fmt.Errorf("%d calls are already waiting for server %q (settings.limits.queued_calls). Try again later", limit, s.id.Server)
		s.refuse(c, &domain.CallError{Name: c.name, Kind: domain.ErrUnavailable, Cause: cause})
	default:
		c.decided, s.waiting = make(chan struct{}), append(s.waiting, c)
	}
}

// worthWaitingFor reports whether the server may come to take the call. One that
// the gate could not judge yet wakes no untrusted server from parking.
func (s *server) worthWaitingFor(c *call) bool {
	judged := !c.isTool || c.tool != nil || s.spec().Policy.Trust.Full()
	return s.closing == nil && (!s.life.OutOfService() || judged && s.life.WakesOnDemand(s.now))
}

// requeue puts a call that is to be sent again ahead of all others.
func (s *server) requeue(c *call) {
	c.conn, c.decided = nil, make(chan struct{})
	s.waiting, s.judged = slices.Insert(s.waiting, 0, c), outlook{}
}

// dispatch wakes the server for its waiting calls, and decides those that it can.
func (s *server) dispatch() {
	if s.life.Leaving == domain.StopRestart || s.life.State != domain.Ready {
		s.forgetAbandoned(func(*call) bool { return true })
	}
	decided := func(c *call) bool {
		if !s.decide(c) {
			return false
		}
		close(c.decided)
		return true
	}
	for len(s.waiting) > 0 && s.judged != s.outlook() {
		s.judged = s.outlook()
		s.waiting = slices.DeleteFunc(s.waiting, decided)
	}
	// Only the lane can have come free, so a long queue costs a call no more than a short one.
	for len(s.waiting) > 0 && !s.laneTaken && decided(s.waiting[0]) {
		s.waiting[0], s.waiting = nil, s.waiting[1:]
	}
}

// decide gives the call the connection or a refusal, or reports that it must wait.
func (s *server) decide(c *call) bool {
	if s.removed() {
		s.refuse(c, s.unavailable(c.name))
		return true
	}
	// The first list has come, or the rules have changed: the gate must see the call before it wakes anything.
	if s.life.State == domain.Dormant && s.known.Load() != nil && !s.stillCleared(c) {
		s.sendBack(c)
		return true
	}
	if s.life.WakesOnDemand(s.now) {
		s.step(domain.Demand, nil)
	}
	// A wait for running calls, even ahead of a restart, is a wait for its turn.
	held := s.life.State == domain.Ready && s.now.Before(s.holdUntil)
	if s.life.State == domain.Ready && !held {
		c.clock, c.waitEnds = c.clock.Start(s.now), time.Time{}
	} else if c.waitEnds.IsZero() {
		c.waitEnds = s.now.Add(s.spec().Policy.ConnectTimeout)
	}

	switch expiry := c.clock.Expiry(s.now); {
	case s.life.OutOfService(), domain.Due(c.waitEnds, s.now), held && s.holdUntil.After(c.waitEnds):
		s.refuse(c, s.unavailable(c.name))
	case expiry != nil:
		cause := fmt.Errorf("it was still waiting for its turn on server %q: %w. Try again later", s.id.Server, expiry)
		s.refuse(c, &domain.CallError{Name: c.name, Kind: domain.ErrUnavailable, Cause: cause})
	case held:
		s.wakeAt(domain.Earliest(s.holdUntil, c.clock.Deadline()))
		return false
	default:
		s.wakeAt(domain.Earliest(c.waitEnds, c.clock.Deadline()))
		return s.life.TakesCalls() && s.grant(c)
	}
	return true
}

// grant judges the call on its tool's live definition, and lets it run if its turn has come.
func (s *server) grant(c *call) (decided bool) {
	if c.needs != nil && !c.needs(s.info.Capabilities) {
		s.record(c, domain.Inconclusive)
		c.refusal = &domain.CallError{Name: c.name, Kind: domain.ErrUnavailable, Cause: domain.ErrNotOffered}
		return true
	}
	if !s.stillCleared(c) {
		s.sendBack(c)
		return true
	}
	if c.alone = s.spec().Policy.RunsAlone(c.readOnly()); c.alone && s.laneTaken {
		return false
	}
	s.laneTaken = s.laneTaken || c.alone
	c.conn, c.sentAt, c.strikes = s.conn, s.now, s.strikes
	s.running = append(s.running, c)
	s.step(domain.CallBegan, nil)
	return true
}

// stillCleared reports whether the call may run on the latest list without another
// visit to the gate, which would cost it its place. If so, it takes that definition.
func (s *server) stillCleared(c *call) bool {
	if !c.isTool {
		return true
	}
	latest := s.known.Load().Find(c.name)
	if c.lookOnly || latest == nil || latest.Utility != "" || !c.cleared(latest) {
		return false
	}
	c.tool = latest
	return true
}

// sendBack returns a call to the gate. The time that a person takes to approve is not the call's.
func (s *server) sendBack(c *call) {
	s.counts.Calls--
	s.record(c, domain.Inconclusive)
	c.refusal, c.clock = errJudgeAgain, c.clock.Reset()
}

func (c *call) readOnly() bool { return !c.isTool || c.tool.ReadOnly }

// withdraw refuses a call whose caller has left, unless it was decided first.
func (s *server) withdraw(c *call, refusal error) {
	if i := slices.Index(s.waiting, c); i >= 0 {
		s.waiting = slices.Delete(s.waiting, i, i+1)
		s.refuse(c, refusal)
	}
}

func (s *server) refuse(c *call, refusal error) {
	c.refusal = refusal
	s.counts.Failures++
	s.record(c, domain.Inconclusive)
}

func (s *server) record(c *call, outcome domain.Outcome) {
	s.breaker = s.breaker.Record(outcome, c.isProbe, s.now)
}

// release frees what a running call held. One that may still be running on the
// server holds off recycling for a while longer.
func (s *server) release(c *call, stillRunning bool) {
	i := slices.Index(s.running, c)
	s.running = slices.Delete(s.running, i, i+1)
	s.laneTaken = s.laneTaken && !c.alone
	if !stillRunning || c.answered || c.conn != s.conn {
		s.step(domain.CallEnded, nil)
		return
	}
	c.forgetAt = s.now.Add(domain.AbandonedCallGrace)
	s.wakeAt(c.forgetAt)
	if s.abandoned = append(s.abandoned, c); len(s.abandoned) > maxAbandoned {
		oldest := s.abandoned[0]
		s.forgetAbandoned(func(c *call) bool { return c == oldest })
	}
}

func (s *server) forgetAbandoned(over func(*call) bool) {
	before := len(s.abandoned)
	s.abandoned = slices.DeleteFunc(s.abandoned, over)
	for range before - len(s.abandoned) {
		s.step(domain.CallEnded, nil)
	}
}

// expireCalls ends the running and abandoned calls whose time is up, and sets
// the timer for the others. It leaves the waiting ones to the next dispatch.
func (s *server) expireCalls() {
	s.judged = outlook{}
	for _, c := range s.running {
		if expiry := c.clock.Expiry(s.now); expiry != nil {
			c.cancel(expiry)
		} else {
			s.wakeAt(c.clock.Deadline())
		}
	}
	s.forgetAbandoned(func(c *call) bool { return domain.Due(c.forgetAt, s.now) })
	if len(s.abandoned) > 0 {
		s.wakeAt(s.abandoned[0].forgetAt)
	}
}
