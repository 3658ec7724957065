package gateway

import (
	"context"
	"encoding/json"
	"errors"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/domain/rawjson"
)

func promptList(g *Gateway) *list {
	return &list{
		gateway: g, member: "prompts", key: "name", changed: promptsChanged,
		offered: func(info mcpvisor.ServerInfo) bool { return info.Capabilities.Prompts },
		name:    func(server, name string, _ bool) string { return g.promptPrefix(server) + name },
		fetch: func(ctx context.Context, server mcpvisor.Client) ([]item, error) {
			listed, err := server.Prompts(ctx)
			return itemsOf(listed, err, func(p mcpvisor.Prompt) item { return newItem[mcp.Prompt](p.Name, p.Raw) })
		},
	}
}

// promptPrefix returns <server>__, escaped where one server's could begin with another's.
func (g *Gateway) promptPrefix(server string) string {
	if g.opts.Only != "" {
		return ""
	}
	server = strings.ReplaceAll(server, "%", "%25")
	if strings.Contains(server+"_", "__") {
		server = strings.ReplaceAll(server, "_", "%5F")
	}
	return server + "__"
}

func (g *Gateway) locatePrompt(ctx context.Context, name string) (server, native string, err error) {
	g.awaitStart(ctx)
	for _, afresh := range []bool{false, true} {
		for _, s := range g.prompts.servers(afresh) {
			if native, ok := strings.CutPrefix(name, g.promptPrefix(s.Server)); ok && native != "" {
				return s.Server, native, nil
			}
		}
	}
	return "", "", invalidParams("there is no prompt %q. List the prompts again", name)
}

func (g *Gateway) getPrompt(ctx context.Context, r *request) ([]byte, error) {
	server, native, err := g.locatePrompt(ctx, r.name)
	if err != nil {
		return nil, err
	}
	prompt, err := g.source.Server(server).GetPrompt(ctx, native, textsOf(r.arguments), r.callOptions()...)
	if err != nil {
		return nil, err
	}
	return prompt.Raw, nil
}

// textsOf reads an object of strings, which the SDK has checked it to be.
func textsOf(raw []byte) (texts map[string]string) {
	_ = json.Unmarshal(raw, &texts) // an absent one is nil
	return texts
}

func (g *Gateway) complete(ctx context.Context, r *request) (_ []byte, err error) {
	ref, argument := rawjson.Member(r.params, "ref"), rawjson.Member(r.params, "argument")
	req := mcpvisor.CompletionRequest{
		Argument: textOf(argument, "name"), Value: textOf(argument, "value"),
		Known: textsOf(rawjson.Member(rawjson.Member(r.params, "context"), "arguments")),
	}
	var t target
	if textOf(ref, "type") == "ref/prompt" {
		t.server, req.Prompt, err = g.locatePrompt(ctx, textOf(ref, "name"))
	} else {
		t, err = g.locate(ctx, textOf(ref, "uri"))
		req.URITemplate = t.uri
	}
	if err != nil {
		return nil, err
	}
	raw, err := g.source.Server(t.server).CompleteRaw(ctx, req, r.callOptions()...)
	if refusal, ok := errors.AsType[*mcpvisor.RPCError](err); ok && refusal.Code == jsonrpc.CodeMethodNotFound {
		return []byte(`{"completion":{"values":[]}}`), nil // the gateway has said that it completes
	}
	return raw, err
}
