package gateway

import (
	"context"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"
)

// A client is one stream, one HTTP session, or one HTTP request without a session.
type client struct {
	gateway  *Gateway
	user     string // as the authentication in front of ServeHTTP names it
	stream   bool
	admitted bool // set before any request is served
	life     context.Context
	leave    context.CancelFunc
	line     line

	mu           sync.Mutex
	session      *mcp.ServerSession
	handshaken   bool
	capabilities []byte // from the handshake
	exchanges    map[jsonrpc.ID]*exchange
	following    map[string]*following // by the URI that the client used
	visits       []visit
	notices      []notice
	notifying    bool
	openRequests int
	expiry       *time.Timer
}

type clientKey struct{}

func (g *Gateway) newClient() *client {
	c := &client{gateway: g, exchanges: map[jsonrpc.ID]*exchange{}}
	c.life, c.leave = context.WithCancel(g.life)
	return c
}

// carriedBy returns a context from which the SDK derives those of the client's requests.
func (c *client) carriedBy(ctx context.Context) context.Context {
	return context.WithValue(ctx, clientKey{}, c)
}

func clientOf(ctx context.Context) *client { return ctx.Value(clientKey{}).(*client) }

// admit counts the client until it leaves, and then releases all that it held.
func (c *client) admit() error {
	g := c.gateway
	g.mu.Lock()
	defer g.mu.Unlock()
	switch {
	case len(g.clients) >= g.opts.MaxClients:
		g.opts.Logger.Warn("mcp gateway refused a client", "max_clients", g.opts.MaxClients)
		return errCrowded
	case g.calls.isDismissed() || !g.tasks.join():
		return errClosing
	}
	g.clients[c], c.admitted = struct{}{}, true
	context.AfterFunc(c.life, func() {
		defer g.tasks.leave()
		c.release()
	})
	return nil
}

func (c *client) release() {
	g := c.gateway
	c.mu.Lock()
	session := c.session
	if c.expiry != nil {
		c.expiry.Stop()
	}
	c.mu.Unlock()

	g.mu.Lock()
	delete(g.clients, c)
	if session != nil {
		delete(g.sessions, session.ID())
	}
	g.mu.Unlock()
	if session != nil {
		_ = session.Close() // there is no one left to tell
	}
	c.unfollowAll()
}

// attach notes the session that notices go to, and that ends with the client.
func (c *client) attach(session *mcp.ServerSession) error {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.session = session
	return c.life.Err()
}

// greet records a handshake that succeeded.
func (c *client) greet(session *mcp.ServerSession, capabilities []byte) {
	g := c.gateway
	c.mu.Lock()
	c.handshaken, c.capabilities = true, capabilities
	c.mu.Unlock()

	g.mu.Lock()
	defer g.mu.Unlock()
	if c.admitted && session.ID() != "" && c.life.Err() == nil {
		g.sessions[session.ID()] = c
	}
}

// busy keeps a session from expiring until the function that it returns is called.
func (c *client) busy() (idle func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	if c.openRequests++; c.expiry != nil {
		c.expiry.Stop()
	}
	return func() {
		c.mu.Lock()
		defer c.mu.Unlock()
		if c.openRequests--; c.openRequests == 0 && c.life.Err() == nil {
			c.expiry = time.AfterFunc(c.gateway.opts.IdleTimeout, c.leave)
		}
	}
}
