package app_test

import (
	"context"
	"encoding/json"
	"errors"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"go.uber.org/mock/gomock"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/mocks"
	"github.com/mcpvisor/mcpvisor/ports"
)

// Faults as the HTTP transport reports them.
var (
	errUnreachable = &domain.Fault{Err: errors.New("cannot reach it"), NotRun: true, ConnectionLost: true}
	errCut         = &domain.Fault{Err: errors.New("the connection broke"), StreamBroke: true}
	errBadGateway  = &domain.Fault{Err: errors.New("HTTP 502")}
)

func pauseOf(d time.Duration) error {
	return &domain.Fault{Err: errors.New("HTTP 429"), NotRun: true, Answered: true, RetryAfter: d}
}

// A network lies between the host and "s", and fails what passes while it has a fault.
type network struct {
	transport domain.Transport

	mu       sync.Mutex
	fault    error
	lag      time.Duration // until a failure shows
	failures int
}

func (n *network) set(fault error, lag time.Duration) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.fault, n.lag = fault, lag
}

func (n *network) failed() int {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.failures
}

func (n *network) carry() error {
	n.mu.Lock()
	fault, lag := n.fault, n.lag
	if fault != nil {
		n.failures++
	}
	n.mu.Unlock()
	time.Sleep(lag)
	return fault
}

type networkConn struct {
	ports.Conn
	network *network
}

func (c networkConn) Info() domain.ServerInfo {
	info := c.Conn.Info()
	info.Transport = c.network.transport
	return info
}

func (c networkConn) Do(ctx context.Context, req ports.Request) (json.RawMessage, error) {
	if err := c.network.carry(); err != nil {
		return nil, err
	}
	return c.Conn.Do(ctx, req)
}

// startRemote starts "s" as a remote server.
func (r *rig) startRemote(transport domain.Transport) *network {
	n, dialer := &network{transport: transport}, mocks.NewMockDialer(r.ctrl)
	dialer.EXPECT().Dial(gomock.Any(), gomock.Any()).AnyTimes().DoAndReturn(func(ctx context.Context, target ports.Target) (ports.Conn, error) {
		if err := n.carry(); err != nil {
			return nil, err
		}
		conn, err := r.s.dial(ctx, target)
		return networkConn{conn, n}, err
	})
	r.s.Endpoint, r.deps.Dialers.Remote = domain.Endpoint{URL: "http://localhost"}, dialer
	r.start()
	return n
}

func (r *rig) stateLosses() (losses int) {
	for _, event := range r.events() {
		if _, lost := event.(domain.ServerStateLost); lost {
			losses++
		}
	}
	return losses
}

func TestRemoteOutages(t *testing.T) {
	for name, fault := range map[string]error{"unreachable": errUnreachable, "behind a proxy": errBadGateway} {
		scenario(t, "ten minutes "+name+" heal with no call", func(r *rig) {
			n := r.startRemote(domain.StreamableHTTP)
			n.set(fault, 0)
			r.pass(10 * minute)
			r.is(domain.Parked, 1)
			assert.Empty(r, r.host.Tools())
			assert.Less(r, n.failed(), 15)

			n.set(nil, 0)
			r.pass(10 * minute)
			r.is(domain.Ready, 2)
			assert.Len(r, r.host.Tools(), 2)
			assert.Equal(r, 1, r.stateLosses())
		})
	}
	scenario(t, "a call ends the wait after an outage", func(r *rig) {
		n := r.startRemote(domain.StreamableHTTP)
		n.set(errUnreachable, 0)
		r.fails(r.call(write, job{ID: "a"}), domain.ErrUnavailable, "cannot reach it")
		r.pass(10*minute - r.elapsed())
		n.set(nil, 0)
		r.succeeds(r.call(write, job{ID: "b"}))
		r.ran("b@10m0s")
	})
	scenario(t, "blips that are hours apart never add up", func(r *rig) {
		n := r.startRemote(domain.StreamableHTTP)
		for range 6 {
			r.pass(3 * time.Hour)
			n.set(errUnreachable, 0)
			call := r.begin(write, job{})
			r.pass(5 * second)
			n.set(nil, 0)
			r.succeeds(<-call)
		}
		r.is(domain.Ready, 7)
		assert.Len(r, r.s.seen().ran, 6)
		assert.Equal(r, 6, r.stateLosses())
		assert.NotContains(r, r.logged(), "parked")
	})
	scenario(t, "a network that is late after sleep delays the first call only", func(r *rig) {
		n := r.startRemote(domain.StreamableHTTP)
		r.pass(second)
		n.set(errUnreachable, 0)
		r.slept.Store(int64(8 * time.Hour))
		call := r.begin(write, job{})
		r.pass(10 * second)
		n.set(nil, 0)
		r.succeeds(<-call)
		assert.Len(r, r.s.seen().ran, 1)
	})
	scenario(t, "a server that ignores pings keeps its session", func(r *rig) {
		r.s.deafPing = true
		r.startRemote(domain.StreamableHTTP)
		r.pass(time.Hour)
		r.is(domain.Ready, 1)
		assert.Equal(r, 1, r.s.seen().pings)
	})
	scenario(t, "an SSE stream is never silent for a minute", func(r *rig) {
		r.startRemote(domain.SSE)
		for pings := range 5 {
			r.pass(minute - second)
			assert.Greater(r, r.s.seen().pings, pings)
		}
	})
}

func TestRemoteStrikes(t *testing.T) {
	scenario(t, "calls that are cut together are one strike", func(r *rig) {
		n := r.startRemote(domain.StreamableHTTP)
		n.set(errCut, second)
		calls := []<-chan error{r.begin(write, job{}), r.begin(write, job{}), r.begin(write, job{}), r.begin(write, job{})}
		n.set(nil, 0)
		for _, call := range calls {
			r.fails(<-call, domain.ErrOutcomeUnknown, "broke")
		}
		r.succeeds(r.call(write, job{}))
		r.is(domain.Ready, 1)
	})
	scenario(t, "a server that is back is not refused for its outage", func(r *rig) {
		n := r.startRemote(domain.StreamableHTTP)
		n.set(errBadGateway, second)
		for range 3 {
			r.fails(r.call(write, job{}), domain.ErrOutcomeUnknown, "502")
		}
		r.fails(r.call(write, job{}), domain.ErrCircuitOpen, "3 calls in a row")
		r.pass(5 * second)
		n.set(nil, 0)
		r.pass(15 * second)
		r.succeeds(r.call(write, job{}))
	})
	scenario(t, "a read that is cut again and again is sent twice", func(r *rig) {
		n := r.startRemote(domain.StreamableHTTP)
		n.set(errCut, second)
		r.fails(r.call(read, job{}), domain.ErrOutcomeUnknown, "broke")
		assert.Equal(r, 2*second, r.elapsed())
	})
}

func TestAReadThatWasCutStaysInDoubt(t *testing.T) {
	for name, meanwhile := range map[string]func(*rig){
		"its server is removed": func(r *rig) { r.succeeds(r.reload("s")) },
		"the breaker opens": func(r *rig) {
			r.succeeds(r.call(write, job{End: failTool}))
		},
	} {
		scenario(t, "if, while its second try is approved, "+name, func(r *rig) {
			r.s.Policy.Breaker = domain.BreakerRule{Threshold: 1, ToolErrors: true}
			r.deps.Approver = r.approver(func(context.Context, domain.ApprovalRequest) (domain.Decision, error) {
				meanwhile(r)
				return domain.AllowOnce, nil
			})
			n := r.startRemote(domain.StreamableHTTP)
			n.set(errCut, second)
			call := r.begin(read, job{})
			n.set(nil, 0)
			r.s.Policy.Approval.Always = []string{"read"}
			r.succeeds(r.reload())
			r.fails(<-call, domain.ErrOutcomeUnknown, "may have run")
		})
	}
}

func TestRemotePauses(t *testing.T) {
	scenario(t, "later calls wait for a short one", func(r *rig) {
		n := r.startRemote(domain.StreamableHTTP)
		n.set(pauseOf(20*second), 0)
		r.fails(r.call(write, job{ID: "a"}), domain.ErrUnavailable, "429")
		n.set(nil, 0)
		r.succeeds(r.call(write, job{ID: "b"}))
		r.ran("b@20s")
	})
	for range 20 { // the timer and the newcomer race
		scenario(t, "a call that comes just as one ends overtakes none", func(r *rig) {
			n := r.startRemote(domain.StreamableHTTP)
			r.s.Policy.Concurrency = domain.Serial
			r.succeeds(r.reload())
			n.set(pauseOf(20*second), 0)
			r.fails(r.call(write, job{}), domain.ErrUnavailable, "429")
			n.set(nil, 0)
			first := r.begin(write, job{ID: "a"})
			time.Sleep(20 * second)
			r.succeeds(r.call(write, job{ID: "b"}), <-first)
			r.ran("a@20s b@20s")
		})
	}
	for name, trigger := range map[string]func(r *rig){
		"a call":    func(r *rig) { _ = r.call(write, job{}) },
		"a probe":   func(r *rig) { r.pass(3 * minute) },
		"a refresh": func(r *rig) { r.s.seen().live.Observer.ToolsChanged() },
	} {
		scenario(t, "nothing is sent during a long one that "+name+" was given", func(r *rig) {
			n := r.startRemote(domain.StreamableHTTP)
			n.set(pauseOf(5*minute), 0)
			trigger(r)
			r.pass(3*minute + second)
			r.fails(r.call(write, job{}), domain.ErrUnavailable, "asked for a pause")
			assert.Equal(r, 1, n.failed())
			n.set(nil, 0)
			r.pass(2 * minute)
			r.succeeds(r.call(write, job{}))
			r.is(domain.Ready, 1)
		})
	}
}
