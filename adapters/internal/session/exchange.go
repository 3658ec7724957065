package session

import (
	"context"
	"encoding/json"
	"time"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
)

// An exchange follows one of our requests through the SDK, in its context. A
// request that needs input takes several rounds within one exchange.
type exchange struct {
	method    string
	request   ports.Request
	handshake bool // the SDK reads the answer, and the request is never cancelled
	answers   chan answer
	// acknowledged gets what the server agrees to send, for a subscriptions/listen.
	acknowledged func(notifications []byte)

	// Only the requesting goroutine writes these, before the SDK's call returns.
	sent       bool // the server may have seen some round
	last       answer
	unanswered bool // a round was left behind, and the server may still be working on it

	abandonedAt time.Time // guarded by the link's mutex
}

// An answer is a result, a refusal or a fault.
type answer struct {
	result     json.RawMessage
	wantsInput bool // by the result's type
	refusal    *domain.RPCError
	fault      *domain.Fault
}

type exchangeKey struct{}

func newExchange(ctx context.Context, method string) (context.Context, *exchange) {
	ex := &exchange{method: method, answers: make(chan answer, 1)}
	return context.WithValue(ctx, exchangeKey{}, ex), ex
}

func exchangeOf(ctx context.Context) *exchange {
	ex, _ := ctx.Value(exchangeKey{}).(*exchange)
	return ex
}
