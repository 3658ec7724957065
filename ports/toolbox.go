package ports

import (
	"context"
	"encoding/json"
	"time"

	"github.com/mcpvisor/mcpvisor/domain"
)

// A Toolbox lists tools and calls them. It is the part of a host that an agent
// loop needs.
type Toolbox interface {
	// Tools returns a snapshot of the catalog, in a stable order.
	Tools() []domain.Tool
	// Call runs a tool by its catalog name. args is a JSON object, or empty.
	Call(ctx context.Context, name string, args json.RawMessage, opts ...CallOption) (*domain.Result, error)
}

// A CallOption changes one call.
type CallOption func(*CallOptions)

// CallOptions hold what CallOption values set.
type CallOptions struct {
	// OnProgress gets the call's progress, in order and before Call returns.
	OnProgress func(domain.Progress)
	// OnLog gets the log entries that are known to belong to the call.
	OnLog func(params json.RawMessage)
	// OnQueued is told when the call has its place in its server's queue, and before it waits for an approver.
	OnQueued func()
	// Timeout replaces the server's limit on the call's silence.
	Timeout time.Duration
	// Meta holds entries for the request's _meta.
	Meta map[string]json.RawMessage
	// Approver replaces the host's.
	Approver Approver
	// Roots answers a trusted server that asks within the call, if the host has no roots.
	Roots Roots
}
