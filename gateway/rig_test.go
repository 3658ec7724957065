package gateway_test

import (
	"context"
	"encoding/json"
	"log/slog"
	"net/http/httptest"
	"testing"
	"time"

	"github.com/modelcontextprotocol/go-sdk/mcp"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/gateway"
	"github.com/mcpvisor/mcpvisor/test/rig"
	"github.com/mcpvisor/mcpvisor/test/testserver"
)

type (
	args    = testserver.Args
	options = testserver.Options
)

const oldRevision, newRevision = "2025-11-25", "2026-07-28"

var _, _ gateway.Source = (*mcpvisor.Host)(nil), (*mcpvisor.Profile)(nil)

func TestMain(m *testing.M) {
	testserver.Main()
	goleak.VerifyTestMain(m)
}

func local(o options) mcpvisor.Server {
	endpoint := o.Endpoint()
	endpoint.Stop.Timeout = 600 * time.Millisecond
	return mcpvisor.Server{Endpoint: endpoint}
}

type site struct {
	*gateway.Gateway
	host *mcpvisor.Host
	url  string
}

func serve(t *testing.T, servers rig.Servers, opts gateway.Options, hostOpts ...mcpvisor.Option) site {
	t.Helper()
	host := rig.Host(t, mcpvisor.Config{Servers: servers}, append(gateway.HostOptions(), hostOpts...)...)
	opts.Logger = slog.New(slog.NewTextHandler(t.Output(), nil))
	g := gateway.New(host, opts)
	server := httptest.NewServer(g)
	t.Cleanup(func() {
		assert.NoError(t, g.Close())
		server.Close()
	})
	return site{g, host, server.URL}
}

// A way is how a client reaches the gateway.
type way struct {
	http     bool
	revision string
}

func everyWay(t *testing.T, test func(*testing.T, way)) {
	t.Parallel()
	for name, w := range map[string]way{
		"old stream": {false, oldRevision}, "new stream": {false, newRevision},
		"old http": {true, oldRevision}, "new http": {true, newRevision},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			test(t, w)
		})
	}
}

func (s site) connect(t *testing.T, w way, opts *mcp.ClientOptions) *mcp.ClientSession {
	t.Helper()
	return s.connectClient(t, w, mcp.NewClient(&mcp.Implementation{Name: "test"}, opts))
}

func (s site) connectClient(t *testing.T, w way, client *mcp.Client) *mcp.ClientSession {
	t.Helper()
	var transport mcp.Transport = &mcp.StreamableClientTransport{Endpoint: s.url}
	if !w.http {
		var err error
		transport, err = s.Connect(t.Context())
		require.NoError(t, err)
	}
	session, err := client.Connect(context.WithoutCancel(t.Context()), transport, &mcp.ClientSessionOptions{ProtocolVersion: w.revision})
	require.NoError(t, err)
	t.Cleanup(func() { _ = session.Close() })
	require.Equal(t, w.revision, session.InitializeResult().ProtocolVersion)
	return session
}

func call(t *testing.T, session *mcp.ClientSession, name string, arguments json.RawMessage) (text string, isError bool) {
	t.Helper()
	result, err := session.CallTool(t.Context(), &mcp.CallToolParams{Name: name, Arguments: arguments})
	if !assert.NoError(t, err) { // it is also called off the test's goroutine
		return "", true
	}
	return result.Content[0].(*mcp.TextContent).Text, result.IsError
}

func toolNames(t *testing.T, session *mcp.ClientSession) (names []string) {
	t.Helper()
	listed, err := session.ListTools(t.Context(), nil)
	require.NoError(t, err)
	for _, tool := range listed.Tools {
		names = append(names, tool.Name)
	}
	return names
}

func receive[T any](t *testing.T, from <-chan T) (value T) {
	t.Helper()
	select {
	case value = <-from:
	case <-time.After(rig.Patience):
		require.FailNow(t, "nothing came")
	}
	return value
}
