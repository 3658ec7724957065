package e2e_test

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/test/rig"
	"github.com/mcpvisor/mcpvisor/test/testserver"
)

// forgetful returns a server that answers an unknown session with this status.
func forgetful(status int) *testserver.HTTP {
	return &testserver.HTTP{Expired: func(w http.ResponseWriter, id string) {
		w.Header().Set("Content-Type", "application/json")
		w.WriteHeader(status)
		fmt.Fprint(w, rpcError(cmp.Or(id, "null"), -32000, map[int]string{200: "Invalid session ID", 400: "Bad Request", 404: "Not Found"}[status]))
	}}
}

// runs counts the times that a tool ran with this key.
func runs(server *testserver.HTTP, tool, key string) int {
	return len(slices.DeleteFunc(server.Ledger.Entries(tool), func(other string) bool { return other != key }))
}

// countedWrite makes a write, and checks that its outcome is true to how often it ran.
func countedWrite(t *testing.T, host *mcpvisor.Host, server *testserver.HTTP, key string) error {
	_, err := host.Call(t.Context(), write, args{Key: key}.JSON())
	switch count := runs(server, "write", key); {
	case err == nil:
		assert.Equal(t, 1, count, key)
	case errors.Is(err, mcpvisor.ErrOutcomeUnknown):
		assert.LessOrEqual(t, count, 1, key)
	default:
		assert.Zero(t, count, "%s: %v", key, err)
	}
	return err
}

// abortNextCall ends the next call's response before it begins. first may let the tool run.
func abortNextCall(server *testserver.HTTP, first func(run func())) {
	server.Intercept(func(w http.ResponseWriter, _ *http.Request, method string, serve func(http.ResponseWriter)) {
		if method != "tools/call" {
			serve(w)
			return
		}
		server.Intercept(nil)
		first(func() { serve(httptest.NewRecorder()) })
		panic(http.ErrAbortHandler)
	})
}

// stateLosses closes the host, and counts the ServerStateLost events.
func stateLosses(t *testing.T, host *mcpvisor.Host, events <-chan mcpvisor.Event) (losses int) {
	require.NoError(t, host.Close())
	for event := range events {
		if _, lost := event.(mcpvisor.ServerStateLost); lost {
			losses++
		}
	}
	return losses
}

func TestAnExpiredSessionIsReplaced(t *testing.T) {
	t.Parallel()
	for _, status := range []int{404, 400, 200} {
		t.Run(strconv.Itoa(status), func(t *testing.T) {
			t.Parallel()
			server := forgetful(status)
			host := reach(t, server)
			answerInstead(server, http.MethodGet, httpError(405, "")) // so that only a call can find out
			events := host.Events(t.Context())
			restart := func() {
				rig.Text(t, host, read, nil)
				server.Restart()
			}

			restart()
			assert.Equal(t, "r", rig.Text(t, host, read, args{Key: "r"}.JSON()))
			restart()
			if err := countedWrite(t, host, server, "one"); status == http.StatusOK {
				require.ErrorIs(t, err, mcpvisor.ErrOutcomeUnknown)
			} else {
				require.NoError(t, err)
			}

			restart()
			var callers sync.WaitGroup
			var failures atomic.Int32
			for i := range 30 {
				callers.Go(func() {
					if countedWrite(t, host, server, strconv.Itoa(i)) != nil {
						failures.Add(1)
					}
				})
			}
			callers.Wait()
			if status != http.StatusOK {
				assert.Less(t, failures.Load(), int32(15), "only a call that stalls for a second is left in doubt")
			}
			require.NoError(t, countedWrite(t, host, server, "last"))
			assert.Equal(t, 4, host.Status()[0].Starts)
			assert.Equal(t, 3, stateLosses(t, host, events))
		})
	}
}

func TestAnExpiryIsFoundOnAServerThatAnswersAnyPing(t *testing.T) {
	t.Parallel()
	server := forgetful(400)
	host := reach(t, server)
	answerInstead(server, "ping", httpError(200, `{"jsonrpc":"2.0","id":null,"result":{}}`))
	rig.Text(t, host, read, nil)
	server.Restart()
	require.NoError(t, countedWrite(t, host, server, "k"))
}

func TestARefusedCallLeavesTheSessionAlone(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		answer http.HandlerFunc
		kind   error // nil for the server's own error
	}{
		"400":                        {httpError(400, "bad input"), mcpvisor.ErrUnavailable},
		"400 with an error":          {httpError(400, rpcError("null", -32602, "bad input")), nil},
		"a session of the tool's":    {httpError(200, rpcError("null", -32603, "browser session not found")), nil},
		"403":                        {httpError(403, ""), mcpvisor.ErrUnavailable},
		"404 for an unknown method":  {httpError(404, rpcError("null", -32601, "method not found")), nil},
		"422":                        {httpError(422, ""), mcpvisor.ErrUnavailable},
		"a proxy's 408":              {httpError(408, ""), mcpvisor.ErrOutcomeUnknown},
		"500":                        {httpError(500, ""), mcpvisor.ErrOutcomeUnknown},
		"502":                        {httpError(502, ""), mcpvisor.ErrOutcomeUnknown},
		"a page in place of a reply": {httpError(200, "maintenance"), mcpvisor.ErrOutcomeUnknown},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			server := &testserver.HTTP{OnPing: testserver.Refuse}
			host := reach(t, server)
			sent := answerInstead(server, "tools/call", tc.answer)
			if err := countedWrite(t, host, server, "k"); tc.kind == nil {
				require.ErrorAs(t, err, new(*mcpvisor.RPCError))
			} else {
				require.ErrorIs(t, err, tc.kind)
			}
			server.Intercept(nil)
			rig.Text(t, host, write, nil)
			assert.EqualValues(t, 1, sent.Load())
			assert.Equal(t, 1, host.Status()[0].Starts)
		})
	}
}

func TestRevokedCredentialsPark(t *testing.T) {
	t.Parallel()
	for _, status := range []int{401, 403} {
		for _, server := range []*testserver.HTTP{{}, {OldSSE: true}, {Stateless: true}} {
			host := reach(t, server)
			rig.Text(t, host, read, nil)
			answerInstead(server, "*", httpError(status, ""))
			require.ErrorIs(t, countedWrite(t, host, server, "k"), mcpvisor.ErrUnavailable)
			assert.Contains(t, rig.AwaitState(t, host, mcpvisor.Parked).Reason, "HTTP "+strconv.Itoa(status))
			assert.Empty(t, host.Tools())
		}
	}
}

func TestRetryAfterIsObeyed(t *testing.T) {
	t.Parallel()
	for status, tc := range map[int]struct {
		header string
		kind   error
	}{
		429: {"300", mcpvisor.ErrUnavailable},
		503: {time.Now().Add(5 * time.Minute).UTC().Format(http.TimeFormat), mcpvisor.ErrOutcomeUnknown},
	} {
		server := &testserver.HTTP{}
		host := reach(t, server)
		pause := func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Retry-After", tc.header)
			w.WriteHeader(status)
		}
		sent := answerInstead(server, http.MethodPost, pause)
		require.ErrorIs(t, countedWrite(t, host, server, "refused"), tc.kind)
		var failure *mcpvisor.CallError
		require.ErrorAs(t, countedWrite(t, host, server, "later"), &failure)
		require.ErrorContains(t, failure, "asked for a pause")
		assert.EqualValues(t, 1, sent.Load())
		assert.WithinDuration(t, time.Now().Add(5*time.Minute), failure.RetryAt, time.Minute)
		assert.WithinDuration(t, failure.RetryAt, refusedStart(t, entryAt(serveHTTP(t, pause)), "pause").NextRetry, time.Minute)
	}
}

func TestCallsNeedNoGETStream(t *testing.T) {
	t.Parallel()
	for name, answer := range map[string]http.HandlerFunc{
		"405": httpError(405, ""), "404": httpError(404, ""), "401": httpError(401, ""), "a page": httpError(200, "hello"),
		"cut":            func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
		"never answered": func(_ http.ResponseWriter, r *http.Request) { <-r.Context().Done() },
	} {
		server := &testserver.HTTP{}
		asked := answerInstead(server, http.MethodGet, answer)
		host := reach(t, server)
		rig.Eventually(t, "the stream is asked for", func() bool { return asked.Load() > 0 })
		require.NoError(t, countedWrite(t, host, server, "k"), name)
		assert.Equal(t, 1, host.Status()[0].Starts, name)
	}
}

// The cases share one wait for the first backoff.
func TestStreamsOfNoticesComeBack(t *testing.T) {
	t.Parallel()
	var checks []func()
	for _, tc := range []struct {
		server  *testserver.HTTP
		restart bool
		opened  string // in the ledger
		losses  int
	}{
		{&testserver.HTTP{}, false, "stream", 0},
		{&testserver.HTTP{}, true, "stream", 1},
		{&testserver.HTTP{OldSSE: true}, true, "session", 1},
		{&testserver.HTTP{Stateless: true}, true, "listen", 0},
	} {
		server := tc.server
		streams, cut := context.WithCancel(t.Context())
		server.Ledger = rig.Ledger(t)
		host := rig.Started(t, rig.Servers{"s": entryAt(serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
			if r.Method == http.MethodGet && streams.Err() == nil {
				ctx, cancel := context.WithCancel(r.Context())
				defer cancel()
				defer context.AfterFunc(streams, cancel)()
				r = r.WithContext(ctx)
			}
			server.ServeHTTP(w, r)
		}))})
		events := host.Events(t.Context())
		opened := func(times int) {
			rig.Eventually(t, "the stream is open", func() bool { return len(server.Ledger.Entries(tc.opened)) == times })
		}
		listed := func(name string) {
			rig.Eventually(t, name+" is listed", func() bool { return slices.Contains(rig.Names(host), "mcp__s__"+name) })
		}
		opened(1)
		if cut(); tc.restart {
			server.Restart()
		} else {
			rig.Text(t, host, write, args{AddTool: `{"name":"missed"}`}.JSON())
		}
		checks = append(checks, func() {
			if opened(2); !tc.restart {
				listed("missed")
			}
			rig.Text(t, host, write, args{AddTool: `{"name":"new"}`}.JSON())
			listed("new")
			assert.Equal(t, tc.losses, stateLosses(t, host, events))
		})
	}
	for _, check := range checks {
		check()
	}
}

func TestACutReadIsSentAgainOnlyIfTrusted(t *testing.T) {
	t.Parallel()
	for _, trust := range []mcpvisor.Trust{mcpvisor.TrustFull, mcpvisor.Untrusted} {
		for _, restarts := range []bool{false, true} {
			server := &testserver.HTTP{}
			entry := listen(t, server)
			entry.Policy.Trust = trust
			host := rig.Started(t, rig.Servers{"s": entry})
			rig.Text(t, host, read, nil)
			abortNextCall(server, func(run func()) {
				if run(); restarts {
					server.Restart()
				}
			})
			if _, err := host.Call(t.Context(), read, args{Key: "k"}.JSON()); trust == mcpvisor.TrustFull {
				require.NoError(t, err)
				assert.Equal(t, 2, runs(server, "read", "k"))
			} else {
				require.ErrorIs(t, err, mcpvisor.ErrOutcomeUnknown)
				assert.Equal(t, 1, runs(server, "read", "k"))
			}
		}
	}
}

func TestANumberedStreamIsResumedNotRepeated(t *testing.T) {
	t.Parallel()
	server, answers := &testserver.HTTP{}, make(chan string, 1)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, method string, serve func(http.ResponseWriter)) {
		w.Header().Set("Content-Type", "text/event-stream")
		switch {
		case method == "tools/call":
			answer := httptest.NewRecorder()
			serve(answer)
			answers <- answer.Body.String()
			fmt.Fprint(w, "id: 7\nretry: 1\ndata:\n\n")
		case r.Header.Get("Last-Event-ID") == "7":
			fmt.Fprint(w, <-answers)
		default:
			serve(w)
		}
	})
	require.NoError(t, countedWrite(t, reach(t, server), server, "k"))
}

func TestARemoteWriteThatTimesOutIsNotSentAgain(t *testing.T) {
	t.Parallel()
	for name, server := range remotes() {
		host := reach(t, server)
		rig.Eventually(t, "a call is written in time", func() bool {
			_, err := host.Call(t.Context(), write, args{Key: "k", SleepMS: 60_000}.JSON(), mcpvisor.CallTimeout(30*time.Millisecond))
			require.ErrorContains(t, err, "no answer within", name)
			return errors.Is(err, mcpvisor.ErrOutcomeUnknown)
		})
		rig.Text(t, host, write, nil)
		assert.LessOrEqual(t, runs(server, "write", "k"), 1, name)
		server.Restart()
	}
}
