package gateway_test

import (
	"context"
	"encoding/json"
	"fmt"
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
)

func TestListsAndCallsEveryServer(t *testing.T) {
	everyWay(t, func(t *testing.T, w way) {
		s := serve(t, rig.Servers{"a": local(options{StartDelayMS: 200}), "b": local(options{Stateless: true})}, gateway.Options{})
		session := s.connect(t, w, nil)
		assert.Equal(t, []string{"a__read", "a__write", "b__read", "b__write"}, toolNames(t, session))
		for _, name := range []string{"a__read", "b__write"} {
			text, _ := call(t, session, name, args{Key: name}.JSON())
			assert.Equal(t, name, text)
		}
	})
}

//nolint:testifylint // JSONEq would not see the order of keys, or a rounded number.
func TestBytesPassUnchanged(t *testing.T) {
	const odd = `{"z":12345678901234567890,"a":1.50,"s":"<\u00e9>"}`
	const result = `{"z":1,"content":[{"type":"hologram","n":12345678901234567890}],"_meta":` + odd
	everyWay(t, func(t *testing.T, w way) {
		c := serve(t, rig.Servers{"s": local(options{})}, gateway.Options{}).wire(t, w)
		end := map[string]string{oldRevision: "}", newRevision: `,"resultType":"complete"}`}[w.revision]
		assert.Equal(t, result+end, at(c.call("s__read", args{Raw: result + "}"}.JSON(), ""), "result"))
		assert.Len(t, textIn(c.call("s__read", args{Bytes: 3 << 20}.JSON(), "")), 3<<20)

		const arguments = `{"show":"arguments","n":{"z":12345678901234567890,"a":1.50}}`
		assert.Equal(t, arguments, textIn(c.call("s__read", []byte(arguments), "")))
		meta := textIn(c.request("tools/call", `"name":"s__read","arguments":{"show":"meta"},`, `"mine":{"z":12345678901234567890,"a":1.50},`))
		assert.Equal(t, `{"z":12345678901234567890,"a":1.50}`, at(meta, "mine"))
		assert.NotContains(t, meta, "io.modelcontextprotocol")
		assert.Equal(t, `{"code":-32003,"message":"no","data":{"big":12345678901234567890}}`, at(c.call("s__read", args{Key: "no", Refuse: -32003}.JSON(), ""), "error"))
	})
}

func TestNoServerCanFakeTheGatewaysEnd(t *testing.T) {
	everyWay(t, func(t *testing.T, w way) {
		session := serve(t, rig.Servers{"s": local(options{})}, gateway.Options{}).connect(t, w, nil)
		_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "s__write", Arguments: args{Key: "no", Refuse: -32004}.JSON()})
		require.ErrorContains(t, err, "error -32004: no")
		require.NotErrorIs(t, err, mcp.ErrConnectionClosed)
		_, err = session.CallTool(t.Context(), &mcp.CallToolParams{Name: "s__write", Arguments: args{Key: "no", Refuse: -32601}.JSON()})
		require.ErrorContains(t, err, "error -32601: no")
	})
}

func TestNoResultMakesAClientCallAgain(t *testing.T) {
	everyWay(t, func(t *testing.T, w way) {
		ledger := rig.Ledger(t)
		s := serve(t, rig.Servers{"old": local(options{Ledger: ledger}), "new": local(options{Ledger: ledger, Stateless: true})}, gateway.Options{})
		session := s.connect(t, w, &mcp.ClientOptions{ElicitationHandler: func(context.Context, *mcp.ElicitRequest) (*mcp.ElicitResult, error) {
			t.Error("a question has passed the host's limits")
			return &mcp.ElicitResult{Action: "accept"}, nil
		}})
		const asking = `"inputRequests":{"k":` + form + `}}`
		_, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: "old__write", Arguments: args{Key: "a", Raw: `{"resultType":"input_required",` + asking}})
		require.ErrorContains(t, err, "may have run")
		text, _ := call(t, session, "new__write", args{Key: "b", Raw: `{"content":[{"type":"text","text":"done"}],` + asking}.JSON())
		assert.Equal(t, "done", text)
		assert.Equal(t, []string{"a", "b"}, ledger.Entries("write"))
	})
}

// surveyed counts the looks at a whole host.
type surveyed struct {
	*mcpvisor.Host
	looks atomic.Int64
}

func (s *surveyed) Tools() []mcpvisor.Tool    { s.looks.Add(1); return s.Host.Tools() }
func (s *surveyed) Status() []mcpvisor.Status { s.looks.Add(1); return s.Host.Status() }

func TestRequestsDoNotSurveyTheHost(t *testing.T) {
	t.Parallel()
	source := &surveyed{Host: rig.Started(t, rig.Servers{"s": scripted(), "sdk": local(options{SDK: true})})}
	looksIn := func(opts gateway.Options, method, params string) int64 {
		g := gateway.New(source, opts)
		defer func() { assert.NoError(t, g.Close()) }()
		c := site{Gateway: g}.wire(t, way{revision: oldRevision})
		require.Contains(t, c.request(method, params, ""), `"result"`)
		source.looks.Store(0)
		require.Contains(t, c.request(method, params, ""), `"result"`)
		return source.looks.Load()
	}
	link := `"arguments":` + string(args{Raw: `{"content":[{"type":"resource_link","uri":"made://1","name":"1"}]}`}.JSON()) + ","
	assert.Zero(t, looksIn(gateway.Options{}, "tools/call", `"name":"s__read",`+link))
	assert.Zero(t, looksIn(gateway.Options{Only: "s"}, "tools/call", `"name":"read",`+link))
	assert.Zero(t, looksIn(gateway.Options{ListWait: rig.Patience}, "resources/read", `"uri":"own://b",`))
	assert.Zero(t, looksIn(gateway.Options{}, "prompts/get", `"name":"sdk__greet","arguments":{"who":"Ann"},`))
}

func TestDefinitionsAreOriginalButScreened(t *testing.T) {
	t.Parallel()
	const schema = `{"type":"object","properties":{"z":{"anyOf":[{"type":"integer","maximum":12345678901234567890},{"type":"null"}]}},"definitions":{}}`
	s := serve(t, rig.Servers{"s": local(options{ExtraTools: []string{
		`{"x":1,"name":"a-1","title":"T\u202e","description":"D\udb40\udc41","inputSchema":` + schema + `,"annotations":{"title":"A` + "\U000E0041" + `"}}`,
		`{"name":"b","annotations":{"readOnlyHint":"yes"},"description":null}`,
	}})}, gateway.Options{})
	listed := at(s.wire(t, way{revision: oldRevision}).request("tools/list", "", ""), "result", "tools")
	assert.Contains(t, listed, `{"x":1,"name":"s__a_1","title":"T","description":"D","inputSchema":`+schema+`,"annotations":{"title":"A"}}`)
	assert.Contains(t, listed, `{"name":"s__b","inputSchema":{"type":"object"}}`)
}

func TestHostErrorsSayWhetherTheToolRan(t *testing.T) {
	t.Parallel()
	s := serve(t, rig.Servers{"s": local(options{}), "gone": {Endpoint: mcpvisor.Endpoint{Command: "no-such-program"}}}, gateway.Options{})
	c := s.wire(t, way{revision: newRevision})
	for name, want := range map[string]string{"s__write": "s__write may have run", "gone__write": "gone__write did not run"} {
		response := c.call(name, args{Exit: true}.JSON(), "")
		assert.Equal(t, "true", at(response, "result", "isError"))
		assert.True(t, strings.HasPrefix(textIn(response), want), response)
	}
	assert.Equal(t, "-32602", at(c.call("other__write", []byte("{}"), ""), "error", "code"))
}

func TestProgressCancellationAndChanges(t *testing.T) {
	everyWay(t, func(t *testing.T, w way) {
		ledger := rig.Ledger(t)
		s := serve(t, rig.Servers{"s": local(options{Ledger: ledger})}, gateway.Options{})
		progress, changed := make(chan *mcp.ProgressNotificationParams, 1000), make(chan struct{}, 1000)
		s.connect(t, w, &mcp.ClientOptions{ProgressNotificationHandler: func(context.Context, *mcp.ProgressNotificationClientRequest) {
			t.Error("another client got the progress")
		}})
		session := s.connect(t, w, &mcp.ClientOptions{
			ProgressNotificationHandler: func(_ context.Context, req *mcp.ProgressNotificationClientRequest) { progress <- req.Params },
			ToolListChangedHandler:      func(context.Context, *mcp.ToolListChangedRequest) { changed <- struct{}{} },
		})

		ctx, cancel := context.WithCancel(t.Context())
		ended := make(chan error)
		go func() {
			_, err := session.CallTool(ctx, &mcp.CallToolParams{Meta: mcp.Meta{"progressToken": "mine"}, Name: "s__read", Arguments: args{Steps: 900, SleepMS: 50}})
			ended <- err
		}()
		assert.Equal(t, &mcp.ProgressNotificationParams{ProgressToken: "mine", Progress: 1, Total: 900, Message: "step"}, receive(t, progress))
		cancel()
		require.ErrorIs(t, receive(t, ended), context.Canceled)
		rig.Eventually(t, "the server is told", func() bool { return len(ledger.Entries("cancelled")) == 1 })

		// The server answers no cancelled call, so a refresh would wait for it.
		require.NoError(t, s.host.Reload(t.Context(), mcpvisor.Config{Servers: rig.Servers{"s": local(options{Ledger: ledger}), "t": local(options{})}}))
		receive(t, changed)
		assert.Contains(t, toolNames(t, session), "t__read")
	})
}

func TestFirstListWaitsWithinABound(t *testing.T) {
	t.Parallel()
	s := serve(t, rig.Servers{"quick": local(options{}), "stuck": local(options{StartDelayMS: 600_000})}, gateway.Options{StartWait: 100 * time.Millisecond})
	session := s.connect(t, way{revision: oldRevision}, nil)
	rig.Eventually(t, "the quick server is listed", func() bool { return len(toolNames(t, session)) == 2 })
	assert.Equal(t, mcpvisor.Connecting, s.host.Status()[1].State)
}

func TestSearch(t *testing.T) {
	t.Parallel()
	session := serve(t, rig.Servers{"s": local(options{StartDelayMS: 100})}, gateway.Options{Search: true}).connect(t, way{revision: newRevision}, nil)
	assert.Equal(t, []string{"find_tools", "call_tool"}, toolNames(t, session))
	found, _ := call(t, session, "find_tools", json.RawMessage(`{"query":"write","limit":1}`))
	text, _ := call(t, session, "call_tool", fmt.Appendf(nil, `{"name":%q,"arguments":{"key":"k"}}`, at(found, "name")))
	assert.Equal(t, []string{"s__write", "k"}, []string{at(found, "name"), text})
	text, isError := call(t, session, "call_tool", json.RawMessage(`{"name":"s__other"}`))
	assert.True(t, isError)
	assert.Contains(t, text, "s__other did not run")
}

func TestOnlyHidesTheOtherServers(t *testing.T) {
	t.Parallel()
	c := serve(t, rig.Servers{"s": local(options{}), "t": local(options{SDK: true})}, gateway.Options{Only: "s"}).wire(t, way{revision: oldRevision})
	assert.Equal(t, "k", textIn(c.call("read", args{Key: "k"}.JSON(), "")))
	assert.Equal(t, "-32602", at(c.call("t__grow", []byte("{}"), ""), "error", "code"))
	assert.Equal(t, "-32602", at(c.request("resources/read", `"uri":"mcpvisor://t/note://a",`, ""), "error", "code"))
}
