package session

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"strings"
	"testing"
	"testing/synctest"
	"time"
	"unicode/utf8"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/mock/gomock"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/domain/rawjson"
	"github.com/mcpvisor/mcpvisor/mocks"
	"github.com/mcpvisor/mcpvisor/ports"
)

// A bench is an open session in a bubble, whose server is the test.
type bench struct {
	*Session
	t        *testing.T
	observer *mocks.MockObserver
	sent     chan Outgoing
	sendErr  error
}

func onBench(t *testing.T, protocol domain.Protocol, test func(b *bench)) {
	synctest.Test(t, func(t *testing.T) {
		b := &bench{t: t, observer: mocks.NewMockObserver(gomock.NewController(t)), sent: make(chan Outgoing, 1000)}
		b.observer.EXPECT().Heard().AnyTimes()
		limits := domain.Limits{JSONDepth: 20}
		b.Session = New(ports.Target{Limits: limits, Observer: b.observer, Offers: ports.Offers{Sampling: true, Elicitation: true}}, b)
		defer b.Wait()
		defer b.End()
		require.NoError(t, b.Open(t.Context(), protocol))
		test(b)
	})
}

func (b *bench) Send(_ context.Context, out Outgoing) error {
	assert.True(b.t, json.Valid(out.Frame) && !strings.Contains(string(out.Frame), "\n"), "%s", out.Frame)
	switch out.Method {
	case MethodInitialize, MethodDiscover:
		b.say(`"id":%d,"result":{"protocolVersion":"2025-11-25","supportedVersions":["2026-07-28"],"capabilities":{}}`, out.ID)
	case "notifications/initialized", MethodCancelled:
	default:
		select {
		case b.sent <- out:
		default:
		}
		if out.ID != 0 {
			return b.sendErr
		}
	}
	return nil
}

func (b *bench) say(members string, args ...any) {
	b.Receive(fmt.Appendf(nil, `{"jsonrpc":"2.0",`+members+`}`, args...), 0)
}

// begin makes a request, and returns its id and, later, its outcome as text.
func (b *bench) begin(ctx context.Context, req ports.Request) (int64, <-chan string) {
	outcome := make(chan string, 1)
	go func() {
		result, err := b.Do(ctx, req)
		if err != nil {
			result = []byte(err.Error())
		} else {
			assert.True(b.t, json.Valid(result) && utf8.Valid(result) && rawjson.IsObject(result), "%s", result)
		}
		outcome <- string(result)
	}()
	id := (<-b.sent).ID
	synctest.Wait()
	return id, outcome
}

func (b *bench) watcher() *mocks.MockWatcher { return mocks.NewMockWatcher(gomock.NewController(b.t)) }

// answers are frames for request 2, with what its caller gets.
var answers = map[string]string{
	`{"result":{"a": 1},"id":2,"jsonrpc":"2.0"}`:                                          `{"a": 1}`,
	"\uFEFF " + `{"jsonrpc":"2.0","id":"2","error":null,"result":{"a":"` + "\xff" + `"}}`: "{\"a\":\"\uFFFD\"}",
	`[7,{"jsonrpc":"2.0","id":2,"result":{}},{"jsonrpc":"2.0","id":2,"result":{"b":1}}]`:  `{}`,
	`{"jsonrpc":"2.0","id":2,"error":"in words"}`:                                         "in words",
	`{"jsonrpc":"2.0","id":2,"result":null}`:                                              "not an object",
	`{"jsonrpc":"2.0","id":2,"result":{"a":`:                                              "not valid JSON",
	`{"jsonrpc":"2.0","id":2,"result":{"a":` + strings.Repeat("[", 30) + `]}}`:            "json_depth",
}

func TestAnswers(t *testing.T) {
	for frame, want := range answers {
		onBench(t, domain.ProtocolLegacy, func(b *bench) {
			_, outcome := b.begin(b.t.Context(), ports.Request{Method: ports.ListPrompts, Watcher: b.watcher()})
			b.Receive([]byte(frame), 0)
			assert.Contains(b.t, <-outcome, want)
		})
	}
}

func TestNotices(t *testing.T) {
	onBench(t, domain.ProtocolLegacy, func(b *bench) {
		b.observer.EXPECT().Log(slog.LevelError+12, "", `{"a":1}`)
		b.say(`"method":"notifications/message","params":{"level":"emergency","data":{"a":1}}`)
		b.observer.EXPECT().Log(slog.LevelInfo, "", "")
		b.say(`"method":"notifications/message"`)
		b.observer.EXPECT().Announce(domain.ElicitationCompleted{ID: "e"})
		b.say(`"method":"notifications/elicitation/complete","params":{"elicitationId":"e"}`)
		b.observer.EXPECT().Noise(gomock.Any()).Times(2)
		b.say(`"id":99,"result":{}`)
		b.say(`"method":"notifications/message","params":{`)
	})
}

const elicitation = `"id":"q","method":"elicitation/create","params":{"message":"?"}`

func TestACallThatMayStillRunMakesQuestionsAmbiguous(t *testing.T) {
	for _, sendErr := range []error{nil, &domain.Fault{Err: errors.New("EOF"), StreamBroke: true}} {
		onBench(t, domain.ProtocolLegacy, func(b *bench) {
			ctx, cancel := context.WithCancel(b.t.Context())
			b.sendErr = sendErr
			_, left := b.begin(ctx, ports.Request{Method: ports.GetPrompt, Watcher: b.watcher()})
			cancel()
			<-left
			b.sendErr = nil
			next := b.watcher()
			b.begin(b.t.Context(), ports.Request{Method: ports.GetPrompt, Watcher: next})
			time.Sleep(domain.AbandonedCallGrace)
			b.say(elicitation)
			assert.Contains(b.t, string((<-b.sent).Frame), "decline")

			time.Sleep(time.Second)
			next.EXPECT().Elicit(gomock.Any(), gomock.Any()).DoAndReturn(func(ctx context.Context, _ domain.Elicitation) (domain.ElicitationResult, error) {
				<-ctx.Done()
				return domain.ElicitationResult{Action: domain.Dismiss}, nil
			})
			b.say(elicitation)
			synctest.Wait()
			b.say(`"method":"notifications/cancelled","params":{"requestId":"q"}`)
			assert.Contains(b.t, string((<-b.sent).Frame), "cancel")
		})
	}
}

func TestASubscriptionHeedsOnlyItsOwnAcknowledgementAndIsReopened(t *testing.T) {
	onBench(t, domain.ProtocolStateless, func(b *bench) {
		acknowledge := func(id int64) {
			b.say(`"method":"notifications/subscriptions/acknowledged","params":{"_meta":{%q:%d},"notifications":{"resourceSubscriptions":["a"]}}`, mcp.MetaKeySubscriptionID, id)
			synctest.Wait()
		}
		first, outcome := b.begin(b.t.Context(), ports.Request{Method: ports.Subscribe, Name: "a"})
		acknowledge(first)
		assert.Equal(b.t, "{}", <-outcome)
		second, outcome := b.begin(b.t.Context(), ports.Request{Method: ports.Subscribe, Name: "b"})
		acknowledge(first)
		assert.Empty(b.t, outcome)
		acknowledge(second)
		assert.Contains(b.t, <-outcome, "declined")

		b.observer.EXPECT().ToolsChanged().Times(2)
		b.say(`"id":%d,"result":{}`, first)
		reopened := <-b.sent
		assert.Contains(b.t, string(reopened.Frame), `"resourceSubscriptions":["a"]`)
		b.observer.EXPECT().Announce(domain.ResourceUpdated{URI: "a"})
		acknowledge(reopened.ID)
	})
}

// FuzzReceive checks that no frame ends a session, wedges it or makes it write a bad one.
func FuzzReceive(f *testing.F) {
	for frame := range answers {
		f.Add([]byte(frame), false, false)
	}
	for _, members := range []string{
		elicitation,
		`"id":1,"method":"elicitation/create"`,
		`"id":1.5,"method":"sampling/createMessage","params":{"messages":[null],"tools":[{"name":"t"}]}`,
		`"id":1,"method":"notifications/cancelled","params":{"requestId":1}`,
		`"method":"notifications/progress","params":{"progressToken":2,"progress":1}`,
		`"id":2,"result":{"resultType":"input_required","inputRequests":{"a":{"method":"elicitation/create","params":{"message":"?"}},"b":{"method":"roots/list"}}}`,
		`"id":2,"result":{"resultType":"input_required","messages":[null],"inputRequests":{"a":{"method":"sampling/createMessage","params":{"messages":[{"content":[null]}]}}}}`,
	} {
		f.Add([]byte(`{"jsonrpc":"2.0",`+members+`}`), false, true)
		f.Add([]byte(`{"jsonrpc":"2.0",`+members+`}`), true, false)
	}
	f.Fuzz(func(t *testing.T, frame []byte, stateless, ownStream bool) {
		onBench(t, map[bool]domain.Protocol{true: domain.ProtocolStateless, false: domain.ProtocolLegacy}[stateless], func(b *bench) {
			anything, watcher := gomock.Any(), b.watcher()
			b.observer.EXPECT().Noise(anything).AnyTimes()
			b.observer.EXPECT().Log(anything, anything, anything).AnyTimes()
			b.observer.EXPECT().Announce(anything).AnyTimes()
			b.observer.EXPECT().ToolsChanged().AnyTimes()
			watcher.EXPECT().Progress(anything).AnyTimes()
			watcher.EXPECT().Sample(anything, anything).AnyTimes()
			watcher.EXPECT().Elicit(anything, anything).AnyTimes()

			id, _ := b.begin(b.t.Context(), ports.Request{Method: ports.GetPrompt, Watcher: watcher})
			b.Receive(frame, map[bool]int64{true: id}[ownStream])
			for synctest.Wait(); len(b.sent) > 0; {
				<-b.sent
			}
			assert.Empty(b.t, b.link.incoming, "each of the server's requests is answered")
			id, outcome := b.begin(b.t.Context(), ports.Request{Method: ports.ListTools})
			b.say(`"id":%d,"result":{}`, id)
			assert.Equal(b.t, "{}", <-outcome)
		})
	})
}

func FuzzEncodeRequest(f *testing.F) {
	f.Add(int64(1), "resources/list", "", "", true)
	f.Add(int64(2), "a\"\n", "k", "", true)
	f.Add(int64(3), "m", "", `{"_meta":{`, true)
	f.Add(int64(4), "m", "k", "uri", false)
	f.Fuzz(func(t *testing.T, id int64, method, key, uri string, withProgress bool) {
		params := &plainParams{URI: uri, Meta: mcp.Meta{}}
		if key != "" && key != "progressToken" {
			params.Meta[key] = 1
		}
		encoded, err := json.Marshal(params)
		require.NoError(t, err)
		var req ports.Request
		if withProgress {
			req.Watcher = mocks.NewMockWatcher(gomock.NewController(t))
			params.Meta["progressToken"] = id
		}
		frame := encodeRequest(id, method, encoded, &req)
		want, err := json.Marshal(map[string]any{"jsonrpc": "2.0", "id": id, "method": method, "params": params})
		require.NoError(t, err)
		assert.JSONEq(t, string(want), string(frame))
		assert.NotContains(t, string(frame), "\n")
	})
}

func TestArgumentsGoOutAsWrittenButOnOneLine(t *testing.T) {
	req := ports.Request{Arguments: []byte("{\"b\": 1.50,\r\n\"a\": \"<\\n\"}")}
	frame := encodeRequest(1, "m", []byte(`{"name":"t","arguments":{}}`), &req)
	assert.Contains(t, string(frame), `"params":{"name":"t","arguments":{"b": 1.50,"a": "<\n"}}`)
}
