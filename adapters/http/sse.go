package http

import (
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"strings"

	"github.com/mcpvisor/mcpvisor/adapters/internal/session"
	"github.com/mcpvisor/mcpvisor/domain"
)

// openSSE connects by the transport of revision 2024-11-05: one GET stream
// carries all that the server says, beginning with where to post.
func (c *conn) openSSE(ctx context.Context) error {
	told := make(chan struct{})
	c.background(func() { c.Fail(c.followSSE(told)) })
	select {
	case <-told:
		return c.Open(ctx, domain.ProtocolLegacy)
	case <-c.Life().Done():
		return context.Cause(c.Life())
	case <-ctx.Done():
		return ctx.Err()
	}
}

func (c *conn) followSSE(told chan<- struct{}) error {
	resp, err := c.do(c.Life(), http.MethodGet, c.url, c.headerFor("", eventStream), nil)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	switch {
	case resp.StatusCode >= http.StatusMultipleChoices:
		return c.statusFault(resp, session.Outgoing{}, false)
	case mediaType(resp) != eventStream:
		return wrongContent(resp)
	}

	var refusal error
	err = c.readEvents(resp.Body, &position{}, func(name string, data []byte) bool {
		switch {
		case name == "endpoint" && c.postURL == nil:
			endpoint, err := resp.Request.URL.Parse(strings.TrimSpace(string(data)))
			if err != nil || !sameOrigin(endpoint, c.url) {
				refusal = domain.PermanentFault(errors.New("the server's SSE endpoint is on another origin, where the entry's credentials must not go"))
				return false
			}
			c.postURL = endpoint
			close(told)
		case name == "" || name == "message":
			c.Receive(data, 0)
		}
		return true
	})
	switch {
	case refusal != nil:
		return refusal
	case c.postURL == nil && errors.Is(err, io.EOF):
		return fmt.Errorf("%w: the event stream named no endpoint", errWrongContent)
	}
	return c.networkFault(c.Life(), err, false)
}

func (c *conn) sendSSE(ctx context.Context, out session.Outgoing) error {
	resp, err := c.do(ctx, http.MethodPost, c.postURL, c.postHeader(out), out.Frame)
	if err != nil {
		return err
	}
	defer func() { _ = resp.Body.Close() }()
	if resp.StatusCode >= http.StatusMultipleChoices {
		return c.statusFault(resp, out, true)
	}
	return nil
}
