package e2e_test

import (
	"fmt"
	"log/slog"
	"net/http"
	"strings"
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

func TestFallbackToSSEIsRemembered(t *testing.T) {
	t.Parallel()
	for _, transport := range []mcpvisor.Transport{"", mcpvisor.StreamableHTTP, mcpvisor.SSE} {
		server, posts := &testserver.HTTP{OldSSE: true}, new(atomic.Int32)
		server.Intercept(func(w http.ResponseWriter, r *http.Request, _ string, serve func(http.ResponseWriter)) {
			if r.Method == http.MethodPost && r.URL.Path == "/mcp" {
				posts.Add(1)
				http.Error(w, rpcError("null", -32000, "Method not allowed."), http.StatusMethodNotAllowed)
				return
			}
			serve(w)
		})
		entry := listen(t, server)
		entry.Endpoint.Transport = transport
		host := rig.Started(t, rig.Servers{"s": entry})
		assert.Equal(t, transport == mcpvisor.SSE, posts.Swap(0) == 0)
		require.NoError(t, host.Reconnect(t.Context(), "s"))
		assert.Zero(t, posts.Load(), transport)
		assert.Equal(t, mcpvisor.SSE, host.Status()[0].Info.Transport)
	}
}

func TestAFailureToConnectNamesItsCause(t *testing.T) {
	t.Parallel()
	page := func(w http.ResponseWriter, _ *http.Request) { fmt.Fprint(w, "<html>Welcome</html>") }
	for name, tc := range map[string]struct {
		post, get http.HandlerFunc // get is nil where there must be no fallback
		cause     string
		parks     bool
	}{
		"a web page":       {page, page, "not an MCP endpoint (the answer is not of the protocol: it is a web page)", true},
		"a file server":    {httpError(501, ""), page, "not an MCP endpoint (HTTP 501", true},
		"two mismatches":   {httpError(404, "first"), httpError(405, "second"), `not an MCP endpoint (HTTP 404 Not Found: "first")`, true},
		"then an outage":   {httpError(405, "first"), httpError(502, ""), `HTTP 405 Method Not Allowed: "first"`, false},
		"401":              {httpError(401, ""), nil, "HTTP 401 Unauthorized; check the entry's headers", true},
		"403":              {httpError(403, ""), nil, "HTTP 403", true},
		"401 over SSE":     {httpError(405, ""), httpError(401, ""), "HTTP 401", true},
		"429":              {httpError(429, ""), nil, "HTTP 429", false},
		"500":              {httpError(500, ""), nil, "HTTP 500", false},
		"503":              {httpError(503, ""), nil, "HTTP 503", false},
		"a JSON-RPC error": {httpError(400, rpcError("null", -32602, "no such tenant")), nil, "no such tenant", false},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			status := refusedStart(t, entryAt(serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
				if r.Method == http.MethodPost {
					tc.post(w, r)
				} else if assert.NotNil(t, tc.get, "fell back to SSE") {
					tc.get(w, r)
				}
			})), tc.cause)
			assert.Equal(t, tc.parks, status.State == mcpvisor.Parked)
			assert.Equal(t, tc.parks, status.Permanent)
		})
	}
}

func TestASilentRemoteServerNamesTheTimeout(t *testing.T) {
	t.Parallel()
	entry := listen(t, &testserver.HTTP{OnProbe: testserver.Ignore, OnHandshake: testserver.Ignore})
	entry.Policy.ConnectTimeout = 100 * time.Millisecond
	refusedStart(t, entry, "connect_timeout")
}

func TestCredentialsStayOnTheirOrigin(t *testing.T) {
	t.Parallel()
	other := serveHTTP(t, func(http.ResponseWriter, *http.Request) { t.Error("a request left the origin") })
	for _, status := range []int{301, 302, 307, 308} {
		for _, transport := range []mcpvisor.Transport{"", mcpvisor.SSE} {
			entry := entryAt(serveHTTP(t, http.RedirectHandler(other, status).ServeHTTP))
			entry.Endpoint.Transport = transport
			assert.True(t, refusedStart(t, entry, other+`" is not followed`).Permanent)
		}
	}
	for _, endpoint := range []string{other + "/messages", strings.TrimPrefix(other, "http:")} {
		entry := entryAt(serveHTTP(t, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "event: endpoint\ndata: %s\n\n", endpoint)
		}))
		entry.Endpoint.Transport = mcpvisor.SSE
		assert.True(t, refusedStart(t, entry, "on another origin").Permanent)
	}
}

func TestARedirectWithinTheOriginKeepsCredentials(t *testing.T) {
	t.Parallel()
	server := &testserver.HTTP{}
	server.Intercept(func(w http.ResponseWriter, r *http.Request, _ string, serve func(http.ResponseWriter)) {
		_, password, _ := r.BasicAuth()
		assert.Equal(t, "open sesame", password)
		if r.URL.Path == "/mcp" {
			http.Redirect(w, r, "http://"+r.Host+"/mcp/", http.StatusTemporaryRedirect)
			return
		}
		serve(w)
	})
	entry := listen(t, server)
	entry.Endpoint.URL = strings.Replace(entry.Endpoint.URL, "//", "//user:open%20sesame@", 1)
	rig.Text(t, rig.Started(t, rig.Servers{"s": entry}), write, args{Key: "k"}.JSON())
	assert.Len(t, server.Ledger.Entries("write"), 1)
}

// lockedText is a log that can be read while it is written.
type lockedText struct {
	sync.Mutex
	text strings.Builder
}

func (l *lockedText) Write(p []byte) (int, error) {
	l.Lock()
	defer l.Unlock()
	return l.text.Write(p)
}

func TestNoMessageHoldsASecretOfTheURL(t *testing.T) {
	t.Parallel()
	const mark = "s3cr"
	other := serveHTTP(t, http.NotFound)
	echo := func(status, padding int) http.HandlerFunc {
		return func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, strings.Repeat(".", padding)+r.RequestURI+" "+r.Header.Get("X-Pass"), status)
		}
	}
	for name, handler := range map[string]http.HandlerFunc{
		"an echo":             echo(404, 0),
		"an echo that is cut": echo(500, 190),
		"a header that is cut": func(w http.ResponseWriter, r *http.Request) {
			http.Error(w, strings.Repeat(".", 190)+r.Header.Get("X-Pass"), http.StatusUnauthorized)
		},
		"a JSON-RPC error": func(w http.ResponseWriter, r *http.Request) {
			w.Header().Set("Content-Type", "application/json")
			fmt.Fprint(w, rpcError("null", -32000, "unknown key "+r.URL.Query().Get("k")))
		},
		"a redirect": func(w http.ResponseWriter, r *http.Request) {
			http.Redirect(w, r, other+r.RequestURI, http.StatusPermanentRedirect)
		},
		"a cut": func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) },
	} {
		origin := strings.Replace(serveHTTP(t, handler), "//", "//user:"+mark+"-password@", 1)
		entry := entryAt(origin + "/" + mark + "-in-the-path-0123/mcp?k=" + mark + "-in-the-query-0123")
		entry.Endpoint.Headers = map[string]string{"X-Pass": mark + "-in-a-header"}
		log := &lockedText{}
		host := rig.Host(t, mcpvisor.Config{Servers: rig.Servers{"s": entry}},
			mcpvisor.WithLogger(slog.New(slog.NewTextHandler(log, &slog.HandlerOptions{Level: slog.LevelDebug}))))
		err := host.Start(t.Context())
		require.Error(t, err, name)
		status := host.Status()
		require.NoError(t, host.Close())
		assert.NotContains(t, fmt.Sprint(err, status, log.text.String()), mark, name)
	}
}
