package rawjson_test

import (
	"bytes"
	"encoding/json"
	"slices"
	"strings"
	"testing"
	"unicode/utf8"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/domain/rawjson"
)

func seed(f *testing.F) {
	for _, text := range []string{
		`{"a":1,"b":[true,null,{"c":"}]"}],"a":-0.5e+10}`, " {\n\"\\u0061\" : [ ] ,\t\"\":{ } } ", `[1,"a,b",[[]],{"k":[2]}]`,
		`"\"\\\/\b\f\n\r\t\u00e9é"`, `"\ud83d\ude00 \ud83d \ude00 \ud83d\u0041"`, `12345678901234567890123`, `null`,
		`["{\"a\":\"b\\\"c\",\"d\":\"\\\\\",\"e\":[\"f\",\"g\"]}\\","next"]`,
		``, `"`, `"\`, `"\u12`, `"\u00zz"`, `"\ud83d\u`, `{"a"`, `{"a":}`, `{"a":1,}`, `[1,,2]`, `[}`, `][`, `01`, `1.`, `-`, `1e`, `tru`,
		`"` + strings.Repeat(`a\"bc\\\u00e9 defghijk\n`, 6) + `"`,
		`{} {}`, "\"\n\"", "\"\xff\"", "[\x00]", "\ufeff{}",
	} {
		f.Add([]byte(text))
	}
}

// wellFormed reports whether encoding/json reads text without mending it.
func wellFormed(text []byte) bool { return json.Valid(text) && utf8.Valid(text) }

func tokens(t *testing.T, text []byte) (all []json.Token) {
	decoder := json.NewDecoder(bytes.NewReader(text))
	decoder.UseNumber()
	for token, err := decoder.Token(); err == nil; token, err = decoder.Token() {
		all = append(all, token)
	}
	require.NotEmpty(t, all)
	return all
}

func FuzzCheck(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, text []byte) {
		require.Equal(t, json.Valid(text), rawjson.Check(text, 10_000) == nil)
		if !json.Valid(text) {
			return
		}
		depth, deepest := 0, 0
		for _, token := range tokens(t, text) {
			switch token {
			case json.Delim('{'), json.Delim('['):
				depth++
			case json.Delim('}'), json.Delim(']'):
				depth--
			}
			deepest = max(deepest, depth)
		}
		require.NoError(t, rawjson.Check(text, deepest))
		if deepest > 0 {
			require.ErrorIs(t, rawjson.Check(text, deepest-1), rawjson.ErrTooDeep)
		}
	})
}

func FuzzMembers(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, text []byte) {
		got, want := map[string]json.RawMessage{}, map[string]json.RawMessage{}
		for name, value := range rawjson.Members(text) {
			got[string(name)] = value
		}
		if !wellFormed(text) {
			return
		}
		if !rawjson.IsObject(text) {
			require.Empty(t, got)
			return
		}
		require.NoError(t, json.Unmarshal(text, &want))
		require.Equal(t, want, got)
		for name, value := range want {
			require.Equal(t, []byte(value), rawjson.Member(text, name))
		}
	})
}

func FuzzElements(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, text []byte) {
		got := slices.Collect(rawjson.Elements(text))
		if !wellFormed(text) {
			return
		}
		var want []json.RawMessage
		_ = json.Unmarshal(text, &want) // any other value has no elements
		require.Len(t, got, len(want))
		for i := range want {
			require.Equal(t, string(want[i]), string(got[i]))
		}
	})
}

func FuzzString(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, text []byte) {
		text = bytes.TrimSpace(text)
		got := rawjson.String(text)
		if wellFormed(text) {
			var want string
			_ = json.Unmarshal(text, &want) // any other value has no text
			require.Equal(t, want, got)
		}
	})
}

func FuzzMapStrings(f *testing.F) {
	seed(f)
	change := func(s string) string { return strings.ReplaceAll(s, "a", "\"\\\n") }
	f.Fuzz(func(t *testing.T, text []byte) {
		require.Equal(t, string(text), string(rawjson.MapStrings(text, func(s string) string { return s })))
		got := rawjson.MapStrings(text, change)
		if !wellFormed(text) {
			return
		}
		want := tokens(t, text)
		for i, token := range want {
			if s, ok := token.(string); ok {
				want[i] = change(s)
			}
		}
		require.Equal(t, want, tokens(t, got))
	})
}

func FuzzAppendString(f *testing.F) {
	seed(f)
	f.Fuzz(func(t *testing.T, text []byte) {
		quoted, kept := bytes.CutPrefix(rawjson.AppendString([]byte("x"), string(text)), []byte("x"))
		require.True(t, kept && wellFormed(quoted), "%q", quoted)
		var got string
		require.NoError(t, json.Unmarshal(quoted, &got))
		require.Equal(t, string([]rune(string(text))), got)
	})
}

func TestCheckRefusesDepthThatWouldOverflowTheStack(t *testing.T) {
	assert.ErrorIs(t, rawjson.Check(bytes.Repeat([]byte("["), 16<<20), 1000), rawjson.ErrTooDeep)
}

// Escaped quotes are passed eight bytes at a time, so every alignment counts.
func TestStringEndsAtEveryAlignment(t *testing.T) {
	second := `"` + strings.Repeat("0123456789", 4) + `"`
	for padding := range 80 {
		for _, tail := range []string{``, `\\`, `\"`, `\\\"`, `\"\\`, `\\\\`} {
			first := `"\"` + strings.Repeat("x", padding%20) + strings.Repeat(`x\"yz`, padding/20*4) + tail + `"`
			got := slices.Collect(rawjson.Elements([]byte(`[` + first + `,` + second + `]`)))
			assert.Equal(t, [][]byte{[]byte(first), []byte(second)}, got)
		}
	}
}

// Escapes are searched 64 bytes at a time, so every one counts at every distance from another.
func TestEscapesAtEveryAlignment(t *testing.T) {
	escapes := []string{`\n`, `\\`, `\\\\\"`, `\u00e9`, `\ud83d\ude00`, `\ud83d\n`, `\\u0041`}
	for gap := range 80 {
		for _, escape := range escapes {
			for _, tail := range []int{0, 7, 80} {
				quoted := []byte(`"\t` + strings.Repeat("x", gap) + escape + escape + strings.Repeat("y", tail) + `"`)
				var want string
				require.NoError(t, json.Unmarshal(quoted, &want))
				require.Equal(t, want, rawjson.String(quoted))
			}
		}
	}
}

func TestAppendingToAValueLeavesItsParentAlone(t *testing.T) {
	text := []byte(`{"a":[1,2],"b":3}`)
	_ = append(rawjson.Member(text, "a"), 'x')
	for element := range rawjson.Elements(rawjson.Member(text, "a")) {
		_ = append(element, 'x')
	}
	assert.JSONEq(t, `{"a":[1,2],"b":3}`, string(text))
}

// The piece lands at every offset of a long string, and around it.
func FuzzCheckOfLongStrings(f *testing.F) {
	for _, piece := range []string{
		``, `\"`, `\\`, `\\\"`, `\/`, `\u00e9\uD83D`, "é\x7f\xff", `","`, `":"`, `\`, `"`, `\x`, `\\\x`, `\u12`, `\u12g4`, `\U0041`, `\u\u0041`, "\x1f", "\x00", "\\\x00", "\n", `1"`,
	} {
		f.Add(piece, "a")
		f.Add(piece, `\\`)
		f.Add(piece, `\"é\n `)
	}
	f.Fuzz(func(t *testing.T, piece, filler string) {
		long := strings.Repeat(filler, 1100/max(len(filler), 1))
		for offset := range 80 {
			short := strings.Repeat("a", offset)
			for _, text := range []string{
				`["\n` + short + piece + long + `"]`, `["` + long + piece + short + `"]`, `{"` + long + short + piece + `":"` + long + `"}`,
				`[` + piece + `"` + long + `"]`, `"` + long + piece + `"`, `["` + long + piece,
			} {
				require.Equal(t, json.Valid([]byte(text)), rawjson.Check([]byte(text), 10_000) == nil, text)
			}
		}
	})
}
