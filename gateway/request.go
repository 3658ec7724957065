package gateway

import (
	"context"
	"encoding/json"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/domain/rawjson"
)

// logWait bounds how long a server's log entry waits for a client.
const logWait = time.Second

// A request is an exchange that is being answered.
type request struct {
	*exchange
	client  *client
	session *mcp.ServerSession
	// ctx ends with the request, and puts what is sent under it on the request's own stream.
	ctx context.Context

	name, uri, state         string
	arguments, meta, answers []byte
	stateless                bool
	capabilities             []byte
	// flight is set if the work may outlast this request.
	flight *flight
	// parked is set if its result is the gateway's own, and asks for another round.
	parked  bool
	logging atomic.Bool
}

type requestKey struct{}

func newRequest(c *client, session *mcp.ServerSession, ex *exchange) *request {
	r := &request{exchange: ex, client: c, session: session}
	for name, value := range rawjson.Members(ex.params) {
		switch string(name) {
		case "name":
			r.name = rawjson.String(value)
		case "uri":
			r.uri = rawjson.String(value)
		case "requestState":
			r.state = rawjson.String(value)
		case "arguments":
			r.arguments = value
		case "_meta":
			r.meta = value
		case "inputResponses":
			r.answers = value
		}
	}
	if r.stateless = isStateless(r.meta); r.stateless {
		r.capabilities = rawjson.Member(r.meta, mcp.MetaKeyClientCapabilities)
	} else {
		c.mu.Lock()
		r.capabilities = c.capabilities
		c.mu.Unlock()
	}
	return r
}

func isStateless(meta []byte) bool {
	return textOf(meta, mcp.MetaKeyProtocolVersion) >= statelessRevision
}

// capability returns what the client has declared under that name, or nil.
func (r *request) capability(name string) []byte {
	if declared := rawjson.Member(r.capabilities, name); rawjson.IsObject(declared) {
		return declared
	}
	return nil
}

func (r *request) offersRoots() bool {
	return (r.client.stream || r.client.gateway.opts.TrustRoots) && r.capability("roots") != nil
}

// mayBeAsked reports whether the client can answer any question.
func (r *request) mayBeAsked() bool {
	return r.capability("elicitation") != nil || r.capability("sampling") != nil || r.offersRoots()
}

// callOptions pass on the request's _meta, but for what describes the client's own connection.
func (r *request) callOptions() []mcpvisor.CallOption {
	capabilities := r.capabilities
	if capabilities == nil {
		capabilities = []byte("{}")
	}
	// With the capabilities, a stateless server knows what not to ask this client.
	opts := []mcpvisor.CallOption{
		mcpvisor.CallMeta(mcp.MetaKeyClientCapabilities, capabilities), mcpvisor.CallApprover(caller{}), mcpvisor.OnLog(r.reportLog),
	}
	if r.offersRoots() {
		opts = append(opts, mcpvisor.CallRoots(caller{}))
	}
	for name, value := range rawjson.Members(r.meta) {
		switch string(name) {
		case mcp.MetaKeyProtocolVersion, mcp.MetaKeyClientInfo, mcp.MetaKeyClientCapabilities, "io.modelcontextprotocol/logLevel":
		case "progressToken":
			opts = append(opts, mcpvisor.OnProgress(r.reportProgress))
		default:
			opts = append(opts, mcpvisor.CallMeta(string(name), value))
		}
	}
	return opts
}

// current returns the request on which the client waits for this one's work, or nil between rounds.
func (r *request) current() *request {
	if r.flight != nil {
		return r.flight.round.Load()
	}
	return r
}

func (r *request) reportProgress(p mcpvisor.Progress) {
	if r = r.current(); r == nil {
		return
	}
	token := rawjson.Member(r.meta, "progressToken")
	params, err := json.Marshal(struct {
		Token   json.RawMessage `json:"progressToken"`
		Done    float64         `json:"progress"`
		Total   float64         `json:"total,omitempty"`
		Message string          `json:"message,omitempty"`
	}{token, p.Done, p.Total, p.Message})
	if err == nil && !rawjson.IsAbsent(token) {
		_, _ = r.client.gateway.sendRaw(r.ctx, r.session, "notifications/progress", params) // the call goes on regardless
	}
}

// reportLog leaves it to the SDK to hold back what is below the client's level.
// The server's stream waits for it, so entries are dropped while a write is stuck.
//
//nolint:staticcheck // Logging is deprecated, and still part of every revision.
func (r *request) reportLog(params json.RawMessage) {
	if r = r.current(); r == nil || r.logging.Swap(true) {
		return
	}
	awaitBriefly(r.client.gateway.tasks.start(func() {
		defer r.logging.Store(false)
		_ = r.session.Log(r.ctx, &mcp.LoggingMessageParams{ // the call goes on regardless
			Level: mcp.LoggingLevel(textOf(params, "level")), Logger: textOf(params, "logger"), Data: json.RawMessage(rawjson.Member(params, "data")),
		})
	}), logWait)
}
