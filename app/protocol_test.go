package app_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/mock/gomock"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/mocks"
	"github.com/mcpvisor/mcpvisor/ports"
)

// A hook sees each request before the fake server does, and may fail it.
type hook func(context.Context, ports.Request) error

type hookedDialer struct {
	ports.Dialer
	hook hook
}

type hookedConn struct {
	ports.Conn
	hook hook
}

// hook puts a hook in front of the fake servers, which then offer subscriptions.
func (r *rig) hook(h hook) { r.deps.Dialers.Local = hookedDialer{r.deps.Dialers.Local, h} }

func (d hookedDialer) Dial(ctx context.Context, target ports.Target) (ports.Conn, error) {
	conn, err := d.Dialer.Dial(ctx, target)
	return hookedConn{conn, d.hook}, err
}

func (c hookedConn) Info() domain.ServerInfo {
	info := c.Conn.Info()
	info.Capabilities.Subscriptions = true
	return info
}

func (c hookedConn) Do(ctx context.Context, req ports.Request) (json.RawMessage, error) {
	if err := c.hook(ctx, req); err != nil {
		return nil, err
	}
	return c.Conn.Do(ctx, req)
}

// duringCalls runs work as the server, at the start of each call.
func (r *rig) duringCalls(work func(ports.Watcher)) {
	r.hook(func(_ context.Context, req ports.Request) error {
		if req.Method == ports.CallTool {
			work(req.Watcher)
		}
		return nil
	})
}

// record returns the log of one method's requests, as in "a@0s ". Those fail for which refusal says so.
func (r *rig) record(method ports.Method, refusal func() error) *textLog {
	var log textLog
	r.hook(func(_ context.Context, req ports.Request) error {
		if req.Method != method {
			return nil
		}
		fmt.Fprint(&log, req.Name, "@", r.elapsed(), " ")
		return refusal()
	})
	return &log
}

func never() error { return nil }

// person accepts each question after a while.
func (r *rig) person(takes time.Duration) {
	elicitor := mocks.NewMockElicitor(r.ctrl)
	elicitor.EXPECT().Elicit(gomock.Any(), gomock.Any()).AnyTimes().DoAndReturn(func(ctx context.Context, _ domain.Elicitation) (domain.ElicitationResult, error) {
		select {
		case <-time.After(takes):
			return domain.ElicitationResult{Action: domain.Accept}, nil
		case <-ctx.Done():
			return domain.ElicitationResult{}, ctx.Err()
		}
	})
	r.deps.Elicitor = elicitor
}

func (r *rig) asksAndGets(want domain.ElicitationAction) {
	r.duringCalls(func(w ports.Watcher) {
		answer, err := w.Elicit(r.Context(), domain.Elicitation{})
		require.NoError(r, err)
		assert.Equal(r, want, answer.Action)
	})
}

func (r *rig) model(answer func(context.Context, domain.SamplingRequest) (domain.SamplingResult, error)) {
	sampler := mocks.NewMockSampler(r.ctrl)
	sampler.EXPECT().Sample(gomock.Any(), gomock.Any()).AnyTimes().DoAndReturn(answer)
	r.deps.Sampler = sampler
}

func TestElicitationTiming(t *testing.T) {
	scenario(t, "both clocks stand still, and then go on", func(r *rig) {
		r.s.Policy.Timeout, r.s.Policy.MaxTimeout = 10*second, 25*second
		r.person(4 * minute)
		r.asksAndGets(domain.Accept)
		r.start()
		r.fails(r.call(write, job{Take: forever, Beat: second}), domain.ErrOutcomeUnknown, "max_timeout")
		assert.Equal(r, 4*minute+25*second, r.elapsed())
		r.fails(r.call(write, job{Take: forever}), domain.ErrOutcomeUnknown, "(timeout)")
		assert.Equal(r, 8*minute+35*second, r.elapsed())
	})
	scenario(t, "a question left open is dismissed, and its call goes on", func(r *rig) {
		r.s.Policy.Recycle.Idle = second
		r.person(forever)
		r.asksAndGets(domain.Dismiss)
		r.start()
		r.succeeds(r.call(write, job{ID: "a"}))
		r.ran("a@5m0s")
		r.is(domain.Ready, 1)
	})
	scenario(t, "an entry can switch it off", func(r *rig) {
		r.person(0)
		r.s.Policy.Elicitation.Disabled = true
		r.start()
		assert.False(r, r.s.seen().live.Offers.Elicitation)
	})
}

func TestSamplingLimits(t *testing.T) {
	useTool := func(context.Context, domain.SamplingRequest) (domain.SamplingResult, error) {
		return domain.SamplingResult{Content: []domain.Block{domain.ToolUseBlock("1", "t", nil)}}, nil
	}
	scenario(t, "the rate is over all calls, in a sliding minute", func(r *rig) {
		var err error
		r.s.Policy.Sampling.MaxPerMinute = 2
		r.model(useTool)
		r.duringCalls(func(w ports.Watcher) { _, err = w.Sample(r.Context(), domain.SamplingRequest{}) })
		r.start()
		for _, step := range []struct {
			wait    time.Duration
			refused bool
		}{{0, false}, {30 * second, false}, {29 * second, true}, {second, false}, {0, true}} {
			r.pass(step.wait)
			r.succeeds(r.call(read, job{}))
			assert.Equal(r, step.refused, err != nil, "at %v", r.elapsed())
		}
	})
	scenario(t, "tool rounds are counted for each call", func(r *rig) {
		r.s.Policy.Sampling.MaxToolRounds = 2
		r.model(useTool)
		r.duringCalls(func(w ports.Watcher) {
			sample := func(choice string) error {
				_, err := w.Sample(r.Context(), domain.SamplingRequest{Tools: make([]domain.Tool, 1), ToolChoice: choice})
				return err
			}
			r.succeeds(sample(""), sample("auto"))
			require.ErrorContains(r, sample("auto"), "sampling.max_tool_rounds")
			r.succeeds(sample("none"))
		})
		r.start()
		r.succeeds(r.call(read, job{}), r.call(read, job{}))
	})
	scenario(t, "a slow model is cut off, and a panic is contained", func(r *rig) {
		r.s.Policy.Sampling.Model = "fixed"
		r.model(func(ctx context.Context, req domain.SamplingRequest) (domain.SamplingResult, error) {
			assert.Equal(r, "fixed", req.Model)
			assert.Equal(r, 4096, req.MaxTokens)
			<-ctx.Done()
			panic("out of cheese")
		})
		r.duringCalls(func(w ports.Watcher) {
			_, err := w.Sample(r.Context(), domain.ParseSamplingRequest([]byte(`{"maxTokens":5000,"modelPreferences":{"hints":[{"name":"other"}]}}`)))
			require.EqualError(r, err, "sampling failed in the client")
		})
		r.start()
		r.succeeds(r.call(read, job{ID: "a"}))
		r.ran("a@30s")
		assert.Contains(r, r.logged(), "out of cheese")
	})
}

func TestSubscriptions(t *testing.T) {
	updated := domain.ResourceUpdated{Server: "s", URI: "a"}
	scenario(t, "they hold off idleness, and outlive a crash and old age", func(r *rig) {
		r.s.Policy.Recycle = domain.RecycleRule{Idle: minute, MaxLifetime: time.Hour}
		sent := r.record(ports.Subscribe, never)
		r.start()
		r.succeeds(r.host.Server("s").Subscribe(r.Context(), "a"))
		r.pass(10 * minute)
		r.is(domain.Ready, 1)
		r.s.seen().live.crash()
		assert.Contains(r, r.events(), updated)
		r.pass(time.Hour)
		r.is(domain.Ready, 3)
		assert.Equal(r, "a@0s a@10m0s a@1h10m0s ", sent.String())

		r.succeeds(r.host.Server("s").Unsubscribe(r.Context(), "a"))
		r.pass(minute)
		r.is(domain.Dormant, 3)
		r.succeeds(r.host.Server("s").Unsubscribe(r.Context(), "a"))
		r.is(domain.Dormant, 3)

		r.events()
		r.succeeds(r.host.Server("s").Subscribe(r.Context(), "a"))
		assert.NotContains(r, r.events(), updated, "nothing was missed before it began")
	})
	scenario(t, "a refused one holds nothing", func(r *rig) {
		r.s.Policy.Recycle.Idle = minute
		r.record(ports.Subscribe, func() error { return &domain.RPCError{Message: "no"} })
		r.start()
		require.Error(r, r.host.Server("s").Subscribe(r.Context(), "a"))
		r.pass(minute)
		r.is(domain.Dormant, 1)
	})
	scenario(t, "one that cannot be renewed costs no connection", func(r *rig) {
		var refusal error
		r.record(ports.Subscribe, func() error { return refusal })
		r.start()
		r.succeeds(r.host.Server("s").Subscribe(r.Context(), "a"))
		refusal = &domain.Fault{Err: errors.New("HTTP 422"), Answered: true}
		r.succeeds(r.host.Reconnect(r.Context(), "s"))
		assert.Contains(r, r.logged(), `"mcp subscription not renewed" server=s uri=a`)
	})
	scenario(t, "they need the capability", func(r *rig) {
		r.start()
		r.fails(r.host.Server("s").Subscribe(r.Context(), "a"), domain.ErrNotOffered, "resources/subscribe")
	})
	scenario(t, "they are bounded", func(r *rig) {
		r.record(ports.Subscribe, never)
		r.start()
		for i := range 1024 {
			r.succeeds(r.host.Server("s").Subscribe(r.Context(), strconv.Itoa(i)))
		}
		r.fails(r.host.Server("s").Subscribe(r.Context(), "a"), domain.ErrUnavailable, "1024 subscriptions")
		r.succeeds(r.host.Server("s").Subscribe(r.Context(), "0"))
	})
}

func TestRootsChanged(t *testing.T) {
	scenario(t, "it reaches a server that is connecting, and wakes none", func(r *rig) {
		r.deps.Roots, r.s.dialTime, r.s.Policy.Recycle.Idle = mocks.NewMockRoots(r.ctrl), 5*second, minute
		told := r.record(ports.RootsChanged, never)
		r.open()
		started := r.background(func() error { return r.host.Start(r.Context()) })
		r.host.RootsChanged(r.Context())
		assert.Zero(r, r.elapsed())
		r.succeeds(<-started)
		r.pass(2 * minute)
		r.host.RootsChanged(r.Context())
		r.is(domain.Dormant, 1)
		assert.Equal(r, "@5s ", told.String())
	})
}

func TestACallsRootsNeedTrustWhenTheyAreAskedFor(t *testing.T) {
	scenario(t, "it is withdrawn while the call waits", func(r *rig) {
		var asked error
		r.hook(func(ctx context.Context, req ports.Request) error {
			if req.Roots != nil {
				_, asked = req.Roots(ctx)
			}
			return nil
		})
		roots := mocks.NewMockRoots(r.ctrl)
		roots.EXPECT().Roots(gomock.Any(), gomock.Any()).AnyTimes()
		r.s.Policy.Concurrency = domain.Serial
		r.start()
		r.begin(read, job{Take: minute})
		call := r.background(func() error { return r.call(read, job{}, func(o *ports.CallOptions) { o.Roots = roots }) })
		r.s.Policy.Trust = domain.Untrusted
		r.succeeds(r.reload(), <-call)
		require.ErrorContains(r, asked, "not trusted")
	})
}
