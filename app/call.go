package app

import (
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"sync"
	"time"
	"unicode/utf8"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/domain/rawjson"
	"github.com/mcpvisor/mcpvisor/ports"
)

// progressBuffer bounds the reports that wait for a slow callback; the oldest give way.
const progressBuffer = 256

// A call is one request on its way through a server's queue. It is the
// transport's [ports.Watcher].
type call struct {
	server     *server
	name       string
	needs      func(domain.Capabilities) bool // what the server must offer, if anything
	ctx        context.Context                // the caller's, for the server's own requests
	cancel     context.CancelCauseFunc
	onQueued   func()
	lookOnly   bool // it only waits for the server's first list
	isTool     bool
	toolFailed bool

	// Guarded by the server's lock while the call is in the queue.
	tool       *domain.Tool
	approvedOn int    // the server's epoch at that time
	approved   string // the native name of the tool that got a yes
	clock      domain.CallClock
	isProbe    bool // the breaker's
	mayHaveRun bool
	toolRounds int // of sampling
	resent     bool
	waitEnds   time.Time     // while the server is not ready
	decided    chan struct{} // closed when the call has a conn or a refusal
	refusal    error
	conn       *connection
	alone      bool
	sentAt     time.Time
	strikes    int  // the server's count at that time
	answered   bool // late
	forgetAt   time.Time
	progress   chan domain.Progress // nil without a callback
}

// callTool is the call path: look up, gate, breaker, wake, queue, send.
func (s *server) callTool(ctx context.Context, name string, args json.RawMessage, opts []ports.CallOption) (*domain.Result, error) {
	options := optionsOf(opts)
	args, err := checkArguments(args, options.Meta, s.host.settings.Limits)
	if err != nil {
		return nil, &domain.CallError{Name: name, Kind: domain.ErrInvalidArguments, Cause: err}
	}
	c := s.newCall(name, options)
	c.isTool = true
	var raw json.RawMessage
	for err = errJudgeAgain; errors.Is(err, errJudgeAgain); {
		if c.tool, err = s.lookUp(name); err != nil {
			break
		}
		if err = c.passGate(ctx, args, options.Approver); err != nil {
			break
		}
		if c.tool != nil && c.tool.Utility != "" {
			return Client{server: s}.runUtility(ctx, c.tool, args, opts)
		}
		raw, err = c.run(ctx, ports.Request{Method: ports.CallTool, Arguments: args}, options)
	}
	if err != nil {
		return nil, c.inDoubt(err)
	}
	if c.toolFailed {
		raw = s.output.masker().JSON(raw)
	}
	return &domain.Result{Raw: raw, IsError: c.toolFailed}, nil
}

func (s *server) masked(onLog func(json.RawMessage)) func(json.RawMessage) {
	if onLog == nil {
		return nil
	}
	return func(params json.RawMessage) { onLog(s.output.masker().JSON(bytes.Clone(params))) }
}

func optionsOf(opts []ports.CallOption) ports.CallOptions {
	if len(opts) == 0 {
		return ports.CallOptions{}
	}
	var options ports.CallOptions
	for _, set := range opts {
		set(&options)
	}
	return options
}

func checkArguments(args json.RawMessage, meta map[string]json.RawMessage, limits domain.Limits) (json.RawMessage, error) {
	for key, value := range meta {
		if err := rawjson.Check(value, limits.JSONDepth); err != nil {
			return nil, fmt.Errorf("the _meta entry %q is %w", key, err)
		}
	}
	if args = bytes.TrimSpace(args); rawjson.IsAbsent(args) {
		return json.RawMessage("{}"), nil
	}
	if len(args) > limits.MessageBytes {
		return nil, fmt.Errorf("they are larger than %d bytes (settings.limits.message_mb). Send less at a time", limits.MessageBytes)
	}
	switch err := rawjson.Check(args, limits.JSONDepth); {
	case errors.Is(err, rawjson.ErrTooDeep):
		return nil, fmt.Errorf("they are nested more than %d deep (settings.limits.json_depth). Send a flatter object", limits.JSONDepth)
	case err != nil:
		return nil, fmt.Errorf("they are not valid JSON (%w). Send one JSON object", json.Unmarshal(args, new(json.RawMessage)))
	case !rawjson.IsObject(args):
		return nil, errors.New("they are not a JSON object. Send one, with a member for each parameter")
	}
	if !utf8.Valid(args) {
		args = bytes.ToValidUTF8(args, []byte("\uFFFD"))
	}
	return args, nil
}

func (s *server) newCall(name string, options ports.CallOptions) *call {
	c := &call{server: s, name: name, onQueued: options.OnQueued, clock: domain.CallClock{Silence: s.spec().Policy.Timeout, Total: s.spec().Policy.MaxTimeout}}
	if options.Timeout > 0 {
		c.clock.Silence, c.clock.Total = options.Timeout, max(c.clock.Total, options.Timeout)
	}
	return c
}

// run takes the request through the queue.
func (c *call) run(ctx context.Context, req ports.Request, options ports.CallOptions) (json.RawMessage, error) {
	req.Meta, req.OnLog, req.Roots = options.Meta, c.server.masked(options.OnLog), c.ownRoots(options.Roots)
	if options.OnProgress == nil {
		return c.queueAndSend(ctx, req)
	}
	return c.runWithProgress(ctx, req, options.OnProgress)
}

// runWithProgress calls back in the caller's goroutine, where that can hold up no one else.
func (c *call) runWithProgress(ctx context.Context, req ports.Request, onProgress func(domain.Progress)) (json.RawMessage, error) {
	var sender sync.WaitGroup
	defer sender.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	var raw json.RawMessage
	var err error
	reports := make(chan domain.Progress, progressBuffer)
	c.progress = reports
	sender.Go(func() {
		raw, err = c.queueAndSend(ctx, req)
		c.server.update(func() { c.progress = nil })
		close(reports)
	})
	for report := range reports {
		onProgress(report)
	}
	return raw, err
}

func (c *call) queueAndSend(callerCtx context.Context, req ports.Request) (raw json.RawMessage, err error) {
	if callerCtx.Err() != nil {
		return nil, cancelled(callerCtx, c.name)
	}
	s := c.server
	ctx, cancel := context.WithCancelCause(callerCtx)
	defer cancel(nil)
	c.ctx, c.cancel, req.Watcher = ctx, cancel, c

	s.update(func() { s.admit(c) })
	c.reportQueued()
	for again := true; again; {
		if err := c.awaitTurn(callerCtx); err != nil {
			return nil, err
		}
		req.Tool, req.Alone = c.tool, c.alone
		raw, err = c.conn.conn.Do(ctx, req)
		c.toolFailed = err == nil && c.isTool && domain.IsToolError(raw)
		s.update(func() { again, err = s.finish(ctx, callerCtx, c, err) })
	}
	return raw, err
}

func (c *call) reportQueued() {
	if c.onQueued != nil {
		c.onQueued()
	}
}

func (c *call) awaitTurn(ctx context.Context) error {
	if c.decided != nil {
		select {
		case <-c.decided:
		case <-ctx.Done():
			c.server.update(func() { c.server.withdraw(c, cancelled(ctx, c.name)) })
		}
	}
	return c.refusal
}

// cancelled is the error for a caller that left before anything was sent.
func cancelled(ctx context.Context, name string) error {
	if errors.Is(ctx.Err(), context.DeadlineExceeded) {
		cause := fmt.Errorf("the caller's time ran out before it was sent (%w). Try again with more time", ctx.Err())
		return &domain.CallError{Name: name, Kind: domain.ErrUnavailable, Cause: cause}
	}
	return &domain.CallError{Name: name, Kind: ctx.Err(), Cause: ctx.Err()}
}

func (c *call) Progress(p domain.Progress) {
	s := c.server
	p.Message = s.output.masker().Text(p.Message)
	s.update(func() {
		c.clock = c.clock.Progress(s.now)
		s.host.events.publish(domain.ProgressReported{ServerID: s.id, Tool: c.name, Progress: p})
		if c.progress == nil {
			return
		}
		if len(c.progress) == progressBuffer {
			select {
			case <-c.progress:
			default:
			}
		}
		c.progress <- p
	})
}

func (c *call) AnsweredLate() {
	c.server.update(func() {
		c.answered = true
		c.server.forgetAbandoned(func(other *call) bool { return other == c })
	})
}
