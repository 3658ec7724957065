package app_test

import (
	"context"
	"errors"
	"fmt"
	"log/slog"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/mock/gomock"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/mocks"
)

func TestEvents(t *testing.T) {
	id := domain.ServerID{Server: "s"}
	scenario(t, "a whole life", func(r *rig) {
		r.s.Policy.Recycle.Idle = second
		r.start()
		r.succeeds(r.call(read, job{ID: "half", Take: second, Beat: second}))
		r.pass(second)
		r.succeeds(r.host.Close())
		const idle = "idle limit reached"
		assert.Equal(r, []domain.Event{
			domain.StateChanged{ServerID: id, From: domain.Dormant, To: domain.Connecting},
			domain.CatalogChanged{ServerID: id, Added: []string{read, write}},
			domain.StateChanged{ServerID: id, From: domain.Connecting, To: domain.Ready},
			domain.ProgressReported{ServerID: id, Tool: read, Done: 1, Message: "half"},
			domain.StateChanged{ServerID: id, From: domain.Ready, To: domain.Stopping, Reason: idle},
			domain.ServerStateLost{ServerID: id, Reason: idle},
			domain.StateChanged{ServerID: id, From: domain.Stopping, To: domain.Dormant, Reason: idle},
			domain.StateChanged{ServerID: id, From: domain.Dormant, To: domain.Stopped, Reason: "host closed"},
			domain.CatalogChanged{ServerID: id, Removed: []string{read, write}},
		}, r.events())
		assert.Nil(r, <-r.feed)
		assert.Nil(r, <-r.host.Events(r.Context()))
	})
	scenario(t, "a slow listener stalls nothing, and is told what it missed", func(r *rig) {
		r.start()
		r.succeeds(r.call(read, job{Take: 2000 * second, Beat: second}))
		events := r.events()
		require.Len(r, events, 1025)
		assert.Equal(r, 1024, slices.Index(events, domain.Event(domain.EventsDropped{})))
		r.succeeds(r.call(read, job{Take: second, Beat: second}))
		assert.Len(r, r.events(), 1)
	})
	scenario(t, "a listener's context ends its channel", func(r *rig) {
		r.start()
		assert.Nil(r, <-r.host.Events(r.within(second)))
		r.succeeds(r.host.Reconnect(r.Context(), "s"))
	})
}

func TestLog(t *testing.T) {
	aboveDebug := func(r *rig) string {
		r.pass(0)
		var lines []string
		for _, line := range regexp.MustCompile(`level=(INFO|WARN|ERROR) msg="mcp server (.*?)"`).FindAllStringSubmatch(r.logged(), -1) {
			lines = append(lines, line[1]+" "+line[2])
		}
		return strings.Join(lines, ", ")
	}
	scenario(t, "attempts, and parking again for the same cause, are debug", func(r *rig) {
		r.s.dialErr = errCrash
		r.start()
		r.pass(time.Hour)
		assert.Equal(r, "WARN parked", aboveDebug(r))
		r.s.set(func() { r.s.dialErr = errMissing })
		r.pass(time.Hour)
		assert.Equal(r, "WARN parked, WARN parked", aboveDebug(r))
		assert.Contains(r, r.logged(), `level=DEBUG msg="mcp server backing off" server=s reason="connecting: the server exited (exit status 1)" retry_in=`)
	})
	scenario(t, "a crash warns and recycling does not, in order even if the handler is slow", func(r *rig) {
		r.deps.Logger = slog.New(slog.NewTextHandler(&r.log, &slog.HandlerOptions{ReplaceAttr: func(_ []string, a slog.Attr) slog.Attr {
			if a.Value.String() == "mcp server ready" {
				time.Sleep(10 * second)
			}
			return a
		}}))
		r.s.Policy.Recycle.Idle = minute
		r.open()
		r.background(func() error { return r.host.Start(r.Context()) })
		r.s.seen().live.crash()
		r.pass(time.Hour)
		assert.Equal(r, "INFO ready, WARN stopping, INFO ready, INFO dormant", aboveDebug(r))
	})
	scenario(t, "a warning is logged once", func(r *rig) {
		r.s.Endpoint.Args = []string{"${UNSET}"}
		r.start()
		r.succeeds(r.host.Reconnect(r.Context(), "s"))
		assert.Equal(r, "WARN warning, INFO ready, INFO ready", aboveDebug(r))
	})
	scenario(t, "a broken entry keeps the warning that explains it", func(r *rig) {
		r.s.Server = domain.Server{Warnings: []string{"unknown key cmd; did you mean command?"}}
		r.start()
		r.is(domain.Parked, 0)
		assert.Equal(r, r.s.Warnings, r.status().Warnings)
		assert.Equal(r, "WARN warning, WARN parked", aboveDebug(r))
	})
}

func TestOutputIsBounded(t *testing.T) {
	scenario(t, "stderr and noise", func(r *rig) {
		r.start()
		for i := range 100 {
			r.s.seen().live.Observer.Stderr(fmt.Appendf(nil, "%-2000d\n", i))
			r.s.seen().live.Observer.Noise(fmt.Append(nil, i))
		}
		status := r.status()
		require.Len(r, status.Stderr, 40)
		assert.Equal(r, fmt.Sprintf("%-1000d", 99), status.Stderr[39])
		assert.Equal(r, []string{"0", "1", "2", "3", "4"}, status.Noise)
		assert.Equal(r, 100, status.NoiseLines)
	})
}

func TestSecretsAreMaskedEverywhereButInSuccess(t *testing.T) {
	const secret = "hunter22"
	scenario(t, "a server that repeats its secret", func(r *rig) {
		var stderrLog textLog
		secrets, logs := mocks.NewMockSecrets(r.ctrl), mocks.NewMockLogStore(r.ctrl)
		secrets.EXPECT().Lookup(gomock.Any(), "", "VALUE").Return(secret, true, nil).Times(2)
		logs.EXPECT().Open(domain.ServerID{Server: "s"}).Return(&stderrLog, nil).Times(2)
		r.deps.Secrets, r.deps.Logs = secrets, logs
		r.s.Endpoint.Args, r.s.stderr, r.s.closeErr = []string{"${VALUE}"}, "using "+secret, errors.New(secret)
		r.s.tools = append(r.s.tools, `{"name":"`+secret+`","description":7}`)
		r.distrust(func(context.Context, domain.ApprovalRequest) (domain.Decision, error) { panic(secret) })
		r.start()
		r.s.seen().live.Observer.Noise([]byte(secret))

		success, err := r.result(r.Context(), read, job{ID: secret})
		r.succeeds(err)
		assert.Equal(r, secret, success.Text())

		shown := map[string]any{"denial": r.call(write, job{})}
		failure, err := r.result(r.Context(), read, job{ID: secret, Take: second, Beat: second, End: failTool}, onProgress(func(p domain.Progress) { shown["progress"] = p }))
		r.succeeds(err)
		refusal, _ := errors.AsType[*domain.RPCError](r.call(read, job{ID: secret, End: refuse}))
		shown["tool error"], shown["refusal"], shown["data"], shown["status"] = failure.Text(), refusal, string(refusal.Data), r.status()
		r.s.set(func() { r.s.dialErr = domain.PermanentFault(errors.New(secret)) })
		shown["crash"] = r.call(read, job{End: crash})
		shown["parked"], shown["close"] = r.call(read, job{}), r.host.Close()
		shown["events"], shown["log"], shown["stderr log"] = r.events(), r.logged(), stderrLog.String()
		for where, what := range shown {
			assert.NotContains(r, fmt.Sprint(what), secret, where)
			assert.Contains(r, fmt.Sprint(what), "[redacted]", where)
		}
	})
}

func TestTokensDoNotCrowdOutTheConfigsSecrets(t *testing.T) {
	scenario(t, "after many refreshes", func(r *rig) {
		r.s.Endpoint.Env = map[string]string{"API_KEY": "short-1"}
		r.start()
		observer := r.s.seen().live.Observer
		for i := range 600 {
			observer.Hide(fmt.Sprint("a-much-longer-token-", 1000+i))
		}
		observer.Stderr([]byte("short-1 a-much-longer-token-1599\n"))
		assert.Equal(r, []string{"[redacted] [redacted]"}, r.status().Stderr)
	})
}
