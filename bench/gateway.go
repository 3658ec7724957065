package main

import (
	"bufio"
	"bytes"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"strings"

	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/gateway"
)

// A proxy stands between a client and the canned server on stdio.
type proxy struct {
	name    string
	peer    bool
	stdio   func(in io.ReadCloser, out io.WriteCloser)
	handler http.Handler
	close   func() error
}

func gatewayProxy() proxy {
	host := newHost(copies(1, self("server 1"), mcpvisor.Policy{}), gateway.HostOptions()...)
	g := gateway.New(host, gateway.Options{})
	return proxy{
		name: "mcpvisor", handler: g,
		stdio: func(in io.ReadCloser, out io.WriteCloser) { check(g.ServeStdio(context.Background(), in, out)) },
		close: func() error { return errors.Join(g.Close(), host.Close()) },
	}
}

// sdkProxy is the least that passes a tool on with go-sdk.
func sdkProxy() proxy {
	ctx, self := context.Background(), &mcp.Implementation{Name: "proxy"}
	upstream := must(mcp.NewClient(self, nil).Connect(ctx, &mcp.CommandTransport{Command: command("server 1")}, nil))
	server := mcp.NewServer(self, nil)
	server.AddTool(&mcp.Tool{Name: "s0__get", InputSchema: json.RawMessage(`{"type":"object"}`)}, func(ctx context.Context, req *mcp.CallToolRequest) (*mcp.CallToolResult, error) {
		return upstream.CallTool(ctx, &mcp.CallToolParams{Name: "get", Arguments: req.Params.Arguments})
	})
	return proxy{
		name: "go-sdk proxy", peer: true, close: upstream.Close,
		handler: mcp.NewStreamableHTTPHandler(func(*http.Request) *mcp.Server { return server }, nil),
		stdio: func(in io.ReadCloser, out io.WriteCloser) {
			check(server.Run(ctx, &mcp.IOTransport{Reader: in, Writer: out}))
		},
	}
}

// A bareClient only moves bytes, so that the proxy is what is measured. The answer is good until the next message.
type bareClient func(line []byte) (answer []byte)

func overStdio(p proxy) (bareClient, func()) {
	proxyIn, requests, err := os.Pipe()
	check(err)
	answers, proxyOut, err := os.Pipe()
	check(err)
	ended := make(chan struct{})
	go func() { defer close(ended); p.stdio(proxyIn, proxyOut) }()
	lines := bufio.NewReaderSize(answers, 16<<20)
	return func(message []byte) []byte {
			must(requests.Write(message))
			for {
				if line := must(lines.ReadSlice('\n')); !bytes.HasPrefix(line, []byte(`{"jsonrpc":"2.0","method"`)) {
					return line
				}
			}
		}, func() {
			check(requests.Close())
			<-ended
			check(answers.Close())
		}
}

func overHTTP(p proxy) (bareClient, func()) {
	server := httptest.NewServer(p.handler)
	header := http.Header{"Content-Type": {"application/json"}, "Accept": {"application/json, text/event-stream"}}
	var body bytes.Buffer
	return func(message []byte) []byte {
		request := must(http.NewRequest(http.MethodPost, server.URL, bytes.NewReader(message)))
		request.Header = header.Clone()
		response, err := server.Client().Do(request)
		check(err)
		body.Reset()
		must(body.ReadFrom(response.Body))
		check(response.Body.Close())
		if session := response.Header.Get("Mcp-Session-Id"); session != "" {
			header.Set("Mcp-Session-Id", session)
		}
		return bytes.TrimPrefix(body.Bytes(), []byte("event: message\ndata: "))
	}, server.Close
}

// caller checks one answer's text in full, and then the length of each.
func (c bareClient) caller(w work) func() {
	// The ids have one length, and none comes twice in a row.
	id, args := 0, w.arguments()
	var message []byte
	call := func() []byte {
		id++
		message = fmt.Appendf(message[:0], `{"jsonrpc":"2.0","id":%d,"method":"tools/call","params":{"name":"s0__get","arguments":`, 1e9+id)
		message = append(append(message, args...), "}}\n"...)
		return c(message)
	}
	first := call()
	var response struct{ Result json.RawMessage }
	check(json.Unmarshal(first, &response))
	if (&mcpvisor.Result{Raw: response.Result}).Text() != w.text() {
		panic("a proxy returned the wrong text")
	}
	return func() {
		if len(call()) != len(first) {
			panic("a proxy returned another answer")
		}
	}
}

func gatewayCalls() {
	proxies := []proxy{gatewayProxy(), sdkProxy()}
	for _, front := range []struct {
		name    string
		connect func(proxy) (bareClient, func())
	}{{"stdio", overStdio}, {"HTTP", overHTTP}} {
		fmt.Printf("Served on %s:\n\n", front.name)
		compareProxies(proxies, front.connect)
		fmt.Println()
	}
	for _, p := range proxies {
		check(p.close())
	}
}

func compareProxies(proxies []proxy, connect func(proxy) (bareClient, func())) {
	var clients []bareClient
	for _, p := range proxies {
		c, stop := connect(p)
		defer stop()
		c([]byte(`{"jsonrpc":"2.0","id":0,"method":"initialize","params":{"protocolVersion":"2025-11-25","capabilities":{},"clientInfo":{"name":"bench","version":"1"}}}` + "\n"))
		clients = append(clients, c)
	}
	var t table
	for _, row := range []struct {
		label string
		work
	}{
		{"small call", small},
		{"64 KiB of code", work{kind: "code", size: 64 << 10}}, {"64 KiB of base64", work{kind: "base64", size: 64 << 10}},
		{"4 MiB of code", work{kind: "code", size: 4 << 20}}, {"4 MiB of json", work{kind: "json", size: 4 << 20}}, {"4 MiB of base64", work{kind: "base64", size: 4 << 20}},
		{"64 KiB of code as arguments", sending(64 << 10)}, {"2 MiB of code as arguments", sending(2 << 20)},
	} {
		if !strings.Contains(row.label, *only) {
			continue
		}
		var contenders []contender
		for i, p := range proxies {
			contenders = append(contenders, contender{p.name, p.peer, clients[i].caller(row.work)})
		}
		t.row(row.label, 1, contenders...)
	}
}
