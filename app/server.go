package app

import (
	"context"
	"math/rand/v2"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpvisor/mcpvisor/domain"
)

// sleepThreshold is how far the wall clock must outrun the monotonic one to mean sleep.
const sleepThreshold = 10 * time.Second

// A server owns all state of one config entry. It is a monitor: callers, the
// connection and one timer each change it through update, so a dormant server
// costs no goroutine and a call no switch of goroutines.
type server struct {
	host    *Host
	profile *Profile
	id      domain.ServerID
	entry   atomic.Pointer[entry]
	// predecessor is a removed server of the same name, which must be gone before this one launches.
	predecessor <-chan struct{}
	output      output

	// known is the latest listing. shown is the same, or nil while the server is out of service.
	known, shown atomic.Pointer[domain.Toolset]

	mu      sync.Mutex
	now     time.Time // when the current update began
	wall    time.Time // the same by the wall clock
	life    domain.Lifecycle
	breaker domain.Breaker
	conn    *connection // from Launch until Gone
	info    domain.ServerInfo
	closing error // why it takes no more calls
	queue
	holdUntil         time.Time // the end of a pause that the server asked for
	subscriptions     map[string]bool
	resourceNotices   domain.Throttle
	promptNotices     domain.Throttle
	samplings         domain.SamplingRate
	stopAwaitingLogin context.CancelFunc
	epoch             int             // counts the reloads that void approvals
	allowed           map[string]bool // tools approved for the host's life, by native name

	stage        stage
	wanted       bool            // running, so cached tools will not do
	attemptFault *domain.Fault   // of the latest attempt to end; nil if it connected
	key          domain.CacheKey // as of the latest launch
	cache        string          // for the status
	stopErr      error
	counts       domain.Counts
	report

	timer   *time.Timer
	timerAt time.Time
	changed chan struct{} // closed by the next update
}

// An entry is a server's settings. A reload replaces it as a whole.
type entry struct {
	domain.Server
	prefix, workspace string
	// moves counts the changes of endpoint. What was learned before one is void.
	moves int
}

// A stage is how far a server has come with its present endpoint.
type stage int

const (
	unlisted  stage = iota // the cache is yet to be asked
	cached                 // an attempt to connect is yet to end
	attempted              // one has connected or failed
)

func newServer(p *Profile, name string, e *entry) *server {
	s := &server{host: p.host, profile: p, id: domain.ServerID{Profile: p.name, Server: name}, life: domain.NewLifecycle(e.Policy)}
	s.entry.Store(e)
	s.breaker.Rule = e.Policy.Breaker
	s.update(func() { s.warn(&s.entryWarnings, e.Warnings) })
	return s
}

func (s *server) spec() *entry { return s.entry.Load() }

// update runs change under the lock, and then whatever follows from it.
func (s *server) update(change func()) {
	s.mu.Lock()
	s.readClocks()
	change()
	s.dispatch()
	s.tend()
	s.passNotices()
	s.wakeAt(s.life.Deadline())
	if s.changed != nil {
		close(s.changed)
		s.changed = nil
	}
	s.flushLog()
	s.mu.Unlock()
}

// await waits until done, which runs under the lock, reports true.
func (s *server) await(ctx context.Context, done func() bool) error {
	for {
		s.mu.Lock()
		if done() {
			s.mu.Unlock()
			return nil
		}
		if s.changed == nil {
			s.changed = make(chan struct{})
		}
		changed := s.changed
		s.mu.Unlock()
		select {
		case <-changed:
		case <-ctx.Done():
			return ctx.Err()
		}
	}
}

func (s *server) awaitCalls(ctx context.Context) error {
	return s.await(ctx, func() bool { return len(s.waiting)+len(s.running) == 0 })
}

// settled reports whether the server has its tools or has failed to get them.
func (s *server) settled() bool { return s.stage == attempted || s.stage == cached && !s.wanted }

// awaitSettled returns the outcome of the attempt that is under way, or else of the latest.
func (s *server) awaitSettled(ctx context.Context) (err error) {
	if waitErr := s.await(ctx, func() bool {
		if s.closing != nil || s.life.State == domain.Disabled || s.stage == attempted && s.attemptFault != nil {
			err = unavailableError{s.unavailability()}
		}
		return err != nil || s.settled() || s.life.State == domain.Dormant
	}); waitErr != nil {
		return waitErr
	}
	return err
}

func (s *server) endAttempt(fault *domain.Fault) { s.stage, s.attemptFault = attempted, fault }

// retry asks for a fresh connection, and unsettles the server until that attempt ends.
func (s *server) retry() {
	s.stage, s.wanted = min(s.stage, cached), true
	s.step(domain.Restart, nil)
}

// step feeds one signal to the lifecycle and carries out its decision.
func (s *server) step(signal domain.Signal, fault *domain.Fault) {
	before := s.life
	var action domain.Action
	s.life, action = before.Step(domain.Input{Signal: signal, Fault: fault, Now: s.now, Random: rand.Float64()})

	switch action {
	case domain.Launch:
		s.conn = newConnection(s)
		s.host.tasks.Go(s.conn.run)
	case domain.Stop:
		s.conn.cancel()
	case domain.Nothing:
	}
	if s.life.Proven && !before.Proven {
		s.breaker = s.breaker.Reset()
	}
	if s.life.State != before.State || action == domain.Launch {
		s.announce(before)
		s.followLogin()
	}
}

func (s *server) readClocks() {
	before, wallBefore := s.now, s.wall
	s.now = time.Now()
	if !s.spec().Endpoint.Remote() {
		return
	}
	s.wall = s.host.deps.System.WallClock()
	if !before.IsZero() && s.wall.Sub(wallBefore)-s.now.Sub(before) > sleepThreshold {
		s.step(domain.Slept, nil)
		if s.conn != nil {
			s.conn.suspect()
		}
	}
}

// wakeAt makes sure of a tick by the deadline. The timer is only ever moved
// earlier, so a stream of calls leaves it alone.
func (s *server) wakeAt(deadline time.Time) {
	closed := s.life.Leaving == domain.StopShut
	if !closed && domain.Earliest(s.timerAt, deadline).Equal(s.timerAt) {
		return
	}
	if s.timer != nil && s.timer.Stop() {
		s.host.tasks.Done()
	}
	if closed {
		return
	}
	s.host.tasks.Add(1)
	s.timerAt, s.timer = deadline, time.AfterFunc(deadline.Sub(s.now), func() {
		defer s.host.tasks.Done()
		s.update(func() {
			s.timerAt = time.Time{}
			s.expireCalls()
			s.step(domain.Tick, nil)
		})
	})
}
