package gateway

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"runtime/debug"
	"strings"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/domain/rawjson"
)

const (
	statelessRevision = "2026-07-28"
	// greetingWait bounds how long a handshake waits for the servers' instructions.
	greetingWait = 5 * time.Second
	// codeClosing makes a go-sdk client believe that its own connection has ended.
	// Frameworks then drop all servers, or send the call again.
	codeClosing = -32004
)

func (g *Gateway) newServer() *mcp.Server {
	server := mcp.NewServer(g.identity, &mcp.ServerOptions{
		// What the servers offer changes as they come and go, and a client asks only once.
		Capabilities: &mcp.ServerCapabilities{
			Tools:       &mcp.ToolCapabilities{ListChanged: true},
			Prompts:     &mcp.PromptCapabilities{ListChanged: true},
			Resources:   &mcp.ResourceCapabilities{ListChanged: true, Subscribe: true},
			Completions: &mcp.CompletionCapabilities{},
			Logging:     &mcp.LoggingCapabilities{}, //nolint:staticcheck // Deprecated, and still part of every revision.
		},
		// The SDK wants these for subscriptions/listen, whose resources client.listen has followed by then.
		SubscribeHandler:   func(context.Context, *mcp.SubscribeRequest) error { return nil },
		UnsubscribeHandler: func(context.Context, *mcp.UnsubscribeRequest) error { return nil },
	})
	server.AddSendingMiddleware(func(next mcp.MethodHandler) mcp.MethodHandler { g.send = next; return next })
	server.AddReceivingMiddleware(g.receive)
	return server
}

// A method is one that the gateway answers in the SDK's place.
type method struct {
	run func(context.Context, *request) ([]byte, error)
	// asks is set if the answer may take several rounds, and cacheable if it must say how long it holds.
	asks, cacheable bool
}

func (g *Gateway) receive(next mcp.MethodHandler) mcp.MethodHandler {
	methods := map[string]method{
		"tools/list":               {run: g.listTools, cacheable: true},
		"tools/call":               {run: g.callTool, asks: true},
		"resources/list":           {run: g.resources.serve, cacheable: true},
		"resources/templates/list": {run: g.templates.serve, cacheable: true},
		"resources/read":           {run: g.readResource, asks: true, cacheable: true},
		"resources/subscribe":      {run: subscribeOld},
		"resources/unsubscribe":    {run: unsubscribeOld},
		"prompts/list":             {run: g.prompts.serve, cacheable: true},
		"prompts/get":              {run: g.getPrompt, asks: true},
		"completion/complete":      {run: g.complete},
	}
	return func(sdkCtx context.Context, name string, req mcp.Request) (res mcp.Result, err error) {
		if !req.GetID().IsValid() {
			return next(sdkCtx, name, req)
		}
		growStack(0)
		defer g.survive(&err)
		c, session := clientOf(sdkCtx), req.GetSession().(*mcp.ServerSession)
		ex := c.exchange(req.GetID())
		if ex == nil || ex.method != name || ex.taken.Swap(true) {
			return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidRequest, Message: "the request did not run: its id is in use, or its connection has ended"}
		}
		r := newRequest(c, session, ex)
		m, ours := methods[name]
		counted := ours && (g.calls.join() || r.state != "" && g.calls.rejoin())
		settle := func() {
			if counted {
				g.calls.leave()
			}
		}
		// The SDK ends its context once it has written any response, or when the request is cancelled.
		takeOver := context.AfterFunc(sdkCtx, settle)
		ctx, cancel := context.WithCancel(sdkCtx)
		defer cancel()
		defer context.AfterFunc(c.life, cancel)()
		r.ctx = ctx

		switch {
		case !ours:
			return g.leaveToSDK(r, req.GetParams(), func() (mcp.Result, error) { return next(ctx, name, req) })
		case !counted:
			return nil, rpcError(fmt.Errorf("the request did not run: %w", errClosing))
		}
		raw, err := g.answer(r, m)
		if err != nil {
			return nil, rpcError(err)
		}
		result, err := r.finish(raw, m.cacheable)
		if err != nil {
			return nil, rpcError(err)
		}
		result.written = func() {
			if takeOver() { // which saves a goroutine
				settle()
			}
		}
		return ex.hold(result), nil
	}
}

// growStack grows a request's new goroutine in one step, while there are few
// frames to move. Left to double as the call goes deeper, it slows a small call.
//
//go:noinline
func growStack(i int) byte {
	var room [10 << 10]byte
	return room[i]
}

// survive turns a panic into an error, so that one request cannot end the others.
func (g *Gateway) survive(err *error) {
	if panicked := recover(); panicked != nil {
		g.opts.Logger.Error("mcp gateway request panicked", "panic", panicked, "stack", string(debug.Stack()))
		*err = errors.New("the gateway failed, and the request may have run")
	}
}

func (g *Gateway) leaveToSDK(r *request, params mcp.Params, handle func() (mcp.Result, error)) (mcp.Result, error) {
	if r.method == "initialize" || r.method == "subscriptions/listen" {
		if err := r.client.attach(r.session); err != nil {
			return nil, err
		}
	}
	if listen, _ := params.(*mcp.SubscriptionsListenParams); listen != nil && listen.Notifications != nil {
		stop, err := r.client.listen(r.ctx, listen.Notifications)
		if err != nil {
			return nil, err
		}
		defer stop()
	}
	res, err := handle()
	if err != nil {
		return nil, err
	}
	switch res := res.(type) {
	case *mcp.InitializeResult:
		res.Instructions = g.instructions(r.ctx)
		r.client.greet(r.session, rawjson.Member(r.params, "capabilities"))
	case *mcp.DiscoverResult:
		res.Instructions, res.CacheScope = g.instructions(r.ctx), "private"
	}
	return res, nil
}

func (g *Gateway) instructions(ctx context.Context) string {
	ctx, cancel := context.WithTimeout(ctx, greetingWait)
	defer cancel()
	g.awaitStart(ctx)
	var sections []string
	for _, server := range g.servers(true) {
		switch text := withoutTags(server.Info.Instructions); {
		case text == "":
		case g.opts.Only != "":
			return text
		default:
			sections = append(sections, fmt.Sprintf("# Server %q\n\n%s", server.Server, text))
		}
	}
	return strings.Join(sections, "\n\n")
}

// rpcError passes on a server's own error as it is, and gives the host's a code.
func rpcError(err error) error {
	if refusal, ok := errors.AsType[*mcpvisor.RPCError](err); ok {
		// The SDK would replace the second with its own words, and tell the client that the gateway lacks the method.
		if refusal.Code == codeClosing || refusal.Code == jsonrpc.CodeMethodNotFound {
			return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: refusal.Error(), Data: refusal.Data}
		}
		return &jsonrpc.Error{Code: refusal.Code, Message: refusal.Message, Data: refusal.Data}
	}
	if ours, ok := errors.AsType[*jsonrpc.Error](err); ok {
		return ours
	}
	return &jsonrpc.Error{Code: jsonrpc.CodeInternalError, Message: err.Error()}
}

func invalidParams(format string, args ...any) *jsonrpc.Error {
	return &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: fmt.Sprintf(format, args...)}
}

// finish adds what the stateless revision demands of a result, where an older server has left it out.
//
// It lets no server's result ask for input. A client of any revision may answer
// that, past the host's limits, and then send the call again.
func (r *request) finish(raw []byte, cacheable bool) (result, error) {
	raw = bytes.TrimSpace(raw)
	if r.parked {
		return result{head: raw}, nil
	}
	kind, ttl, scope, empty := `,"resultType":"complete"`, `,"ttlMs":0`, `,"cacheScope":"private"`, true
	for name, value := range rawjson.Members(raw) {
		switch empty = false; string(name) {
		case "inputRequests":
			return r.finish(replaced(raw, "inputRequests", nil), cacheable)
		case "resultType":
			if rawjson.String(value) == "input_required" {
				return result{}, errors.New("the server asked for input in a way that its revision lacks. The request may have run")
			}
			kind, cacheable = "", cacheable && rawjson.String(value) == "complete"
		case "ttlMs":
			ttl = ""
		case "cacheScope":
			scope = ""
		}
	}
	if !r.stateless {
		return result{head: raw}, nil
	}
	tail := kind
	if cacheable {
		tail += ttl + scope
	}
	if empty {
		tail = tail[1:]
	}
	return result{head: raw[:len(raw)-1], tail: []byte(tail + "}")}, nil
}
