package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvisor/mcpvisor/domain/rawjson"
)

// This file carries raw JSON around the SDK, whose types would round numbers and
// drop unknown fields, and whose encoder would scan a large result several times.

// An exchange is one request, as the client wrote it, and its result.
type exchange struct {
	id     jsonrpc.ID
	method string
	params []byte
	// batched is set if the result has to go through the SDK's encoder after all.
	batched bool
	// atFront is set for a call that has joined its client's line behind others.
	atFront chan struct{}
	taken   atomic.Bool // by a handler
	dropped atomic.Bool // the client has cancelled it, and gets no response
	result  atomic.Pointer[result]
}

// A result is a JSON object in two parts, so that members can be added to a large one without a copy.
type result struct {
	head, tail []byte
	// written is for the transport to call.
	written func()
}

// standIn is what the SDK encodes, and the transport replaces with the result.
const standIn = `{"held":true}`

var errIDInUse = errors.New("a request with that id is still running")

// expect keeps a request for the handler. The transport must forget it again.
func (c *client) expect(req *jsonrpc.Request, batched bool) (*exchange, error) {
	c.mu.Lock()
	defer c.mu.Unlock()
	switch earlier := c.exchanges[req.ID]; {
	// On HTTP one that was taken may have been answered just now. If not, the SDK refuses the id.
	case earlier != nil && (c.stream || !earlier.taken.Load()):
		return nil, errIDInUse
	case len(c.exchanges) >= maxOpenRequests:
		return nil, fmt.Errorf("the request did not run: this client has %d requests open. Wait for one to end", maxOpenRequests)
	}
	ex := &exchange{id: req.ID, method: req.Method, params: req.Params, batched: batched}
	c.exchanges[ex.id] = ex
	if c.stream && ex.method == "tools/call" {
		c.line.join(ex)
	}
	return ex, nil
}

// needsNoParams reports whether the SDK has nothing to check in a request's
// parameters, which it would decode several times.
func needsNoParams(req *jsonrpc.Request) bool {
	return req.Method == "tools/call" && rawjson.IsObject(req.Params) && !isStateless(rawjson.Member(req.Params, "_meta"))
}

func (c *client) exchange(id jsonrpc.ID) *exchange {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.exchanges[id]
}

func (c *client) forget(ex *exchange) {
	c.line.leave(ex)
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.exchanges[ex.id] == ex {
		delete(c.exchanges, ex.id)
	}
}

// hold keeps the result for the transport, and returns what the SDK gets.
func (ex *exchange) hold(r result) mcp.Result {
	if ex.batched {
		return &rawResult{raw: bytes.Join([][]byte{r.head, r.tail}, nil)}
	}
	r.head = rawjson.OneLine(r.head)
	ex.result.Store(&r)
	return &rawResult{raw: []byte(standIn)}
}

type rawResult struct {
	mcp.ResultBase
	raw []byte
}

func (r *rawResult) MarshalJSON() ([]byte, error) { return r.raw, nil }

type rawParams struct {
	mcp.ParamsBase
	raw []byte
}

func (p *rawParams) MarshalJSON() ([]byte, error) { return p.raw, nil }

// sendRaw sends a notification or a request. ctx chooses the stream that it goes on.
func (g *Gateway) sendRaw(ctx context.Context, session *mcp.ServerSession, method string, params []byte) (answer []byte, err error) {
	res, err := g.send(ctx, method, &mcp.ServerRequest[*rawParams]{Session: session, Params: &rawParams{raw: params}})
	if err != nil || res == nil {
		return nil, err
	}
	raw, _ := res.GetMeta()["raw"].(string)
	return []byte(raw), nil
}

// wrapAnswer puts a client's answer where sendRaw finds it, in a shape that the
// SDK decodes both as an elicitation's and as a sampling's result.
func wrapAnswer(answer []byte) []byte {
	return fmt.Appendf(nil, `{"content":{"type":"text","text":""},"_meta":{"raw":%s}}`, quote(string(answer)))
}

// checkFrame must pass before anything else reads a client's message.
func checkFrame(frame []byte) error {
	err := rawjson.Check(frame, maxJSONDepth)
	switch {
	case errors.Is(err, rawjson.ErrTooDeep):
		return fmt.Errorf("the message is nested more than %d deep", maxJSONDepth)
	case err != nil:
		return fmt.Errorf("the message is %w", err)
	}
	return nil
}

// refusalFrame answers a message that was not taken. It has the request's id if
// that can be told, since a client would wait for ever, or give up the connection.
func refusalFrame(frame []byte, code int64, err error) []byte {
	id := rawjson.Member(frame, "id")
	if rawjson.Check(id, 0) != nil || rawjson.Member(frame, "method") == nil || errors.Is(err, errIDInUse) {
		id = []byte("null")
	}
	return fmt.Appendf(nil, `{"jsonrpc":"2.0","id":%s,"error":{"code":%d,"message":%s}}`+"\n", id, code, quote(err.Error()))
}
