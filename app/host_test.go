package app_test

import (
	"context"
	"errors"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/mocks"
)

func TestStart(t *testing.T) {
	scenario(t, "only a required server's failure is an error", func(r *rig) {
		r.add("broken").Err = errors.New("line 3")
		r.add("crashing").dialErr = errCrash
		r.add("off").Policy = domain.Policy{Required: true, Disabled: true}
		needed := r.add("needed")
		needed.Policy.Required, needed.dialErr = true, errMissing
		r.open()
		err := r.host.Start(r.Context())
		require.ErrorIs(r, err, domain.ErrUnavailable)
		require.EqualError(r, err, `required server "needed" is parked: connecting: no such command. A person must fix that first; the next retry is in 30 s`)
		assert.Equal(r, []string{read, write}, r.toolNames())
		assert.Zero(r, r.elapsed())
	})
	scenario(t, "its context bounds only the wait", func(r *rig) {
		r.add("quick")
		r.s.dialTime = 10 * second
		r.open()
		started := r.background(func() error { return r.host.Start(r.within(second)) })
		r.succeeds(r.call("mcp__quick__read", job{}))
		require.ErrorIs(r, <-started, context.DeadlineExceeded)
		r.succeeds(r.host.Start(r.Context()))
		r.is(domain.Ready, 1)
	})
	scenario(t, "the sweep comes first, once, and its failure stops nothing", func(r *rig) {
		sweeper := mocks.NewMockSweeper(r.ctrl)
		sweeper.EXPECT().Sweep().DoAndReturn(func() error {
			assert.Empty(r, r.s.seen().launches)
			return errors.New("pid 7 is left")
		})
		r.deps.Sweeper = sweeper
		r.start()
		r.is(domain.Ready, 1)
		assert.Contains(r, r.logged(), "pid 7 is left")
	})
}

func TestReconnect(t *testing.T) {
	reconnect := func(r *rig) <-chan error {
		return r.background(func() error { return r.host.Reconnect(r.Context(), "s") })
	}
	scenario(t, "running calls finish, new ones wait, and requests coalesce", func(r *rig) {
		r.start()
		require.ErrorIs(r, <-r.beginUnder(r.cancelAfter(second), read, job{ID: "abandoned", Take: forever}), domain.ErrOutcomeUnknown)
		running := r.begin(write, job{ID: "old", Take: 9 * second})
		first, again := reconnect(r), reconnect(r)
		r.succeeds(r.call(read, job{ID: "new"}), <-running, <-first, <-again)
		r.ran("abandoned@0s old@1s new@10s")
		r.is(domain.Ready, 2)
	})
	scenario(t, "a crash of the running call does not put it off", func(r *rig) {
		r.start()
		r.begin(write, job{Take: second, End: crash})
		r.succeeds(<-reconnect(r))
		assert.Equal(r, second, r.elapsed())
		assert.Contains(r, r.logged(), `level=WARN msg="mcp server stopping"`)
	})
	scenario(t, "it wakes a parked server, and reports how that went", func(r *rig) {
		r.s.dialErr = errMissing
		r.start()
		r.fails(<-reconnect(r), domain.ErrUnavailable, "no such command")
		r.s.set(func() { r.s.dialErr = nil })
		r.succeeds(<-reconnect(r))
		r.is(domain.Ready, 3)
	})
	scenario(t, "what it cannot wake", func(r *rig) {
		r.s.Policy.Disabled = true
		r.start()
		r.fails(<-reconnect(r), domain.ErrUnavailable, "disabled")
		r.fails(r.host.Reconnect(r.Context(), "t"), domain.ErrUnavailable, `the config has no server "t"`)
		r.is(domain.Disabled, 0)
	})
}

func TestShutdown(t *testing.T) {
	scenario(t, "calls under way finish, and nothing new begins", func(r *rig) {
		unused := r.add("other")
		r.open()
		running, queued := r.begin(write, job{Take: minute}), r.begin(write, job{Take: minute})
		done := r.background(func() error { return r.host.Shutdown(r.Context()) })
		r.fails(r.call(read, job{}), domain.ErrUnavailable, "the host is closed")
		r.fails(r.host.Start(r.Context()), domain.ErrClosed, "closed")
		r.fails(r.host.Reconnect(r.Context(), "other"), domain.ErrClosed, "closed")
		r.succeeds(<-running, <-queued, <-done)
		r.is(domain.Stopped, 1)
		assert.Empty(r, unused.seen().launches)
	})
	scenario(t, "it closes when its context ends", func(r *rig) {
		r.start()
		running := r.begin(write, job{Take: forever})
		require.ErrorIs(r, r.host.Shutdown(r.within(second)), context.DeadlineExceeded)
		r.fails(<-running, domain.ErrOutcomeUnknown, "the host is closed")
		r.is(domain.Stopped, 1)
	})
}

func TestClose(t *testing.T) {
	scenario(t, "it ends every state, in parallel, for good", func(r *rig) {
		r.add("backing off").dialErr = errCrash
		r.add("connecting").dialTime = forever
		r.add("parked").dialErr = errMissing
		r.add("ready").closeTime, r.s.closeTime = 3*second, 3*second
		r.open()
		started := r.background(func() error { return r.host.Start(r.Context()) })
		running, queued := r.begin(write, job{Take: forever}), r.begin(write, job{})
		waking := r.begin("mcp__connecting__read", job{})

		r.succeeds(r.host.Close(), r.host.Close())
		assert.Equal(r, 3*second, r.elapsed())
		r.fails(<-running, domain.ErrOutcomeUnknown, "the host is closed")
		for _, err := range []error{<-started, <-queued, <-waking, r.call(read, job{}), r.host.Reconnect(r.Context(), "s")} {
			r.fails(err, domain.ErrUnavailable, "the host is closed")
			require.ErrorIs(r, err, domain.ErrClosed)
		}
		r.pass(forever)
		assert.Empty(r, r.host.Tools())
		for _, status := range r.host.Status() {
			assert.Equal(r, domain.Stopped, status.State)
			assert.Equal(r, 1, status.Starts)
			assert.Nil(r, r.servers[status.Server].seen().live)
		}
	})
	scenario(t, "a yes that comes after it starts nothing", func(r *rig) {
		r.distrust(answer(minute, domain.AllowOnce, nil))
		r.startAndRecycle()
		asking := r.begin(write, job{})
		r.succeeds(r.host.Close())
		r.fails(<-asking, domain.ErrClosed, "did not run")
		r.is(domain.Stopped, 1)
	})
	scenario(t, "it is bounded, and names what would not stop", func(r *rig) {
		r.add("hung").closeTime = forever
		r.add("leaky").closeErr = errors.New("pid 7 would not end")
		r.start()
		for range 2 {
			require.EqualError(r, r.host.Close(), "server \"hung\": it did not stop within 18s\nserver \"leaky\": pid 7 would not end")
		}
		assert.Equal(r, 18*second, r.elapsed())
		r.pass(forever)
	})
}
