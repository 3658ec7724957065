package main

import (
	"bufio"
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"slices"
	"strings"

	mcpgoclient "github.com/mark3labs/mcp-go/client"
	"github.com/modelcontextprotocol/go-sdk/mcp"

	"github.com/mcpvisor/mcpvisor"
)

// serveHTTP prints its address, and serves until its stdin ends. Under /stream
// it answers with event streams, and elsewhere with JSON.
func serveHTTP() {
	s := cannedServer{tools: toolList(1)}
	listener := must(net.Listen("tcp", "127.0.0.1:0"))
	fmt.Println("http://" + listener.Addr().String())
	go func() {
		must(io.Copy(io.Discard, os.Stdin))
		os.Exit(0)
	}()
	check(http.Serve(listener, http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		request, _ := io.ReadAll(r.Body) // a client may leave
		parts := s.answer(request)
		switch {
		case r.Method != http.MethodPost:
			w.WriteHeader(http.StatusMethodNotAllowed)
		case parts == nil:
			w.WriteHeader(http.StatusAccepted)
		case r.URL.Path == "/stream":
			w.Header().Set("Content-Type", "text/event-stream")
			fmt.Fprintf(w, "event: message\ndata: %s\n", bytes.Join(parts, nil))
		default:
			w.Header().Set("Content-Type", "application/json")
			_, _ = w.Write(bytes.Join(parts, nil))
		}
	})))
}

// barePost is the floor: it sends a request with net/http, and discards the answer.
func barePost(url string) func(args json.RawMessage) {
	client := &http.Client{Transport: &http.Transport{MaxIdleConnsPerHost: 64}}
	return func(args json.RawMessage) {
		request := slices.Concat([]byte(`{"jsonrpc":"2.0","id":1,"method":"tools/call","params":{"name":"get","arguments":`), args, []byte("}}"))
		response, err := client.Post(url, "application/json", bytes.NewReader(request))
		check(err)
		must(io.Copy(io.Discard, response.Body))
		check(response.Body.Close())
	}
}

func httpCalls() {
	server := command("http")
	stdin, stdout := must(server.StdinPipe()), must(server.StdoutPipe())
	check(server.Start())
	defer func() { check(errors.Join(stdin.Close(), server.Wait())) }()
	address := strings.TrimSpace(must(bufio.NewReader(stdout).ReadString('\n')))

	for _, form := range []string{"json", "stream"} {
		fmt.Printf("Answers as %s:\n\n", form)
		url := address + "/" + form
		clients := []client{
			hostClient(mcpvisor.Endpoint{URL: url}),
			sdkClient(&mcp.StreamableClientTransport{Endpoint: url}),
			mcpgoClient(must(mcpgoclient.NewStreamableHttpClient(url))),
		}
		compareCalls(clients, "bare POST", barePost(url), "code", "json")
		closeAll(clients)
		fmt.Println()
	}
}
