package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"slices"
	"strings"
	"sync"
	"sync/atomic"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/domain/rawjson"
)

const catalogPrefix = "mcp__"

var errNotListed = errors.New("no tool of that name is listed. List the tools again")

// renamed is a toolbox under the names that clients see, who add a prefix of their own.
type renamed struct {
	source Source
	only   string
	// known maps that server's names to the catalog's, as of the latest one that it lacked.
	known atomic.Pointer[map[string]string]
}

func (b *renamed) Tools() (tools []mcpvisor.Tool) {
	catalog := b.source.Tools()
	tools = make([]mcpvisor.Tool, 0, len(catalog))
	for _, tool := range catalog {
		switch b.only {
		case "":
			tool.Name = strings.TrimPrefix(tool.Name, catalogPrefix)
		case tool.Server:
			tool.Name = withoutTags(tool.NativeName)
		default:
			continue
		}
		tools = append(tools, tool)
	}
	return tools
}

// catalogName returns the name that the host knows a tool by, or "".
func (b *renamed) catalogName(ctx context.Context, name string) string {
	if b.only == "" {
		return catalogPrefix + name
	}
	if known := b.known.Load(); known != nil {
		if tool, err := b.source.Tool(ctx, (*known)[name]); err == nil && tool.Server == b.only && withoutTags(tool.NativeName) == name {
			return tool.Name
		}
	}
	known := map[string]string{}
	for _, tool := range slices.Backward(b.source.Tools()) {
		if tool.Server == b.only {
			known[withoutTags(tool.NativeName)] = tool.Name
		}
	}
	b.known.Store(&known)
	return known[name]
}

func (b *renamed) Call(ctx context.Context, name string, args json.RawMessage, opts ...mcpvisor.CallOption) (*mcpvisor.Result, error) {
	catalogName := b.catalogName(ctx, name)
	if catalogName == "" {
		return nil, &mcpvisor.CallError{Name: name, Kind: mcpvisor.ErrUnknownTool, Cause: errNotListed}
	}
	result, err := b.source.Call(ctx, catalogName, args, opts...)
	if failure, ok := errors.AsType[*mcpvisor.CallError](err); ok {
		shown := *failure
		shown.Name = name
		return nil, &shown
	}
	return result, err
}

func (g *Gateway) listTools(ctx context.Context, r *request) ([]byte, error) {
	if !g.opts.Search {
		g.awaitStart(ctx)
	}
	var definitions [][]byte
	for _, tool := range g.tools.Tools() {
		definitions = append(definitions, definitionOf(tool, r.stateless))
	}
	return g.listResult(r, "tools", definitions)
}

// definitionOf returns the server's definition under the gateway's name. A member
// of the wrong shape is left out, since clients refuse the whole list for one.
func definitionOf(tool mcpvisor.Tool, stateless bool) []byte {
	out := make(object, 0, len(tool.Raw)+len(tool.Name))
	var hasSchema bool
	for name, value := range rawjson.Members(jsonWithoutTags(tool.Raw)) {
		sound := true
		switch string(name) {
		case "name":
			value = quote(tool.Name)
		case "title":
			value, sound = quote(tool.Title), rawjson.IsString(value)
		case "description":
			value, sound = quote(tool.Description), rawjson.IsString(value)
		case "inputSchema":
			value, hasSchema = objectSchema(value), true
		case "outputSchema":
			sound = rawjson.IsObject(value) && (stateless || textOf(value, "type") == "object")
		case "annotations":
			sound = rawjson.IsObject(value) && json.Unmarshal(value, new(mcp.ToolAnnotations)) == nil
		case "icons":
			sound = rawjson.IsArray(value) && json.Unmarshal(value, new([]mcp.Icon)) == nil
		case "_meta":
			sound = rawjson.IsObject(value)
		}
		if sound {
			out = out.with(string(name), value)
		}
	}
	if !hasSchema {
		out = out.with("inputSchema", objectSchema(nil))
	}
	return out.end()
}

// objectSchema gives a schema the type that the protocol demands, if it lacks it.
func objectSchema(schema []byte) []byte {
	if textOf(schema, "type") == "object" {
		return schema
	}
	return replaced(schema, "type", quote("object"))
}

func (g *Gateway) callTool(ctx context.Context, r *request) ([]byte, error) {
	// Search and Only work from the catalog. Any other call starts just its own server.
	if g.opts.Search || g.opts.Only != "" {
		g.awaitStart(ctx)
	}
	opts := r.callOptions()
	if r.client.stream {
		opts = append(opts, mcpvisor.OnQueued(func() { r.client.line.leave(r.exchange) }))
		r.awaitFront(ctx)
	}
	result, err := g.tools.Call(ctx, r.name, r.arguments, opts...)
	if err == nil {
		g.noteLinks(ctx, r, result)
		return result.Raw, nil
	}
	failure, ours := errors.AsType[*mcpvisor.CallError](err)
	if refusal, refused := errors.AsType[*mcpvisor.RPCError](err); refused && !ours {
		for page := range rawjson.Elements(rawjson.Member(refusal.Data, "elicitations")) {
			r.client.awaitVisit(visit{g.serverOf(ctx, r), textOf(page, "elicitationId")})
		}
		return nil, refusal
	}
	if ours && errors.Is(failure.Kind, mcpvisor.ErrUnknownTool) && failure.Name == r.name {
		return nil, invalidParams("%v", err)
	}
	content := rawjson.AppendArray(nil, []json.RawMessage{mcpvisor.TextBlock(err.Error()).Raw})
	return object{}.with("content", content).with("isError", []byte("true")).end(), nil
}

// serverOf returns the server whose tool a request calls.
func (g *Gateway) serverOf(ctx context.Context, r *request) string {
	if g.opts.Only != "" {
		return g.opts.Only
	}
	name := r.name
	if box, ok := g.tools.(*mcpvisor.SearchBox); ok {
		name = box.Target(name, r.arguments)
	}
	tool, _ := g.source.Tool(ctx, catalogPrefix+name) // one that has gone has no server
	return tool.Server
}

// headerTools are those whose arguments are repeated in Mcp-Param headers. The
// SDK checks the headers against the body only for tools that it has been told of.
type headerTools struct {
	mu       sync.Mutex
	current  bool
	declared map[string][]byte
}

func (h *headerTools) outdate() {
	h.mu.Lock()
	defer h.mu.Unlock()
	h.current = false
}

func (g *Gateway) declareHeaderTools() {
	h := &g.headerTools
	h.mu.Lock()
	defer h.mu.Unlock()
	if h.current {
		return
	}
	wanted := map[string][]byte{}
	for _, tool := range g.tools.Tools() {
		if bytes.Contains(tool.Raw, []byte("x-mcp-header")) {
			wanted[tool.Name] = objectSchema(rawjson.Member(tool.Raw, "inputSchema"))
		}
	}
	for name, schema := range h.declared {
		if !bytes.Equal(wanted[name], schema) {
			g.server.RemoveTools(name)
		}
	}
	for name, schema := range wanted {
		if !bytes.Equal(h.declared[name], schema) {
			g.declareTool(name, schema)
		}
	}
	h.current, h.declared = true, wanted
}

func (g *Gateway) declareTool(name string, schema json.RawMessage) {
	defer func() {
		// AddTool panics on an annotation that it finds invalid. Clients leave such a tool out.
		if panicked := recover(); panicked != nil {
			g.opts.Logger.Warn("mcp gateway cannot check a tool's headers", "tool", name, "reason", panicked)
		}
	}()
	g.server.AddTool(&mcp.Tool{Name: name, InputSchema: schema}, nil) // receive takes every call before the handler
}
