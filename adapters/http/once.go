package http

import (
	"crypto/tls"
	"errors"
	"io"
	"net/http"
	"net/http/httptrace"
	"strings"
	"sync/atomic"
)

// maxRefusals bounds the tries of a request that HTTP/2 servers turn away unread.
const maxRefusals = 7

// An unsentError is the failure of a request that cannot have been acted on.
type unsentError struct{ error }

func (e unsentError) Unwrap() error { return e.error }

// sendOnce lets a request be repeated only if no server has acted on it.
// net/http repeats any with an idempotency key. An application's own HTTP/2
// transport may repeat one reset with PROTOCOL_ERROR, which can come after the tool has run.
type sendOnce struct {
	next  http.RoundTripper
	http1 atomic.Bool // the latest response's version
}

func (s *sendOnce) RoundTrip(req *http.Request) (*http.Response, error) {
	for body, tries := req.Body, 1; ; tries++ {
		resp, err := s.try(req, body)
		if err == nil {
			s.http1.Store(resp.ProtoMajor == 1)
			return resp, nil
		}
		if req.GetBody == nil || !turnedAway(err) {
			return nil, err
		}
		if tries == maxRefusals {
			return nil, unsentError{errors.New("the server refuses HTTP/2 streams")}
		}
		if body, err = req.GetBody(); err != nil {
			return nil, unsentError{err}
		}
	}
}

func (s *sendOnce) try(original *http.Request, body io.ReadCloser) (*http.Response, error) {
	// A transport that asked for a socket and never got one has sent nothing.
	// One that reports neither proves nothing.
	var socketless, http2 atomic.Bool
	req := original.WithContext(httptrace.WithClientTrace(original.Context(), &httptrace.ClientTrace{
		GetConn: func(string) { socketless.Store(true) },
		GotConn: func(got httptrace.GotConnInfo) {
			socketless.Store(false)
			secure, ok := got.Conn.(*tls.Conn)
			http2.Store(ok && secure.ConnectionState().NegotiatedProtocol == "h2")
		},
	}))
	req.Body, req.GetBody = body, nil
	// Over HTTP/1, and without a key, net/http rewinds only if it wrote no byte.
	if original.GetBody != nil && s.http1.Load() && req.Header["Idempotency-Key"] == nil && req.Header["X-Idempotency-Key"] == nil {
		req.GetBody = func() (io.ReadCloser, error) {
			if http2.Load() {
				return nil, errors.New("the HTTP/2 stream was reset")
			}
			return original.GetBody()
		}
	}
	resp, err := s.next.RoundTrip(req)
	if err != nil && socketless.Load() {
		err = unsentError{err}
	}
	return resp, err
}

// turnedAway reports the failures that prove a request unprocessed: HTTP/2's two
// refusals, and a socket that had no stream to spare. net/http has no types for
// them; were its words to change, the outcome would count as unknown.
func turnedAway(err error) bool {
	text := err.Error()
	return text == "net/http: cannot rewind body after connection loss" || strings.HasPrefix(text, "http2: Transport: cannot retry err") &&
		(strings.Contains(text, "REFUSED_STREAM") || strings.Contains(text, "GOAWAY"))
}
