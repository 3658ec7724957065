package e2e_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/test/rig"
	"github.com/mcpvisor/mcpvisor/test/testserver"
)

// remotes returns a fresh server of each kind.
func remotes() map[string]*testserver.HTTP {
	return map[string]*testserver.HTTP{
		"streams":           {},
		"JSON":              {JSON: true},
		"stateless streams": {Options: options{Stateless: true}},
		"stateless JSON":    {Options: options{Stateless: true}, JSON: true},
		"old SSE":           {OldSSE: true},
	}
}

// listen serves on loopback until the test ends, and returns the entry for it.
func listen(t *testing.T, server *testserver.HTTP) mcpvisor.Server {
	server.Ledger = rig.Ledger(t)
	return entryAt(serveHTTP(t, server.ServeHTTP) + "/mcp")
}

func serveHTTP(t *testing.T, handler http.HandlerFunc) (origin string) {
	socket := httptest.NewServer(handler)
	t.Cleanup(socket.Close)
	return socket.URL
}

func entryAt(url string) mcpvisor.Server {
	return mcpvisor.Server{Endpoint: mcpvisor.Endpoint{URL: url}, Policy: mcpvisor.Policy{Required: true}}
}

// reach starts a host with this server under the name "s".
func reach(t *testing.T, server *testserver.HTTP) *mcpvisor.Host {
	return rig.Started(t, rig.Servers{"s": listen(t, server)})
}

// refusedStart returns the status of an entry whose first attempt must fail.
func refusedStart(t *testing.T, entry mcpvisor.Server, cause string) mcpvisor.Status {
	t.Helper()
	host := rig.Host(t, mcpvisor.Config{Servers: rig.Servers{"s": entry}})
	require.ErrorContains(t, host.Start(t.Context()), cause)
	return host.Status()[0]
}

// answerInstead lets answer take the requests with this JSON-RPC method, and counts them.
func answerInstead(server *testserver.HTTP, method string, answer http.HandlerFunc) *atomic.Int32 {
	count := new(atomic.Int32)
	server.Intercept(func(w http.ResponseWriter, r *http.Request, got string, serve func(http.ResponseWriter)) {
		if got == method || r.Method == method || method == "*" {
			count.Add(1)
			answer(w, r)
		} else {
			serve(w)
		}
	})
	return count
}

func httpError(status int, body string) http.HandlerFunc {
	return func(w http.ResponseWriter, _ *http.Request) { http.Error(w, body, status) }
}

func rpcError(id string, code int, text string) string {
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%q}}`, id, code, text)
}

func TestEveryKindOfRemoteServerWorks(t *testing.T) {
	t.Parallel()
	for name, server := range remotes() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			host := rig.Started(t, rig.Servers{"s": listen(t, server)})
			assert.Equal(t, []string{read, write}, rig.Names(host))
			assert.Len(t, rig.Text(t, host, read, args{Bytes: 3 << 20}.JSON()), 3<<20)

			const raw = `{"z":1, "content":[{"type":"hologram"}],"n":12345678901234567890.10}`
			result, err := host.Call(t.Context(), read, args{Raw: raw}.JSON())
			require.NoError(t, err)
			assert.Equal(t, []byte(raw), []byte(result.Raw)) //nolint:testifylint // The very bytes must match.

			rig.Text(t, host, write, args{AddTool: `{"name":"new"}`}.JSON())
			rig.Eventually(t, "the tool is listed", func() bool { return slices.Contains(rig.Names(host), "mcp__s__new") })

			ctx, cancel := context.WithCancel(t.Context())
			go func() {
				defer cancel()
				rig.Eventually(t, "it runs", func() bool { return len(server.Ledger.Entries("write")) > 0 })
			}()
			_, err = host.Call(ctx, write, args{Key: "k", SleepMS: 60_000}.JSON())
			require.ErrorIs(t, err, mcpvisor.ErrOutcomeUnknown)
			rig.Eventually(t, "the server is told", func() bool { return len(server.Ledger.Entries("cancelled")) > 0 })

			assert.Equal(t, 1, host.Status()[0].Starts)
			require.NoError(t, host.Close())
			assert.Equal(t, name == "streams" || name == "JSON", len(server.Ledger.Entries("deleted")) == 1)
		})
	}
}

func TestLimitsHoldOverHTTP(t *testing.T) {
	t.Parallel()
	for name, server := range remotes() {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			config := mcpvisor.Config{Servers: rig.Servers{"s": listen(t, server)}}
			config.Settings.Limits = mcpvisor.Limits{MessageBytes: 100_000, JSONDepth: 10}
			host := rig.Host(t, config)
			for cause, answer := range map[string]args{
				"message_mb":     {Bytes: 100_001},
				"json_depth":     {Raw: `{"a":[[[[[[[[[]]]]]]]]]}`},
				"not valid JSON": {Raw: `{"n":NaN}`},
			} {
				rig.Text(t, host, write, args{Bytes: 99_000}.JSON())
				_, err := host.Call(t.Context(), write, answer.JSON())
				require.ErrorIs(t, err, mcpvisor.ErrOutcomeUnknown)
				require.ErrorContains(t, err, cause)
			}
			rig.Text(t, host, write, args{Raw: `{"a":[[[[[[[[]]]]]]]]}`}.JSON())
		})
	}
}

func TestHeadersGoWithEveryRequest(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		identity mcpvisor.IdentityHeader
		user     []string
		warns    bool
	}{
		"static":             {mcpvisor.IdentityHeader{Name: "X-User", Value: "ci"}, []string{"ci"}, false},
		"profile":            {mcpvisor.IdentityHeader{Name: "X-User", FromProfile: true}, []string{"default"}, false},
		"same as a header":   {mcpvisor.IdentityHeader{Name: "X-TEAM", Value: "other"}, nil, false},
		"an invalid name":    {mcpvisor.IdentityHeader{Name: "X User", Value: "ci"}, nil, true},
		"a value of 2 lines": {mcpvisor.IdentityHeader{Name: "X-User", Value: "ci\r\nX-Team: other"}, nil, true},
	} {
		for _, server := range []*testserver.HTTP{{}, {OldSSE: true}} {
			server.Intercept(func(w http.ResponseWriter, r *http.Request, _ string, serve func(http.ResponseWriter)) {
				assert.Equal(t, []string{"blue"}, r.Header["X-Team"], name)
				assert.Equal(t, tc.user, r.Header["X-User"], name)
				serve(w)
			})
			entry := listen(t, server)
			entry.Endpoint.Headers, entry.Endpoint.Identity = map[string]string{"x-team": "blue"}, tc.identity
			host := rig.Started(t, rig.Servers{"s": entry})
			rig.Text(t, host, write, nil)
			assert.Equal(t, tc.warns, len(host.Status()[0].Warnings) > 0, name)
		}
	}

	entry := local(options{}, mcpvisor.Policy{})
	entry.Endpoint.Identity = mcpvisor.IdentityHeader{Name: "X-User", Value: "ci"}
	assert.Contains(t, fmt.Sprint(rig.Started(t, rig.Servers{"s": entry}).Status()[0].Warnings), "identity_header is ignored")
}

// The SDK's server refuses a request whose Mcp- headers differ from its body.
func TestTheSDKsServerAcceptsEachTransport(t *testing.T) {
	t.Parallel()
	const schema = `{"type":"object","properties":{"region":{"type":"string","x-mcp-header":"Region"},
		"job":{"type":"object","properties":{"n":{"type":"integer","x-mcp-header":"N"},"dry":{"type":"boolean","x-mcp-header":"Dry"}}}}}`
	server := mcp.NewServer(&mcp.Implementation{Name: "sdk"}, nil)
	server.AddTool(&mcp.Tool{Name: "run", InputSchema: json.RawMessage(schema)}, func(_ context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		var text string
		if req.Extra != nil {
			for _, name := range []string{"Mcp-Name", "Mcp-Param-Region", "Mcp-Param-N", "Mcp-Param-Dry"} {
				text += req.Extra.Header.Get(name) + "|"
			}
		}
		return &mcp.CallToolResult{Content: []mcp.Content{&mcp.TextContent{Text: text}}}, nil
	})
	server.AddResource(&mcp.Resource{Name: "note", URI: "file:///grüße"}, func(context.Context, *mcp.ReadResourceRequest) (*mcp.ReadResourceResult, error) {
		return &mcp.ReadResourceResult{Contents: []*mcp.ResourceContents{{Text: "hello"}}}, nil
	})
	the := func(*http.Request) *mcp.Server { return server }
	for name, handler := range map[string]http.Handler{
		"stateless": mcp.NewStreamableHTTPHandler(the, &mcp.StreamableHTTPOptions{Stateless: true}),
		"sessions":  mcp.NewStreamableHTTPHandler(the, nil),
		"SSE":       mcp.NewSSEHandler(the, nil),
	} {
		host := rig.Started(t, rig.Servers{"s": entryAt(serveHTTP(t, handler.ServeHTTP))})
		for arguments, headers := range map[string]string{
			`{"region":"eu","job":{"n":-7,"dry":false}}`: "run|eu|-7|false|",
			`{"region":"a\r\nb","job":{"n":1e3}}`:        "run|=?base64?YQ0KYg==?=|1000||",
			`{"region":" é"}`:                            "run|=?base64?IMOp?=|||",
			`{"region":null}`:                            "run||||",
		} {
			if got := rig.Text(t, host, "mcp__s__run", []byte(arguments)); name == "stateless" {
				assert.Equal(t, headers, got)
			}
		}
		_, err := host.Server("s").ReadResource(t.Context(), "file:///grüße")
		require.NoError(t, err, name)
	}
}

func TestARemoteServersEraIsRemembered(t *testing.T) {
	t.Parallel()
	var probes atomic.Int32
	server, upgraded := &testserver.HTTP{}, &testserver.HTTP{Stateless: true}
	server.Intercept(func(w http.ResponseWriter, _ *http.Request, method string, serve func(http.ResponseWriter)) {
		if method == "server/discover" {
			probes.Add(1)
		}
		serve(w)
	})
	host := rig.Started(t, rig.Servers{"s": listen(t, server)})
	require.NoError(t, host.Reconnect(t.Context(), "s"))
	assert.EqualValues(t, 1, probes.Load())

	server.Intercept(func(w http.ResponseWriter, r *http.Request, _ string, _ func(http.ResponseWriter)) {
		upgraded.ServeHTTP(w, r)
	})
	require.NoError(t, host.Reconnect(t.Context(), "s"))
	assert.Equal(t, "2026-07-28", host.Status()[0].Info.Revision)
}

func TestASlowProbesOwnFailureIsTheCause(t *testing.T) {
	t.Parallel()
	server, greeted := &testserver.HTTP{}, make(chan struct{})
	greet := sync.OnceFunc(func() { close(greeted) })
	server.Intercept(func(w http.ResponseWriter, r *http.Request, method string, _ func(http.ResponseWriter)) {
		if method != "server/discover" {
			defer greet()
			w.WriteHeader(http.StatusBadRequest)
			return
		}
		select {
		case <-greeted:
			w.WriteHeader(http.StatusUnauthorized)
		case <-r.Context().Done():
		}
	})
	entry := listen(t, server)
	entry.Policy.Required = false
	assert.Contains(t, rig.Started(t, rig.Servers{"s": entry}).Status()[0].Reason, "HTTP 401")
}

func TestAStreamThatEndsAfterItsAnswerKeepsItsSocket(t *testing.T) {
	const calls = 60
	server, answered := &testserver.HTTP{Ledger: rig.Ledger(t)}, make(chan struct{}, calls)
	var sockets sync.Map
	var opened atomic.Int64
	var calling atomic.Bool
	host := rig.Started(t, rig.Servers{"s": entryAt(serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
		if _, reused := sockets.LoadOrStore(r.RemoteAddr, true); !reused {
			opened.Add(1)
		}
		isCall := calling.Load() && r.Method == http.MethodPost
		if server.ServeHTTP(w, r); isCall && http.NewResponseController(w).Flush() == nil {
			<-answered
		}
	}) + "/mcp")})
	defer close(answered)
	calling.Store(true)
	for range calls {
		rig.Text(t, host, write, args{Key: "k"}.JSON())
		answered <- struct{}{}
	}
	assert.Less(t, opened.Load(), int64(calls/2))
}
