package session

import (
	"bytes"
	"strconv"

	"github.com/modelcontextprotocol/go-sdk/jsonrpc"
	"github.com/segmentio/asm/utf8"

	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/domain/rawjson"
	"github.com/mcpvisor/mcpvisor/ports"
)

// message is a JSON-RPC envelope whose parts are still raw.
type message struct {
	method                    string
	id, params, result, error []byte
	resultType                []byte
	// flaw is set if the frame is malformed or too deep, so that its parts are only guesses.
	flaw error
}

// parseMessage reports false for JSON that is not JSON-RPC, such as a log line.
func parseMessage(frame []byte, maxDepth int) (m message, ok bool) {
	c := rawjson.At(frame)
	for more := c.Enter('{'); more && c.Next(); {
		name := c.Name()
		if string(name) == "result" {
			m.result, m.resultType = readResult(&c)
			continue
		}
		switch value := c.Value(); string(name) {
		case "jsonrpc":
			ok = string(value) == `"2.0"`
		case "id":
			m.id = value
		case "method":
			m.method = rawjson.String(value)
		case "params":
			m.params = value
		case "error":
			m.error = value
		}
	}
	if !ok || m.method == "" && m.result == nil && m.error == nil {
		return m, false
	}
	m.flaw = c.Check(maxDepth)
	return m, m.flaw == nil || m.method == ""
}

// readResult picks up the result's type on the way, which saves a pass over a large one.
func readResult(c *rawjson.Cursor) (result, resultType []byte) {
	start := *c
	for more := c.Enter('{'); more && c.Next(); {
		if name, value := c.Name(), c.Value(); string(name) == "resultType" {
			resultType = value
		}
	}
	return c.Since(start), resultType
}

// validUTF8 mends a text. One bad byte can end a strict server's reader, and the SDK passes raw values as they are.
func validUTF8(text []byte) []byte {
	if utf8.Valid(text) {
		return text
	}
	return bytes.ToValidUTF8(text, []byte("\uFFFD"))
}

// requestNumber reads one of our own ids, which some servers send back as a string.
func requestNumber(id []byte) int64 {
	n, _ := strconv.ParseInt(string(bytes.Trim(id, `"`)), 10, 64) // 0 matches no request
	return n
}

// RefusalIn returns the JSON-RPC error that a body holds, if any, and whether
// it answers the request with this id.
func RefusalIn(body []byte, id int64) (_ *domain.RPCError, answers bool) {
	m, ok := parseMessage(body, 100)
	if !ok || m.flaw != nil || rawjson.IsAbsent(m.error) {
		return nil, false
	}
	return parseError(m.error), id != 0 && requestNumber(m.id) == id
}

func parseError(raw []byte) *domain.RPCError {
	code, _ := strconv.ParseInt(string(rawjson.Member(raw, "code")), 10, 64) // 0 stands for a missing code
	text := rawjson.String(rawjson.Member(raw, "message"))
	if text == "" {
		text = string(raw)
	}
	return &domain.RPCError{Code: code, Message: text, Data: rawjson.Member(raw, "data")}
}

func parseProgress(params []byte) (token int64, p domain.Progress) {
	for name, value := range rawjson.Members(params) {
		switch string(name) {
		case "progressToken":
			token = requestNumber(value)
		case "progress":
			p.Done, _ = strconv.ParseFloat(string(value), 64)
		case "total":
			p.Total, _ = strconv.ParseFloat(string(value), 64)
		case "message":
			p.Message = rawjson.String(value)
		}
	}
	return token, p
}

// encodeRequest frames a request around params that the SDK has encoded. A tool's
// arguments are put in here, which spares them the SDK's encoder. The request's
// id is also its progress token.
func encodeRequest(id int64, method string, params []byte, req *ports.Request) []byte {
	const envelope = 96
	frame := make([]byte, 0, envelope+len(method)+len(params)+len(req.Arguments))
	frame = strconv.AppendInt(append(frame, `{"jsonrpc":"2.0","id":`...), id, 10)
	frame = rawjson.AppendString(append(frame, `,"method":`...), method)
	frame = append(frame, `,"params":{`...)
	if req.Watcher != nil {
		frame = strconv.AppendInt(append(frame, `"_meta":{"progressToken":`...), id, 10)
		if meta := rawjson.Member(params, "_meta"); len(meta) > len("{}") {
			frame = append(append(frame, ','), meta[1:len(meta)-1]...)
		}
		frame = append(frame, "},"...)
	}
	for name, value := range rawjson.Members(params) {
		switch {
		case string(name) == "_meta" && req.Watcher != nil:
			continue
		case string(name) == "arguments" && req.Arguments != nil:
			value = rawjson.OneLine(req.Arguments)
		}
		frame = append(append(append(frame, '"'), name...), `":`...)
		frame = append(append(frame, value...), ',')
	}
	return append(bytes.TrimSuffix(frame, []byte(",")), "}}"...)
}

func responseForSDK(id jsonrpc.ID, a answer) *jsonrpc.Response {
	if a.refusal != nil {
		return &jsonrpc.Response{ID: id, Error: &jsonrpc.Error{Code: a.refusal.Code, Message: a.refusal.Message, Data: a.refusal.Data}}
	}
	return &jsonrpc.Response{ID: id, Result: a.result}
}
