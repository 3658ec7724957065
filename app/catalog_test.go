package app_test

import (
	"testing"
	"time"

	"github.com/stretchr/testify/assert"

	"github.com/mcpvisor/mcpvisor/domain"
)

func (r *rig) changeTools(tools ...string) {
	r.s.set(func() { r.s.tools = tools })
	r.s.seen().live.Observer.ToolsChanged()
}

func (r *rig) toolNames() (names []string) {
	r.pass(0)
	for _, tool := range r.host.Tools() {
		names = append(names, tool.Name)
	}
	return names
}

func TestCatalog(t *testing.T) {
	scenario(t, "the order does not depend on who connects first", func(r *rig) {
		slow := r.add("a")
		slow.dialTime, slow.tools = second, []string{writeTool, `{"name":7}`, readTool}
		none := r.add("b")
		none.toolless = true
		r.start()
		r.host.Tools()[0].Name = "scribbled"
		assert.Equal(r, []string{"mcp__a__read", "mcp__a__write", read, write}, r.toolNames())
		assert.Equal(r, []string{"tool number 2 is left out: its name is missing or not a string"}, r.host.Status()[0].Warnings)
		assert.Zero(r, none.seen().list)
	})
	scenario(t, "a list past its limit parks the server", func(r *rig) {
		r.settings.Limits.ListPages = 1
		r.open()
		r.fails(r.call(read, job{}), domain.ErrUnavailable, "settings.limits.list_pages")
		r.is(domain.Parked, 1)
	})
	scenario(t, "a tool that is gone after a restart is not called", func(r *rig) {
		r.s.Policy.Recycle.Idle = second
		r.startAndRecycle()
		r.s.set(func() { r.s.tools = []string{readTool} })
		r.fails(r.call(write, job{}), domain.ErrUnknownTool, "no such tool")
		r.ran("")
	})
}

func TestListChanged(t *testing.T) {
	scenario(t, "notices coalesce, and only a difference is an event", func(r *rig) {
		r.start()
		r.events()
		for range 100 {
			r.changeTools(`{"name":"read"}`, `{"name":"new"}`)
		}
		r.pass(second)
		assert.Equal(r, 4, r.s.seen().list) // two pages, twice
		r.changeTools(`{"name":"new"}`, `{"name":"read"}`)
		assert.Equal(r, []domain.Event{domain.CatalogChanged{
			Server: "s", Added: []string{"mcp__s__new"}, Removed: []string{write}, Changed: []string{read},
		}}, r.events())
		assert.Equal(r, 6, r.s.seen().list)
	})
	for take, listedAt := range map[time.Duration]time.Duration{10 * second: 10 * second, minute: 31 * second} {
		scenario(t, "a refresh gives way to a call of "+take.String(), func(r *rig) {
			r.start()
			r.begin(read, job{Take: take})
			r.pass(second)
			r.changeTools(readTool)
			r.pass(listedAt - second - 1)
			assert.Len(r, r.toolNames(), 2)
			r.pass(1)
			assert.Len(r, r.toolNames(), 1)
		})
	}
	scenario(t, "a failed refresh keeps the tools, and is tried again", func(r *rig) {
		r.start()
		r.s.set(func() { r.s.listErr = &domain.RPCError{Code: -32603} })
		r.changeTools(readTool)
		r.pass(10 * second)
		assert.Len(r, r.toolNames(), 2)
		r.s.set(func() { r.s.listErr = nil })
		r.pass(10 * second)
		assert.Len(r, r.toolNames(), 1)
		r.is(domain.Ready, 1)
	})
	scenario(t, "a server whose listing causes the next is asked less and less", func(r *rig) {
		r.s.tools, r.s.announcesListings = []string{readTool}, true
		r.start()
		r.pass(time.Hour)
		assert.Equal(r, 17, r.s.seen().list)
	})
}
