package main

import (
	"bytes"
	"embed"
	"encoding/base64"
	"encoding/json"
	"fmt"
	"math/rand/v2"
	"strconv"
	"strings"
)

//go:embed *.go
var sources embed.FS

// payload returns size bytes of seeded text of one kind.
func payload(kind string, size int) string {
	random := rand.New(rand.NewPCG(1, uint64(size)))
	words := strings.Fields("the a server host call tool process of to and is not which when never once result stream under every config it waits ends")
	word := func() string { return words[random.IntN(len(words))] }
	files := must(sources.ReadDir("."))

	var text strings.Builder
	for text.Len() < size {
		switch kind {
		case "prose":
			text.WriteString(word() + []string{" ", ", ", ". ", ".\n\n"}[max(0, random.IntN(40)-36)])
		case "code":
			text.Write(must(sources.ReadFile(files[random.IntN(len(files))].Name())))
		case "json", "structured":
			fmt.Fprintf(&text, `{"id":%d,"title":"%s %s","open":true,"labels":["%s"]},`, random.IntN(1e6), word(), word(), word())
		case "base64":
			text.WriteString(base64.StdEncoding.EncodeToString(fmt.Appendf(nil, "%012x", random.Int64N(1<<48))))
		case "cjk", "escaped-cjk":
			text.WriteRune(rune(0x4e00 + random.IntN(0x5000)))
		default:
			text.WriteString("ok")
		}
	}
	return strings.ToValidUTF8(text.String()[:size], "")
}

// callResult returns a tools/call result with that text.
func callResult(kind string, size int) []byte {
	text := payload(kind, size)
	quoted, rest := encode(text), ""
	switch kind {
	case "escaped-cjk": // as Python's json module writes it
		quoted = []byte(strconv.QuoteToASCII(text))
	case "structured": // the same data once more, as the specification advises
		rest = `,"structuredContent":{"items":[` + text[:strings.LastIndex(text, "},")] + `}]},"isError":false`
	}
	return fmt.Appendf(nil, `{"content":[{"type":"text","text":%s}]%s}`, quoted, rest)
}

// encode writes JSON as JavaScript servers do, without escaping HTML.
func encode(value any) []byte {
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	check(encoder.Encode(value))
	return bytes.TrimSpace(out.Bytes())
}

// toolList returns a tools/list result. Its first tool is the one that calls use.
func toolList(count int) []byte {
	tools := []string{`{"name":"get","inputSchema":{"type":"object"},"annotations":{"readOnlyHint":true}}`}
	for i := 1; i < count; i++ {
		var properties []string
		for p := range 2 + i%6 {
			schema := []string{
				`"type":"string"`,
				`"type":"integer","minimum":1,"maximum":100,"default":30`,
				`"type":"array","items":{"type":"string"}`,
				`"type":"string","enum":["open","closed","all"]`,
				`"anyOf":[{"type":"string"},{"type":"null"}]`,
				`"type":"object","properties":{"key":{"type":"string"},"value":{"type":"number"}},"required":["key"]`,
				`"type":"boolean"`,
			}[(i+p)%7]
			properties = append(properties, fmt.Sprintf(`"field_%d":{%s,"description":%s}`, p, schema, encode(payload("prose", 40+(i+p)%50))))
		}
		tools = append(tools, fmt.Sprintf(`{"name":"tool_%d","description":%s,"inputSchema":{"type":"object","properties":{%s},"required":["field_0"]},"annotations":{"readOnlyHint":%t}}`,
			i, encode(payload("prose", 80+i%300)), strings.Join(properties, ","), i%2 == 0))
	}
	return []byte(`{"tools":[` + strings.Join(tools, ",") + `]}`)
}
