package app_test

import (
	"context"
	"errors"
	"fmt"
	"net"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/mock/gomock"

	"github.com/mcpvisor/mcpvisor/app"
	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/mocks"
	"github.com/mcpvisor/mcpvisor/ports"
)

// profile adds a profile with these fakes. The host's own are never started.
func (r *rig) profile(name string, servers ...string) *app.Profile {
	config := domain.Config{Servers: map[string]domain.Server{}}
	for _, server := range servers {
		config.Servers[server] = r.servers[server].Server
	}
	p, err := r.host.AddProfile(name, config, app.ProfileOptions{LocalServers: true})
	require.NoError(r, err)
	return p
}

func (r *rig) beginIn(p *app.Profile, tool string, j job) <-chan error {
	return r.background(func() error {
		_, err := p.Call(r.Context(), tool, fmt.Appendf(nil, `{"ID":%q,"Take":%d,"End":%d}`, j.ID, j.Take, j.End))
		return err
	})
}

type socketFunc func() error

func (f socketFunc) DialContext(context.Context, string, string) (net.Conn, error) { return nil, f() }

func TestProfiles(t *testing.T) {
	scenario(t, "one profile cannot hold all the start slots", func(r *rig) {
		var hung []string
		for i := range 20 {
			hung = append(hung, fmt.Sprint("hung", i))
			r.add(hung[i]).dialTime = forever
		}
		r.open()
		hog := r.profile("hog", hung...)
		r.background(func() error { return hog.Start(r.Context()) })
		r.succeeds(r.profile("other", "s").Start(r.Context()))
		assert.Zero(r, r.elapsed())
	})
	scenario(t, "removal lets calls finish, and frees the name", func(r *rig) {
		r.open()
		p := r.profile("a", "s")
		_, err := r.host.AddProfile("a", domain.Config{}, app.ProfileOptions{})
		require.ErrorContains(r, err, "already")
		running := r.beginIn(p, write, job{Take: 5 * second})
		r.succeeds(r.host.RemoveProfile(r.Context(), "a", false), <-running)
		assert.Nil(r, r.s.seen().live)
		assert.Empty(r, p.Tools())
		require.ErrorIs(r, p.Reload(r.Context(), domain.Config{}), domain.ErrRemoved)
		r.succeeds(<-r.beginIn(r.profile("a", "s"), read, job{}))
	})
	scenario(t, "a name is taken until its purge has ended", func(r *rig) {
		purger := mocks.NewMockPurger(r.ctrl)
		purger.EXPECT().Purge(gomock.Any(), "a").DoAndReturn(func(context.Context, string) error { time.Sleep(second); return nil })
		r.deps.Purgers = []ports.Purger{purger}
		r.open()
		purging := r.background(func() error { return r.host.RemoveProfile(r.Context(), "a", true) })
		_, err := r.host.AddProfile("a", domain.Config{}, app.ProfileOptions{})
		require.ErrorContains(r, err, "already")
		r.succeeds(<-purging)
		r.profile("a")
	})
	scenario(t, "a purge waits for a write that is under way", func(r *rig) {
		var writes textLog
		cache, purger := mocks.NewMockToolCache(r.ctrl), mocks.NewMockPurger(r.ctrl)
		cache.EXPECT().Load(gomock.Any(), gomock.Any()).Return(nil, errors.New("no entry"))
		cache.EXPECT().Store(gomock.Any(), gomock.Any(), gomock.Any()).Times(2).Do(func(context.Context, domain.CacheKey, *domain.Snapshot) error {
			time.Sleep(second)
			fmt.Fprint(&writes, "store ")
			return nil
		})
		purger.EXPECT().Purge(gomock.Any(), "a").Do(func(context.Context, string) error { fmt.Fprint(&writes, "purge"); return nil })
		r.deps.Cache, r.deps.Purgers = cache, []ports.Purger{purger}
		r.open()
		p := r.profile("a", "s")
		r.succeeds(p.Start(r.Context()))
		refresh := r.background(func() error { return p.Server("s").Refresh(r.Context()) })
		r.succeeds(r.host.RemoveProfile(r.Context(), "a", true), <-refresh)
		assert.Equal(r, "store store purge", writes.String())
	})
	scenario(t, "equal listings are held once, unless the rules differ", func(r *rig) {
		r.open()
		toolsOf := func(name string) []domain.Tool {
			p := r.profile(name, "s")
			r.succeeds(p.Start(r.Context()))
			defer func() { r.s.seen().live.end(errCrash); r.s.set(func() { r.s.history.live = nil }) }()
			return p.Tools()
		}
		a, b := toolsOf("a"), toolsOf("b")
		assert.Same(r, &a[0].Raw[0], &b[0].Raw[0])
		r.s.Policy.Tools.Include = []string{}
		assert.Empty(r, toolsOf("c"))
		r.s.Policy.Tools.Include = nil
		r.s.set(func() { r.s.tools = []string{writeTool} })
		assert.Len(r, toolsOf("d"), 1)
	})
	scenario(t, "a profile hears only its own events", func(r *rig) {
		r.add("t")
		r.open()
		a, b := r.profile("a", "s"), r.profile("b", "t")
		events := a.Events(r.Context())
		r.succeeds(b.Start(r.Context()))
		assert.Empty(r, events)
		r.succeeds(a.Start(r.Context()))
		assert.NotEmpty(r, events)
	})
}

// The fake fails any of these in which two of its processes live at once.
func TestSharedConnections(t *testing.T) {
	two := func(r *rig) (a, b *app.Profile) {
		r.s.Policy.Shared = true
		r.open()
		return r.profile("a", "s"), r.profile("b", "s")
	}
	scenario(t, "writes from both run one at a time", func(r *rig) {
		r.s.dialTime = second
		a, b := two(r)
		first, second := r.beginIn(a, write, job{ID: "w", Take: 5 * second}), r.beginIn(b, write, job{ID: "w", Take: 5 * second})
		r.succeeds(<-first, <-second)
		r.ran("w@1s w@6s")
		assert.Len(r, r.s.seen().launches, 1)
	})
	scenario(t, "a write that waits for the other's is judged by the new rules", func(r *rig) {
		a, b := two(r)
		running, waiting := r.beginIn(a, write, job{ID: "a", Take: second}), r.beginIn(b, write, job{ID: "b"})
		r.s.Policy.Trust = domain.Untrusted
		r.succeeds(b.Reload(r.Context(), domain.Config{Servers: map[string]domain.Server{"s": r.s.Server}}), <-running)
		r.fails(<-waiting, domain.ErrDenied, "needs approval")
		r.ran("a@0s")
	})
	scenario(t, "socket dialers that only look alike share nothing", func(r *rig) {
		var dials atomic.Int32
		r.deps.Dialers.Remote = dialFunc(func(ctx context.Context, target ports.Target) (ports.Conn, error) {
			dials.Add(1)
			return r.servers[target.ID.Profile].dial(ctx, target)
		})
		r.add("a")
		r.add("b")
		r.open()
		entry := domain.Server{Endpoint: domain.Endpoint{URL: "http://127.0.0.1/"}, Policy: domain.Policy{Shared: true}}
		for _, name := range []string{"a", "b"} {
			sockets := socketFunc(func() error { return errors.New(name) })
			p, err := r.host.AddProfile(name, domain.Config{Servers: map[string]domain.Server{"s": entry}}, app.ProfileOptions{Sockets: sockets})
			r.succeeds(err, p.Start(r.Context()))
		}
		assert.EqualValues(r, 2, dials.Load())
	})
	scenario(t, "the last to leave stops it", func(r *rig) {
		a, b := two(r)
		r.succeeds(a.Start(r.Context()), b.Start(r.Context()), r.host.RemoveProfile(r.Context(), "a", false))
		r.succeeds(<-r.beginIn(b, read, job{}))
		assert.Len(r, r.s.seen().launches, 1)
		r.succeeds(r.host.RemoveProfile(r.Context(), "b", false))
		assert.Nil(r, r.s.seen().live)
	})
	scenario(t, "a crash is followed by one launch for both", func(r *rig) {
		r.s.closeTime = second
		a, b := two(r)
		r.succeeds(<-r.beginIn(a, read, job{}), <-r.beginIn(b, read, job{}))
		r.fails(<-r.beginIn(a, write, job{End: crash}), domain.ErrOutcomeUnknown, "exited")
		r.succeeds(<-r.beginIn(b, read, job{}), <-r.beginIn(a, read, job{}))
		assert.Len(r, r.s.seen().launches, 2)
	})
	scenario(t, "an age limit waits for the other's call", func(r *rig) {
		r.s.Policy.Recycle.MaxLifetime = minute
		a, b := two(r)
		r.succeeds(a.Start(r.Context()))
		r.pass(50 * second)
		long := r.beginIn(b, read, job{ID: "long", Take: 20 * second})
		r.pass(15 * second)
		r.succeeds(<-r.beginIn(a, read, job{ID: "next"}), <-long)
		r.ran("long@50s next@1m10s")
		assert.Len(r, r.s.seen().launches, 2)
	})
	scenario(t, "a dial that its starter gives up is made again for the other", func(r *rig) {
		r.s.dialTime = 5 * second
		a, b := two(r)
		r.beginIn(a, read, job{})
		waiting := r.beginIn(b, read, job{})
		_ = r.host.RemoveProfile(r.within(second), "a", false)
		r.succeeds(<-waiting)
	})
}
