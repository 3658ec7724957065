package http

import (
	"bytes"
	"io"
	"strconv"
	"time"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/internal/lines"
)

// position is where an event stream can be resumed, and when.
type position struct {
	lastID string
	retry  time.Duration
}

// readEvents hands each event's name and data to handle, until that reports
// false or the stream fails. An event that the end cuts short is dropped.
func (c *conn) readEvents(body io.Reader, at *position, handle func(name string, data []byte) bool) error {
	limit := c.target.Limits.MessageBytes
	reader := c.buffers.NewReader(body, limit+len("data: \r"))
	defer reader.Release()
	var name string
	var data []byte
	for id := at.lastID; ; {
		line, err := reader.Next()
		if err != nil {
			return err
		}
		line = bytes.TrimSuffix(bytes.TrimPrefix(line, []byte("\uFEFF")), []byte("\r"))
		field, value, _ := bytes.Cut(line, []byte(":"))
		value = bytes.TrimPrefix(value, []byte(" "))
		switch string(field) {
		case "event":
			name = string(value)
		case "data":
			if data != nil {
				value = append(append(data, '\n'), value...)
			}
			if data = value; len(data) > limit {
				return lines.ErrTooLong
			}
		case "id":
			if domain.IsHeaderValue(string(value)) {
				id = string(value)
			}
		case "retry":
			if ms, err := strconv.ParseUint(string(value), 10, 31); err == nil {
				at.retry = time.Duration(ms) * time.Millisecond
			}
		}
		if len(line) > 0 {
			continue
		}
		if at.lastID = id; len(data) > 0 && !handle(name, data) {
			return nil
		}
		name, data = "", nil
	}
}

// readMessages passes a stream's messages to the session. If the stream is the
// response to a request, it stops at that request's answer.
func (c *conn) readMessages(body io.Reader, at *position, request int64) error {
	return c.readEvents(body, at, func(name string, data []byte) bool {
		if name == "" || name == "message" {
			c.Receive(data, request)
		}
		return request == 0 || c.Awaits(request)
	})
}
