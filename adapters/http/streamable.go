package http

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"sync"
	"time"

	"github.com/mcpvisor/mcpvisor/adapters/internal/session"
	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/internal/lines"
)

const (
	// streamPatience is how long connecting waits for the GET stream, which some servers never answer.
	streamPatience = 250 * time.Millisecond
	// maxIdleResumes bounds the resumptions in a row that bring no event.
	maxIdleResumes = 3
)

func (c *conn) openStreamable(ctx context.Context) error {
	if err := c.Open(ctx, c.target.Endpoint.Protocol); err != nil || c.Revision() >= domain.StatelessRevision {
		return err
	}
	answered := make(chan struct{})
	c.background(func() { c.followGETStream(sync.OnceFunc(func() { close(answered) })) })
	select {
	case <-answered:
	case <-ctx.Done():
	case <-time.After(streamPatience):
	}
	return nil
}

// sendStreamable posts a message. For a request it reads the response too, in
// the caller's own goroutine.
func (c *conn) sendStreamable(ctx context.Context, out session.Outgoing) error {
	if out.Method == session.MethodCancelled && out.Revision >= domain.StatelessRevision {
		return nil // closing the response has said it
	}
	header := c.postHeader(out)
	resp, err := c.do(ctx, http.MethodPost, c.url, header, out.Frame)
	if err != nil {
		return c.probeVerdict(err, out)
	}
	defer func() { _ = resp.Body.Close() }()

	switch {
	case resp.StatusCode >= http.StatusMultipleChoices:
		return c.statusFault(resp, out, header[sessionHeader] != nil)
	case out.ID == 0:
		return nil
	case out.Method == session.MethodInitialize:
		if id := resp.Header.Get(sessionHeader); id != "" {
			c.sessionID.Store(&id)
		}
	}
	switch {
	case mediaType(resp) == eventStream:
		err = c.readAnswerStream(ctx, resp.Body, out)
	case resp.StatusCode == http.StatusAccepted && c.Revision() != "":
		return nil // the answer is to come on the GET stream
	default:
		err = c.readAnswer(ctx, resp, out.ID)
	}
	return c.probeVerdict(err, out)
}

// probeVerdict counts it as a refusal when an old server trips over the discovery probe.
func (c *conn) probeVerdict(err error, out session.Outgoing) error {
	if err == nil || out.Method != session.MethodDiscover || c.Revision() != "" {
		return err
	}
	fault := domain.FaultOf(err)
	fault.Answered = fault.Answered || fault.StreamBroke || errors.Is(err, errWrongContent)
	return &fault
}

func (c *conn) readAnswer(ctx context.Context, resp *http.Response, id int64) error {
	if mediaType(resp) == "text/html" {
		return wrongContent(resp)
	}
	if resp.ContentLength > int64(c.target.Limits.MessageBytes) {
		return c.networkFault(ctx, lines.ErrTooLong, false)
	}
	reader := c.buffers.NewReader(resp.Body, c.target.Limits.MessageBytes)
	defer reader.Release()
	body, err := reader.Rest()
	if err != nil {
		return c.networkFault(ctx, err, false)
	}
	if c.Receive(body, id); c.Awaits(id) {
		return wrongContent(resp)
	}
	return nil
}

// readAnswerStream reads until the request is answered. Where an old server
// numbers its events, it resumes a stream that ends early: that asks for the
// rest of the answer, and does not send the request again.
func (c *conn) readAnswerStream(ctx context.Context, body io.Reader, out session.Outgoing) error {
	var at position
	err := c.readMessages(body, &at, out.ID)
	resumable := out.Revision < domain.StatelessRevision
	for idle := 0; resumable && err != nil && at.lastID != "" && idle < maxIdleResumes && !errors.Is(err, lines.ErrTooLong); idle++ {
		select {
		case <-time.After(max(at.retry, time.Duration(idle)*streamPatience)):
		case <-ctx.Done():
		}
		before := at.lastID
		if resumable, err = c.getStream(ctx, &at, out.ID, func(bool) {}); at.lastID != before {
			idle = -1
		}
	}
	if err != nil {
		// Whatever a resumption met, the request itself had been sent.
		return c.networkFault(ctx, err, false)
	}
	return nil
}

// getStream reads one GET stream, and reports whether the server opened it.
func (c *conn) getStream(ctx context.Context, at *position, request int64, answered func(opened bool)) (opened bool, _ error) {
	header := c.headerFor(c.Revision(), eventStream)
	if at.lastID != "" {
		header.Set("Last-Event-ID", at.lastID)
	}
	resp, err := c.do(ctx, http.MethodGet, c.url, header, nil)
	opened = err == nil && resp.StatusCode == http.StatusOK && mediaType(resp) == eventStream
	if answered(opened); err != nil {
		return false, err
	}
	defer func() { _ = resp.Body.Close() }()
	if !opened {
		return false, fmt.Errorf("its stream could not be reopened: %w", &statusError{status: resp.StatusCode})
	}
	return true, c.readMessages(resp.Body, at, request)
}

// followGETStream keeps the stream of an old server's notifications open. No
// call depends on it, so its failures never end the connection. A server that
// has restarted is found out by the listing that follows a break.
func (c *conn) followGETStream(answered func()) {
	var at position
	var tried, everOpened, wasOpen bool
	c.KeepOpen(c.Life(), func() (again bool) {
		opened, err := c.getStream(c.Life(), &at, 0, func(opened bool) {
			// Listing once the stream is back leaves no gap for a change to fall into.
			if answered(); tried && (opened || wasOpen) {
				c.target.Observer.ToolsChanged()
			}
		})
		if tried, everOpened, wasOpen = true, everOpened || opened, opened; !opened {
			at.lastID = "" // the server may have forgotten it
		}
		status := statusOf(err)
		return everOpened || status == 0 || status == http.StatusTooManyRequests || status > http.StatusNotImplemented
	}, func() {})
}

// deleteSession tells an old server that it can forget this session.
func (c *conn) deleteSession() {
	if c.sessionID.Load() == nil {
		return
	}
	ctx, cancel := context.WithTimeout(context.Background(), farewell)
	defer cancel()
	if resp, err := c.do(ctx, http.MethodDelete, c.url, c.headerFor(min(c.Revision(), "2025-11-25"), "*/*"), nil); err == nil {
		_ = resp.Body.Close()
	}
}
