package session

import (
	"context"
	"errors"
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvisor/mcpvisor/domain"
)

// maxAbandoned bounds the requests whose late answers are still looked out for.
const maxAbandoned = 1024

// link is the Session as the SDK sees it. It keeps raw results for the caller,
// and passes the SDK only what it has to act on.
type link struct {
	*Session

	toSDK    chan jsonrpc.Message
	mu       sync.Mutex
	pending  map[int64]*exchange
	left     []int64                // abandoned requests, oldest first
	incoming map[jsonrpc.ID]inquiry // the server's requests that are not yet answered
	replying int                    // answers to them that are being written
}

// errSettled ends the SDK's wait for one request. This is the code that it reserves
// for a failure that leaves the connection in use.
var errSettled = &jsonrpc.Error{Code: -32005}

func (l *link) Connect(context.Context) (mcp.Connection, error) { return l, nil }
func (l *link) SessionID() string                               { return "" }

func (l *link) Close() error {
	l.end(errClosed)
	return nil
}

func (l *link) Read(context.Context) (jsonrpc.Message, error) {
	select {
	case msg := <-l.toSDK:
		return msg, nil
	case <-l.life.Done():
		return nil, io.EOF
	}
}

func (l *link) Write(ctx context.Context, msg jsonrpc.Message) error {
	out := Outgoing{Revision: l.Revision()}
	switch msg := msg.(type) {
	case *jsonrpc.Request:
		ex := exchangeOf(ctx)
		if msg.IsCall() {
			return l.roundTrip(ctx, msg, ex)
		}
		if out.Method = msg.Method; msg.Method == MethodCancelled && (ex.handshake || !ex.unanswered) {
			return nil
		}
	case *jsonrpc.Response:
		l.mu.Lock()
		delete(l.incoming, msg.ID)
		l.replying++
		l.mu.Unlock()
		defer func() {
			l.mu.Lock()
			defer l.mu.Unlock()
			l.replying--
		}()
	}
	frame, err := jsonrpc.EncodeMessage(msg)
	if err == nil {
		out.Frame = validUTF8(frame)
		err = l.wire.Send(ctx, out)
	}
	if err != nil {
		return errors.Join(err, errSettled)
	}
	return nil
}

// roundTrip sends a request and waits for its answer.
func (l *link) roundTrip(ctx context.Context, req *jsonrpc.Request, ex *exchange) error {
	id, _ := req.ID.Raw().(int64)
	l.mu.Lock()
	l.pending[id] = ex
	l.mu.Unlock()

	out := Outgoing{Method: ex.method, Revision: l.Revision(), ID: id, Request: &ex.request}
	out.Frame = encodeRequest(id, ex.method, validUTF8(req.Params), &ex.request)
	if ex.handshake && ex.method == MethodDiscover {
		out.Revision = domain.StatelessRevision
	}
	err := l.wire.Send(ctx, out)
	written := err == nil || !domain.FaultOf(err).NotRun
	ex.sent = ex.sent || written
	if err == nil {
		select {
		case ex.last = <-ex.answers:
			return l.conclude(req.ID, ex)
		case <-ctx.Done():
			err = ctx.Err()
		case <-l.life.Done():
			err = l.lostFault()
		}
	}

	fault := domain.FaultOf(err)
	ex.unanswered = written && !fault.Answered
	if !l.withdraw(id, ex) {
		ex.last, ex.unanswered = <-ex.answers, false
		return l.conclude(req.ID, ex)
	}
	fault.NotRun = !ex.sent
	ex.last = answer{fault: &fault}
	return errSettled
}

// conclude hands the SDK the answers that it must read, and spares it the rest.
func (l *link) conclude(id jsonrpc.ID, ex *exchange) error {
	if ex.last.fault != nil || !ex.handshake && !l.needsInput(ex.last) {
		return errSettled
	}
	if len(inputParams(ex.last.result)) > maxIncoming {
		ex.last = answer{fault: &domain.Fault{Err: fmt.Errorf("the server asked for more than %d inputs at once", maxIncoming), Answered: true}}
		return errSettled
	}
	l.passToSDK(responseForSDK(id, ex.last))
	return nil
}

func (l *link) needsInput(a answer) bool { return a.wantsInput && l.stateless() }

// withdraw stops waiting for a request, and reports false if its answer came first.
func (l *link) withdraw(id int64, ex *exchange) bool {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.pending[id] == nil {
		return false
	}
	if !ex.unanswered {
		delete(l.pending, id)
		return true
	}
	ex.abandonedAt = time.Now()
	if l.left = append(l.left, id); len(l.left) > maxAbandoned {
		delete(l.pending, l.left[0])
		l.left = l.left[1:]
	}
	return true
}

// deliver gives a request its answer, and reports whether there was such a request.
func (l *link) deliver(id int64, a answer) bool {
	l.mu.Lock()
	ex := l.pending[id]
	delete(l.pending, id)
	late := ex != nil && !ex.abandonedAt.IsZero()
	l.mu.Unlock()

	switch {
	case ex == nil:
		return false
	case !late:
		ex.answers <- a
	case ex.request.Watcher != nil:
		ex.request.Watcher.AnsweredLate()
	}
	return true
}

func (l *link) passToSDK(msg jsonrpc.Message) {
	select {
	case l.toSDK <- msg:
	case <-l.life.Done():
	}
}

// Awaits reports whether a request is still without its answer.
func (s *Session) Awaits(id int64) bool {
	s.link.mu.Lock()
	defer s.link.mu.Unlock()
	return s.link.pending[id] != nil
}
