package rawjson

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"math/bits"
	"unicode/utf16"
	"unicode/utf8"
	"unsafe"

	"github.com/segmentio/encoding/json"
)

// String returns the text of a string value, and "" for any other value.
func String(value []byte) string {
	if len(value) < 2 || value[0] != '"' {
		return ""
	}
	rest := value[1 : len(value)-1]
	if bytes.IndexByte(rest, '\\') < 0 {
		return string(rest)
	}
	// The spare room lets short runs be copied a word at a time, past their end.
	text := make([]byte, len(rest)+8)
	return unsafe.String(&text[0], unescape(text, rest)) // nothing else holds text
}

// stride is how many bytes are searched for escapes at once.
const stride = 64

// unescape writes the text of a string's inside to dst, and returns its length.
func unescape(dst, src []byte) (n int) {
	for len(src) > 0 {
		run := bytes.IndexByte(src, '\\')
		if run < 0 {
			return n + copy(dst[n:], src)
		}
		n, src = n+copy(dst[n:], src[:run]), src[run:]
		done := 0
		for escapes := leadingEscapes(src); escapes != 0; {
			at := bits.TrailingZeros64(escapes)
			for i := 0; done+i < at; i += 8 {
				*(*[8]byte)(dst[n+i:]) = [8]byte(src[done+i:])
			}
			if n += at - done; at+1 < len(src) && src[at+1] != 'u' {
				dst[n], n, done = unescaped[src[at+1]], n+1, at+2
				escapes &^= 3 << (at & 63)
				continue
			}
			r, size := unescapeRune(src[at:])
			n, done = n+utf8.EncodeRune(dst[n:], r), at+size
			escapes &^= 1<<done - 1
		}
		src = src[done:]
	}
	return n
}

// leadingEscapes sets a bit for each backslash in the first stride of src, which
// begins with one. They come in crowds, and a search for each would cost more.
func leadingEscapes(src []byte) (mask uint64) {
	if len(src) < stride+8 {
		return 1
	}
	b := (*[stride]byte)(src)
	const gather = 0x0002040810204081 // moves each byte's high bit to the top byte
	for i := 0; i < stride; i += 8 {
		mask = mask>>8 | equalBytes(b[i:i+8], '\\')*gather&(0xff<<56)
	}
	return mask
}

var unescaped = [256]byte{'"': '"', '\\': '\\', '/': '/', 'b': '\b', 'f': '\f', 'n': '\n', 'r': '\r', 't': '\t'}

// unescapeRune decodes the \u escape, or the pair of them, at the start of b.
func unescapeRune(b []byte) (r rune, size int) {
	r = codeUnit(b)
	if utf16.IsSurrogate(r) {
		if pair := utf16.DecodeRune(r, codeUnit(b[6:])); pair != utf8.RuneError {
			return pair, 12
		}
	}
	return r, min(6, len(b))
}

func codeUnit(b []byte) rune {
	var unit [2]byte
	if len(b) < 6 || b[0] != '\\' || b[1] != 'u' {
		return utf8.RuneError
	}
	if _, err := hex.Decode(unit[:], b[2:6]); err != nil {
		return utf8.RuneError
	}
	return rune(binary.BigEndian.Uint16(unit[:]))
}

// AppendString appends s as a JSON string. Invalid UTF-8 becomes U+FFFD.
func AppendString(dst []byte, s string) []byte { return json.AppendEscape(dst, s, 0) }

// MapStrings returns text with change applied to each string in it. A string
// that change leaves alone keeps its spelling.
func MapStrings(text []byte, change func(string) string) []byte {
	out := make([]byte, 0, len(text))
	for {
		start := bytes.IndexByte(text, '"')
		if start < 0 {
			return append(out, text...)
		}
		end := skipString(text, start)
		before := String(text[start:end])
		if after := change(before); after != before {
			out = AppendString(append(out, text[:start]...), after)
		} else {
			out = append(out, text[:end]...)
		}
		text = text[end:]
	}
}

const ones, low7 = 0x0101010101010101, 0x7f7f7f7f7f7f7f7f

// equalBytes sets the high bit of each of the first eight bytes of b that equals c.
func equalBytes(b []byte, c byte) uint64 {
	x := binary.LittleEndian.Uint64(b) ^ ones*uint64(c)
	return ^(x&low7 + low7 | x | low7)
}
