package gateway

import (
	"bytes"
	"context"
	"net/url"
	"slices"
	"strings"
	"sync"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/yosida95/uritemplate/v3"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/domain/rawjson"
)

const (
	// qualifier starts a URI that names its server: mcpvisor://<server>/<uri>.
	qualifier = "mcpvisor://"

	maxLinks, maxLinkBytes = 4096, 2048
	// maxTemplateBytes keeps out a template of over 1,000 variables, on which the library panics.
	maxTemplateBytes = 2000
)

// A target is a resource or a template on its server, under the URI that it has there.
type target struct{ server, uri string }

func (t target) qualified() string { return qualifier + url.QueryEscape(t.server) + "/" + t.uri }

// covers reports whether a URI is this resource or lies below it. An update may name either.
func (t target) covers(server, uri string) bool {
	return server == t.server && (uri == t.uri || strings.HasPrefix(uri, strings.TrimSuffix(t.uri, "/")+"/"))
}

// listedURI leaves a URI alone where it can, since results and prompts refer to it.
func listedURI(server, uri string, contested bool) string {
	if contested || strings.HasPrefix(uri, qualifier) {
		return target{server, uri}.qualified()
	}
	return uri
}

func offersResources(info mcpvisor.ServerInfo) bool { return info.Capabilities.Resources }

func resourceList(g *Gateway) *list {
	return &list{
		gateway: g, member: "resources", key: "uri", changed: resourcesChanged, offered: offersResources, name: listedURI,
		fetch: func(ctx context.Context, server mcpvisor.Client) ([]item, error) {
			listed, err := server.Resources(ctx)
			return itemsOf(listed, err, func(r mcpvisor.Resource) item { return newItem[mcp.Resource](r.URI, r.Raw) })
		},
	}
}

func templateList(g *Gateway) *list {
	return &list{
		gateway: g, member: "resourceTemplates", key: "uriTemplate", changed: resourcesChanged, offered: offersResources, name: listedURI,
		fetch: func(ctx context.Context, server mcpvisor.Client) ([]item, error) {
			listed, err := server.ResourceTemplates(ctx)
			return itemsOf(listed, err, func(t mcpvisor.ResourceTemplate) item {
				it := newItem[mcp.ResourceTemplate](t.URITemplate, t.Raw)
				if len(t.URITemplate) <= maxTemplateBytes {
					it.template, _ = uritemplate.New(t.URITemplate) // a malformed one is listed, and matches nothing
				}
				return it
			})
		},
	}
}

func (g *Gateway) readResource(ctx context.Context, r *request) ([]byte, error) {
	t, err := g.locate(ctx, r.uri)
	if err != nil {
		return nil, err
	}
	return g.source.Server(t.server).ReadResourceRaw(ctx, t.uri, r.callOptions()...)
}

// locate finds the one server that a URI or a template belongs to. It never
// guesses, and shows the URI to no other server.
func (g *Gateway) locate(ctx context.Context, uri string) (target, error) {
	g.awaitStart(ctx)
	var owners []string
	for _, again := range []bool{false, true} {
		servers := g.resources.servers(again)
		if rest, ok := strings.CutPrefix(uri, qualifier); ok {
			escaped, native, _ := strings.Cut(rest, "/")
			if i := slices.IndexFunc(servers, func(s mcpvisor.Status) bool { return url.QueryEscape(s.Server) == escaped }); i >= 0 {
				return target{servers[i].Server, native}, nil
			}
		} else if owners = g.ownersOf(ctx, servers, uri, again); len(owners) == 1 {
			return target{owners[0], uri}, nil
		}
	}
	refusal := invalidParams("no server lists the resource %q. To ask one anyway, use %s<server>/<uri>", uri, qualifier)
	if len(owners) > 1 {
		for i, server := range owners {
			owners[i] = target{server, uri}.qualified()
		}
		refusal = invalidParams("several servers have the resource %q. Use one of %q", uri, owners)
	}
	refusal.Data = object{}.withText("uri", uri).end()
	return target{}, refusal
}

// ownersOf returns the only server, or those that list or have linked to the URI, or else have a template for it.
func (g *Gateway) ownersOf(ctx context.Context, servers []mcpvisor.Status, uri string, again bool) (owners []string) {
	if len(servers) == 1 {
		return []string{servers[0].Server}
	}
	var templates map[string][]item
	var both sync.WaitGroup
	both.Go(func() { templates = g.templates.gather(ctx, servers, again) })
	resources := g.resources.gather(ctx, servers, again)
	both.Wait()

	var matching []string
	isListed := func(it item) bool { return it.key == uri }
	for _, s := range servers {
		switch server := s.Server; {
		case slices.ContainsFunc(resources[server], isListed), slices.ContainsFunc(templates[server], isListed), g.links.has(target{server, uri}):
			owners = append(owners, server)
		case slices.ContainsFunc(templates[server], func(it item) bool { return it.template != nil && it.template.Regexp().MatchString(uri) }):
			matching = append(matching, server)
		}
	}
	if owners == nil {
		return matching
	}
	return owners
}

// links remembers the latest resources that tools have linked to, which need not be in any list.
type links struct {
	mu     sync.Mutex
	latest []target
}

func (l *links) has(t target) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	return slices.Contains(l.latest, t)
}

func (g *Gateway) noteLinks(ctx context.Context, r *request, result *mcpvisor.Result) {
	// The end of "resource_link", since a search goes by the first byte and quotes are common.
	if !bytes.Contains(result.Raw, []byte(`_link"`)) {
		return
	}
	server, l := g.serverOf(ctx, r), &g.links
	l.mu.Lock()
	defer l.mu.Unlock()
	for block := range rawjson.Elements(rawjson.Member(result.Raw, "content")) {
		if uri := textOf(block, "uri"); uri != "" && len(uri) <= maxLinkBytes {
			l.latest = append(l.latest[max(0, len(l.latest)+1-maxLinks):], target{server, uri})
		}
	}
}
