package session

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/internal/version"
)

const (
	legacyRevision = "2025-11-25"
	// probeGrace is how long the discovery probe gets before the old handshake is tried beside it.
	probeGrace = time.Second
)

// ErrRefused marks a handshake that the server answered with an error.
var ErrRefused = errors.New("the server refused the handshake")

// Open agrees on a revision of the given era with the server.
func (s *Session) Open(ctx context.Context, protocol domain.Protocol) error {
	h := &handshake{session: s, protocol: protocol, client: &mcp.Implementation{Name: "mcpvisor", Version: version.Module()}}
	client := mcp.NewClient(h.client, &mcp.ClientOptions{Capabilities: s.capabilities()})
	if err := mcp.AddSendingCustomMethod[*plainParams, *mcp.ResultBase](client, methodPlain); err != nil {
		return err
	}
	client.AddSendingMiddleware(h.intercept)
	client.AddReceivingMiddleware(s.handle)

	var options mcp.ClientSessionOptions
	if protocol == domain.ProtocolLegacy {
		options.ProtocolVersion = legacyRevision
	}
	sdk, err := client.Connect(ctx, s.link, &options)
	if err != nil {
		return err
	}
	result := sdk.InitializeResult()
	offered := cmp.Or(result.Capabilities, &mcp.ServerCapabilities{})
	s.sdk, s.info = sdk, infoOf(result, offered)
	s.logs = offered.Logging != nil //nolint:staticcheck // Deprecated, and still part of every revision.
	s.revision.Store(&result.ProtocolVersion)

	s.tasks.Go(func() {
		<-s.life.Done()
		if !errors.Is(context.Cause(s.life), errClosed) {
			s.target.Observer.Lost(s.lostFault())
		}
	})
	s.setLogLevel(ctx)
	s.listenForLists(ctx, offered)
	return nil
}

// handshake steers the SDK's negotiation, which has no timeout for its probe
// and falls back to the old handshake after any failure.
type handshake struct {
	session  *Session
	protocol domain.Protocol
	client   *mcp.Implementation

	// verdict, if set, answers the SDK's initialize without sending one.
	verdict *reply
}

type reply struct {
	result mcp.Result
	err    error
}

func (h *handshake) intercept(next mcp.MethodHandler) mcp.MethodHandler {
	return func(ctx context.Context, method string, req mcp.Request) (mcp.Result, error) {
		var r reply
		switch {
		case method == MethodDiscover:
			r = h.discover(ctx, next, req)
		case method == MethodInitialize && h.verdict != nil:
			r = *h.verdict
		case method == MethodInitialize && h.protocol == domain.ProtocolStateless:
			r.err = fmt.Errorf("%w: it offers no stateless revision; set protocol to auto", ErrRefused)
		case method == MethodInitialize:
			r = h.send(ctx, next, method, req)
		default:
			return next(ctx, method, req)
		}
		if greeting, ok := r.result.(*mcp.InitializeResult); ok {
			h.session.revision.Store(&greeting.ProtocolVersion) // the SDK's next message needs it
		}
		return r.result, r.err
	}
}

func (h *handshake) discover(ctx context.Context, next mcp.MethodHandler, req mcp.Request) reply {
	h.verdict = nil
	var probe reply
	if h.protocol == domain.ProtocolStateless {
		probe = h.send(ctx, next, MethodDiscover, req)
	} else {
		probe = h.race(ctx, next, req)
	}
	// Only the server's own refusal is a reason to fall back.
	if h.verdict == nil && probe.err != nil && (h.protocol == domain.ProtocolStateless || !errors.Is(probe.err, ErrRefused)) {
		h.verdict = &probe
	}
	return probe
}

// race tells a slow new server from an old one that ignores the probe, by
// sending the old handshake after it. A server that accepts that is old.
func (h *handshake) race(ctx context.Context, next mcp.MethodHandler, req mcp.Request) reply {
	var senders sync.WaitGroup
	defer senders.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	start := func(method string, req mcp.Request) <-chan reply {
		replies := make(chan reply, 1)
		senders.Go(func() { replies <- h.send(ctx, next, method, req) })
		return replies
	}

	probed := start(MethodDiscover, req)
	if probe, ok := await(probed); ok {
		return probe
	}
	greeted := start(MethodInitialize, &mcp.InitializeRequest{
		Session: req.GetSession().(*mcp.ClientSession),
		Params:  &mcp.InitializeParams{ProtocolVersion: legacyRevision, ClientInfo: h.client, Capabilities: h.session.capabilities()},
	})

	var probe, greeting reply
	var bothAnswered bool
	select {
	case probe = <-probed:
		if probe.err != nil && !errors.Is(probe.err, ErrRefused) {
			return probe
		} else if probe.err != nil {
			greeting = <-greeted
		} else if greeting, bothAnswered = await(greeted); !bothAnswered || greeting.err != nil {
			return probe
		}
	case greeting = <-greeted:
		if greeting.err != nil {
			if probe, bothAnswered = await(probed); bothAnswered && !errors.Is(probe.err, ErrRefused) {
				return probe
			}
		}
	}
	h.verdict = &greeting
	return reply{err: ErrRefused}
}

func await(replies <-chan reply) (reply, bool) {
	select {
	case r := <-replies:
		return r, true
	case <-time.After(probeGrace):
		return reply{}, false
	}
}

func (h *handshake) send(ctx context.Context, next mcp.MethodHandler, method string, req mcp.Request) reply {
	ctx, ex := newExchange(ctx, method)
	ex.handshake = true
	result, err := next(ctx, method, req)
	switch {
	case err == nil:
	case ex.last.fault != nil && !ex.last.fault.Answered:
		err = ex.last.fault
	case ex.last.fault != nil:
		err = fmt.Errorf("%w: %w", ErrRefused, ex.last.fault)
		if refusal, ok := errors.AsType[*domain.RPCError](err); ok {
			err = negotiable{err, responseForSDK(jsonrpc.ID{}, answer{refusal: refusal}).Error}
		}
	case h.session.life.Err() != nil:
		err = h.session.lostFault()
	default:
		err = fmt.Errorf("%w: %w", ErrRefused, err)
	}
	return reply{result, err}
}

// negotiable lets the SDK see the error code inside an HTTP failure.
type negotiable struct {
	error
	wire error
}

func (e negotiable) Unwrap() []error { return []error{e.error, e.wire} }

func infoOf(result *mcp.InitializeResult, offered *mcp.ServerCapabilities) domain.ServerInfo {
	info := domain.ServerInfo{Revision: result.ProtocolVersion, Instructions: result.Instructions}
	if server := result.ServerInfo; server != nil {
		info.Name, info.Version = server.Name, server.Version
	}
	info.Capabilities = domain.Capabilities{
		Tools:         offered.Tools != nil,
		Resources:     offered.Resources != nil,
		Subscriptions: offered.Resources != nil && offered.Resources.Subscribe,
		Prompts:       offered.Prompts != nil,
		Completions:   offered.Completions != nil,
	}
	return info
}
