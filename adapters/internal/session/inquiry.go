package session

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"reflect"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/domain/rawjson"
	"github.com/mcpvisor/mcpvisor/ports"
)

// maxIncoming bounds the server's own requests that are handled at a time.
const maxIncoming = 64

// An inquiry is one of the server's own requests.
type inquiry struct {
	// cause is the watcher of the call that it belongs to, or nil if that cannot be told.
	cause ports.Watcher
	// params holds its raw parameters, perhaps among those of others.
	params [][]byte
	// keys are the names of those, if they came in a result.
	keys []string
	// roots are those that the call has offered, if any.
	roots func(context.Context) ([]domain.Root, error)
}

// serve passes one of an old server's requests to the SDK.
func (l *link) serve(frame, params []byte, stream int64) bool {
	msg, _ := jsonrpc.DecodeMessage(frame)
	req, ok := msg.(*jsonrpc.Request)
	if !ok {
		return false
	}
	l.mu.Lock()
	_, repeated := l.incoming[req.ID]
	ok = !repeated && len(l.incoming)+l.replying < maxIncoming
	if ok {
		l.incoming[req.ID] = inquiry{cause: l.causeOn(stream), params: [][]byte{params}}
	}
	l.mu.Unlock()
	if ok {
		l.passToSDK(req)
	}
	return ok
}

// causeOn finds the call that a request on this stream belongs to. On a shared
// stream that takes there being only one that the server may be working on. A
// stateless server also works on calls that wait for their next round.
func (l *link) causeOn(stream int64) (cause ports.Watcher) {
	if stream == 0 && l.Revision() >= domain.StatelessRevision {
		return nil
	}
	candidates := 0
	for id, ex := range l.pending {
		abandoned := !ex.abandonedAt.IsZero()
		if stream != 0 && id != stream || ex.request.Watcher == nil || abandoned && time.Since(ex.abandonedAt) > domain.AbandonedCallGrace {
			continue
		}
		if candidates++; !abandoned {
			cause = ex.request.Watcher
		}
	}
	if candidates != 1 {
		return nil
	}
	return cause
}

func (l *link) withdrawInquiry(cancellation []byte) {
	l.mu.Lock()
	open := len(l.incoming) > 0
	l.mu.Unlock()
	if msg, err := jsonrpc.DecodeMessage(cancellation); open && err == nil {
		l.passToSDK(msg)
	}
}

// inquiryOf finds a request that the SDK is handling. A stateless server's come
// inside a result, and so under that call's context.
func (l *link) inquiryOf(ctx context.Context, id jsonrpc.ID) (q inquiry) {
	if id.IsValid() {
		l.mu.Lock()
		defer l.mu.Unlock()
		return l.incoming[id]
	}
	if ex := exchangeOf(ctx); ex != nil {
		q = inquiry{cause: ex.request.Watcher, params: inputParams(ex.last.result), roots: ex.request.Roots}
		for key := range rawjson.Members(rawjson.Member(ex.last.result, "inputRequests")) {
			q.keys = append(q.keys, string(key))
		}
	}
	return q
}

// inputParams returns the parameters of the requests inside a result.
func inputParams(result []byte) (params [][]byte) {
	for _, request := range rawjson.Members(rawjson.Member(result, "inputRequests")) {
		params = append(params, rawjson.Member(request, "params"))
	}
	return params
}

// handle answers what the host offers. The SDK's own handlers would round numbers,
// reorder fields, and evaluate a server's schema, which can overflow the stack.
//
//nolint:staticcheck // Sampling and roots are deprecated, and still part of every revision.
func (s *Session) handle(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (_ mcp.Result, err error) {
		defer func() {
			if recover() != nil {
				err = fmt.Errorf("handling %s failed", method)
			}
		}()
		ctx, cancel := context.WithCancel(ctx)
		defer cancel()
		defer context.AfterFunc(s.life, cancel)()

		var result []byte
		switch q, offers := s.link.inquiryOf(ctx, req.GetID()), s.target.Offers; {
		case method == "roots/list" && q.roots != nil:
			result, err = listRoots(ctx, q.roots)
		case method == "roots/list" && offers.Roots:
			result, err = listRoots(ctx, s.target.Observer.Roots)
		case method == "sampling/createMessage" && offers.Sampling:
			result, err = q.sample(ctx, req.GetParams().(*mcp.CreateMessageWithToolsParams))
		case method == "elicitation/create" && offers.Elicitation:
			result, err = q.elicit(ctx, req.GetParams().(*mcp.ElicitParams))
		default:
			return next(ctx, method, req)
		}
		if err != nil {
			return nil, err
		}
		return &verbatim{raw: result}, nil
	}
}

// verbatim is a result that is encoded already. What it embeds makes the SDK
// accept it as an answer in either era.
type verbatim struct {
	mcp.ElicitResult
	raw []byte
}

func (v *verbatim) MarshalJSON() ([]byte, error) { return v.raw, nil }

// capabilities are exactly what the host offers.
//
//nolint:staticcheck // See handle.
func (s *Session) capabilities() *mcp.ClientCapabilities {
	var offered mcp.ClientCapabilities
	if s.target.Offers.Roots {
		offered.RootsV2 = &mcp.RootCapabilities{ListChanged: true}
		offered.Roots = *offered.RootsV2
	}
	if s.target.Offers.Sampling {
		offered.Sampling = &mcp.SamplingCapabilities{Tools: &mcp.SamplingToolsCapabilities{}}
	}
	if s.target.Offers.Elicitation {
		offered.Elicitation = &mcp.ElicitationCapabilities{Form: &mcp.FormElicitationCapabilities{}, URL: &mcp.URLElicitationCapabilities{}}
	}
	return &offered
}

// offeredWith returns the host's capabilities for one request: with its own
// roots, and without the questions that its caller says it cannot answer.
//
//nolint:staticcheck // See handle.
func (s *Session) offeredWith(req ports.Request) any {
	offered := s.capabilities()
	if req.Roots != nil {
		offered.RootsV2 = &mcp.RootCapabilities{}
	}
	if callers, declared := req.Meta[mcp.MetaKeyClientCapabilities]; declared {
		if sampling := rawjson.Member(callers, "sampling"); sampling == nil {
			offered.Sampling = nil
		} else if offered.Sampling != nil && rawjson.Member(sampling, "tools") == nil {
			offered.Sampling.Tools = nil
		}
		if elicitation := rawjson.Member(callers, "elicitation"); elicitation == nil {
			offered.Elicitation = nil
		} else if offered.Elicitation != nil && rawjson.Member(elicitation, "url") == nil {
			offered.Elicitation.URL = nil
		}
	}
	// The SDK's own type always encodes roots.
	return struct {
		Roots       *mcp.RootCapabilities        `json:"roots,omitempty"`
		Sampling    *mcp.SamplingCapabilities    `json:"sampling,omitempty"`
		Elicitation *mcp.ElicitationCapabilities `json:"elicitation,omitempty"`
	}{offered.RootsV2, offered.Sampling, offered.Elicitation}
}

func listRoots(ctx context.Context, list func(context.Context) ([]domain.Root, error)) ([]byte, error) {
	roots, err := list(ctx)
	if err != nil {
		return nil, err
	}
	return json.Marshal(map[string][]domain.Root{"roots": append([]domain.Root{}, roots...)})
}

//nolint:staticcheck // See handle.
func (q inquiry) sample(ctx context.Context, params *mcp.CreateMessageWithToolsParams) ([]byte, error) {
	if q.cause == nil {
		return nil, errors.New("sampling declined: it cannot be told which call this request belongs to")
	}
	raw := rawAs(q.params, params)
	req := domain.ParseSamplingRequest(raw)
	req.Key = q.keyOf(raw)
	answer, err := q.cause.Sample(ctx, req)
	if err != nil {
		return nil, err
	}
	return answer.JSON()
}

func (q inquiry) elicit(ctx context.Context, params *mcp.ElicitParams) (_ []byte, err error) {
	raw := rawAs(q.params, params)
	question := domain.Elicitation{Key: q.keyOf(raw), Message: params.Message, URL: params.URL, ID: params.ElicitationID}
	switch mode := cmp.Or(params.Mode, "form"); {
	case mode == "form" && params.URL == "":
		question.Schema = rawjson.Member(raw, "requestedSchema")
	case mode != "url" || params.URL == "":
		return nil, &jsonrpc.Error{Code: jsonrpc.CodeInvalidParams, Message: "the elicitation is neither a form nor a URL"}
	}
	answer := domain.ElicitationResult{Action: domain.Decline}
	if q.cause != nil {
		if answer, err = q.cause.Elicit(ctx, question); err != nil {
			return nil, err
		}
	}
	return json.Marshal(answer)
}

func (q inquiry) keyOf(params []byte) string {
	for i, key := range q.keys {
		if bytes.Equal(q.params[i], params) {
			return key
		}
	}
	return ""
}

// rawAs returns the candidate that the SDK decoded params from, since decoding
// loses the order of a form's fields. Failing that, it encodes params again.
func rawAs[T any](candidates [][]byte, params *T) []byte {
	if len(candidates) == 1 {
		return candidates[0]
	}
	for _, raw := range candidates {
		var decoded T
		if json.Unmarshal(raw, &decoded) == nil && reflect.DeepEqual(&decoded, params) {
			return raw
		}
	}
	encoded, _ := json.Marshal(params) // it came from JSON
	return encoded
}
