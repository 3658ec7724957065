//nolint:staticcheck // Sampling is deprecated, and still part of every revision.
package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
	"maps"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/gateway"
	"github.com/mcpvisor/mcpvisor/test/rig"
)

const (
	form     = `{"method":"elicitation/create","params":{"message":"Who?","requestedSchema":{"type":"object","properties":{"who":{"type":"string"},"n":{"type":"integer"}}}}}`
	sampling = `{"method":"sampling/createMessage","params":{"maxTokens":99999,"messages":[{"role":"user","content":{"type":"text","text":"Hi"}}]}}`
)

func untrusted(o options) mcpvisor.Server {
	server := local(o)
	server.Policy.Trust = mcpvisor.Untrusted
	return server
}

func TestQuestionsReachTheCallerAlone(t *testing.T) {
	everyWay(t, func(t *testing.T, w way) {
		ledger := rig.Ledger(t)
		s := serve(t, rig.Servers{"old": local(options{Ledger: ledger}), "new": local(options{Stateless: true})}, gateway.Options{})
		var clients sync.WaitGroup
		for _, who := range []string{"ann", "bob"} {
			session := s.connect(t, w, &mcp.ClientOptions{
				ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
					return &mcp.ElicitResult{Action: "accept", Content: map[string]any{"who": who, "n": int64(9007199254740993)}}, nil
				},
				CreateMessageHandler: func(_ context.Context, req *mcp.CreateMessageRequest) (*mcp.CreateMessageResult, error) {
					return &mcp.CreateMessageResult{Role: "assistant", Model: who, Content: &mcp.TextContent{Text: fmt.Sprint(req.Params.MaxTokens)}}, nil
				},
			})
			clients.Go(func() {
				for _, tool := range []string{"old__write", "new__write"} {
					answer, _ := call(t, session, tool, args{Key: who, Ask: form}.JSON())
					assert.Equal(t, `{"who":"`+who+`","n":9007199254740993}`, at(answer, "content"))
					answer, _ = call(t, session, tool, args{Key: who, Ask: sampling}.JSON())
					assert.Equal(t, []string{who, "4096"}, []string{at(answer, "model"), at(answer, "content", "text")})
				}
			})
		}
		clients.Wait()
		assert.ElementsMatch(t, []string{"ann", "ann", "bob", "bob"}, ledger.Entries("write"), "each call runs once")

		mute := s.connect(t, w, &mcp.ClientOptions{Capabilities: &mcp.ClientCapabilities{}})
		answer, _ := call(t, mute, "old__write", args{Ask: form}.JSON())
		assert.Equal(t, "decline", at(answer, "action"))
		meta, _ := call(t, mute, "new__read", args{Show: "meta"}.JSON())
		assert.Equal(t, "{}", at(meta, mcp.MetaKeyClientCapabilities))
	})
}

type hostRoots struct{}

func (hostRoots) Roots(context.Context, mcpvisor.ServerID) ([]mcpvisor.Root, error) {
	return []mcpvisor.Root{{URI: "file:///host"}}, nil
}

func TestRootsGoWithOneCall(t *testing.T) {
	everyWay(t, func(t *testing.T, w way) {
		stateless := options{Stateless: true}
		servers := rig.Servers{"new": local(stateless), "old": local(options{}), "stranger": untrusted(stateless)}
		rootsAt := func(s site, tool, uri string) string {
			client := mcp.NewClient(&mcp.Implementation{Name: "test"}, nil)
			client.AddRoots(&mcp.Root{URI: uri})
			answer, _ := call(t, s.connectClient(t, w, client), tool, args{Ask: `{"method":"roots/list","params":{}}`}.JSON())
			return at(strings.Trim(at(answer, "roots"), "[]"), "uri")
		}
		s := serve(t, servers, gateway.Options{TrustRoots: true})
		assert.Equal(t, "file:///ann", rootsAt(s, "new__read", "file:///ann"))
		assert.Equal(t, "file:///bob", rootsAt(s, "new__read", "file:///bob"))
		assert.NotContains(t, rootsAt(s, "old__read", "file:///ann"), "ann", "it would keep them for all")
		assert.NotContains(t, rootsAt(s, "stranger__read", "file:///ann"), "ann")

		s = serve(t, servers, gateway.Options{TrustRoots: true}, mcpvisor.WithRoots(hostRoots{}))
		assert.Equal(t, "file:///host", rootsAt(s, "new__read", "file:///ann"))

		s = serve(t, servers, gateway.Options{})
		assert.Equal(t, !w.http, strings.Contains(rootsAt(s, "new__read", "file:///ann"), "ann"))
	})
}

func TestApprovalCoversOneCall(t *testing.T) {
	everyWay(t, func(t *testing.T, w way) {
		ledger := rig.Ledger(t)
		s := serve(t, rig.Servers{"s": untrusted(options{Ledger: ledger})}, gateway.Options{})
		shown, actions := make(chan string, 2), make(chan string, 2)
		actions <- "accept"
		actions <- "decline"
		asked := s.connect(t, w, &mcp.ClientOptions{ElicitationHandler: func(_ context.Context, req *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			shown <- req.Params.Message
			return &mcp.ElicitResult{Action: <-actions}, nil
		}})
		arguments := json.RawMessage(`{"key":"k","hidden":"` + "\u202e\U000E0041" + `"}`)
		text, _ := call(t, asked, "s__write", arguments)
		assert.Equal(t, "k", text)
		assert.Equal(t, "Allow server \"s\" to run its tool \"write\" with these arguments?\n\n"+`{"key":"k","hidden":"\u202e\udb40\udc41"}`, receive(t, shown))

		for _, session := range []*mcp.ClientSession{s.connect(t, w, nil), asked} {
			text, isError := call(t, session, "s__write", arguments)
			assert.True(t, isError)
			assert.Contains(t, text, "s__write did not run (call denied)")
		}
		assert.Len(t, ledger.Entries("write"), 1)
	})
}

// retry returns the members with which a request accepts the question in a response.
func retry(t *testing.T, response string) string {
	t.Helper()
	var questions map[string]json.RawMessage
	require.NoError(t, json.Unmarshal([]byte(at(response, "result", "inputRequests")), &questions), response)
	require.Len(t, questions, 1)
	key := slices.Collect(maps.Keys(questions))[0]
	return fmt.Sprintf(`"requestState":%q,"inputResponses":{%q:{"action":"accept"}},`, at(response, "result", "requestState"), key)
}

func TestARoundIsGoodForOneRetryOfItsOwnCall(t *testing.T) {
	t.Parallel()
	ledger := rig.Ledger(t)
	s := serve(t, rig.Servers{"s": untrusted(options{Ledger: ledger})}, gateway.Options{})
	c, other := s.wire(t, way{revision: newRevision}), s.wire(t, way{http: true, revision: newRevision})
	shown := args{Key: "shown"}.JSON()
	yes := retry(t, c.call("s__write", shown, `"inputResponses":{"":{"action":"accept"}},`))

	assert.Equal(t, "-32602", at(other.call("s__write", shown, yes), "error", "code"))
	assert.Equal(t, "-32602", at(c.call("s__read", shown, yes), "error", "code"))
	assert.Empty(t, ledger.Entries("write"))
	assert.Equal(t, "shown", textIn(c.call("s__write", args{Key: "swapped"}.JSON(), yes)))
	assert.Contains(t, at(c.call("s__write", shown, yes), "error", "message"), "may have run")
	assert.Equal(t, []string{"shown"}, ledger.Entries("write"))
}

func TestParkedCallsAreBoundedAndExpire(t *testing.T) {
	t.Parallel()
	modern, asking := way{http: true, revision: newRevision}, args{Ask: form}.JSON()
	c := serve(t, rig.Servers{"s": local(options{Stateless: true})}, gateway.Options{MaxClients: 1}).wire(t, modern)
	retry(t, c.call("s__read", asking, ""))
	assert.Contains(t, at(c.call("s__read", asking, ""), "error", "message"), "too many calls wait")

	s := serve(t, rig.Servers{"s": local(options{})}, gateway.Options{AnswerTimeout: 20 * time.Millisecond})
	c = s.wire(t, modern)
	late := retry(t, c.call("s__read", asking, ""))
	rig.Eventually(t, "the call is cancelled", func() bool { return s.host.Status()[0].Running == 0 })
	assert.Contains(t, at(c.call("s__read", asking, late), "error", "message"), "expired")
}

func TestARemoteServersLogReachesTheCaller(t *testing.T) {
	t.Parallel()
	upstream := httptest.NewServer(sdkHandler())
	t.Cleanup(upstream.Close)
	s := serve(t, rig.Servers{"s": {Endpoint: mcpvisor.Endpoint{URL: upstream.URL}}}, gateway.Options{})
	levels := make(chan mcp.LoggingLevel, 10)
	session := s.connect(t, way{revision: oldRevision}, &mcp.ClientOptions{
		LoggingMessageHandler: func(_ context.Context, req *mcp.LoggingMessageRequest) { levels <- req.Params.Level },
	})
	require.NoError(t, session.SetLoggingLevel(t.Context(), &mcp.SetLoggingLevelParams{Level: "error"}))
	call(t, session, "s__log", json.RawMessage("{}"))
	assert.Equal(t, []mcp.LoggingLevel{"error", "critical"}, []mcp.LoggingLevel{receive(t, levels), receive(t, levels)})
}
