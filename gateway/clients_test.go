package gateway_test

import (
	"bytes"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/gateway"
	"github.com/mcpvisor/mcpvisor/test/rig"
)

const ping = `{"jsonrpc":"2.0","id":"p","method":"ping"}`

func TestAbandonedSessionsExpireAndListeningOnesStay(t *testing.T) {
	t.Parallel()
	s := serve(t, nil, gateway.Options{IdleTimeout: time.Second})
	listening := s.connect(t, way{true, oldRevision}, nil)
	abandoned := s.wire(t, way{true, oldRevision})
	rig.Eventually(t, "one session has expired", func() bool { return s.Clients() < 2 })
	status, _ := abandoned.post("ping", "", ping)
	assert.Equal(t, http.StatusNotFound, status)
	require.NoError(t, listening.Ping(t.Context(), nil))
	require.NoError(t, listening.Close())
	rig.Eventually(t, "no client is left", func() bool { return s.Clients() == 0 })
}

func TestMaxClients(t *testing.T) {
	t.Parallel()
	s := serve(t, nil, gateway.Options{MaxClients: 1})
	first := s.wire(t, way{revision: oldRevision})
	_, err := s.Connect(t.Context())
	require.ErrorContains(t, err, "as many clients")
	second := &wire{t: t, way: way{true, oldRevision}, url: s.url}
	status, _ := second.post("initialize", "", `{"jsonrpc":"2.0","id":0,"method":"initialize","params":`+initialize+`}`)
	assert.Equal(t, http.StatusServiceUnavailable, status)

	require.NoError(t, first.conn.Close())
	require.NoError(t, receive(t, first.ended))
	rig.Eventually(t, "its place is free", func() bool { return s.Clients() == 0 })
	s.wire(t, way{true, oldRevision})
}

func TestStatelessReplicasShareAClient(t *testing.T) {
	t.Parallel()
	replica := func() site { return serve(t, rig.Servers{"s": local(options{})}, gateway.Options{Stateless: true}) }
	a, b := replica(), replica()
	for _, revision := range []string{oldRevision, newRevision} {
		c := a.wire(t, way{true, revision})
		c.url = b.url
		assert.Equal(t, "k", textIn(c.call("s__read", args{Key: "k"}.JSON(), "")))
		assert.Empty(t, c.session)
	}
	assert.Contains(t, a.wire(t, way{true, oldRevision}).request("resources/subscribe", `"uri":"note://a",`, ""), "keeps no sessions")
	assert.Zero(t, a.Clients()+b.Clients())
}

func TestShutdownLetsCallsFinish(t *testing.T) {
	everyWay(t, func(t *testing.T, w way) {
		s := serve(t, rig.Servers{"s": local(options{})}, gateway.Options{})
		asked, answer, text, closed := make(chan struct{}), make(chan struct{}), make(chan string, 1), make(chan error)
		session := s.connect(t, w, &mcp.ClientOptions{
			ToolListChangedHandler: func(context.Context, *mcp.ToolListChangedRequest) {},
			ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
				close(asked)
				<-answer
				return &mcp.ElicitResult{Action: "accept"}, nil
			},
		})
		go func() {
			result, _ := call(t, session, "s__write", args{Ask: form}.JSON())
			text <- result
		}()
		receive(t, asked)
		go func() { closed <- s.Shutdown(t.Context()) }()
		late := s.wire(t, way{true, newRevision})
		rig.Eventually(t, "new calls are refused", func() bool { return strings.Contains(late.request("tools/list", "", ""), "shutting down") })
		close(answer)
		assert.Equal(t, "accept", at(receive(t, text), "action"))
		require.NoError(t, receive(t, closed))
		assert.Zero(t, s.Clients())
		assert.Equal(t, "k", rig.Text(t, s.host, "mcp__s__read", args{Key: "k"}.JSON()), "the host stays open")
	})
}

func TestLeavingCancelsCalls(t *testing.T) {
	t.Parallel()
	ledger := rig.Ledger(t)
	s := serve(t, rig.Servers{"s": local(options{Ledger: ledger})}, gateway.Options{})
	c := s.wire(t, way{revision: oldRevision})
	c.write(c.frame("tools/call", `"name":"s__read","arguments":{"key":"k","sleepMs":600000},`, ""))
	rig.Eventually(t, "the call runs", func() bool { return len(ledger.Entries("read")) == 1 })
	require.NoError(t, c.conn.Close())
	require.NoError(t, receive(t, c.ended))
	rig.Eventually(t, "the server is told", func() bool { return len(ledger.Entries("cancelled")) == 1 })
}

func TestBadMessagesEndNothing(t *testing.T) {
	t.Parallel()
	s := serve(t, rig.Servers{"s": local(options{})}, gateway.Options{})
	for _, c := range []*wire{s.wire(t, way{false, oldRevision}), s.wire(t, way{true, oldRevision})} {
		assert.Contains(t, c.send("", "", "hello"), "not valid JSON")
		assert.Contains(t, c.send("", "", strings.Repeat("[", 5000)+strings.Repeat("]", 5000)), "nested more than 1000 deep")
		assert.Contains(t, textIn(c.call("s__read", []byte("[1]"), "")), "did not run (invalid arguments)")
		assert.Equal(t, "{}", at(c.send("ping", "", ping), "result"))
	}
}

func TestBatchOverHTTP(t *testing.T) {
	t.Parallel()
	c := serve(t, rig.Servers{"s": local(options{})}, gateway.Options{Stateless: true}).wire(t, way{true, "2025-03-26"})
	_, body := c.post("", "", `[`+ping+`,{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"s__read","arguments":{"key":"k"}}}]`)
	assert.Contains(t, body, `"id":"p","result":{}`)
	assert.Contains(t, body, `"id":1,"result":{"content":[{"type":"text","text":"k"}]`)
}

func TestOtherOriginsAndUsersAreRefused(t *testing.T) {
	t.Parallel()
	s := serve(t, rig.Servers{"s": untrusted(options{})}, gateway.Options{})
	c := s.wire(t, way{true, oldRevision})
	status, _ := c.post("ping", "", ping, "Origin", "https://example.com")
	assert.Equal(t, http.StatusForbidden, status)

	as := func(user string) string {
		guard := auth.RequireBearerToken(func(context.Context, string, *http.Request) (*auth.TokenInfo, error) {
			return &auth.TokenInfo{UserID: user, Expiration: time.Now().Add(time.Hour)}, nil
		}, nil)(s)
		server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			r.Header.Set("Authorization", "Bearer token")
			guard.ServeHTTP(w, r)
		}))
		t.Cleanup(server.Close)
		return server.URL
	}
	ann, bob := site{Gateway: s.Gateway, url: as("ann")}, site{Gateway: s.Gateway, url: as("bob")}
	c = ann.wire(t, way{true, oldRevision})
	c.url = bob.url
	status, _ = c.post("ping", "", ping)
	assert.Equal(t, http.StatusNotFound, status)

	anns, bobs, write := ann.wire(t, way{true, newRevision}), bob.wire(t, way{true, newRevision}), args{Key: "k"}.JSON()
	yes := retry(t, anns.call("s__write", write, ""))
	assert.Equal(t, "-32602", at(bobs.call("s__write", write, yes), "error", "code"))
	assert.Equal(t, "k", textIn(anns.call("s__write", write, yes)))
}

func TestAnAbandonedHandshakeLeavesNothing(t *testing.T) {
	t.Parallel()
	s := serve(t, rig.Servers{"stuck": local(options{StartDelayMS: 600_000})}, gateway.Options{})
	ctx, cancel := context.WithCancel(t.Context())
	req := httptest.NewRequestWithContext(ctx, http.MethodPost, "/", strings.NewReader(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":`+initialize+`}`))
	req.Header = http.Header{"Content-Type": {"application/json"}, "Accept": {"*/*"}}
	served := make(chan struct{})
	go func() {
		defer close(served)
		s.ServeHTTP(httptest.NewRecorder(), req)
	}()
	rig.AwaitState(t, s.host, mcpvisor.Connecting) // the handshake waits for the instructions
	cancel()
	receive(t, served)
	rig.Eventually(t, "the client is gone", func() bool { return s.Clients() == 0 })
	// TestMain finds the goroutine of a session that was left open.
}

func TestTooDeepArgumentsFailOnlyTheirCall(t *testing.T) {
	everyWay(t, func(t *testing.T, w way) {
		session := serve(t, rig.Servers{"s": local(options{})}, gateway.Options{}).connect(t, w, nil)
		deep := json.RawMessage(`{"a":` + strings.Repeat("[", 1000) + strings.Repeat("]", 1000) + "}")
		_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "s__read", Arguments: deep})
		require.ErrorContains(t, err, "nested more than 1000 deep")
		assert.Len(t, toolNames(t, session), 2)
	})
}

func TestARepeatedIDTakesNoOtherRequestsPlace(t *testing.T) {
	t.Parallel()
	ledger := rig.Ledger(t)
	c := serve(t, rig.Servers{"s": local(options{Ledger: ledger})}, gateway.Options{}).wire(t, way{true, oldRevision})
	c.revision = "2025-03-26"
	write := func(key string) string {
		c.id = 0
		return c.frame("tools/call", `"name":"s__write","arguments":{"key":"`+key+`"},`, "")
	}
	status, _ := c.post("", "", "["+write("a")+","+write("b")+"]")
	assert.Equal(t, http.StatusBadRequest, status)
	for _, key := range []string{"c", "d"} {
		assert.Equal(t, key, textIn(c.send("", "", write(key))), "an id is free once it is answered")
	}
	assert.Equal(t, []string{"c", "d"}, ledger.Entries("write"))
}

func TestNoClientSendsAServerInvalidUTF8(t *testing.T) {
	everyWay(t, func(t *testing.T, w way) {
		handler := sdkHandler()
		upstream := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
			body, err := io.ReadAll(r.Body)
			assert.True(t, err == nil && utf8.Valid(body), "%q", body)
			r.Body = io.NopCloser(bytes.NewReader(body))
			handler.ServeHTTP(w, r)
		}))
		t.Cleanup(upstream.Close)
		c := serve(t, rig.Servers{"s": {Endpoint: mcpvisor.Endpoint{URL: upstream.URL}}}, gateway.Options{}).wire(t, w)
		assert.Contains(t, c.request("tools/call", `"name":"s__capabilities",`, "\"mine\":\"\xff\","), `"result"`)
	})
}
