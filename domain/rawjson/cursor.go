package rawjson

import (
	"bytes"
	"slices"
)

// A Cursor walks through a JSON text. Nested calls of Members and Elements pass
// a deep value once for each level above it, and a cursor only once.
type Cursor struct {
	text []byte
	at   int // the start of a value or a name, or a closing bracket

	depth, deepest int
	long           []span // the strings passed that Check takes on itself
}

// At returns a cursor at the start of a text.
func At(text []byte) Cursor { return Cursor{text: text, at: skipFiller(text, 0)} }

// Enter steps into the value if it opens with this bracket, and otherwise passes it.
func (c *Cursor) Enter(bracket byte) bool {
	if c.at == len(c.text) || c.text[c.at] != bracket {
		c.Value()
		return false
	}
	c.at, c.depth = skipFiller(c.text, c.at+1), c.depth+1
	c.deepest = max(c.deepest, c.depth)
	return true
}

// Next reports whether a member or an element follows, which must then be read
// whole. If none does, it steps out of the object or array.
func (c *Cursor) Next() bool {
	if c.at == len(c.text) {
		return false
	}
	if b := c.text[c.at]; b != '}' && b != ']' {
		return true
	}
	c.at, c.depth = skipFiller(c.text, c.at+1), c.depth-1
	return false
}

// Name passes a member's name, and returns it decoded.
func (c *Cursor) Name() []byte {
	quoted := c.Value()
	if len(quoted) < 2 || quoted[0] != '"' || bytes.IndexByte(quoted, '\\') >= 0 {
		return []byte(String(quoted))
	}
	return quoted[1 : len(quoted)-1]
}

// Value passes a value, and returns it raw.
func (c *Cursor) Value() []byte {
	start := c.at
	end, depth := c.skipValue(start)
	c.at, c.deepest = skipFiller(c.text, end), max(c.deepest, c.depth+depth)
	return c.text[start:end:end]
}

// Since returns the raw value that has been passed since the cursor was at start.
func (c *Cursor) Since(start Cursor) []byte {
	return slices.Clip(bytes.TrimRight(c.text[start.at:c.at], " \t\r\n,"))
}

// skipFiller passes white space and separators.
func skipFiller(b []byte, i int) int {
	for i < len(b) && (b[i] <= ' ' || b[i] == ',' || b[i] == ':') {
		i++
	}
	return i
}

func (c *Cursor) skipValue(i int) (end, depth int) {
	b := c.text
	if i >= len(b) {
		return len(b), 0
	}
	switch b[i] {
	case '"':
		return c.passString(i), 0
	case '{', '[':
		return c.skipNested(i)
	}
	for i < len(b) && b[i] > ' ' && b[i] != ',' && b[i] != '}' && b[i] != ']' {
		i++
	}
	return i, 0
}

func (c *Cursor) skipNested(i int) (end, deepest int) {
	b := c.text
	for depth := 0; i < len(b); i++ {
		switch b[i] {
		case '"':
			i = c.passString(i) - 1
		case '{', '[':
			depth++
			deepest = max(deepest, depth)
		case '}', ']':
			if depth--; depth == 0 {
				return i + 1, deepest
			}
		}
	}
	return len(b), deepest
}

func (c *Cursor) passString(i int) (end int) {
	// One that runs to the end of the text may be unclosed.
	if end = skipString(c.text, i); end-i > longString && end < len(c.text) {
		c.long = append(c.long, span{i + 1, end - 1})
	}
	return end
}

// skipString returns the index after the string that opens at b[i].
func skipString(b []byte, i int) int {
	for i++; ; {
		next := bytes.IndexByte(b[i:], '"')
		if next < 0 {
			return len(b)
		}
		i += next
		escapes := 0
		for b[i-1-escapes] == '\\' {
			escapes++
		}
		if i++; escapes%2 == 0 {
			return i
		}
		if next < 12 {
			i = skipEscapedQuotes(b, i)
		}
	}
}

// skipEscapedQuotes passes, eight bytes at a time, text that is dense with quotes
// which follow exactly one backslash, as JSON inside a string is. Where they are
// sparse, searching for each is faster.
func skipEscapedQuotes(b []byte, i int) int {
	for lastQuote := i; i+8 <= len(b) && i-lastQuote < 32; i += 8 {
		window := b[i-2 : i+8]
		quotes := equalBytes(window[2:], '"')
		if quotes == 0 {
			continue
		}
		if quotes&^(equalBytes(window[1:], '\\')&^equalBytes(window, '\\')) != 0 {
			break
		}
		lastQuote = i
	}
	return i
}
