package rawjson

import (
	"bytes"
	"encoding/binary"
	"errors"
	"math/bits"

	"github.com/segmentio/encoding/json"
)

// The errors of Check.
var (
	ErrSyntax  = errors.New("not valid JSON")
	ErrTooDeep = errors.New("nested too deeply")
)

// longString is the length from which a string is checked here. The library
// goes byte by byte through any that has an escape.
const longString = 1 << 10

// A span is the inside of a string.
type span struct{ start, end int }

// Check returns nil if text is one JSON value that nests at most maxDepth deep.
func Check(text []byte, maxDepth int) error {
	c := At(text)
	if len(text) > min(maxDepth, longString) {
		c.Value()
	}
	return c.Check(maxDepth)
}

// Check is [Check] for a text that the cursor has passed, and so has measured.
func (c *Cursor) Check(maxDepth int) error {
	if c.deepest > maxDepth { // this comes first, since the validator recurses
		return ErrTooDeep
	}
	// The library sees the text with its long strings emptied. The cursor can have
	// mistaken a string only after a flaw, which stays in.
	outline, from := c.text, 0
	if len(c.long) > 0 {
		parts := make([][]byte, 0, len(c.long)+1)
		for _, s := range c.long {
			if inside := c.text[s.start:s.end]; hasControl(inside) || !soundEscapes(inside) {
				return ErrSyntax
			}
			parts, from = append(parts, c.text[from:s.start]), s.end
		}
		outline = bytes.Join(append(parts, c.text[from:]), nil)
	}
	if !json.Valid(outline) {
		return ErrSyntax
	}
	return nil
}

// hasControl reports whether any byte is below a space.
func hasControl(b []byte) bool {
	below := func(word []byte) uint64 {
		x := binary.LittleEndian.Uint64(word)
		return (x - ones*' ') &^ x
	}
	var found uint64
	for ; len(b) >= 32; b = b[32:] {
		found |= below(b) | below(b[8:]) | below(b[16:]) | below(b[24:])
	}
	return found&^low7 != 0 || bytes.ContainsFunc(b, func(r rune) bool { return r < ' ' })
}

func soundEscapes(b []byte) bool {
	for {
		run := bytes.IndexByte(b, '\\')
		if run < 0 {
			return true
		}
		b = b[run:]
		done := 0
		for escapes := leadingEscapes(b); escapes != 0; escapes &^= 3 << ((done - 2) & 63) {
			at := bits.TrailingZeros64(escapes)
			if done = at + 2; done > len(b) || unescaped[b[at+1]] == 0 && !isCodeUnit(b[at:]) {
				return false
			}
		}
		b = b[done:]
	}
}

func isCodeUnit(b []byte) bool {
	return len(b) >= 6 && b[1] == 'u' && hexDigit[b[2]]&hexDigit[b[3]]&hexDigit[b[4]]&hexDigit[b[5]] != 0
}

var hexDigit = func() (table [256]byte) {
	for _, digit := range "0123456789abcdefABCDEF" {
		table[digit] = 1
	}
	return table
}()
