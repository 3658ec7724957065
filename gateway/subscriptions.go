package gateway

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvisor/mcpvisor"
)

const (
	maxFollowing = 1024
	// farewellTime bounds telling a server that no client follows a resource any more.
	farewellTime = 2 * time.Second
)

var errFollowsTooMany = invalidParams("a client can follow %d resources. Unsubscribe from one first", maxFollowing)

// subscriptions hold one with the server for all clients that follow a resource.
type subscriptions struct {
	mu       sync.Mutex
	byTarget map[target]*subscription
}

type subscription struct {
	users int // under the table's lock: followers, and those about to become one
	// turn keeps the requests to the server in order, and guards the rest.
	turn    chan struct{}
	inForce bool
	server  mcpvisor.Client // a reload can put another under the same name
}

// A following is one client's interest in a resource, on so many of its streams.
type following struct {
	target  target
	streams int
}

func (g *Gateway) subscribe(ctx context.Context, t target) (err error) {
	table := &g.subscriptions
	table.mu.Lock()
	s := table.byTarget[t]
	if s == nil {
		s = &subscription{turn: make(chan struct{}, 1)}
		table.byTarget[t] = s
	}
	s.users++
	table.mu.Unlock()

	select {
	case s.turn <- struct{}{}:
		if server := g.source.Server(t.server); !s.inForce || s.server != server {
			err = server.Subscribe(ctx, t.uri)
			s.inForce, s.server = err == nil, server
		}
		<-s.turn
	case <-ctx.Done():
		err = ctx.Err()
	}
	if err != nil {
		g.unsubscribe(t)
	}
	return err
}

func (g *Gateway) unsubscribe(t target) {
	table := &g.subscriptions
	table.mu.Lock()
	s := table.byTarget[t]
	last := s.users == 1
	if last {
		s.turn <- struct{}{} // free, since there is no other user
	} else {
		s.users--
	}
	table.mu.Unlock()
	if !last {
		return
	}
	if s.inForce {
		ctx, cancel := context.WithTimeout(g.life, farewellTime)
		defer cancel()
		_ = s.server.Unsubscribe(ctx, t.uri) // the host drops it either way
		s.inForce = false
	}
	table.mu.Lock()
	defer table.mu.Unlock()
	if s.users--; s.users == 0 {
		delete(table.byTarget, t)
	}
	<-s.turn
}

// renewSubscriptions restores those that the host has lost by removing their server.
func (g *Gateway) renewSubscriptions() {
	g.subscriptions.mu.Lock()
	targets := slices.Collect(maps.Keys(g.subscriptions.byTarget))
	g.subscriptions.mu.Unlock()
	ctx, cancel := context.WithTimeout(g.life, fetchTimeout)
	defer cancel()
	for _, t := range targets {
		if g.subscribe(ctx, t) == nil { // the next reload or follower tries a failed one again
			g.unsubscribe(t)
		}
	}
}

// subscribeOld and unsubscribeOld serve the handshake revisions. The SDK would
// keep each URI for ever if its client left without unsubscribing.
func subscribeOld(ctx context.Context, r *request) ([]byte, error) {
	return []byte("{}"), r.client.follow(ctx, r.uri)
}

func unsubscribeOld(_ context.Context, r *request) ([]byte, error) {
	r.client.unfollow(r.uri)
	return []byte("{}"), nil
}

// listen follows the resources of a subscriptions/listen until stop is called. It
// strikes out those that cannot be followed, so that one server's fault costs the
// client no other's notices, and fails only if nothing at all is left.
func (c *client) listen(ctx context.Context, wanted *mcp.NotificationSubscriptions) (stop func(), err error) {
	if len(wanted.ResourceSubscriptions) > maxFollowing {
		return nil, errFollowsTooMany
	}
	var followed []string
	for _, uri := range wanted.ResourceSubscriptions {
		if slices.Contains(followed, uri) {
			continue
		}
		if failure := c.follow(ctx, uri); failure == nil {
			followed = append(followed, uri)
		} else {
			err = cmp.Or(err, failure)
		}
	}
	if err != nil && len(followed) == 0 && !wanted.ToolsListChanged && !wanted.PromptsListChanged && !wanted.ResourcesListChanged {
		return nil, err
	}
	wanted.ResourceSubscriptions = followed
	return func() {
		for _, uri := range followed {
			c.unfollow(uri)
		}
	}, nil
}

func (c *client) follow(ctx context.Context, uri string) error {
	if !c.admitted {
		return invalidParams("this gateway keeps no sessions, so it could not send the updates. Use revision %s", statelessRevision)
	}
	g := c.gateway
	t, err := g.locate(ctx, uri)
	if err == nil {
		err = g.subscribe(ctx, t)
	}
	if err != nil {
		return rpcError(err)
	}
	c.mu.Lock()
	f := c.following[uri]
	switch {
	case f == nil && c.life.Err() == nil && len(c.following) < maxFollowing:
		if c.following == nil {
			c.following = map[string]*following{}
		}
		c.following[uri] = &following{target: t, streams: 1}
		c.mu.Unlock()
		return nil
	case f == nil:
		err = errFollowsTooMany
	case !c.handshaken:
		f.streams++
	}
	c.mu.Unlock()
	g.unsubscribe(t)
	return err
}

func (c *client) unfollow(uri string) {
	c.mu.Lock()
	f := c.following[uri]
	if f != nil {
		f.streams--
	}
	ended := f != nil && f.streams == 0
	if ended {
		delete(c.following, uri)
	}
	c.mu.Unlock()
	if ended {
		c.gateway.unsubscribe(f.target)
	}
}

func (c *client) unfollowAll() {
	c.mu.Lock()
	all := c.following
	c.following = nil
	c.mu.Unlock()
	for _, f := range all {
		c.gateway.unsubscribe(f.target)
	}
}
