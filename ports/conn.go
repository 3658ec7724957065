package ports

import (
	"context"
	"encoding/json"
	"log/slog"
	"net"

	"github.com/mcpvisor/mcpvisor/domain"
)

// A Dialer connects to servers over one kind of transport.
type Dialer interface {
	// Dial launches or reaches the server and agrees on a protocol revision.
	// ctx bounds that, never the connection's life. On an error nothing is left
	// running, and a cause that retrying cannot cure is a permanent [domain.Fault].
	Dial(ctx context.Context, target Target) (Conn, error)
}

// Target is a server to connect to.
type Target struct {
	ID domain.ServerID
	// Endpoint has its variables resolved and its defaults filled in.
	Endpoint domain.Endpoint
	// Environment is a local server's whole environment, as NAME=value.
	Environment []string
	// Last is from the previous connection, if any. Its era and transport are tried first.
	Last     domain.ServerInfo
	Limits   domain.Limits
	Offers   Offers
	Observer Observer
	// Sockets, if set, must open every socket for this server, and no proxy of the host's is used.
	Sockets SocketDialer
	// Login is set only for a login that a person asked for. Without it, no
	// dialer may involve a person.
	Login LoginPrompt
}

// A SocketDialer opens network connections, as [net.Dialer] does. It can refuse destinations.
type SocketDialer interface {
	DialContext(ctx context.Context, network, address string) (net.Conn, error)
}

// Offers are what the host does for a server. Only these are advertised.
type Offers struct {
	Sampling, Elicitation, Roots bool
	// LogLevel is the lowest level of the server's log that is wanted.
	LogLevel slog.Level
}

// A Conn is one connection to a server. It never reconnects, and never sends a
// request twice: both are the host's decisions.
type Conn interface {
	Info() domain.ServerInfo
	// Process describes a local server's process, and is zero for a remote one.
	Process() domain.ProcessInfo
	// Usage measures a local server's process tree, and is zero for a remote one.
	Usage() domain.Usage

	// Do sends a request and returns its result: a valid JSON object, as the
	// server wrote it. It returns as soon as ctx ends or the connection is lost,
	// and in the first case tells the server to stop.
	//
	// The server's error reply is a *[domain.RPCError]. Any other failure is a
	// *[domain.Fault], whose NotRun may be set only with proof.
	Do(ctx context.Context, req Request) (json.RawMessage, error)

	// Close ends the connection and the server's processes within a bounded
	// time, and waits for its own goroutines. Running requests fail. The error
	// names what would not stop. It is idempotent.
	Close() error
}

// Method is a request that the host can make.
type Method string

// The methods.
const (
	// Ping is the cheapest request that the revision in use has.
	Ping      Method = "ping"
	ListTools Method = "tools/list"
	CallTool  Method = "tools/call"

	ListResources Method = "resources/list"
	ListTemplates Method = "resources/templates/list"
	ReadResource  Method = "resources/read"
	// Subscribe and Unsubscribe hold for the connection's life, in every revision.
	Subscribe   Method = "resources/subscribe"
	Unsubscribe Method = "resources/unsubscribe"

	ListPrompts Method = "prompts/list"
	GetPrompt   Method = "prompts/get"
	Complete    Method = "completion/complete"

	// RootsChanged is a notice, so its result is empty.
	RootsChanged Method = "notifications/roots/list_changed"
)

// Request is one request to a server.
type Request struct {
	Method Method
	// Cursor asks for a later page of a list. An empty one is sent too.
	Cursor *string
	// Tool is the tool to call.
	Tool *domain.Tool
	// Arguments is a valid JSON object.
	Arguments json.RawMessage
	// Name is a prompt's name or a resource's URI.
	Name            string
	PromptArguments map[string]string
	Completion      *domain.CompletionRequest
	// Meta holds entries for _meta.
	Meta map[string]json.RawMessage
	// Alone marks a request that must not overlap another one so marked. The host sees to that.
	Alone bool
	// Watcher, if set, asks for progress and is told of it.
	Watcher Watcher
	// OnLog, if set, gets the parameters of each log entry on the request's own stream.
	OnLog func(params json.RawMessage)
	// Roots, if set, is offered with this request alone, in the revisions that can do that.
	Roots func(ctx context.Context) ([]domain.Root, error)
}

// A Watcher follows one request. It gets the server's own requests only when
// they are known to belong to it; the connection declines all others.
type Watcher interface {
	Sampler
	Elicitor
	// Progress returns at once, as does AnsweredLate.
	Progress(p domain.Progress)
	// AnsweredLate reports an answer that came after the request's context ended.
	AnsweredLate()
}

// An Observer follows one connection, from Dial until Close returns. Its
// methods, but for Roots, return quickly, and do not keep the bytes they are given.
type Observer interface {
	// Hide names a secret that the connection has learned, such as a token, for masking.
	Hide(secret string)
	// Heard reports that the server sent a message, of whatever kind.
	Heard()
	// Noise reports output that is not JSON-RPC.
	Noise(line []byte)
	// Stderr reports whole lines of a local server's standard error.
	Stderr(lines []byte)
	// Log reports an entry of the server's protocol log.
	Log(level slog.Level, logger, text string)
	// ToolsChanged reports that the server's tool list may have changed.
	ToolsChanged()
	// Announce passes on a notice of resources, prompts or an elicitation.
	Announce(event domain.Event)
	// Roots answers the server's request for them.
	Roots(ctx context.Context) ([]domain.Root, error)
	// Lost reports that the connection is of no further use. It must still be closed.
	Lost(cause error)
}
