package gateway_test

import (
	"io"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/gateway"
	"github.com/mcpvisor/mcpvisor/test/rig"
)

func (c *wire) listen() {
	c.t.Helper()
	c.write(c.frame("subscriptions/listen", `"notifications":{"promptsListChanged":true},`, ""))
	line, err := c.lines.ReadString('\n')
	require.NoError(c.t, err)
	require.Equal(c.t, "notifications/subscriptions/acknowledged", at(line, "method"), line)
}

func TestACancelledRequestGetsNoAnswer(t *testing.T) {
	t.Parallel()
	c := serve(t, nil, gateway.Options{}).wire(t, way{revision: newRevision})
	c.listen()
	c.write(`{"jsonrpc":"2.0","method":"notifications/cancelled","params":{"requestId":1}}`)
	var response string
	rig.Eventually(t, "its id is free again", func() bool {
		c.id = 0
		response = c.request("tools/list", "", "")
		return !strings.Contains(response, "still running")
	})
	assert.Equal(t, "[]", at(response, "result", "tools"), response)
}

func TestOpenRequestsAreBounded(t *testing.T) {
	t.Parallel()
	c := serve(t, nil, gateway.Options{}).wire(t, way{revision: newRevision})
	for range 2048 {
		c.listen()
	}
	response := c.request("tools/list", "", "")
	assert.Equal(t, "2049", at(response, "id"))
	assert.Contains(t, at(response, "error", "message"), "2048 requests open")
}

func TestAClientThatDoesNotReadHoldsUpNoOther(t *testing.T) {
	t.Parallel()
	upstream := httptest.NewServer(sdkHandler())
	t.Cleanup(upstream.Close)
	remote := mcpvisor.Server{Endpoint: mcpvisor.Endpoint{URL: upstream.URL}}
	asking := local(options{Stateless: true})
	for name, tc := range map[string]struct {
		server mcpvisor.Server
		params string
	}{
		"a question": {asking, `"name":"s__write","arguments":` + string(args{Ask: form}.JSON()) + ","},
		"a log":      {remote, `"name":"s__log",`},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			s := serve(t, rig.Servers{"s": tc.server}, gateway.Options{AnswerTimeout: 50 * time.Millisecond})
			c := s.wire(t, way{revision: oldRevision})
			c.request("logging/setLevel", `"level":"debug",`, "")
			c.write(c.frame("tools/call", tc.params, ""))
			rig.Eventually(t, "its call has left the server", func() bool {
				status := s.host.Status()[0]
				return status.Calls == 1 && status.Running+status.Waiting == 0
			})
		})
	}
}

func TestServingEndsWithTheInputThoughTheOutputIsFull(t *testing.T) {
	t.Parallel()
	s := serve(t, nil, gateway.Options{})
	in, requests := io.Pipe()
	responses, out := io.Pipe()
	ended := make(chan error, 1)
	go func() { ended <- s.ServeStdio(t.Context(), in, out) }()
	_, err := io.WriteString(requests, ping+"\n")
	require.NoError(t, err)
	_, err = responses.Read(make([]byte, 1))
	require.NoError(t, err)
	require.NoError(t, requests.Close())
	require.NoError(t, receive(t, ended))
}
