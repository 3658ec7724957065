package main

import (
	"bufio"
	"bytes"
	"os"
	"strconv"
	"strings"
	"sync"
	"time"
)

// roleVariable makes this program one of the processes that the sections need.
const roleVariable = "BENCH_ROLE"

func play(role string) {
	name, argument, _ := strings.Cut(role, " ")
	switch name {
	case "server":
		serveStdio(must(strconv.Atoi(argument)))
	case "stateless":
		(&cannedServer{tools: completed(toolList(1)), stateless: true}).serveStdio()
	case "http":
		serveHTTP()
	case "cooperative", "stubborn":
		serveWithChild(name)
	case "sleeper":
		time.Sleep(time.Minute)
	case "host":
		hostUntilKilled(argument)
	default:
		panic("no role " + role)
	}
}

// cannedServer answers from prepared results, so that the client is what is measured.
type cannedServer struct {
	tools   []byte
	results sync.Map
	// stateless makes it speak revision 2026-07-28, and no other.
	stateless bool
}

// field returns the raw value that follows a key in compact JSON.
func field(message []byte, key string) []byte {
	_, rest, _ := bytes.Cut(message, []byte(`"`+key+`":`))
	return rest[:max(0, bytes.IndexAny(rest, ",}"))]
}

// answer returns the parts of the response, or nil for a notification.
func (s *cannedServer) answer(request []byte) [][]byte {
	id := field(request, "id")
	if len(id) == 0 {
		return nil
	}
	member, body := `,"result":`, []byte("{}")
	switch string(field(request, "method")) {
	case `"tools/call"`:
		body = s.result(string(field(request, "want")))
	case `"tools/list"`:
		body = s.tools
	case `"initialize"`:
		if s.stateless {
			panic("a client has fallen back to the handshake")
		}
		body = []byte(`{"protocolVersion":"2025-11-25","capabilities":{"tools":{}},"serverInfo":{"name":"canned","version":"1"}}`)
	case `"server/discover"`:
		if body = completed([]byte(`{"supportedVersions":["2026-07-28"],"capabilities":{"tools":{}}}`)); !s.stateless {
			member, body = `,"error":`, []byte(`{"code":-32601,"message":"method not found"}`)
		}
	}
	return [][]byte{[]byte(`{"jsonrpc":"2.0","id":`), id, []byte(member), body, []byte("}\n")}
}

func (s *cannedServer) result(want string) []byte {
	if result, ok := s.results.Load(want); ok {
		return result.([]byte)
	}
	kind, size, _ := strings.Cut(strings.Trim(want, `"`), " ")
	result := callResult(kind, must(strconv.Atoi(size)))
	if s.stateless {
		result = completed(result)
	}
	s.results.Store(want, result)
	return result
}

// completed adds the member that every result of revision 2026-07-28 has.
func completed(result []byte) []byte {
	return append(result[:len(result)-1], `,"resultType":"complete"}`...)
}

func serveStdio(tools int) { (&cannedServer{tools: toolList(tools)}).serveStdio() }

func (s *cannedServer) serveStdio() {
	in, out := bufio.NewReaderSize(os.Stdin, 8<<20), bufio.NewWriterSize(os.Stdout, 128<<10)
	for {
		request, err := in.ReadSlice('\n')
		if err != nil {
			return
		}
		for _, part := range s.answer(request) {
			must(out.Write(part))
		}
		if in.Buffered() == 0 {
			check(out.Flush())
		}
	}
}
