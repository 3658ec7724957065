// Package stdio connects to local servers over their standard streams.
package stdio

import (
	"context"
	"errors"

	"github.com/mcpvisor/mcpvisor/adapters/internal/session"
	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/internal/lines"
	"github.com/mcpvisor/mcpvisor/ports"
)

// Dialer is the [ports.Dialer] for servers that have a command.
type Dialer struct {
	launcher ports.Launcher
	buffers  lines.Pool
}

// NewDialer returns a dialer that starts servers with launcher.
func NewDialer(launcher ports.Launcher) *Dialer { return &Dialer{launcher: launcher} }

// Dial launches the server and shakes hands. It launches a second time only
// when the first era that it tried was the wrong one.
func (d *Dialer) Dial(ctx context.Context, target ports.Target) (ports.Conn, error) {
	first, second := target.Endpoint.Protocol, domain.ProtocolLegacy
	auto := first == domain.ProtocolAuto
	if auto && target.Last.Protocol() == domain.ProtocolLegacy {
		first, second = second, first
	}
	c, wrongEra, err := d.open(ctx, target, first)
	if auto && wrongEra && ctx.Err() == nil {
		c, _, err = d.open(ctx, target, second)
	}
	return c, err
}

func (d *Dialer) open(ctx context.Context, target ports.Target, protocol domain.Protocol) (_ ports.Conn, wrongEra bool, _ error) {
	endpoint := target.Endpoint
	process, err := d.launcher.Launch(ctx, ports.Command{
		Path: endpoint.Command, Args: endpoint.Args, Env: target.Environment, Dir: endpoint.Dir,
		Stop: endpoint.Stop, KeepRunner: endpoint.KeepRunner,
	})
	if err != nil {
		return nil, false, domain.NotLaunched.Fault(err)
	}
	c := newConn(target, process, &d.buffers)
	if err = c.Open(ctx, protocol); err == nil {
		return c, false, nil
	}
	if protocol == domain.ProtocolLegacy {
		wrongEra = errors.Is(err, session.ErrRefused)
	} else {
		// Some old servers exit on the discovery probe. One that never read it died of something else.
		wrongEra = domain.FaultOf(err).ConnectionLost && c.stdin.wasRead()
	}
	return nil, wrongEra, errors.Join(err, c.Close())
}
