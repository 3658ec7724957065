package http

import (
	"bytes"
	"context"
	"errors"
	"io"
	"net/http"
	"net/url"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
)

// do makes a request with the entry's headers and token. After a 401 or 403
// that a new token cures, it makes it once more: the server refused it unread.
func (c *conn) do(ctx context.Context, method string, address *url.URL, header http.Header, body []byte) (*http.Response, error) {
	if c.credentials == nil {
		return c.doOnce(ctx, method, address, header, body)
	}
	for cured := false; ; cured = true {
		token, err := c.consult(ctx, c.credentials.Token)
		if err != nil {
			return nil, c.unauthorized(ctx, err, 0)
		}
		if token != "" {
			header.Set("Authorization", "Bearer "+token)
		}
		resp, err := c.doOnce(ctx, method, address, header, body)
		if err != nil || cured || resp.StatusCode != http.StatusUnauthorized && resp.StatusCode != http.StatusForbidden {
			return resp, err
		}
		_, err = c.consult(ctx, func(life context.Context) (string, error) { return "", c.credentials.Rejected(life, token, resp) })
		if errors.Is(err, ports.ErrNotAboutToken) {
			return resp, nil
		}
		_ = resp.Body.Close()
		if err != nil {
			return nil, c.unauthorized(ctx, err, resp.StatusCode)
		}
		header = header.Clone() // the transport may still be reading the first
	}
}

// consult asks the credentials in a task of the connection's. The caller may
// leave at once, while Close waits for a refresh that is under way.
func (c *conn) consult(ctx context.Context, ask func(life context.Context) (string, error)) (string, error) {
	var token string
	done := make(chan error, 1)
	if !c.background(func() {
		var err error
		token, err = ask(c.Life())
		done <- err
	}) {
		return ask(c.Life())
	}
	select {
	case err := <-done:
		return token, err
	case <-ctx.Done():
		return "", ctx.Err()
	}
}

// unauthorized classifies a request that lacks a token. status is that of its refusal, if it was sent.
func (c *conn) unauthorized(ctx context.Context, err error, status int) *domain.Fault {
	if ctx.Err() != nil {
		return c.networkFault(ctx, err, true)
	}
	fault := domain.FaultOf(err)
	fault.NotRun = true
	if fault.Kind == domain.Transient {
		fault.Answered = c.Revision() != "" // the session outlasts an outage of the authorization server
	} else {
		// A missing scope concerns one tool; a probe shows whether it concerns all.
		fault.ConnectionLost = status != http.StatusForbidden
	}
	return &fault
}

func (c *conn) doOnce(ctx context.Context, method string, address *url.URL, header http.Header, body []byte) (*http.Response, error) {
	req := (&http.Request{Method: method, URL: address, Host: header.Get("Host"), Header: header}).WithContext(ctx)
	if body != nil {
		req.Body, req.ContentLength = io.NopCloser(bytes.NewReader(body)), int64(len(body))
		req.GetBody = func() (io.ReadCloser, error) { return io.NopCloser(bytes.NewReader(body)), nil }
	}
	resp, err := c.client.Do(req)
	if err != nil {
		return nil, c.networkFault(ctx, err, errors.As(err, new(unsentError)))
	}
	return resp, nil
}
