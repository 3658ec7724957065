package gateway

import (
	"bytes"
	"context"
	"encoding/json"
	"maps"
	"slices"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/yosida95/uritemplate/v3"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/domain/rawjson"
)

// fetchTimeout ends a listing that went on after its clients had stopped waiting.
const fetchTimeout = time.Minute

// A list joins the servers' resources, templates or prompts.
type list struct {
	gateway *Gateway
	// member holds the items in a result, and key identifies each.
	member, key string
	changed     notice
	offered     func(mcpvisor.ServerInfo) bool
	fetch       func(context.Context, mcpvisor.Client) ([]item, error)
	// name returns an item's key as clients see it. contested says that several servers have it.
	name func(server, key string, contested bool) string

	mu     sync.Mutex
	shares map[string]*share
}

type item struct {
	key string
	raw []byte
	// template is set for a resource template that parses.
	template *uritemplate.Template
}

// newItem leaves out each member that does not fit the protocol's type T, and
// supplies a missing name, since clients refuse all servers' items for one such fault.
func newItem[T any](key string, raw []byte) item {
	raw = jsonWithoutTags(raw)
	fits := func(raw []byte) bool { return json.Unmarshal(raw, new(T)) == nil }
	allFit := fits(raw)
	var kept object
	for name, value := range rawjson.Members(raw) {
		if !rawjson.IsAbsent(value) && (allFit || fits(object{}.with(string(name), value).end())) {
			kept = kept.with(string(name), value)
		}
	}
	if rawjson.IsAbsent(rawjson.Member(raw, "name")) {
		kept = kept.withText("name", withoutTags(key))
	}
	return item{key: key, raw: kept.end()}
}

// A share is what is known of one server's list.
type share struct {
	items    []item
	fresh    bool
	fetching *fetch
}

type fetch struct {
	done chan struct{}
	// due is when clients stop waiting for it.
	due time.Time
}

func itemsOf[T any](listed []T, err error, convert func(T) item) ([]item, error) {
	items := make([]item, len(listed))
	for i := range listed {
		items[i] = convert(listed[i])
	}
	return items, err
}

func (l *list) serve(ctx context.Context, r *request) ([]byte, error) {
	l.gateway.awaitStart(ctx)
	shares := l.gather(ctx, l.servers(true), true)
	owners, contested := map[string]string{}, map[string]bool{}
	for server, items := range shares {
		for _, it := range items {
			if owner, taken := owners[it.key]; taken && owner != server {
				contested[it.key] = true
			}
			owners[it.key] = server
		}
	}
	var joined [][]byte
	for _, server := range slices.Sorted(maps.Keys(shares)) {
		for _, it := range shares[server] {
			joined = append(joined, replaced(it.raw, l.key, quote(l.name(server, it.key, contested[it.key]))))
		}
	}
	return l.gateway.listResult(r, l.member, joined)
}

func (g *Gateway) listResult(r *request, member string, items [][]byte) ([]byte, error) {
	if textOf(r.params, "cursor") != "" {
		return nil, invalidParams("the cursor is unknown: this list has a single page")
	}
	result := object{}.with(member, rawjson.AppendArray(nil, items))
	if r.stateless {
		self, err := json.Marshal(g.identity)
		if err != nil {
			return nil, err
		}
		result = result.with("_meta", object{}.with(mcp.MetaKeyServerInfo, self).end())
	}
	return result.end(), nil
}

// servers returns those that said they offer this list when they last connected.
func (l *list) servers(afresh bool) []mcpvisor.Status {
	return slices.DeleteFunc(slices.Clone(l.gateway.servers(afresh)), func(s mcpvisor.Status) bool { return !l.offered(s.Info) || s.State == mcpvisor.Disabled })
}

// gather returns each server's items. One that is slow or broken has those that
// it last gave. With again, running servers are asked even if they announced no change.
func (l *list) gather(ctx context.Context, servers []mcpvisor.Status, again bool) map[string][]item {
	var fetches []*fetch
	shares := make(map[string]*share, len(servers))
	l.mu.Lock()
	for _, server := range servers {
		s := l.shares[server.Server]
		if s == nil {
			s = &share{}
		}
		shares[server.Server] = s
		switch server.State {
		case mcpvisor.BackingOff, mcpvisor.Parked, mcpvisor.NeedsLogin:
			continue
		default:
		}
		if s.fetching == nil && (!s.fresh || again && server.State == mcpvisor.Ready) {
			l.refresh(server.Server, s)
		}
		if s.fetching != nil && (again || !s.fresh) {
			fetches = append(fetches, s.fetching)
		}
	}
	l.shares = shares
	l.mu.Unlock()

	for _, f := range fetches {
		select {
		case <-f.done:
		case <-ctx.Done():
		case <-time.After(time.Until(f.due)):
		}
	}
	l.mu.Lock()
	defer l.mu.Unlock()
	items := make(map[string][]item, len(shares))
	for server, s := range shares {
		items[server] = s.items
	}
	return items
}

// refresh asks a server on behalf of all clients. It needs the list's lock.
func (l *list) refresh(server string, s *share) {
	g := l.gateway
	f := &fetch{done: make(chan struct{}), due: time.Now().Add(g.opts.ListWait)}
	if g.tasks.spawn(func() {
		defer close(f.done)
		ctx, cancel := context.WithTimeout(g.life, fetchTimeout)
		defer cancel()
		items, err := l.fetch(ctx, g.source.Server(server))
		if err != nil && g.life.Err() == nil {
			g.opts.Logger.Warn("mcp gateway could not list", "server", server, "list", l.member, "error", err)
		}
		if l.store(s, f, items, err) && time.Now().After(f.due) {
			g.broadcast(l.changed)
		}
	}) {
		s.fetching = f
	}
}

func (l *list) store(s *share, f *fetch, items []item, err error) (differs bool) {
	l.mu.Lock()
	defer l.mu.Unlock()
	// One that a change has overtaken is still better than nothing.
	overtaken := s.fetching != f
	if !overtaken {
		s.fetching, s.fresh = nil, err == nil
	}
	if err != nil || overtaken && s.fresh {
		return false
	}
	differs = !slices.EqualFunc(s.items, items, func(a, b item) bool { return bytes.Equal(a.raw, b.raw) })
	s.items = items
	return differs
}

// outdate forgets that a server's list is fresh, or every server's if none is named.
func (l *list) outdate(server string) {
	l.mu.Lock()
	defer l.mu.Unlock()
	for name, s := range l.shares {
		if server == "" || server == name {
			s.fresh, s.fetching = false, nil
		}
	}
}
