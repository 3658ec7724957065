package gateway_test

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/domain/rawjson"
	"github.com/mcpvisor/mcpvisor/test/rig"
)

// A wire is a client that writes the protocol by hand, and so sees every byte.
type wire struct {
	t *testing.T
	way
	url, session string
	conn         net.Conn
	lines        *bufio.Reader
	ended        chan error
	id           int
}

const initialize = `{"protocolVersion":"2025-11-25","capabilities":{"elicitation":{}},"clientInfo":{"name":"wire","version":"1"}}`

func (s site) wire(t *testing.T, w way) *wire {
	t.Helper()
	c := &wire{t: t, way: w, url: s.url, ended: make(chan error, 1)}
	if !w.http {
		ours, theirs := net.Pipe()
		require.NoError(t, ours.SetDeadline(time.Now().Add(rig.Patience)))
		c.conn, c.lines = ours, bufio.NewReader(ours)
		go func() { c.ended <- s.ServeStdio(t.Context(), theirs, theirs) }()
		t.Cleanup(func() { assert.NoError(t, ours.Close()) })
	}
	if w.revision == oldRevision {
		require.Contains(t, c.send("initialize", "", `{"jsonrpc":"2.0","id":0,"method":"initialize","params":`+initialize+`}`), `"result"`)
	}
	return c
}

// request returns the whole response. params and meta are members, each with a comma after it.
func (c *wire) request(method, params, meta string) string {
	c.t.Helper()
	frame := c.frame(method, params, meta)
	return c.send(method, at(frame, "params", "name")+at(frame, "params", "uri"), frame)
}

func (c *wire) frame(method, params, meta string) string {
	if c.revision == newRevision {
		meta += `"io.modelcontextprotocol/protocolVersion":"2026-07-28","io.modelcontextprotocol/clientCapabilities":{"elicitation":{}}`
	}
	c.id++
	return fmt.Sprintf(`{"jsonrpc":"2.0","id":%d,"method":%q,"params":{%s"_meta":{%s}}}`, c.id, method, params, strings.TrimSuffix(meta, ","))
}

// write sends a line on a stream, and reads nothing.
func (c *wire) write(frame string) {
	c.t.Helper()
	_, err := io.WriteString(c.conn, frame+"\n")
	require.NoError(c.t, err)
}

func (c *wire) call(name string, arguments []byte, more string) string {
	c.t.Helper()
	return c.request("tools/call", fmt.Sprintf(`"name":%q,"arguments":%s,%s`, name, arguments, more), "")
}

func (c *wire) send(method, name, frame string) string {
	c.t.Helper()
	if c.http {
		_, body := c.post(method, name, frame)
		return strings.TrimSpace(strings.TrimPrefix(body, "event: message\ndata: "))
	}
	// The pipe has no buffer, and a notification may be on its way.
	written := make(chan error, 1)
	go func() { _, err := io.WriteString(c.conn, frame+"\n"); written <- err }()
	for {
		line, err := c.lines.ReadString('\n')
		require.NoError(c.t, err)
		if at(line, "method") == "" {
			require.NoError(c.t, <-written)
			return strings.TrimSpace(line)
		}
	}
}

func (c *wire) post(method, name, frame string, headers ...string) (status int, body string) {
	c.t.Helper()
	req, err := http.NewRequestWithContext(c.t.Context(), http.MethodPost, c.url, strings.NewReader(frame))
	require.NoError(c.t, err)
	headers = append([]string{
		"Content-Type", "application/json", "Accept", "application/json, text/event-stream",
		"Mcp-Protocol-Version", c.revision, "Mcp-Method", method, "Mcp-Name", name, "Mcp-Session-Id", c.session,
	}, headers...)
	for i := 0; i < len(headers); i += 2 {
		if headers[i+1] != "" {
			req.Header.Set(headers[i], headers[i+1])
		}
	}
	req.Close = true
	response, err := http.DefaultClient.Do(req)
	require.NoError(c.t, err)
	defer func() { assert.NoError(c.t, response.Body.Close()) }()
	if session := response.Header.Get("Mcp-Session-Id"); session != "" {
		c.session = session
	}
	raw, err := io.ReadAll(response.Body)
	require.NoError(c.t, err)
	return response.StatusCode, string(raw)
}

// at returns what a path leads to: a string's text, or any other value's JSON. "0" is an array's first element.
func at(json string, path ...string) string {
	value := []byte(json)
	for _, step := range path {
		if step != "0" {
			value = rawjson.Member(value, step)
			continue
		}
		for value = range rawjson.Elements(value) {
			break
		}
	}
	if rawjson.IsString(value) {
		return rawjson.String(value)
	}
	return string(value)
}

func textIn(response string) string { return at(response, "result", "content", "0", "text") }
