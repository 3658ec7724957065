package gateway

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"errors"
	"fmt"
	"io"
	"net"
	"strconv"
	"sync"
	"sync/atomic"
	"time"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvisor/mcpvisor/domain/rawjson"
	"github.com/mcpvisor/mcpvisor/internal/lines"
)

// streamGrace is how long a closed stream's last read or write may take to
// return. One on a terminal or an inherited pipe cannot be interrupted.
const streamGrace = 200 * time.Millisecond

var errTooLarge = fmt.Errorf("the message is larger than %d MiB", maxMessageBytes>>20)

// ServeStdio serves one client on a pair of streams, a message a line. It returns
// nil when the client leaves or the gateway closes, and ctx's error if that ends
// first. The client's calls are then cancelled, and in and out closed if they can be.
func (g *Gateway) ServeStdio(ctx context.Context, in io.Reader, out io.Writer) error {
	s, err := g.openStream(in, out)
	if err != nil {
		return err
	}
	return s.serve(ctx)
}

// Connect returns the transport for one client in this process. ctx bounds only
// this call: the connection lasts until the client or the gateway closes it.
func (g *Gateway) Connect(ctx context.Context) (mcp.Transport, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	ours, theirs := net.Pipe()
	s, err := g.openStream(ours, ours)
	if err != nil {
		return nil, err
	}
	if !g.tasks.spawn(func() { _ = s.serve(context.Background()) }) { // the client sees its own end fail
		return nil, errClosing
	}
	return &mcp.IOTransport{Reader: theirs, Writer: theirs, MaxLineLength: 2 * maxMessageBytes}, nil
}

// A stream is a client's [mcp.Transport] and [mcp.Connection].
type stream struct {
	client  *client
	in      *lines.Reader
	close   func()
	failure atomic.Pointer[error]

	writing sync.Mutex
	out     *bufio.Writer
}

func (g *Gateway) openStream(in io.Reader, out io.Writer) (*stream, error) {
	c := g.newClient()
	c.stream = true
	if err := c.admit(); err != nil {
		c.leave()
		return nil, err
	}
	return &stream{client: c, in: g.buffers.NewReader(in, maxMessageBytes), out: bufio.NewWriter(out), close: sync.OnceFunc(func() {
		for _, end := range []any{in, out} {
			if closer, ok := end.(io.Closer); ok {
				_ = closer.Close() // all has been flushed
			}
		}
	})}, nil
}

func (s *stream) serve(ctx context.Context) error {
	c := s.client
	defer c.leave()
	session, err := c.gateway.server.Connect(c.carriedBy(ctx), s, nil)
	if err != nil {
		return err
	}
	var failure error
	ended := make(chan struct{})
	go func() {
		defer close(ended)
		failure = session.Wait()
	}()
	select {
	case <-ended:
		if c.life.Err() == nil && !errors.Is(failure, io.ErrClosedPipe) {
			return failure
		}
	case <-c.life.Done():
		if c.gateway.life.Err() == nil { // a client that has ended its input may still read
			awaitBriefly(ended, lastWriteWait)
		}
	case <-ctx.Done():
	}
	c.leave()
	s.close()
	awaitBriefly(ended, streamGrace)
	return cmp.Or(s.readFailure(), ctx.Err())
}

// readFailure returns what ended reading, unless that was either side leaving.
func (s *stream) readFailure() error {
	if failure := s.failure.Load(); failure != nil {
		return fmt.Errorf("reading from the client: %w", *failure)
	}
	return nil
}

func (s *stream) Connect(context.Context) (mcp.Connection, error) { return s, nil }
func (s *stream) SessionID() string                               { return "" }
func (s *stream) Close() error                                    { s.close(); return nil }

// Read answers a line that is no message by itself, and goes on.
func (s *stream) Read(context.Context) (jsonrpc.Message, error) {
	for {
		line, err := s.readLine()
		if err != nil && !errors.Is(err, errTooLarge) {
			if s.client.life.Err() == nil && !errors.Is(err, io.EOF) {
				s.failure.Store(&err)
			}
			s.client.leave()
			return nil, err
		}
		code := int64(jsonrpc.CodeParseError)
		if err == nil {
			if line = bytes.TrimSpace(bytes.TrimPrefix(line, []byte("\uFEFF"))); len(line) == 0 {
				continue
			}
			err = checkFrame(line)
		}
		if err == nil {
			var msg jsonrpc.Message
			if msg, err = s.decode(line); err == nil {
				return msg, nil
			}
			code = jsonrpc.CodeInvalidRequest
		}
		if err := s.refuse(refusalFrame(line, code, err)); err != nil {
			return nil, err
		}
	}
}

func (s *stream) readLine() ([]byte, error) {
	line, err := s.in.Next()
	switch {
	case errors.Is(err, lines.ErrTooLong):
		s.in.Skip()
		return nil, errTooLarge
	case len(line) > 0:
		return line, nil // an error comes again
	}
	return nil, err
}

func (s *stream) decode(line []byte) (jsonrpc.Message, error) {
	if rawjson.IsArray(line) {
		return nil, errors.New("batches are not taken on stdio. Send one message a line")
	}
	msg, err := jsonrpc.DecodeMessage(line)
	switch msg := msg.(type) {
	case *jsonrpc.Request:
		if !msg.IsCall() {
			break
		}
		if _, err := s.client.expect(msg, false); err != nil {
			return nil, err
		}
		if needsNoParams(msg) {
			msg.Params = []byte("{}")
		}
	case *jsonrpc.Response:
		if msg.Error == nil {
			msg.Result = wrapAnswer(msg.Result)
		}
	}
	return msg, err
}

// DropResponse is how the SDK says that the client has cancelled a request.
func (s *stream) DropResponse(id jsonrpc.ID) {
	if ex := s.client.exchange(id); ex != nil {
		ex.dropped.Store(true)
	}
}

func (s *stream) Write(_ context.Context, msg jsonrpc.Message) error {
	// A request stays open until its turn, so that responses cannot pile up behind a client that does not read.
	s.writing.Lock()
	defer s.writing.Unlock()
	if response, ok := msg.(*jsonrpc.Response); ok {
		if ex := s.client.exchange(response.ID); ex != nil {
			s.client.forget(ex)
			switch held := ex.result.Load(); {
			case ex.dropped.Load():
				return nil
			case held != nil:
				defer held.written()
				return s.write(appendID([]byte(`{"jsonrpc":"2.0","id":`), ex.id), []byte(`,"result":`), held.head, held.tail, []byte("}\n"))
			}
		}
	}
	frame, err := jsonrpc.EncodeMessage(msg)
	if err != nil {
		return err
	}
	return s.write(frame, []byte("\n"))
}

func (s *stream) refuse(frame []byte) error {
	s.writing.Lock()
	defer s.writing.Unlock()
	return s.write(frame)
}

func appendID(dst []byte, id jsonrpc.ID) []byte {
	if number, ok := id.Raw().(int64); ok {
		return strconv.AppendInt(dst, number, 10)
	}
	return rawjson.AppendString(dst, id.Raw().(string))
}

// write needs the writing lock.
func (s *stream) write(parts ...[]byte) error {
	for _, part := range parts {
		_, _ = s.out.Write(part) // Flush repeats the error
	}
	return s.out.Flush()
}
