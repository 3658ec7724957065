package gateway

import (
	"maps"
	"slices"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvisor/mcpvisor"
)

const (
	methodUpdated   = "notifications/resources/updated"
	methodCompleted = "notifications/elicitation/complete"

	maxVisits = 64
)

// A notice is a notification that belongs to no request. Equal ones that wait are merged.
type notice struct{ method, member, value string }

var (
	toolsChanged     = notice{method: "notifications/tools/list_changed"}
	resourcesChanged = notice{method: "notifications/resources/list_changed"}
	promptsChanged   = notice{method: "notifications/prompts/list_changed"}
)

// A visit is an elicitation's page that a client has been sent to.
type visit struct{ server, id string }

func (g *Gateway) relayEvents(events <-chan mcpvisor.Event) {
	for event := range events {
		switch event := event.(type) {
		case mcpvisor.CatalogChanged:
			g.announceTools()
		case mcpvisor.ResourcesChanged:
			g.announce(event.Server, g.resources, g.templates)
		case mcpvisor.PromptsChanged:
			g.announce(event.Server, g.prompts)
		case mcpvisor.StateChanged:
			if g.outdateServers(); event.To == mcpvisor.Ready {
				g.announceConnection(event.Server)
			}
		case mcpvisor.ConfigReloaded:
			g.outdateServers()
			g.tasks.spawn(g.renewSubscriptions)
			g.announce("", g.resources, g.templates, g.prompts)
		case mcpvisor.ResourceUpdated:
			g.eachClient(func(c *client) { c.noticeUpdates(func(t target) bool { return t.covers(event.Server, event.URI) }) })
		case mcpvisor.ElicitationCompleted:
			g.eachClient(func(c *client) { c.noticeVisit(visit{event.Server, event.ID}) })
		case mcpvisor.EventsDropped:
			g.outdateServers()
			g.tasks.spawn(g.renewSubscriptions)
			g.announceTools()
			g.announce("", g.resources, g.templates, g.prompts)
			g.eachClient(func(c *client) { c.noticeUpdates(func(target) bool { return true }) })
		}
	}
}

func (g *Gateway) announceTools() {
	if !g.opts.Search {
		g.headerTools.outdate()
		g.broadcast(toolsChanged)
	}
}

func (g *Gateway) announce(server string, lists ...*list) {
	for _, l := range lists {
		l.outdate(server)
	}
	for _, n := range []notice{resourcesChanged, promptsChanged} {
		if slices.ContainsFunc(lists, func(l *list) bool { return l.changed == n }) {
			g.broadcast(n)
		}
	}
}

// announceConnection covers a server that came late, or has new lists after a restart.
// It outdates none: a running server is asked anyway, and the list that wakes one would never be fresh.
func (g *Gateway) announceConnection(server string) {
	for _, s := range g.servers(false) {
		for _, l := range []*list{g.resources, g.prompts} {
			if s.Server == server && l.offered(s.Info) {
				g.broadcast(l.changed)
			}
		}
	}
}

func (g *Gateway) broadcast(n notice) { g.eachClient(func(c *client) { c.notify(n) }) }

// eachClient calls visit under each client's lock.
func (g *Gateway) eachClient(visit func(*client)) {
	g.mu.Lock()
	clients := slices.Collect(maps.Keys(g.clients))
	g.mu.Unlock()
	for _, c := range clients {
		c.mu.Lock()
		visit(c)
		c.mu.Unlock()
	}
}

func (c *client) awaitVisit(v visit) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.visits = append(c.visits[max(0, len(c.visits)+1-maxVisits):], v)
}

func (c *client) noticeVisit(v visit) {
	if i := slices.Index(c.visits, v); i >= 0 {
		c.visits = slices.Delete(c.visits, i, i+1)
		c.notify(notice{methodCompleted, "elicitationId", v.id})
	}
}

func (c *client) noticeUpdates(updated func(target) bool) {
	for uri, f := range c.following {
		if updated(f.target) {
			c.notify(notice{methodUpdated, "uri", uri})
		}
	}
}

// notify needs the client's lock. Each client has its own sender, so that a slow one holds up no other.
func (c *client) notify(n notice) {
	if c.session == nil || slices.Contains(c.notices, n) || len(c.notices) >= 2*maxFollowing {
		return
	}
	c.notices = append(c.notices, n)
	if !c.notifying {
		c.notifying = c.gateway.tasks.spawn(c.sendNotices)
	}
}

func (c *client) sendNotices() {
	for {
		c.mu.Lock()
		if c.notifying = len(c.notices) > 0; !c.notifying {
			c.mu.Unlock()
			return
		}
		n, session, handshaken := c.notices[0], c.session, c.handshaken
		c.notices = c.notices[1:]
		c.mu.Unlock()
		if err := c.sendNotice(session, handshaken, n); err != nil {
			c.gateway.opts.Logger.Debug("mcp gateway could not notify a client", "method", n.method, "error", err)
		}
	}
}

// sendNotice leaves it to the SDK to find the streams on which a stateless client listens.
func (c *client) sendNotice(session *mcp.ServerSession, handshaken bool, n notice) (err error) {
	switch {
	case handshaken:
		var params object
		if n.member != "" {
			params = params.withText(n.member, n.value)
		}
		_, err = c.gateway.sendRaw(c.life, session, n.method, params.end())
	case n == toolsChanged:
		err = session.NotifyToolListChanged(c.life, nil)
	case n == resourcesChanged:
		err = session.NotifyResourceListChanged(c.life, nil)
	case n == promptsChanged:
		err = session.NotifyPromptListChanged(c.life, nil)
	case n.method == methodUpdated:
		err = session.NotifyResourceUpdated(c.life, &mcp.ResourceUpdatedNotificationParams{URI: n.value})
	}
	return err
}
