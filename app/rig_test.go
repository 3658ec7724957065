package app_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"
	"go.uber.org/mock/gomock"

	"github.com/mcpvisor/mcpvisor/app"
	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/mocks"
	"github.com/mcpvisor/mcpvisor/ports"
)

const (
	second, minute = time.Second, time.Minute
	forever        = 1000 * time.Hour

	read, write = "mcp__s__read", "mcp__s__write"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

// A rig is a host with fake servers, on a fake clock. A test adjusts s, settings
// and deps, and then calls open or start.
type rig struct {
	*testing.T
	s        *fake // the server named "s"
	settings domain.Settings
	deps     app.Deps
	host     *app.Host

	ctrl    *gomock.Controller
	servers map[string]*fake
	began   time.Time
	slept   atomic.Int64 // how far the wall clock is ahead
	log     textLog
	feed    <-chan domain.Event
}

// scenario runs test in a bubble, which fails if a goroutine outlives the host.
func scenario(t *testing.T, name string, test func(r *rig)) {
	t.Run(name, func(t *testing.T) {
		synctest.Test(t, func(t *testing.T) {
			r := &rig{T: t, ctrl: gomock.NewController(t), servers: map[string]*fake{}, began: time.Now()}
			r.s = r.add("s")
			dialer := mocks.NewMockDialer(r.ctrl)
			dialer.EXPECT().Dial(gomock.Any(), gomock.Any()).AnyTimes().DoAndReturn(func(ctx context.Context, target ports.Target) (ports.Conn, error) {
				return r.servers[target.ID.Server].dial(ctx, target)
			})
			r.deps = app.Deps{
				Dialers: app.Dialers{Local: dialer, Remote: dialer},
				Logger:  slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{Level: slog.LevelDebug})),
				System: app.System{
					Environment: func() domain.Environment { return domain.Environment{Entries: []string{"PATH=/bin", "OTHER=other"}} },
					WallClock:   func() time.Time { return time.Now().Add(time.Duration(r.slept.Load())) },
				},
			}
			defer func() { _ = r.host.Close() }()
			test(r)
		})
	})
}

func (r *rig) add(name string) *fake {
	f := &fake{rig: r, tools: []string{readTool, writeTool}}
	f.Endpoint.Command, r.servers[name] = name, f
	return f
}

func (r *rig) open() {
	config := domain.Config{Servers: map[string]domain.Server{}, Settings: r.settings}
	for name, f := range r.servers {
		config.Servers[name] = f.Server
	}
	r.host = app.NewHost(config, r.deps)
	r.feed = r.host.Events(context.Background())
}

func (r *rig) start() {
	r.open()
	require.NoError(r, r.host.Start(r.Context()))
}

func (r *rig) elapsed() time.Duration { return time.Since(r.began) }

// pass lets d go by, and all that follows from it happen.
func (r *rig) pass(d time.Duration) { synctest.Sleep(d) }

// within returns a context with a deadline, and cancelAfter one that is cancelled.
func (r *rig) within(d time.Duration) context.Context {
	ctx, cancel := context.WithTimeout(r.Context(), d)
	r.Cleanup(cancel)
	return ctx
}

func (r *rig) cancelAfter(d time.Duration) context.Context {
	ctx, cancel := context.WithCancel(r.Context())
	after(d, cancel)
	return ctx
}

// after is time.AfterFunc without a timer that is already due. A bubble runs
// those on the spot, and two at once have crashed the race detector.
func after(d time.Duration, f func()) {
	if d > 0 {
		time.AfterFunc(d, f)
	} else {
		go f()
	}
}

func (r *rig) call(tool string, j job, opts ...ports.CallOption) error {
	_, err := r.result(r.Context(), tool, j, opts...)
	return err
}

func (r *rig) result(ctx context.Context, tool string, j job, opts ...ports.CallOption) (*domain.Result, error) {
	args, _ := json.Marshal(j)
	return r.host.Call(ctx, tool, args, opts...)
}

// begin returns once the call can get no further. Its error follows on the channel.
func (r *rig) begin(tool string, j job) <-chan error { return r.beginUnder(r.Context(), tool, j) }

func (r *rig) beginUnder(ctx context.Context, tool string, j job) <-chan error {
	return r.background(func() error {
		_, err := r.result(ctx, tool, j)
		return err
	})
}

func (r *rig) background(work func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	synctest.Wait()
	return done
}

// status returns that of "s", so other servers' names must sort before it.
func (r *rig) status() domain.Status {
	synctest.Wait()
	all := r.host.Status()
	return all[len(all)-1]
}

// events returns those since the last time.
func (r *rig) events() (events []domain.Event) {
	for synctest.Wait(); len(r.feed) > 0; {
		events = append(events, <-r.feed)
	}
	return events
}

// logged waits, since a line may be written by another goroutine than the one that caused it.
func (r *rig) logged() string {
	synctest.Wait()
	return r.log.String()
}

func (r *rig) succeeds(errs ...error) {
	r.Helper()
	for _, err := range errs {
		require.NoError(r, err)
	}
}

// fails checks an error's kind and words. No error says both that it ran and that it did not.
func (r *rig) fails(err, kind error, words string) {
	r.Helper()
	require.ErrorIs(r, err, kind)
	require.ErrorContains(r, err, words)
	if assert.ObjectsAreEqual(kind, domain.ErrOutcomeUnknown) {
		assert.NotErrorIs(r, err, domain.ErrUnavailable)
	} else {
		assert.NotErrorIs(r, err, domain.ErrOutcomeUnknown)
	}
}

// is checks the state of "s", and how often it was launched.
func (r *rig) is(state domain.State, launches int) {
	r.Helper()
	assert.Equal(r, state, r.status().State, "at %v", r.elapsed())
	assert.Len(r, r.s.seen().launches, launches, "launches at %v", r.elapsed())
}

// ran checks which jobs reached "s" and when, as in "a@0s b@5s".
func (r *rig) ran(want string) {
	r.Helper()
	assert.Equal(r, want, strings.Join(r.s.seen().ran, " "))
}

// textLog collects what is written to it.
type textLog struct {
	mu   sync.Mutex
	text strings.Builder
}

func (l *textLog) Write(p []byte) (int, error) {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.Write(p)
}

func (l *textLog) Close() error { return nil }

func (l *textLog) String() string {
	l.mu.Lock()
	defer l.mu.Unlock()
	return l.text.String()
}
