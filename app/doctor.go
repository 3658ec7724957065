package app

import (
	"cmp"
	"context"
	"errors"
	"sync"
	"time"

	"github.com/mcpvisor/mcpvisor/domain"
)

// A StderrReader names the problem that a program reported as it exited, or none.
type StderrReader func(lines []string) domain.Problem

// Diagnose tries each server once, apart from its lifecycle and the cache, and
// reports it once it is gone again. It ends early when ctx does or report returns
// false. The host must be one that is used for nothing else.
func (h *Host) Diagnose(ctx context.Context, readStderr StderrReader, report func(domain.Diagnosis) bool) {
	var tries sync.WaitGroup
	defer tries.Wait()
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()

	h.sweep()
	servers, limits := h.servers(), h.settings
	turns := make(slots, min(limits.MaxStarting, cmp.Or(max(limits.MaxRunning, 0), limits.MaxStarting)))
	diagnoses := make(chan domain.Diagnosis, len(servers))
	for _, s := range servers {
		tries.Go(func() {
			t := &try{server: s, readStderr: readStderr, Server: s.id.Server, Disabled: s.spec().Policy.Disabled}
			if !t.Disabled && turns.acquire(ctx) == nil {
				t.run(ctx)
				turns.release()
			}
			diagnoses <- t.Diagnosis
		})
	}
	for range servers {
		if diagnosis := <-diagnoses; ctx.Err() != nil || !report(diagnosis) {
			return
		}
	}
}

// A try is the making of one diagnosis.
type try struct {
	domain.Diagnosis
	server     *server
	readStderr StderrReader
	reached    domain.Stage
}

func (t *try) run(ctx context.Context) {
	s := t.server
	ctx, cancel := context.WithTimeout(ctx, s.spec().Policy.ConnectTimeout)
	defer cancel()
	var c *connection
	s.update(func() { c = newConnection(s) })
	defer c.cancel()
	s.output.begin(s.id, s.host.deps.Logs)
	defer s.output.end()

	began := time.Now()
	snapshot, err := t.list(ctx, c)
	t.Elapsed = time.Since(began)
	if err != nil {
		err = t.classify(ctx, err)
	}
	t.examineEntry()
	if snapshot != nil {
		t.examineTools(ctx, snapshot)
	}
	if c.conn != nil {
		t.examineAndClose(c.conn)
	}
	t.examineOutput()
	if err != nil {
		t.fail(domain.FaultOf(err))
	}
}

func (t *try) list(ctx context.Context, c *connection) (_ *domain.Snapshot, err error) {
	if t.reached, err = domain.StageConfig, t.server.spec().Validate(); err != nil {
		return nil, err
	}
	t.reached = domain.StageVariables
	if c.endpoint, err = t.server.resolve(ctx); err != nil {
		return nil, err
	}
	t.reached = domain.StageHandshake
	if err = c.dial(ctx, nil); err != nil {
		return nil, err
	}
	t.reached = domain.StageListing
	return c.listTools(ctx)
}

// classify gives err a problem, where its adapter has named none.
func (t *try) classify(ctx context.Context, err error) error {
	fault, e := domain.FaultOf(err), t.server.spec()
	problem := domain.BadAnswer
	switch {
	case t.reached == domain.StageConfig:
		problem = domain.BadEntry
	case t.reached == domain.StageVariables:
		problem = domain.BadVariable
	case fault.Kind == domain.LoginNeeded:
		problem, fault.Problem = domain.NotLoggedIn, ""
	case ctx.Err() != nil && errors.Is(err, context.DeadlineExceeded):
		problem, fault.Err = domain.NoAnswer, &domain.TimeoutError{Setting: "connect_timeout", Limit: e.Policy.ConnectTimeout}
		if fault.NotRun && e.Endpoint.Remote() && t.reached == domain.StageHandshake {
			problem = domain.Unreachable
		}
	case fault.ConnectionLost && !e.Endpoint.Remote():
		problem = domain.Exited
	}
	fault.Problem = cmp.Or(fault.Problem, problem)
	return &fault
}

func (t *try) fail(fault domain.Fault) {
	if fault.Problem == domain.Exited {
		fault.Problem = cmp.Or(t.readStderr(t.Stderr), fault.Problem)
	}
	failure := t.finding(fault.Problem, t.reached, fault.Error())
	t.Failure = &failure
}

func (t *try) finding(problem domain.Problem, stage domain.Stage, cause string) domain.Finding {
	return problem.Finding(t.Server, t.server.spec().Endpoint, stage, t.server.output.masker().Text(cause))
}
