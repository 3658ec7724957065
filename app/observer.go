package app

import (
	"context"
	"log/slog"
	"time"

	"github.com/mcpvisor/mcpvisor/domain"
)

// A connection is its transport's [ports.Observer].

func (c *connection) Hide(secret string)  { c.server.output.learn(secret) }
func (c *connection) Heard()              { c.heard.Store(int64(time.Since(c.launched))) }
func (c *connection) Noise(line []byte)   { c.server.output.addNoise(line) }
func (c *connection) Stderr(lines []byte) { c.server.output.addStderr(lines) }

// Announce throttles the events after which listeners list again.
func (c *connection) Announce(event domain.Event) {
	switch s := c.server; event.(type) {
	case domain.ResourcesChanged:
		s.update(func() { s.resourceNotices = s.resourceNotices.Notice(s.now) })
	case domain.PromptsChanged:
		s.update(func() { s.promptNotices = s.promptNotices.Notice(s.now) })
	default:
		s.host.events.publish(event)
	}
}

func (c *connection) Log(level slog.Level, logger, text string) {
	s := c.server
	if s.host.deps.Logger.Enabled(context.Background(), level) {
		s.writeLog([]record{s.recordOf(level, "mcp server log", slog.String("logger", s.output.excerpt(logger)), slog.String("text", s.output.excerpt(text)))})
	}
}

func (c *connection) ToolsChanged() {
	c.server.update(func() { c.refresh = c.refresh.Notice(c.server.now) })
}

func (c *connection) Lost(cause error) { c.server.update(func() { c.lose(cause) }) }

func (c *connection) lastHeard() time.Time { return c.launched.Add(time.Duration(c.heard.Load())) }

// The methods below run under the server's lock. News of a connection that has
// been replaced must not reach the lifecycle.

func (s *server) passNotices() {
	if s.due(s.resourceNotices.DueAt()) {
		s.resourceNotices = s.resourceNotices.Pass(s.now)
		s.host.events.publish(domain.ResourcesChanged{ServerID: s.id})
	}
	if s.due(s.promptNotices.DueAt()) {
		s.promptNotices = s.promptNotices.Pass(s.now)
		s.host.events.publish(domain.PromptsChanged{ServerID: s.id})
	}
}

func (c *connection) lose(cause error) {
	if s := c.server; s.conn == c && c.lost == nil {
		c.lost = s.output.explain(cause)
		s.step(domain.Lost, c.lost)
	}
}

func (c *connection) prove() {
	if s := c.server; s.conn == c && !s.life.Proven {
		s.step(domain.Proof, nil)
	}
}

func (c *connection) suspect() { c.health = c.health.Suspect(c.lastHeard(), c.server.now) }
