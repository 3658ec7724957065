package app_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
)

func onProgress(report func(domain.Progress)) ports.CallOption {
	return func(o *ports.CallOptions) { o.OnProgress = report }
}

func TestToolListsOneServerAndRunsNothing(t *testing.T) {
	scenario(t, "before Start", func(r *rig) {
		other := r.add("other")
		r.open()
		tool, err := r.host.Tool(r.Context(), read)
		r.succeeds(err)
		assert.True(r, tool.ReadOnly)
		_, err = r.host.Tool(r.Context(), "mcp__s__nothing")
		r.fails(err, domain.ErrUnknownTool, "no such tool")
		r.is(domain.Ready, 1)
		r.ran("")
		assert.Empty(r, other.seen().launches)
	})
}

func TestBadCallsStartNothing(t *testing.T) {
	scenario(t, "arguments", func(r *rig) {
		r.settings.Limits = domain.Limits{MessageBytes: 1000, JSONDepth: 2}
		r.open()
		for args, words := range map[string]string{
			`{"a":`:                   "not valid JSON (unexpected end of JSON input). Send one JSON object.",
			`[]`:                      "not a JSON object",
			`{"a":[[]]}`:              "more than 2 deep (settings.limits.json_depth). Send a flatter object.",
			strings.Repeat("1", 1001): "larger than 1000 bytes (settings.limits.message_mb)",
		} {
			_, err := r.host.Call(r.Context(), read, []byte(args))
			r.fails(err, domain.ErrInvalidArguments, words)
		}
		badMeta := func(o *ports.CallOptions) { o.Meta = map[string]json.RawMessage{"k": nil} }
		r.fails(r.call(read, job{}, badMeta), domain.ErrInvalidArguments, `_meta entry "k" is not valid JSON`)
		r.is(domain.Dormant, 0)
		for _, none := range []string{"", " null\n"} {
			_, err := r.host.Call(r.Context(), read, []byte(none))
			r.succeeds(err)
		}
	})
	scenario(t, "names", func(r *rig) {
		r.add("off").Policy.Disabled = true
		r.s.Policy.Tools.Exclude = []string{"write"}
		r.open()
		r.fails(r.call("read", job{}), domain.ErrUnknownTool, "Use a name from the current tool list")
		r.fails(r.call("mcp__off__read", job{}), domain.ErrUnavailable, `"off" is disabled. Enable it in the config`)
		r.is(domain.Dormant, 0)
		r.fails(r.call(write, job{}), domain.ErrUnknownTool, write)
		r.ran("")
	})
}

func TestOrderAndOverlap(t *testing.T) {
	for mode, want := range map[domain.Concurrency]string{
		domain.SerialWrites: "w1@0s r2@2s r4@4s w3@10s w5@20s",
		domain.Serial:       "w1@0s r2@10s w3@20s r4@30s w5@40s",
		domain.Parallel:     "w1@0s r2@2s w3@3s r4@4s w5@5s",
	} {
		scenario(t, fmt.Sprint("mode ", mode), func(r *rig) {
			r.s.Policy.Concurrency = mode
			r.start()
			r.begin(write, job{ID: "w1", Take: 10 * second})
			r.pass(second)
			for _, id := range []string{"r2", "w3", "r4", "w5"} {
				r.pass(second)
				r.begin(map[byte]string{'r': read, 'w': write}[id[0]], job{ID: id, Take: 10 * second})
			}
			r.pass(minute)
			r.ran(want)
		})
	}
	scenario(t, "writes keep their order through a start, a resend and a crash", func(r *rig) {
		r.s.dialTime, r.s.unwritten = second, 1
		r.open()
		r.begin(write, job{ID: "a"})
		r.begin(write, job{ID: "b", End: crash})
		r.begin(write, job{ID: "c"})
		r.succeeds(r.call(write, job{ID: "d"}))
		assert.Regexp(r, `^\[a@\S+ b@\S+ c@\S+ d@\S+\]$`, r.s.seen().ran)
	})
	scenario(t, "a full queue", func(r *rig) {
		r.settings.Limits.QueuedCalls = 2
		r.start()
		r.begin(write, job{ID: "a", Take: minute})
		leaver := r.beginUnder(r.cancelAfter(second), write, job{ID: "b"})
		r.begin(write, job{ID: "c", Take: second})
		r.fails(r.call(write, job{}), domain.ErrUnavailable, "(settings.limits.queued_calls). Try again later")
		assert.Equal(r, domain.Counts{Starts: 1, Calls: 4, Failures: 1, Running: 1, Waiting: 2}, r.status().Counts)
		r.succeeds(r.call(read, job{ID: "r"})) // it need not wait
		r.fails(<-leaver, context.Canceled, "did not run")
		r.succeeds(r.call(write, job{ID: "d"}))
		r.ran("a@0s r@0s c@1m0s d@1m1s")
	})
}

func TestWhatIsSentAgain(t *testing.T) {
	for name, tc := range map[string]struct {
		unwritten int
		job       job
		ctx       func(*rig, time.Duration) context.Context
		kind      error
		words     string
		runs      int
	}{
		"not written":       {unwritten: 1, runs: 1},
		"not written twice": {unwritten: 2, kind: domain.ErrUnavailable, words: `did not run (server unavailable): server "s": the server exited (exit status 1). Try again later.`},
		"died":              {job: job{End: crash}, kind: domain.ErrOutcomeUnknown, words: "(exit status 1). Check its effect", runs: 1},
		"garbled":           {job: job{End: garble}, kind: domain.ErrOutcomeUnknown, words: "answer is not an object", runs: 1},
		"timed out":         {job: job{Take: forever}, kind: domain.ErrOutcomeUnknown, words: "no answer within 5m0s (timeout)", runs: 1},
		"cancelled":         {job: job{Take: forever}, ctx: (*rig).cancelAfter, kind: domain.ErrOutcomeUnknown, words: "context canceled", runs: 1},
		"caller's deadline": {job: job{Take: forever}, ctx: (*rig).within, kind: domain.ErrOutcomeUnknown, words: "deadline exceeded", runs: 1},
	} {
		scenario(t, name, func(r *rig) {
			r.s.unwritten = tc.unwritten
			r.start()
			ctx := r.Context()
			if tc.ctx != nil {
				ctx = tc.ctx(r, second)
			}
			if _, err := r.result(ctx, read, tc.job); tc.kind == nil {
				r.succeeds(err)
			} else if r.fails(err, tc.kind, tc.words); tc.ctx != nil {
				require.ErrorIs(r, err, ctx.Err())
				r.is(domain.Ready, 1)
			}
			r.pass(time.Hour)
			assert.Len(r, r.s.seen().ran, tc.runs)
			assert.Equal(r, domain.Ready, r.status().State)
		})
	}
	scenario(t, "a death is told in the words of the process that died", func(r *rig) {
		r.s.stderr, r.s.callLag = "out of memory", minute
		r.start()
		r.s.set(func() { r.s.stderr = "listening" })
		r.fails(r.call(read, job{End: crash}), domain.ErrOutcomeUnknown, `(exit status 1); stderr: "out of memory"`)
		r.is(domain.Ready, 2)
	})
	scenario(t, "the server's own errors", func(r *rig) {
		r.start()
		result, err := r.result(r.Context(), read, job{ID: "no such file", End: failTool})
		r.succeeds(err)
		assert.True(r, result.IsError)
		assert.Equal(r, "no such file", result.Text())
		refusal, _ := errors.AsType[*domain.RPCError](r.call(read, job{ID: "bad", End: refuse}))
		assert.Equal(r, &domain.RPCError{Code: -32602, Message: "bad", Data: []byte(`{"ID":"bad","Take":0,"Beat":0,"End":2}`)}, refusal)
	})
}

func TestTimeLimits(t *testing.T) {
	for name, tc := range map[string]struct {
		job           job
		option, after time.Duration
		words         string
	}{
		"silence":             {job{Take: forever}, 0, 10 * second, "10s (timeout)"},
		"progress":            {job{Take: 50 * second, Beat: 9 * second}, 0, 50 * second, ""},
		"progress for ever":   {job{Take: forever, Beat: 9 * second}, 0, minute, "1m0s (max_timeout)"},
		"a shorter option":    {job{Take: forever}, second, second, "1s (timeout)"},
		"an option past both": {job{Take: 2 * minute}, 3 * minute, 2 * minute, ""},
	} {
		scenario(t, name, func(r *rig) {
			r.s.Policy.Timeout, r.s.Policy.MaxTimeout, r.s.dialTime = 10*second, minute, 30*second
			r.open()
			if err := r.call(write, tc.job, func(o *ports.CallOptions) { o.Timeout = tc.option }); tc.words == "" {
				r.succeeds(err)
			} else {
				r.fails(err, domain.ErrOutcomeUnknown, tc.words)
				require.ErrorIs(r, err, context.DeadlineExceeded)
			}
			assert.Equal(r, r.s.dialTime+tc.after, r.elapsed())
		})
	}
	scenario(t, "in the queue", func(r *rig) {
		r.s.Policy.Timeout = 10 * second
		r.start()
		r.begin(write, job{ID: "a", Take: minute, Beat: second})
		r.fails(r.call(write, job{}), domain.ErrUnavailable, `still waiting for its turn on server "s": no answer within 10s (timeout)`)
		err := <-r.beginUnder(r.within(second), write, job{})
		r.fails(err, domain.ErrUnavailable, "the caller's time ran out before it was sent")
		require.ErrorIs(r, err, context.DeadlineExceeded)
		r.ran("a@0s")
	})
}

func TestProgress(t *testing.T) {
	scenario(t, "a slow callback gets the latest reports in order, and holds up no one", func(r *rig) {
		r.start()
		var done []float64
		slow := r.background(func() error {
			return r.call(write, job{ID: "a", Take: 1000 * second, Beat: second}, onProgress(func(p domain.Progress) {
				done = append(done, p.Done)
				time.Sleep(time.Hour)
			}))
		})
		r.pass(990 * second)
		r.succeeds(r.call(write, job{ID: "b"}), <-slow)
		r.ran("a@0s b@16m40s")
		require.Len(r, done, 257)
		assert.IsIncreasing(r, done)
		assert.InDelta(r, 1000, done[256], 0)
	})
	scenario(t, "a callback's panic is the caller's, and ends the call", func(r *rig) {
		r.start()
		assert.PanicsWithValue(r, "oops", func() {
			_ = r.call(write, job{Take: forever, Beat: second}, onProgress(func(domain.Progress) { panic("oops") }))
		})
		assert.Zero(r, r.status().Running)
	})
}

func TestBreaker(t *testing.T) {
	hang := job{Take: forever}
	for name, tc := range map[string]struct {
		job        job
		ctx        func(*rig, time.Duration) context.Context
		toolErrors bool
		opens      string
	}{
		"crashes":               {job: job{End: crash}, opens: "3 calls in a row failed to get an answer. Try again in 60 s"},
		"silent timeouts":       {job: hang, opens: "failed to get an answer"},
		"tool errors, opted in": {job: job{End: failTool}, toolErrors: true, opens: "The server is fine: change the arguments"},
		"tool errors":           {job: job{End: failTool}},
		"error replies":         {job: job{End: refuse}, toolErrors: true},
		"garbled answers":       {job: job{End: garble}},
		"timeouts with traffic": {job: job{Take: forever, Beat: second}},
		"cancellations":         {job: hang, ctx: (*rig).cancelAfter},
		"callers' deadlines":    {job: hang, ctx: (*rig).within},
	} {
		scenario(t, name, func(r *rig) {
			r.s.Policy.Timeout, r.s.Policy.MaxTimeout, r.s.Policy.Breaker.ToolErrors = 5*second, 10*second, tc.toolErrors
			r.start()
			r.s.set(func() { r.s.mute = tc.job == hang })
			var calls []<-chan error
			for range 3 {
				ctx := r.Context()
				if tc.ctx != nil {
					ctx = tc.ctx(r, second)
				}
				if tc.job.End == crash {
					r.fails(r.call(read, tc.job), domain.ErrOutcomeUnknown, "exit status 1")
				} else {
					calls = append(calls, r.beginUnder(ctx, read, tc.job))
				}
			}
			for _, call := range calls {
				require.NotErrorIs(r, <-call, domain.ErrCircuitOpen)
			}
			if err := r.call(read, job{}); tc.opens == "" {
				r.succeeds(err)
			} else {
				r.fails(err, domain.ErrCircuitOpen, tc.opens)
				assert.Len(r, r.s.seen().ran, 3)
			}
		})
	}
	scenario(t, "one crash is one strike", func(r *rig) {
		r.s.Policy.Breaker.Threshold = 2
		r.start()
		calls := []<-chan error{r.begin(read, hang), r.begin(read, hang), r.begin(read, job{End: crash})}
		for _, call := range calls {
			r.fails(<-call, domain.ErrOutcomeUnknown, "exit status 1")
		}
		assert.Zero(r, r.elapsed())
		assert.Equal(r, domain.BreakerClosed, r.status().Breaker)
	})

	opened := func(r *rig) {
		r.s.Policy.Breaker.Threshold = 1
		r.start()
		r.fails(r.call(read, job{End: crash}), domain.ErrOutcomeUnknown, "exit status 1")
		assert.Equal(r, domain.BreakerOpen, r.status().Breaker)
	}
	scenario(t, "one call probes at a time", func(r *rig) {
		opened(r)
		for _, end := range []ending{crash, succeed} {
			r.pass(minute - second)
			r.fails(r.call(read, job{}), domain.ErrCircuitOpen, "Try again in 1 s")
			r.pass(second)
			require.ErrorIs(r, <-r.beginUnder(r.cancelAfter(second), read, hang), context.Canceled) // a probe that says nothing
			probe := r.begin(read, job{Take: second, End: end})
			r.fails(r.call(read, job{}), domain.ErrCircuitOpen, "another call is testing")
			assert.Equal(r, end == succeed, <-probe == nil)
		}
		assert.Equal(r, domain.BreakerClosed, r.status().Breaker)
	})
	scenario(t, "a newly proven connection closes it", func(r *rig) {
		r.s.Policy.Keepalive = 5 * second
		opened(r)
		r.pass(7 * second)
		r.succeeds(r.call(read, job{}))
	})
	scenario(t, "so does Reconnect", func(r *rig) {
		opened(r)
		r.succeeds(r.host.Reconnect(r.Context(), "s"), r.call(read, job{}))
	})
}
