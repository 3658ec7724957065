package app

import (
	"context"
	"encoding/json"
	"errors"
	"net/url"
	"slices"
	"strconv"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
)

// maxTargetBytes is the longest tool name that the specification recommends.
const maxTargetBytes = 128

// An observation is one request as the telemetry sees it.
type observation struct {
	server *server // nil if the request names none
	end    func(ports.Ending)
	ending ports.Ending
}

// observedCall is Call for a host that has telemetry.
func (p *Profile) observedCall(ctx context.Context, name string, args json.RawMessage, opts []ports.CallOption) (*domain.Result, error) {
	s := p.serverOf(name)
	ctx, opts, o := p.observe(ctx, s, ports.CallTool, opts)
	defer o.finish()
	result, err := p.call(ctx, name, args, opts)
	if o.settle(err); err == nil && result.IsError {
		o.ending.Failure = ports.FailureToolError
	}
	if s != nil {
		if tool := s.known.Load().Find(name); tool != nil {
			o.ending.Target = tool.NativeName
		}
	}
	return result, err
}

// observedRequest is request for a host that has telemetry.
func (c Client) observedRequest(ctx context.Context, req ports.Request, needs func(domain.Capabilities) bool, opts []ports.CallOption) (json.RawMessage, error) {
	ctx, opts, o := c.server.profile.observe(ctx, c.server, req.Method, opts)
	defer o.finish()
	raw, err := c.send(ctx, req, needs, opts)
	if o.settle(err); errors.Is(err, domain.ErrNotOffered) && req.Method != ports.Subscribe {
		o.settle(nil) // the caller gets an empty list
	}
	if err == nil && req.Method == ports.GetPrompt {
		o.ending.Target = req.Name
	}
	return raw, err
}

func (p *Profile) observe(ctx context.Context, s *server, method ports.Method, opts []ports.CallOption) (context.Context, []ports.CallOption, *observation) {
	op := ports.Operation{Method: method, Profile: p.name, Meta: optionsOf(opts).Meta}
	if s != nil {
		op.ServerID = s.id
		if endpoint := &s.spec().Endpoint; endpoint.Remote() {
			op.Remote = true
			op.Host, op.Port = addressOf(endpoint.URL)
		}
	}
	ctx, span := p.host.deps.Telemetry.Begin(ctx, op)
	if span.Meta != nil {
		opts = append(slices.Clip(opts), func(o *ports.CallOptions) { o.Meta = span.Meta })
	}
	// The failure stands if the caller's progress callback panics.
	return ctx, opts, &observation{server: s, end: span.End, ending: ports.Ending{Failure: ports.FailureOther}}
}

// addressOf takes a URL as the config has it, since a variable's value may be a
// secret. A host with a variable in it does not parse.
func addressOf(unresolved string) (host string, port int) {
	u, err := url.Parse(unresolved)
	if err != nil || u.Host == "" {
		return "", 0
	}
	if port, err = strconv.Atoi(u.Port()); err != nil {
		if port = 443; u.Scheme == "http" {
			port = 80
		}
	}
	return u.Hostname(), port
}

func (o *observation) settle(err error) {
	o.ending.Failure = failureOf(err)
	if refusal, ok := errors.AsType[*domain.RPCError](err); ok && o.ending.Failure == ports.FailureRefused {
		o.ending.Code = refusal.Code
	}
}

// failureOf goes by a call error's kind alone, since its cause may be any error.
func failureOf(err error) ports.Failure {
	if failure, ok := errors.AsType[*domain.CallError](err); ok {
		err = failure.Kind
	}
	switch {
	case err == nil:
		return ""
	case isRefusal(err):
		return ports.FailureRefused
	case errors.Is(err, domain.ErrOutcomeUnknown):
		return ports.FailureOutcomeUnknown
	case errors.Is(err, domain.ErrUnknownTool):
		return ports.FailureUnknownTool
	case errors.Is(err, domain.ErrInvalidArguments):
		return ports.FailureInvalidArguments
	case errors.Is(err, domain.ErrDenied):
		return ports.FailureDenied
	case errors.Is(err, domain.ErrCircuitOpen):
		return ports.FailureCircuitOpen
	case errors.Is(err, domain.ErrUnavailable):
		return ports.FailureUnavailable
	case errors.Is(err, context.Canceled):
		return ports.FailureCancelled
	default:
		return ports.FailureOther
	}
}

func (o *observation) finish() {
	if s := o.server; s != nil {
		s.update(func() { o.ending.Revision = s.info.Revision })
		if len(o.ending.Target) > maxTargetBytes {
			o.ending.Target = ""
		}
		o.ending.Target = s.output.masker().Text(o.ending.Target)
	}
	o.end(o.ending)
}
