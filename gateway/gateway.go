// Package gateway serves all the servers of a host, or of a profile, as one MCP
// server: over Streamable HTTP, over a pair of streams, or within the process.
//
// Build the host with [HostOptions], so that its servers' questions reach the clients.
package gateway

import (
	"cmp"
	"context"
	"errors"
	"log/slog"
	"net/http"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/internal/lines"
	"github.com/mcpvisor/mcpvisor/internal/version"
)

const (
	maxMessageBytes = 128 << 20
	maxJSONDepth    = 1000
	maxOpenRequests = 2048 // of one client
	// lastWriteWait bounds a write to a client that has left.
	lastWriteWait = time.Second
	// closeWait bounds how long Close waits for what it has cancelled.
	closeWait = 5 * time.Second
)

var (
	errClosing = errors.New("the gateway is shutting down. Connect again")
	errCrowded = errors.New("the gateway has as many clients as it takes. Try again later")
)

// A Source is what a gateway serves: a *[mcpvisor.Host] or a *[mcpvisor.Profile].
type Source interface {
	mcpvisor.Toolbox
	Tool(ctx context.Context, name string) (mcpvisor.Tool, error)
	Start(ctx context.Context) error
	Status() []mcpvisor.Status
	Events(ctx context.Context) <-chan mcpvisor.Event
	Server(name string) mcpvisor.Client
}

// Options change a gateway. Every zero value means the default.
type Options struct {
	// Search lists find_tools and call_tool in place of all tools.
	Search bool
	// Only names one server to be served alone, with its tools and prompts under their own names.
	Only string
	// Stateless keeps no HTTP sessions. Clients of the handshake revisions can
	// then be asked nothing, and hear of no changes.
	Stateless bool
	// AllowAnyHost lets a request to a loopback address name another host, as one
	// through a local proxy does. Refusing those stops DNS rebinding, so set it
	// only behind authentication.
	AllowAnyHost bool
	// TrustRoots passes on the roots of HTTP clients, as those of stdio and
	// in-process clients always are. A server may take roots as leave to work
	// there, so set it only if the clients have the rights of the host's own user.
	TrustRoots bool
	// IdleTimeout ends an HTTP session that has no request or stream open. The default is 30 minutes.
	IdleTimeout time.Duration
	// MaxClients bounds what [Gateway.Clients] counts, and apart from that the
	// calls that wait for a client's next round. The default is 1,024.
	MaxClients int
	// StartWait bounds how long the first lists wait for servers that are starting. The default is 20 s.
	StartWait time.Duration
	// ListWait bounds how long a list of resources or prompts waits for one server. The default is 3 s.
	ListWait time.Duration
	// AnswerTimeout bounds how long a client may take over a question. The default is 5 minutes.
	AnswerTimeout time.Duration
	// Logger is by default [slog.Default].
	Logger *slog.Logger
}

func (o Options) withDefaults() Options {
	o.IdleTimeout = cmp.Or(max(o.IdleTimeout, 0), 30*time.Minute)
	o.MaxClients = cmp.Or(max(o.MaxClients, 0), 1024)
	o.StartWait = cmp.Or(max(o.StartWait, 0), 20*time.Second)
	o.ListWait = cmp.Or(max(o.ListWait, 0), 3*time.Second)
	o.AnswerTimeout = cmp.Or(max(o.AnswerTimeout, 0), 5*time.Minute)
	o.Logger = cmp.Or(o.Logger, slog.Default())
	return o
}

// A Gateway is one MCP server over a [Source]. It is safe for concurrent use,
// and must be closed. It never closes its source.
type Gateway struct {
	source Source
	opts   Options
	tools  mcpvisor.Toolbox // under the names that clients see

	identity            *mcp.Implementation
	server              *mcp.Server
	send                mcp.MethodHandler // to a client, past the SDK's typed methods
	stateful, stateless http.Handler

	life    context.Context
	end     context.CancelFunc
	tasks   crew // every goroutine, and every connection being served
	calls   crew // the requests that Shutdown lets finish
	started func() <-chan struct{}
	survey  atomic.Pointer[func() []mcpvisor.Status]

	resources, templates, prompts *list
	links                         links
	subscriptions                 subscriptions
	headerTools                   headerTools
	buffers                       lines.Pool

	mu       sync.Mutex
	clients  map[*client]struct{}
	sessions map[string]*client
	parked   map[string]*flight
}

// New returns a gateway. It starts the source's servers when the first client
// comes, unless they have been started before.
func New(source Source, opts Options) *Gateway {
	g := &Gateway{
		source: source, opts: opts.withDefaults(), tools: &renamed{source: source, only: opts.Only},
		identity:      &mcp.Implementation{Name: "mcpvisor", Version: version.Module()},
		subscriptions: subscriptions{byTarget: map[target]*subscription{}},
		clients:       map[*client]struct{}{}, sessions: map[string]*client{}, parked: map[string]*flight{},
	}
	if opts.Search {
		g.tools = mcpvisor.Searchable(g.tools)
	}
	g.life, g.end = context.WithCancel(context.Background())
	g.started = sync.OnceValue(g.start)
	g.outdateServers()
	g.resources, g.templates, g.prompts = resourceList(g), templateList(g), promptList(g)
	g.server = g.newServer()
	g.stateful, g.stateless = g.newHandler(false), g.newHandler(true)

	events := source.Events(g.life)
	g.tasks.spawn(func() { g.relayEvents(events) })
	return g
}

func (g *Gateway) start() <-chan struct{} {
	return g.tasks.start(func() {
		ctx, cancel := context.WithTimeout(g.life, g.opts.StartWait)
		defer cancel()
		_ = g.source.Start(ctx) // the host logs each failure, and the other servers are served
	})
}

func (g *Gateway) awaitStart(ctx context.Context) {
	select {
	case <-g.started():
	case <-ctx.Done():
	}
}

// servers returns the status of each server that is served; callers must not change
// it. Status measures every process, so only afresh asks again with no event since.
func (g *Gateway) servers(afresh bool) []mcpvisor.Status {
	if afresh {
		g.outdateServers()
	}
	return (*g.survey.Load())()
}

func (g *Gateway) outdateServers() {
	g.survey.Store(new(sync.OnceValue(func() []mcpvisor.Status {
		return slices.DeleteFunc(g.source.Status(), func(s mcpvisor.Status) bool { return g.opts.Only != "" && g.opts.Only != s.Server })
	})))
}

// Clients counts the HTTP sessions, the stdio and in-process clients, and the
// open subscriptions/listen streams of clients without a session.
func (g *Gateway) Clients() int {
	g.mu.Lock()
	defer g.mu.Unlock()
	return len(g.clients)
}

// Shutdown refuses new clients and calls, lets those under way finish until ctx
// ends, and then closes the gateway, which ends all streams.
func (g *Gateway) Shutdown(ctx context.Context) error {
	var err error
	select {
	case <-g.calls.dismiss():
	case <-ctx.Done():
		err = ctx.Err()
	}
	return errors.Join(err, g.Close())
}

// Close cancels the running calls and disconnects all clients. It is bounded and idempotent.
func (g *Gateway) Close() error {
	g.calls.dismiss()
	g.end()
	if !awaitBriefly(g.tasks.dismiss(), closeWait) {
		return errors.New("the gateway is closed, but a write to a client is still blocked")
	}
	return nil
}
