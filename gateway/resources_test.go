package gateway_test

import (
	"context"
	"encoding/json"
	"net/http"
	"net/http/httptest"
	"reflect"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/gateway"
	"github.com/mcpvisor/mcpvisor/test/rig"
	"github.com/mcpvisor/mcpvisor/test/testserver"
)

func sdkHandler(middleware ...mcp.Middleware) http.Handler {
	server := testserver.NewSDK("")
	server.AddReceivingMiddleware(middleware...)
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil)
}

const scriptedRead = `{"z":12345678901234567890,"contents":[{"uri":"note://a","text":"scripted"}]}`

func scripted() mcpvisor.Server {
	return local(options{Offers: `"resources":{}`, Results: map[string]string{
		"resources/list": `{"resources":[{"uri":"note://a","name":"a"},{"uri":"own://b","size":"large","title":null}]}`,
		"resources/read": scriptedRead,
	}})
}

func uris(t *testing.T, session *mcp.ClientSession) (listed []string) {
	t.Helper()
	result, err := session.ListResources(t.Context(), nil)
	require.NoError(t, err)
	for _, resource := range result.Resources {
		listed = append(listed, resource.URI)
	}
	return listed
}

//nolint:testifylint // JSONEq would not see the order of keys, or a rounded number.
func TestEachURILeadsToItsOwnServer(t *testing.T) {
	t.Parallel()
	s := serve(t, rig.Servers{"sdk": local(options{SDK: true}), "two": scripted()}, gateway.Options{ListWait: rig.Patience})
	c := s.wire(t, way{revision: oldRevision})
	read := func(uri string) string { return c.request("resources/read", `"uri":"`+uri+`",`, "") }

	assert.Equal(t, scriptedRead, at(read("own://b"), "result"))
	for uri, want := range map[string]string{
		"mcpvisor://sdk/note://a": "text of note://a", "mcpvisor://two/note://a": "scripted", "note://day/7": "text of note://day/7",
	} {
		assert.Equal(t, want, at(read(uri), "result", "contents", "0", "text"))
	}
	assert.Contains(t, at(read("note://a"), "error", "message"), `["mcpvisor://sdk/note://a" "mcpvisor://two/note://a"]`)
	assert.Equal(t, []string{"mcpvisor://sdk/note://a", "note://blob", "mcpvisor://two/note://a", "own://b"}, uris(t, s.connect(t, way{revision: newRevision}, nil)))

	assert.Contains(t, at(read("made://1"), "error", "message"), "no server lists")
	c.call("two__read", args{Raw: `{"content":[{"type":"resource_link","uri":"made://1","name":"1"}]}`}.JSON(), "")
	assert.Equal(t, scriptedRead, at(read("made://1"), "result"))
}

func TestPromptsCompletionAndInstructions(t *testing.T) {
	everyWay(t, func(t *testing.T, w way) {
		session := serve(t, rig.Servers{"a": local(options{SDK: true}), "a__b": local(options{SDK: true})}, gateway.Options{ListWait: rig.Patience}).connect(t, w, nil)
		prompts, err := session.ListPrompts(t.Context(), nil)
		require.NoError(t, err)
		require.Len(t, prompts.Prompts, 2)
		for i, name := range []string{"a__greet", "a%5F%5Fb__greet"} {
			assert.Equal(t, name, prompts.Prompts[i].Name)
			prompt, err := session.GetPrompt(t.Context(), &mcp.GetPromptParams{Name: name, Arguments: map[string]string{"who": "Ann"}})
			require.NoError(t, err)
			assert.Equal(t, &mcp.TextContent{Text: "Hello, Ann"}, prompt.Messages[0].Content)
		}
		for want, ref := range map[string]*mcp.CompleteReference{
			"greet": {Type: "ref/prompt", Name: "a__greet"}, "note://day/{day}": {Type: "ref/resource", URI: "mcpvisor://a/note://day/{day}"},
		} {
			completed, err := session.Complete(t.Context(), &mcp.CompleteParams{Ref: ref, Argument: mcp.CompleteParamsArgument{Name: "who", Value: "A"}})
			require.NoError(t, err)
			assert.Equal(t, []string{want, "who=A"}, completed.Completion.Values)
		}
	})
}

func TestInstructionsNameTheirServer(t *testing.T) {
	t.Parallel()
	s := serve(t, rig.Servers{"a": local(options{SDK: true}), "b": local(options{})}, gateway.Options{})
	require.NoError(t, s.host.Start(t.Context()))
	for _, revision := range []string{oldRevision, newRevision} {
		assert.Contains(t, s.connect(t, way{revision: revision}, nil).InitializeResult().Instructions, "# Server \"a\"\n\nRead the notes first.")
	}
}

func TestSubscriptionsAreSharedAndEndWithTheLastClient(t *testing.T) {
	everyWay(t, func(t *testing.T, w way) {
		ledger := rig.Ledger(t)
		server := local(options{SDK: true, Ledger: ledger})
		server.Endpoint.Protocol = mcpvisor.ProtocolLegacy
		s := serve(t, rig.Servers{"s": server}, gateway.Options{})
		bystander := s.connect(t, w, &mcp.ClientOptions{ResourceUpdatedHandler: func(context.Context, *mcp.ResourceUpdatedNotificationRequest) {
			t.Error("a client that did not subscribe was told")
		}})
		follow := func() (session *mcp.ClientSession, awaitUpdate func()) {
			updated := make(chan string, 10_000)
			session = s.connect(t, w, &mcp.ClientOptions{
				ResourceUpdatedHandler: func(_ context.Context, req *mcp.ResourceUpdatedNotificationRequest) { updated <- req.Params.URI },
			})
			require.NoError(t, session.Subscribe(t.Context(), &mcp.SubscribeParams{URI: "note://a"}))
			return session, func() {
				before := len(updated)
				rig.Eventually(t, "an update comes", func() bool {
					call(t, bystander, "s__touch", json.RawMessage(`{"uri":"note://a"}`))
					return len(updated) > before
				})
			}
		}
		first, awaitFirst := follow()
		second, awaitSecond := follow()
		awaitFirst()
		awaitSecond()
		require.NoError(t, first.Unsubscribe(t.Context(), &mcp.UnsubscribeParams{URI: "note://a"}))
		awaitSecond()
		assert.Empty(t, ledger.Entries("unsubscribed"))
		require.NoError(t, second.Close())
		rig.Eventually(t, "the server is told", func() bool { return len(ledger.Entries("unsubscribed")) == 1 })
	})
}

// A herald is a host whose events the test makes.
type herald struct {
	*mcpvisor.Host
	events chan mcpvisor.Event
}

func (h herald) Events(ctx context.Context) <-chan mcpvisor.Event {
	context.AfterFunc(ctx, func() { close(h.events) })
	return h.events
}

func TestAnUpdateBelowAFollowedResourceIsPassedOn(t *testing.T) {
	t.Parallel()
	source := herald{rig.Started(t, rig.Servers{"s": local(options{SDK: true})}), make(chan mcpvisor.Event)}
	g := gateway.New(source, gateway.Options{})
	defer func() { assert.NoError(t, g.Close()) }()
	updated := make(chan string, 4)
	session := site{Gateway: g}.connect(t, way{revision: oldRevision}, &mcp.ClientOptions{
		ResourceUpdatedHandler: func(_ context.Context, req *mcp.ResourceUpdatedNotificationRequest) { updated <- req.Params.URI },
	})
	for _, uri := range []string{"note://a", "note://day/", "note://blob"} {
		require.NoError(t, session.Subscribe(t.Context(), &mcp.SubscribeParams{URI: uri}))
	}
	for _, uri := range []string{"note://blobs", "note://a/b", "note://day/7"} {
		source.events <- mcpvisor.ResourceUpdated{Server: "s", URI: uri}
	}
	assert.Equal(t, []string{"note://a", "note://day/"}, []string{receive(t, updated), receive(t, updated)})
}

func TestSubscriptionsOutliveTheirServersRemoval(t *testing.T) {
	t.Parallel()
	servers := rig.Servers{"s": local(options{SDK: true})}
	s := serve(t, servers, gateway.Options{})
	var updated atomic.Bool
	session := s.connect(t, way{revision: oldRevision}, &mcp.ClientOptions{
		ResourceUpdatedHandler: func(context.Context, *mcp.ResourceUpdatedNotificationRequest) { updated.Store(true) },
	})
	require.NoError(t, session.Subscribe(t.Context(), &mcp.SubscribeParams{URI: "note://a"}))
	require.NoError(t, s.host.Reload(t.Context(), mcpvisor.Config{}))
	require.NoError(t, s.host.Reload(t.Context(), mcpvisor.Config{Servers: servers}))
	rig.Eventually(t, "an update comes", func() bool {
		call(t, session, "s__touch", json.RawMessage(`{"uri":"note://a"}`))
		return updated.Load()
	})
}

func TestListsNeitherWakeNorWaitForEveryServer(t *testing.T) {
	t.Parallel()
	release := make(chan struct{})
	slow := httptest.NewServer(sdkHandler(func(next mcp.MethodHandler) mcp.MethodHandler {
		return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
			if method == "resources/list" {
				select {
				case <-release:
				case <-ctx.Done():
				}
			}
			return next(ctx, method, req)
		}
	}))
	t.Cleanup(slow.Close)
	asleep := local(options{})
	asleep.Policy.Recycle.Idle = 10 * time.Millisecond
	s := serve(t, rig.Servers{
		"asleep": asleep, "broken": local(options{Offers: `"resources":{}`}), "good": scripted(), "slow": {Endpoint: mcpvisor.Endpoint{URL: slow.URL}},
	}, gateway.Options{ListWait: 50 * time.Millisecond})
	require.NoError(t, s.host.Start(t.Context()))
	rig.AwaitState(t, s.host, mcpvisor.Dormant)
	changed := make(chan struct{}, 100)
	session := s.connect(t, way{revision: oldRevision}, &mcp.ClientOptions{
		ResourceListChangedHandler: func(context.Context, *mcp.ResourceListChangedRequest) { changed <- struct{}{} },
	})

	rig.Eventually(t, "the good server is listed", func() bool { return len(uris(t, session)) == 2 })
	close(release)
	receive(t, changed)
	rig.Eventually(t, "the slow server is listed", func() bool { return len(uris(t, session)) == 4 })
	assert.Equal(t, 1, s.host.Status()[0].Starts)
}

func TestADormantServerIsWokenForOneListOnly(t *testing.T) {
	t.Parallel()
	server := scripted()
	server.Policy.Recycle.Idle = 100 * time.Millisecond
	s := serve(t, rig.Servers{"s": server}, gateway.Options{ListWait: rig.Patience})
	require.NoError(t, s.host.Start(t.Context()))
	session := s.connect(t, way{revision: oldRevision}, nil)
	for range 3 {
		rig.AwaitState(t, s.host, mcpvisor.Dormant)
		assert.Len(t, uris(t, session), 2)
	}
	assert.Equal(t, 2, s.host.Status()[0].Starts)
}

// The SDK keeps a URI for ever if its subscriber leaves without a word, and passes all of them on each HTTP request.
func TestAnOldClientsSubscriptionsLeaveNothingInTheSDK(t *testing.T) {
	t.Parallel()
	s := serve(t, rig.Servers{"s": local(options{SDK: true})}, gateway.Options{})
	c := s.wire(t, way{revision: oldRevision})
	assert.Equal(t, "{}", at(c.request("resources/subscribe", `"uri":"note://a",`, ""), "result"))
	require.NoError(t, c.conn.Close())
	require.NoError(t, receive(t, c.ended))
	require.NoError(t, s.Close())
	assert.Zero(t, reflect.ValueOf(s.Gateway).Elem().FieldByName("server").Elem().FieldByName("resourceSubscriptions").Len())
}

func TestAListenLeavesOutWhatCannotBeFollowed(t *testing.T) {
	t.Parallel()
	ledger := rig.Ledger(t)
	server := local(options{SDK: true, Ledger: ledger})
	server.Endpoint.Protocol = mcpvisor.ProtocolLegacy
	c := serve(t, rig.Servers{"s": server}, gateway.Options{}).wire(t, way{revision: newRevision})
	listen := func(wanted string) (agreed, refusal string) {
		c.write(c.frame("subscriptions/listen", `"notifications":{`+wanted+`},`, ""))
		for agreed+refusal == "" {
			line, err := c.lines.ReadString('\n')
			require.NoError(t, err)
			agreed, refusal = at(line, "params", "notifications"), at(line, "error", "message")
		}
		return agreed, refusal
	}

	agreed, refusal := listen(`"resourceSubscriptions":["mcpvisor://none/a","note://a","note://a"]`)
	assert.JSONEq(t, `{"resourceSubscriptions":["note://a"]}`, agreed, refusal)
	agreed, refusal = listen(`"toolsListChanged":true,"resourceSubscriptions":["mcpvisor://none/a"]`)
	assert.JSONEq(t, `{"toolsListChanged":true}`, agreed, refusal)
	_, refusal = listen(`"resourceSubscriptions":["mcpvisor://none/a"]`)
	assert.Contains(t, refusal, "no server lists")

	assert.Empty(t, ledger.Entries("unsubscribed"))
	c.write(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	rig.Eventually(t, "the server is told", func() bool { return len(ledger.Entries("unsubscribed")) == 1 })
}

func TestAnOddTemplateHidesNoOtherServersResource(t *testing.T) {
	t.Parallel()
	odd := local(options{Offers: `"resources":{}`, Results: map[string]string{
		"resources/list":           `{"resources":[]}`,
		"resources/templates/list": `{"resourceTemplates":[{"uriTemplate":"{"},{"uriTemplate":"{` + strings.Repeat("a,", 1001) + `a}"}]}`,
	}})
	c := serve(t, rig.Servers{"odd": odd, "sdk": local(options{SDK: true})}, gateway.Options{ListWait: rig.Patience}).wire(t, way{revision: oldRevision})
	response := c.request("resources/read", `"uri":"note://day/7",`, "")
	assert.Equal(t, "text of note://day/7", at(response, "result", "contents", "0", "text"), response)
}
