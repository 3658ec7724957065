// Package http connects to remote servers over Streamable HTTP, or over the
// older HTTP+SSE transport.
package http

import (
	"context"
	"errors"
	"net/http"

	"github.com/mcpvisor/mcpvisor/adapters/internal/session"
	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/internal/lines"
	"github.com/mcpvisor/mcpvisor/ports"
)

// Options configure a Dialer. The zero value works.
type Options struct {
	// Client makes the requests in place of one of the dialer's own. It must not
	// retry a POST. Its Timeout and CheckRedirect are not used.
	Client *http.Client
	// Authenticator serves the entries that use OAuth.
	Authenticator ports.Authenticator
}

// Dialer is the [ports.Dialer] for servers that have a URL.
type Dialer struct {
	options Options
	buffers lines.Pool
}

// NewDialer returns a dialer. Each of its connections has its own sockets,
// unless the options supply a client.
func NewDialer(options Options) *Dialer { return &Dialer{options: options} }

// Dial connects by the transport that worked last, or else Streamable HTTP. It
// tries the other only if the server does not speak that one.
func (d *Dialer) Dial(ctx context.Context, target ports.Target) (ports.Conn, error) {
	first, second := domain.StreamableHTTP, domain.SSE
	if target.Endpoint.Transport == domain.SSE || target.Last.Transport == domain.SSE {
		first, second = second, first
	}
	conn, err := d.open(ctx, target, first)
	if !isMismatch(err) {
		return conn, err
	}
	if target.Endpoint.Transport != domain.SSE && target.Endpoint.Protocol != domain.ProtocolStateless {
		conn, otherErr := d.open(ctx, target, second)
		if otherErr == nil || domain.FaultOf(otherErr).Kind == domain.LoginNeeded {
			return conn, otherErr
		}
		if !isMismatch(otherErr) {
			fault := domain.FaultOf(otherErr) // it says better whether to try again
			fault.Err = errors.New(err.Error() + "; over the other HTTP transport: " + otherErr.Error())
			return nil, &fault
		}
	}
	return nil, notMCP(err)
}

// open spares a server that was old last time the probe, unless it now refuses the handshake.
func (d *Dialer) open(ctx context.Context, target ports.Target, transport domain.Transport) (ports.Conn, error) {
	if transport != domain.SSE && target.Endpoint.Protocol == domain.ProtocolAuto && target.Last.Protocol() == domain.ProtocolLegacy {
		asBefore := target
		asBefore.Endpoint.Protocol = domain.ProtocolLegacy
		if conn, err := d.openOnce(ctx, asBefore, transport); !errors.Is(err, session.ErrRefused) {
			return conn, err
		}
	}
	return d.openOnce(ctx, target, transport)
}

func (d *Dialer) openOnce(ctx context.Context, target ports.Target, transport domain.Transport) (ports.Conn, error) {
	c, err := d.newConn(ctx, target, transport)
	if err != nil {
		return nil, domain.BadEntry.Fault(err)
	}
	if transport == domain.SSE {
		err = c.openSSE(ctx)
	} else {
		err = c.openStreamable(ctx)
	}
	if err != nil {
		return nil, errors.Join(err, c.Close())
	}
	return c, nil
}
