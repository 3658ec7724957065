package http

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/mcpvisor/mcpvisor/adapters/internal/session"
	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/internal/lines"
	"github.com/mcpvisor/mcpvisor/ports"
)

// networkFault classifies a request that got no response, or only part of one.
func (c *conn) networkFault(ctx context.Context, err error, unsent bool) *domain.Fault {
	if wrapper, ok := errors.AsType[*url.Error](err); ok {
		err = wrapper.Err // the URL may hold a secret
	}
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	switch {
	case c.Life().Err() != nil:
		fault := domain.FaultOf(context.Cause(c.Life()))
		fault.NotRun, fault.ConnectionLost, fault.StreamBroke = unsent, true, true
		return &fault
	case ctx.Err() != nil:
		return &domain.Fault{Err: ctx.Err(), NotRun: unsent}
	case errors.Is(err, lines.ErrTooLong):
		return &domain.Fault{Err: session.TooLarge(c.target.Limits), Answered: true}
	case untrusted:
		err = fmt.Errorf("%w; if the authority is your own, name its bundle in ssl_verify", err)
		return &domain.Fault{Err: err, Kind: domain.Permanent, Problem: domain.BadCertificate, NotRun: unsent, ConnectionLost: true}
	case unsent:
		return &domain.Fault{Err: fmt.Errorf("cannot reach %s: %s", c.url.Host, err.Error()), Problem: domain.Unreachable, NotRun: true, ConnectionLost: true}
	}
	return &domain.Fault{Err: fmt.Errorf("the connection to %s broke before the answer: %s", c.url.Host, err.Error()), StreamBroke: true}
}

// A statusError is a response that is no success.
type statusError struct {
	status  int
	detail  string
	refusal *domain.RPCError // if the body holds one
}

func (e *statusError) Error() string {
	return strings.TrimSpace(fmt.Sprintf("HTTP %d %s", e.status, http.StatusText(e.status))) + e.detail
}

func (e *statusError) Unwrap() error {
	if e.refusal == nil {
		return nil
	}
	return e.refusal
}

func statusOf(err error) int {
	if failure, ok := errors.AsType[*statusError](err); ok {
		return failure.status
	}
	return 0
}

// refusedUnread reports the statuses that a server gives instead of acting. A
// proxy gives a 5xx, or one of the two for a timeout, after the server has acted too.
func refusedUnread(status int) bool {
	return status/100 == 4 && status != http.StatusRequestTimeout && status != 499 || slices.Contains([]int{301, 307, 308}, status)
}

// statusFault classifies a response that is no success. inSession says that the
// request named a session.
func (c *conn) statusFault(resp *http.Response, out session.Outgoing, inSession bool) *domain.Fault {
	body, _ := io.ReadAll(io.LimitReader(resp.Body, 64<<10)) // the status is what matters
	refusal, answers := session.RefusalIn(body, out.ID)
	status := resp.StatusCode
	failure := &statusError{status: status}
	if refusal != nil {
		failure.detail = ": " + c.quoteBody(resp, refusal.Message)
	} else if text := strings.TrimSpace(string(body)); text != "" && mediaType(resp) != "text/html" {
		failure.detail = ": " + c.quoteBody(resp, text)
	}
	fault := &domain.Fault{Err: failure, NotRun: refusedUnread(status)}
	handshake := out.Method == session.MethodDiscover || out.Method == session.MethodInitialize

	switch {
	case status == http.StatusUnauthorized, status == http.StatusProxyAuthRequired:
		failure.detail += c.loginAdvice()
		fault.Kind, fault.Problem, fault.ConnectionLost = domain.Permanent, domain.BadCredentials, true
		if c.credentials != nil && status == http.StatusUnauthorized {
			fault.Kind = domain.LoginNeeded
		}
	case status == http.StatusForbidden:
		// It may concern one tool alone. A probe shows whether it concerns all.
		failure.detail += "; check what the entry's credentials are allowed to do"
		fault.Kind, fault.Answered = domain.Permanent, out.Method == session.MethodDiscover && c.Revision() == ""
		fault.Problem, fault.ConnectionLost = domain.BadCredentials, out.Method == string(ports.ListTools)
	case status == http.StatusTooManyRequests, status == http.StatusServiceUnavailable:
		if fault.RetryAfter = retryAfter(resp.Header.Get("Retry-After")); fault.RetryAfter > 0 {
			failure.detail += fmt.Sprintf("; the server asks for a pause of %v", fault.RetryAfter)
		}
		fault.Answered = c.Revision() != "" && (fault.RetryAfter > 0 || status == http.StatusTooManyRequests)
	case status < http.StatusBadRequest:
		failure.detail = "; " + redirectAdvice(resp)
		fault.Kind, fault.Problem, fault.ConnectionLost = domain.Permanent, domain.NotMCP, true
	case inSession && (status == http.StatusNotFound || status == http.StatusGone) && (refusal == nil || refusal.Code != domain.CodeMethodNotFound):
		failure.detail += "; the session has expired"
		fault.ConnectionLost = true
	case refusal != nil && (answers || status < http.StatusInternalServerError):
		failure.refusal, fault.Answered = refusal, true
	case handshake && c.Revision() == "":
		// Old servers answer the probe with all sorts of things, but not with a proxy's errors.
		fault.Answered = status <= http.StatusNotImplemented
	case status == http.StatusNotFound:
		fault.ConnectionLost = true
	default:
		fault.Answered = status < http.StatusInternalServerError
	}
	return fault
}

func (c *conn) loginAdvice() string {
	if c.credentials != nil {
		return "; log in again"
	}
	return "; check the entry's headers, or set `auth: oauth` and log in"
}

func redirectAdvice(resp *http.Response) string {
	to, err := resp.Location()
	if err != nil {
		return "check the url"
	}
	origin := url.URL{Scheme: to.Scheme, Host: to.Host} // the rest may hold a secret
	return "the redirect to " + domain.Excerpt(origin.String()) + " is not followed, since it changes the origin or the method, or loops. Put the server's own address in url"
}

func retryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseUint(strings.TrimSpace(value), 10, 31); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return max(0, time.Until(at).Round(time.Second))
	}
	return 0
}

// errWrongContent marks a success whose body is not of the protocol.
var errWrongContent = errors.New("the answer is not of the protocol")

func wrongContent(resp *http.Response) *domain.Fault {
	what, problem := "its type is "+domain.Excerpt(mediaType(resp)), domain.NotMCP
	if mediaType(resp) == "text/html" {
		what, problem = "it is a web page", domain.WebPage
	}
	return &domain.Fault{Err: fmt.Errorf("%w: %s", errWrongContent, what), Problem: problem}
}

// isMismatch reports whether a failure to connect means that nothing at the URL speaks the transport.
func isMismatch(err error) bool {
	failure, ok := errors.AsType[*statusError](err)
	return errors.Is(err, errWrongContent) || ok && (failure.status == http.StatusMethodNotAllowed ||
		failure.refusal == nil && slices.Contains([]int{400, 404, 406, 415, 501}, failure.status))
}

func notMCP(err error) *domain.Fault {
	if failure, ok := errors.AsType[*statusError](err); ok {
		err = failure
	}
	fault := domain.PermanentFault(fmt.Errorf("not an MCP endpoint (%w); check the url, which often ends in /mcp", err))
	fault.Problem = domain.NotMCP.Fault(err).Problem
	return fault
}

func mediaType(resp *http.Response) string {
	name, _, _ := strings.Cut(resp.Header.Get("Content-Type"), ";")
	return strings.ToLower(strings.TrimSpace(name))
}
