package gateway

import (
	"bytes"
	"strings"

	"github.com/mcpvisor/mcpvisor/domain/rawjson"
)

// An object is a JSON object being written, member by member.
type object []byte

func (o object) with(name string, value []byte) object {
	if len(o) == 0 {
		o = append(o, '{')
	} else {
		o = append(o, ',')
	}
	return append(append(rawjson.AppendString(o, name), ':'), value...)
}

func (o object) withText(name, text string) object { return o.with(name, quote(text)) }

func (o object) end() []byte {
	if len(o) == 0 {
		return []byte("{}")
	}
	return append(o, '}')
}

func quote(text string) []byte { return rawjson.AppendString(nil, text) }

func textOf(raw []byte, name string) string { return rawjson.String(rawjson.Member(raw, name)) }

// replaced returns an object with one member set in its place, or removed if value is nil.
func replaced(raw []byte, name string, value []byte) []byte {
	out := make(object, 0, len(raw)+len(value))
	for n, v := range rawjson.Members(raw) {
		if string(n) != name {
			out = out.with(string(n), v)
		} else if value != nil {
			out, value = out.with(name, value), nil
		}
	}
	if value != nil {
		out = out.with(name, value)
	}
	return out.end()
}

// withoutTags removes the invisible characters that can spell out a message to a model.
func withoutTags(text string) string {
	return strings.Map(func(r rune) rune {
		if 0xE0000 <= r && r <= 0xE007F {
			return -1
		}
		return r
	}, text)
}

// jsonWithoutTags is withoutTags for each string of a JSON text.
func jsonWithoutTags(raw []byte) []byte {
	if bytes.IndexByte(raw, 0xF3) < 0 && !bytes.Contains(raw, []byte(`\u`)) {
		return raw
	}
	return rawjson.MapStrings(raw, withoutTags)
}
