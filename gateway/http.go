package gateway

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"slices"
	"strconv"
	"time"

	"github.com/modelcontextprotocol/go-sdk/auth"
	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvisor/mcpvisor/domain/rawjson"
)

func (g *Gateway) newHandler(stateless bool) http.Handler {
	return mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return g.server }, &mcp.StreamableHTTPOptions{
		Stateless:                    stateless,
		PropagateRequestCancellation: true,
		DisableLocalhostProtection:   g.opts.AllowAnyHost,
		MaxRequestBodyBytes:          -1, // readPost has applied the limit
	})
}

// ServeHTTP serves Streamable HTTP to clients of every revision. It refuses a
// browser's cross-origin requests, and has no authentication of its own. Behind
// [auth.RequireBearerToken], sessions and rounds are bound to the token's user.
func (g *Gateway) ServeHTTP(w http.ResponseWriter, r *http.Request) {
	if err := new(http.CrossOriginProtection).Check(r); err != nil {
		http.Error(w, err.Error(), http.StatusForbidden)
		return
	}
	p, ok := readPost(w, r)
	if !ok {
		return
	}
	if g.calls.isDismissed() && p.startsWork() || !g.tasks.join() {
		unavailable(w, errClosing)
		return
	}
	defer g.tasks.leave()

	handler, session := g.stateful, r.Header.Get("Mcp-Session-Id")
	if g.opts.Stateless || r.Header.Get("Mcp-Protocol-Version") >= statelessRevision || p.isStateless() {
		g.declareHeaderTools()
		handler, session = g.stateless, ""
	}
	if session != "" {
		g.serveSession(w, r, p, session)
		return
	}
	c := g.newClient()
	c.user = userOf(r)
	opensSession := handler == g.stateful && p.has("initialize")
	defer func() {
		if !opensSession || !c.isHandshaken() {
			c.leave()
		}
	}()
	if opensSession || p.has("subscriptions/listen") {
		if err := c.admit(); err != nil {
			unavailable(w, err)
			return
		}
		defer c.busy()()
	}
	c.serveHTTP(handler, w, r, p)
}

func (g *Gateway) serveSession(w http.ResponseWriter, r *http.Request, p post, session string) {
	g.mu.Lock()
	c := g.sessions[session]
	g.mu.Unlock()
	switch {
	case c == nil || c.user != userOf(r) || c.life.Err() != nil:
		http.Error(w, "session not found. Initialize a new one", http.StatusNotFound)
	case r.Method == http.MethodDelete:
		c.leave()
		w.WriteHeader(http.StatusNoContent)
	default:
		defer c.busy()()
		c.serveHTTP(g.stateful, w, r, p)
	}
}

func (c *client) serveHTTP(handler http.Handler, w http.ResponseWriter, r *http.Request, p post) {
	splicer := &splicer{ResponseWriter: w}
	for _, req := range p.requests {
		ex, err := c.expect(req, p.batched)
		if err != nil {
			refuse(w, http.StatusBadRequest, refusalFrame(p.body, jsonrpc.CodeInvalidRequest, err))
			return
		}
		defer c.forget(ex)
		splicer.exchange = ex
	}
	// A client that has stopped reading must not hold up its own end.
	cut := make(chan struct{})
	stop := context.AfterFunc(c.life, func() {
		defer close(cut)
		_ = http.NewResponseController(w).SetWriteDeadline(time.Now().Add(lastWriteWait)) // not every writer has one
	})
	defer func() {
		if !stop() {
			<-cut
		}
	}()
	r = r.WithContext(c.carriedBy(r.Context()))
	r.Body = io.NopCloser(bytes.NewReader(p.body))
	handler.ServeHTTP(splicer, r)
}

func (c *client) isHandshaken() bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	return c.handshaken
}

func userOf(r *http.Request) string {
	if token := auth.TokenInfoFromContext(r.Context()); token != nil {
		return token.UserID
	}
	return ""
}

func unavailable(w http.ResponseWriter, err error) {
	w.Header().Set("Retry-After", "1")
	http.Error(w, err.Error(), http.StatusServiceUnavailable)
}

func refuse(w http.ResponseWriter, status int, frame []byte) {
	w.Header().Set("Content-Type", "application/json")
	w.WriteHeader(status)
	_, _ = w.Write(frame) // there is no other way to tell the client
}

// A post is a request's body, and the JSON-RPC requests in it.
type post struct {
	body     []byte
	requests []*jsonrpc.Request
	batched  bool
}

func readPost(w http.ResponseWriter, r *http.Request) (p post, ok bool) {
	if r.Method != http.MethodPost {
		return p, true
	}
	status := http.StatusBadRequest
	body, err := io.ReadAll(http.MaxBytesReader(w, r.Body, maxMessageBytes))
	if errors.As(err, new(*http.MaxBytesError)) {
		status, err = http.StatusRequestEntityTooLarge, errTooLarge
	} else if err == nil {
		err = checkFrame(body)
	}
	if err != nil {
		refuse(w, status, refusalFrame(body, jsonrpc.CodeParseError, err))
		return p, false
	}
	if p.batched = rawjson.IsArray(body); !p.batched {
		p.body = p.take(body)
		return p, true
	}
	var frames [][]byte
	for frame := range rawjson.Elements(body) {
		frames = append(frames, p.take(frame))
	}
	p.body = rawjson.AppendArray(nil, frames)
	return p, true
}

// take returns a message as the SDK gets it, which also refuses a malformed one.
func (p *post) take(frame []byte) []byte {
	switch msg, _ := jsonrpc.DecodeMessage(frame); msg := msg.(type) {
	case *jsonrpc.Request:
		if msg.IsCall() {
			p.requests = append(p.requests, msg)
		}
		if needsNoParams(msg) {
			return replaced(frame, "params", []byte("{}"))
		}
	case *jsonrpc.Response:
		if msg.Error == nil {
			return replaced(frame, "result", wrapAnswer(msg.Result))
		}
	}
	return frame
}

func (p post) has(method string) bool {
	return slices.ContainsFunc(p.requests, func(req *jsonrpc.Request) bool { return req.Method == method })
}

func (p post) isStateless() bool {
	return slices.ContainsFunc(p.requests, func(req *jsonrpc.Request) bool { return isStateless(rawjson.Member(req.Params, "_meta")) })
}

func (p post) startsWork() bool {
	return slices.ContainsFunc(p.requests, func(req *jsonrpc.Request) bool {
		return req.Method != "ping" && textOf(req.Params, "requestState") == ""
	})
}

// A splicer writes an exchange's result where the SDK has put its stand-in.
type splicer struct {
	http.ResponseWriter
	exchange *exchange
	begun    bool
}

func (s *splicer) Unwrap() http.ResponseWriter { return s.ResponseWriter }

func (s *splicer) Write(event []byte) (int, error) {
	const end = "}\n\n"
	head, isStandIn := bytes.CutSuffix(event, []byte(standIn+end))
	if !isStandIn || s.exchange == nil || s.exchange.result.Load() == nil {
		s.begun = true
		return s.ResponseWriter.Write(event)
	}
	held := s.exchange.result.Load()
	if !s.begun {
		// With a length, the response needs no second write to end it.
		s.Header().Set("Content-Length", strconv.Itoa(len(head)+len(held.head)+len(held.tail)+len(end)))
	}
	for _, part := range [][]byte{head, held.head, held.tail, []byte(end)} {
		if _, err := s.ResponseWriter.Write(part); err != nil {
			return 0, err
		}
	}
	_ = http.NewResponseController(s.ResponseWriter).Flush() // not every writer can
	held.written()
	return len(event), nil
}
