package app

import (
	"context"
	"encoding/json"
	"errors"
	"log/slog"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
)

// A Client reaches what one server offers beside its tools. Its requests take
// the path of a call to a read-only tool: they wake the server, wait in its
// queue, and fail with the same errors.
type Client struct {
	server *server
	err    error // there is no such server
}

// Server returns the client for a config entry. If there is none, its methods say so.
func (p *Profile) Server(name string) Client {
	s, err := p.server(name)
	return Client{server: s, err: err}
}

// Instructions returns what the server says on how to use it, as of its latest connection.
func (c Client) Instructions() (instructions string) {
	if s := c.server; s != nil {
		s.update(func() { instructions = s.info.Instructions })
	}
	return instructions
}

// Resources lists the server's resources. A server that offers none has an empty list.
func (c Client) Resources(ctx context.Context, opts ...ports.CallOption) ([]domain.Resource, error) {
	return items[domain.Resource](ctx, c, resourceList, opts)
}

// ResourceTemplates lists the server's resource templates.
func (c Client) ResourceTemplates(ctx context.Context, opts ...ports.CallOption) ([]domain.ResourceTemplate, error) {
	return items[domain.ResourceTemplate](ctx, c, templateList, opts)
}

// Prompts lists the server's prompts.
func (c Client) Prompts(ctx context.Context, opts ...ports.CallOption) ([]domain.Prompt, error) {
	return items[domain.Prompt](ctx, c, promptList, opts)
}

// ReadResource returns the parts of a resource.
func (c Client) ReadResource(ctx context.Context, uri string, opts ...ports.CallOption) ([]domain.ResourceContent, error) {
	raw, err := c.ReadResourceRaw(ctx, uri, opts...)
	if err != nil {
		return nil, err
	}
	return domain.ParseResourceContents(raw)
}

// ReadResourceRaw is ReadResource with the server's whole result, untouched.
func (c Client) ReadResourceRaw(ctx context.Context, uri string, opts ...ports.CallOption) (json.RawMessage, error) {
	return c.request(ctx, ports.Request{Method: ports.ReadResource, Name: uri}, nil, opts)
}

// GetPrompt returns a prompt with its arguments filled in.
func (c Client) GetPrompt(ctx context.Context, name string, args map[string]string, opts ...ports.CallOption) (*domain.PromptResult, error) {
	raw, err := c.request(ctx, ports.Request{Method: ports.GetPrompt, Name: name, PromptArguments: args}, nil, opts)
	if err != nil {
		return nil, err
	}
	return domain.ParsePromptResult(raw), nil
}

// Complete suggests values for an argument of a prompt or a resource template.
func (c Client) Complete(ctx context.Context, req domain.CompletionRequest, opts ...ports.CallOption) (domain.Completion, error) {
	raw, err := c.CompleteRaw(ctx, req, opts...)
	if err != nil {
		return domain.Completion{}, err
	}
	return domain.ParseCompletion(raw)
}

// CompleteRaw is Complete with the server's whole result, untouched.
func (c Client) CompleteRaw(ctx context.Context, req domain.CompletionRequest, opts ...ports.CallOption) (json.RawMessage, error) {
	return c.request(ctx, ports.Request{Method: ports.Complete, Completion: &req}, nil, opts)
}

// Refresh lists the server's tools again, for one that does not announce its changes.
func (c Client) Refresh(ctx context.Context) error {
	s := c.server
	if s == nil {
		return c.err
	}
	moves := s.spec().moves
	listing, err := c.list(ctx, toolList, nil)
	if err != nil {
		return err
	}
	var info domain.ServerInfo
	s.update(func() { info = s.info })
	ctx = context.WithoutCancel(ctx) // pins that cannot be read withhold every tool
	s.install(ctx, moves, s.digest(ctx, moves, listing, info), func(tools *domain.Toolset) { s.setTools(tools) })
	return nil
}

func (c Client) request(ctx context.Context, req ports.Request, needs func(domain.Capabilities) bool, opts []ports.CallOption) (json.RawMessage, error) {
	if c.server == nil {
		return nil, c.err
	}
	if c.server.host.deps.Telemetry != nil {
		return c.observedRequest(ctx, req, needs, opts)
	}
	return c.send(ctx, req, needs, opts)
}

func (c Client) send(ctx context.Context, req ports.Request, needs func(domain.Capabilities) bool, opts []ports.CallOption) (json.RawMessage, error) {
	options := optionsOf(opts)
	if _, err := checkArguments(nil, options.Meta, c.server.host.settings.Limits); err != nil {
		return nil, &domain.CallError{Name: string(req.Method), Kind: domain.ErrInvalidArguments, Cause: err}
	}
	call := c.server.newCall(string(req.Method), options)
	call.needs = needs
	raw, err := call.run(ctx, req, options)
	return raw, call.inDoubt(err)
}

// listKind says how one of a server's lists is asked for.
type listKind struct {
	method  ports.Method
	member  string
	offered func(domain.Capabilities) bool
}

var (
	toolList     = listKind{ports.ListTools, "tools", func(c domain.Capabilities) bool { return c.Tools }}
	promptList   = listKind{ports.ListPrompts, "prompts", func(c domain.Capabilities) bool { return c.Prompts }}
	resourceList = listKind{ports.ListResources, "resources", func(c domain.Capabilities) bool { return c.Resources }}
	templateList = listKind{ports.ListTemplates, "resourceTemplates", resourceList.offered}
)

func (c Client) list(ctx context.Context, kind listKind, opts []ports.CallOption) (*domain.Listing, error) {
	if c.server == nil {
		return nil, c.err
	}
	return c.server.list(kind.member, func(cursor *string) (json.RawMessage, error) {
		page, err := c.request(ctx, ports.Request{Method: kind.method, Cursor: cursor}, kind.offered, opts)
		// Many servers with resources have no method for templates.
		refusal, refused := errors.AsType[*domain.RPCError](err)
		if errors.Is(err, domain.ErrNotOffered) || kind.method == ports.ListTemplates && refused && refusal.Code == domain.CodeMethodNotFound {
			return nil, nil
		}
		return page, err
	})
}

func items[T any, P domain.Listed[T]](ctx context.Context, c Client, kind listKind, opts []ports.CallOption) ([]T, error) {
	listing, err := c.list(ctx, kind, opts)
	if err != nil {
		return nil, err
	}
	parsed, malformed := domain.ParseItems[T, P](listing.Items)
	if s := c.server; malformed > 0 || listing.Warning != "" {
		s.update(func() {
			s.log(slog.LevelWarn, "mcp list is incomplete", slog.String("list", kind.member),
				slog.Int("malformed", malformed), slog.String("warning", s.output.excerpt(listing.Warning)))
		})
	}
	return parsed, nil
}

func (c Client) runUtility(ctx context.Context, tool *domain.Tool, raw json.RawMessage, opts []ports.CallOption) (*domain.Result, error) {
	args, err := tool.Utility.Arguments(raw)
	if err != nil {
		return nil, &domain.CallError{Name: tool.Name, Kind: domain.ErrInvalidArguments, Cause: err}
	}
	kinds := []listKind{resourceList, templateList}
	switch tool.Utility {
	case domain.ReadResource:
		read, err := c.request(ctx, ports.Request{Method: ports.ReadResource, Name: args.URI}, nil, opts)
		if err != nil {
			return nil, err
		}
		return domain.ResourceResult(read), nil
	case domain.GetPrompt:
		prompt, err := c.GetPrompt(ctx, args.Name, args.Prompt, opts...)
		if err != nil {
			return nil, err
		}
		return prompt.AsToolResult(), nil
	case domain.ListPrompts:
		kinds = []listKind{promptList}
	case domain.ListResources:
	}
	listings := make([]*domain.Listing, len(kinds))
	for i, kind := range kinds {
		if listings[i], err = c.list(ctx, kind, opts); err != nil {
			return nil, err
		}
	}
	return domain.ListingResult(listings...), nil
}

func isRefusal(err error) bool {
	_, refused := errors.AsType[*domain.RPCError](err)
	return refused
}
