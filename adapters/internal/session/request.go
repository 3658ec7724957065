package session

import (
	"context"
	"encoding/json"
	"fmt"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
)

// plainParams are the parameters of every request that takes a single round.
type plainParams struct {
	mcp.ParamsBase
	Cursor        *string                        `json:"cursor,omitempty"`
	URI           string                         `json:"uri,omitempty"`
	Level         string                         `json:"level,omitempty"`
	Notifications *mcp.NotificationSubscriptions `json:"notifications,omitempty"`
	Ref           *mcp.CompleteReference         `json:"ref,omitempty"`
	Argument      *mcp.CompleteParamsArgument    `json:"argument,omitempty"`
	Context       *mcp.CompleteContext           `json:"context,omitempty"`
}

// Do implements [ports.Conn].
func (s *Session) Do(ctx context.Context, req ports.Request) (json.RawMessage, error) {
	method := string(req.Method)
	switch {
	case req.Method == ports.RootsChanged:
		return json.RawMessage("{}"), s.notifyRootsChanged(ctx)
	case !s.stateless():
	case req.Method == ports.Ping:
		method = MethodDiscover
	case req.Method == ports.Subscribe, req.Method == ports.Unsubscribe:
		return json.RawMessage("{}"), s.subscribe(ctx, req.Name, req.Method == ports.Subscribe)
	}
	ctx, ex := newExchange(ctx, method)
	ex.request = req

	var err error
	switch meta := s.metaOf(req); req.Method {
	case ports.CallTool:
		_, err = s.sdk.CallTool(ctx, &mcp.CallToolParams{Meta: meta, Name: req.Tool.NativeName, Arguments: struct{}{}}) // see encodeRequest
	case ports.GetPrompt:
		_, err = s.sdk.GetPrompt(ctx, &mcp.GetPromptParams{Meta: meta, Name: req.Name, Arguments: req.PromptArguments})
	case ports.ReadResource:
		_, err = s.sdk.ReadResource(ctx, &mcp.ReadResourceParams{Meta: meta, URI: req.Name})
	default:
		err = s.plain(ctx, plainParamsOf(req, meta))
	}
	return s.outcome(ex, err)
}

func plainParamsOf(req ports.Request, meta mcp.Meta) *plainParams {
	params := &plainParams{Meta: meta, Cursor: req.Cursor, URI: req.Name}
	if c := req.Completion; c != nil {
		params.Ref = &mcp.CompleteReference{Type: "ref/resource", URI: c.URITemplate}
		if c.Prompt != "" {
			params.Ref = &mcp.CompleteReference{Type: "ref/prompt", Name: c.Prompt}
		}
		params.Argument = &mcp.CompleteParamsArgument{Name: c.Argument, Value: c.Value}
		if len(c.Known) > 0 {
			params.Context = &mcp.CompleteContext{Arguments: c.Known}
		}
	}
	return params
}

func (s *Session) plain(ctx context.Context, params *plainParams) error {
	_, err := mcp.CallCustomMethod[*plainParams, *mcp.ResultBase](ctx, s.sdk, methodPlain, params)
	return err
}

// notifyRootsChanged tells an old server. A stateless one asks each time.
func (s *Session) notifyRootsChanged(ctx context.Context) error {
	if s.stateless() {
		return nil
	}
	const method = string(ports.RootsChanged)
	return s.wire.Send(ctx, Outgoing{Frame: []byte(`{"jsonrpc":"2.0","method":"` + method + `"}`), Method: method, Revision: s.Revision()})
}

// outcome goes by the exchange's own record, since no error of the SDK's proves
// whether a request was sent.
func (s *Session) outcome(ex *exchange, sdkErr error) (json.RawMessage, error) {
	switch last := ex.last; {
	case last.fault != nil:
		return nil, last.fault
	case last.refusal != nil:
		return nil, last.refusal
	case last.result != nil && !s.link.needsInput(last):
		return last.result, nil
	case s.life.Err() != nil:
		fault := s.lostFault()
		fault.NotRun = !ex.sent
		return nil, fault
	case ex.sent:
		return nil, &domain.Fault{Err: fmt.Errorf("the server asked for input that it did not get: %s", sdkErr.Error()), Answered: true}
	default:
		return nil, &domain.Fault{Err: sdkErr, NotRun: true, Answered: true}
	}
}

func (s *Session) metaOf(req ports.Request) (meta mcp.Meta) {
	set := func(key string, value any) {
		if meta == nil {
			meta = mcp.Meta{}
		}
		meta[key] = value
	}
	if s.logs && s.stateless() {
		set(mcp.MetaKeyLogLevel, levelName(s.target.Offers.LogLevel)) //nolint:staticcheck // Deprecated, and still part of every revision.
	}
	for key, value := range req.Meta {
		// These belong to this connection, whatever a caller passes through.
		if key != "progressToken" && key != mcp.MetaKeyProtocolVersion && key != mcp.MetaKeyClientCapabilities {
			set(key, value)
		}
	}
	if s.stateless() && (req.Roots != nil || req.Meta[mcp.MetaKeyClientCapabilities] != nil) {
		set(mcp.MetaKeyClientCapabilities, s.offeredWith(req))
	}
	return meta
}
