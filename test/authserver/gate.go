package authserver

import (
	"cmp"
	"fmt"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/mcpvisor/mcpvisor/test/testserver"
)

// Rules say what a gate demands.
type Rules struct {
	Issuer *Server
	// Resource is the path by which the server names itself. The default is that of its URL.
	Resource string
	// CallScope is needed for tools/call. All else needs "basic".
	CallScope string
	// OnlyCalls lets all else through without a token.
	OnlyCalls bool
	// AtRoot keeps the metadata at the origin's well-known address, and out of the challenge.
	AtRoot bool
	// MetadataType replaces the metadata's media type, and NamedIssuer the issuer in it.
	MetadataType, NamedIssuer string
	// Intercept, if set, sees the requests that have passed.
	Intercept testserver.Interceptor
}

// A Gate is an MCP server that wants tokens. By default only its challenge says where its metadata is.
type Gate struct {
	URL string

	origin string
	mu     sync.Mutex
	rules  Rules
	tokens []string
}

// Guard serves server on loopback until the test ends.
func Guard(t testing.TB, server *testserver.HTTP, rules Rules) *Gate {
	g := &Gate{rules: rules}
	server.Intercept(g.check)
	socket := httptest.NewServer(server)
	t.Cleanup(socket.Close)
	g.origin, g.URL = socket.URL, socket.URL+"/mcp"
	return g
}

// Set replaces the rules.
func (g *Gate) Set(rules Rules) {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.rules = rules
}

// Tokens returns those that requests have shown.
func (g *Gate) Tokens() []string {
	g.mu.Lock()
	defer g.mu.Unlock()
	return slices.Clone(g.tokens)
}

func (g *Gate) check(w http.ResponseWriter, r *http.Request, method string, serve func(http.ResponseWriter)) {
	token := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
	g.mu.Lock()
	rules := g.rules
	if token != "" && !slices.Contains(g.tokens, token) {
		g.tokens = append(g.tokens, token)
	}
	g.mu.Unlock()

	resource, isCall := g.origin+cmp.Or(rules.Resource, "/mcp"), method == "tools/call"
	scopes, valid := rules.Issuer.Scopes(token, resource)
	metadata, pointer := "/metadata", `, resource_metadata="`+g.origin+`/metadata"`
	if rules.AtRoot {
		metadata, pointer = "/.well-known/oauth-protected-resource", ""
	}
	refuse := func(status int, reason, scope string) {
		w.Header().Set("WWW-Authenticate", fmt.Sprintf(`Bearer error=%q, scope=%q%s`, reason, scope, pointer))
		w.WriteHeader(status)
	}
	switch {
	case r.URL.Path == metadata:
		w.Header().Set("Content-Type", cmp.Or(rules.MetadataType, "application/json"))
		fmt.Fprintf(w, `{"resource": %q, "authorization_servers": [%q]}`, resource, cmp.Or(rules.NamedIssuer, rules.Issuer.URL))
	case strings.HasPrefix(r.URL.Path, "/.well-known/"):
		http.NotFound(w, r)
	case !valid && (isCall || !rules.OnlyCalls):
		refuse(http.StatusUnauthorized, "invalid_token", "basic")
	case isCall && rules.CallScope != "" && !slices.Contains(scopes, rules.CallScope):
		refuse(http.StatusForbidden, "insufficient_scope", rules.CallScope)
	case rules.Intercept != nil:
		rules.Intercept(w, r, method, serve)
	default:
		serve(w)
	}
}
