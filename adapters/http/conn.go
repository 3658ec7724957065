package http

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"net/url"
	"regexp"
	"sync"
	"sync/atomic"
	"time"

	"github.com/mcpvisor/mcpvisor/adapters/internal/session"
	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/internal/lines"
	"github.com/mcpvisor/mcpvisor/ports"
)

// farewell bounds each courtesy of a connection that is closing.
const farewell = time.Second

// conn is a session over either transport.
type conn struct {
	*session.Session
	target      ports.Target
	transport   domain.Transport
	url         *url.URL
	header      http.Header
	client      http.Client
	release     func()
	credentials ports.Credentials // nil without OAuth
	buffers     *lines.Pool

	sessionID atomic.Pointer[string] // Streamable HTTP
	postURL   *url.URL               // SSE

	// doomed is set once a request has shown that the connection is of no further use.
	doomed atomic.Bool

	mu       sync.Mutex
	closing  bool
	requests sync.WaitGroup // the host's own, which a doomed connection lets finish
	tasks    sync.WaitGroup
}

func (d *Dialer) newConn(ctx context.Context, target ports.Target, transport domain.Transport) (_ *conn, err error) {
	endpoint := target.Endpoint
	c := &conn{target: target, transport: transport, buffers: &d.buffers}
	if c.url, err = url.Parse(endpoint.URL); err != nil || c.url.Host == "" || c.url.Scheme != "http" && c.url.Scheme != "https" {
		return nil, domain.PermanentFault(errors.New("url is not an address such as https://example.com/mcp"))
	}
	if c.header, err = configuredHeader(endpoint.Headers); err != nil {
		return nil, domain.PermanentFault(err)
	}
	if user := c.url.User; user != nil && c.header["Authorization"] == nil {
		password, _ := user.Password()
		(&http.Request{Header: c.header}).SetBasicAuth(user.Username(), password) // as a header it survives redirects
	}
	for _, key := range keysIn(c.url) {
		target.Observer.Hide(key)
	}
	if c.client, c.release, err = newClient(d.options.Client, target); err != nil {
		return nil, domain.PermanentFault(err)
	}
	if endpoint.OAuth.Enabled {
		if d.options.Authenticator == nil {
			return nil, domain.PermanentFault(errors.New("the entry uses OAuth, and this dialer has no authenticator"))
		}
		client := c.client
		if target.Login != nil {
			// The login comes after this connection has closed. These settings have just worked.
			client, _, _ = newClient(d.options.Client, target)
		}
		if c.credentials, err = d.options.Authenticator.Credentials(ctx, target, &client); err != nil {
			return nil, err
		}
	}
	c.client.Transport, c.client.CheckRedirect = &sendOnce{next: c.client.Transport}, stayOnOrigin
	c.Session = session.New(target, c)
	return c, nil
}

func (c *conn) Process() domain.ProcessInfo { return domain.ProcessInfo{} }
func (c *conn) Usage() domain.Usage         { return domain.Usage{} }

func (c *conn) Info() domain.ServerInfo {
	info := c.Session.Info()
	info.Transport = c.transport
	return info
}

// Send implements [session.Wire].
func (c *conn) Send(ctx context.Context, out session.Outgoing) error {
	work := &c.tasks
	if out.Request != nil && out.Request.Method != "" {
		work = &c.requests
	}
	if !c.begin(work) {
		return &domain.Fault{Err: errors.New("the connection was closed"), NotRun: true, ConnectionLost: true}
	}
	defer work.Done()
	if c.Life().Err() != nil || ctx.Err() != nil {
		return c.networkFault(ctx, nil, true)
	}
	// Each sender closes its response before this cancel, so net/http awaits a stream's end and keeps the socket.
	ctx, cancel := context.WithCancel(ctx)
	defer cancel()
	defer context.AfterFunc(c.Life(), cancel)()
	if c.transport == domain.SSE {
		return c.sendSSE(ctx, out)
	}
	return c.sendStreamable(ctx, out)
}

func (c *conn) Do(ctx context.Context, req ports.Request) (json.RawMessage, error) {
	result, err := c.Session.Do(ctx, req)
	if err == nil {
		return result, nil
	}
	if req.Method != ports.Ping && hintsAtExpiry(err) && c.expired(ctx) {
		unread := statusOf(err) == http.StatusBadRequest && domain.FaultOf(err).NotRun
		err = &domain.Fault{Err: fmt.Errorf("the session has expired (%s)", err.Error()), NotRun: unread, SessionDoubted: true, ConnectionLost: true}
	}
	if domain.FaultOf(err).ConnectionLost && c.Life().Err() == nil && !c.doomed.Swap(true) {
		c.target.Observer.Lost(err)
	}
	return nil, err
}

var sessionTrouble = regexp.MustCompile(`(?i)session|not initiali[sz]ed`)

// hintsAtExpiry reports the answers that some servers give in place of a 404.
func hintsAtExpiry(err error) bool {
	refusal, refused := errors.AsType[*domain.RPCError](err)
	if refused && refusal.Code == domain.CodeMethodNotFound {
		return false
	}
	return statusOf(err) == http.StatusBadRequest || refused && sessionTrouble.MatchString(refusal.Message)
}

// expired tells an expired session from an ordinary refusal, by a request that
// has worked before. A ping is the second choice: some servers answer it without
// a session, and others refuse it with one.
func (c *conn) expired(ctx context.Context) bool {
	witness := ports.Request{Method: ports.Ping}
	if c.Info().Capabilities.Tools {
		witness.Method = ports.ListTools
	}
	ctx, cancel := context.WithTimeout(ctx, domain.ProbeTimeout)
	defer cancel()
	_, err := c.Session.Do(ctx, witness)
	// On a doomed connection the witness is not even sent.
	return hintsAtExpiry(err) || c.doomed.Load() && domain.FaultOf(err).ConnectionLost
}

func (c *conn) Close() error {
	c.mu.Lock()
	first := !c.closing
	c.closing = true
	c.mu.Unlock()

	// The requests under way are about to learn the same, which proves that they did not run.
	if c.doomed.Load() {
		impatience := time.AfterFunc(farewell, c.End)
		c.requests.Wait()
		impatience.Stop()
	}
	c.End()
	c.requests.Wait()
	c.tasks.Wait()
	c.Wait()
	if first && !c.doomed.Load() {
		c.deleteSession()
	}
	c.release()
	return nil
}

// begin counts a piece of work that Close waits for, unless it is too late.
func (c *conn) begin(work *sync.WaitGroup) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	if !c.closing {
		work.Add(1)
	}
	return !c.closing
}

// background runs task in a goroutine of the connection's, and reports false if it is closing.
func (c *conn) background(task func()) bool {
	if !c.begin(&c.tasks) {
		return false
	}
	go func() {
		defer c.tasks.Done()
		task()
	}()
	return true
}
