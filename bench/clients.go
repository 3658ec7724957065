package main

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log/slog"
	"os"
	"os/exec"
	"sync"

	mcpgoclient "github.com/mark3labs/mcp-go/client"
	mcpgo "github.com/mark3labs/mcp-go/mcp"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvisor/mcpvisor"
)

// A client calls the canned server's tool and returns the result's text, or lists and counts its tools.
type client struct {
	name  string
	peer  bool
	call  func(args json.RawMessage) string
	list  func() int
	close func() error
}

func self(role string) mcpvisor.Endpoint {
	return mcpvisor.Endpoint{Command: must(os.Executable()), Env: map[string]string{roleVariable: role}}
}

func command(role string) *exec.Cmd {
	cmd := exec.Command(must(os.Executable()))
	cmd.Env = append(os.Environ(), roleVariable+"="+role)
	return cmd
}

func newHost(servers map[string]mcpvisor.Server, opts ...mcpvisor.Option) *mcpvisor.Host {
	defaults := []mcpvisor.Option{mcpvisor.InMemory(), mcpvisor.WithLogger(slog.New(slog.DiscardHandler))}
	host := must(mcpvisor.New(mcpvisor.Config{Servers: servers, Settings: mcpvisor.Settings{MalwareCheck: mcpvisor.CheckOff}}, append(defaults, opts...)...))
	check(host.Start(context.Background()))
	return host
}

func hostClient(endpoint mcpvisor.Endpoint) client {
	ctx := context.Background()
	host := newHost(map[string]mcpvisor.Server{"s": {Endpoint: endpoint, Policy: mcpvisor.Policy{Required: true}}})
	return client{
		name:  "mcpvisor",
		call:  func(args json.RawMessage) string { return must(host.Call(ctx, "mcp__s__get", args)).Text() },
		list:  func() int { check(host.Server("s").Refresh(ctx)); return len(host.Tools()) },
		close: host.Close,
	}
}

func sdkClient(transport mcp.Transport) client {
	ctx := context.Background()
	session := must(mcp.NewClient(&mcp.Implementation{Name: "bench"}, nil).Connect(ctx, transport, nil))
	return client{
		name: "go-sdk", peer: true,
		call: func(args json.RawMessage) string {
			return must(session.CallTool(ctx, &mcp.CallToolParams{Name: "get", Arguments: args})).Content[0].(*mcp.TextContent).Text
		},
		list:  func() int { return len(must(session.ListTools(ctx, nil)).Tools) },
		close: session.Close,
	}
}

func mcpgoClient(c *mcpgoclient.Client) client {
	ctx := context.Background()
	check(c.Start(ctx))
	must(c.Initialize(ctx, mcpgo.InitializeRequest{}))
	return client{
		name: "mcp-go", peer: true,
		call: func(args json.RawMessage) string {
			request := mcpgo.CallToolRequest{Params: mcpgo.CallToolParams{Name: "get", Arguments: args}}
			return must(c.CallTool(ctx, request)).Content[0].(mcpgo.TextContent).Text
		},
		list:  func() int { return len(must(c.ListTools(ctx, mcpgo.ListToolsRequest{})).Tools) },
		close: c.Close,
	}
}

func stdioClients(role string) []client {
	return []client{
		hostClient(self(role)),
		sdkClient(&mcp.CommandTransport{Command: command(role)}),
		mcpgoClient(must(mcpgoclient.NewStdioMCPClient(must(os.Executable()), []string{roleVariable + "=" + role}))),
	}
}

// barePipe is the floor: it writes a request and skips to the answer's newline.
func barePipe(role string) (roundTrip func(method string, args json.RawMessage), stop func()) {
	cmd := command(role)
	in, out := must(cmd.StdinPipe()), bufio.NewReaderSize(must(cmd.StdoutPipe()), 64<<10)
	check(cmd.Start())
	var turn sync.Mutex
	return func(method string, args json.RawMessage) {
			turn.Lock()
			defer turn.Unlock()
			must(fmt.Fprintf(in, `{"jsonrpc":"2.0","id":1,"method":%q,"params":{"name":"get","arguments":%s}}`+"\n", method, args))
			for {
				if _, err := out.ReadSlice('\n'); !errors.Is(err, bufio.ErrBufferFull) {
					check(err)
					return
				}
			}
		}, func() {
			check(errors.Join(in.Close(), cmd.Wait()))
		}
}

// scratch returns a folder, and a function that removes it.
func scratch() (dir string, remove func()) {
	dir = must(os.MkdirTemp("", "mcpvisor-bench"))
	return dir, func() { check(os.RemoveAll(dir)) }
}

// copies returns n entries with the same endpoint.
func copies(n int, endpoint mcpvisor.Endpoint, policy mcpvisor.Policy) map[string]mcpvisor.Server {
	policy.Required = true
	servers := map[string]mcpvisor.Server{}
	for i := range n {
		servers[fmt.Sprint("s", i)] = mcpvisor.Server{Endpoint: endpoint, Policy: policy}
	}
	return servers
}

func closeAll(clients []client) {
	for _, c := range clients {
		check(c.close())
	}
}
