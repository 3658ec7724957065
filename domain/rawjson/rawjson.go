// Package rawjson reads parts of a JSON text without decoding or copying the
// rest. That keeps key order, unknown fields and exact numbers, and lets a
// large result cross the host in one validating pass.
//
// The functions expect valid JSON, which the transports check once. On other
// input they stop early or return nonsense, but never panic.
package rawjson

import (
	"bytes"
	"iter"
)

// IsObject reports whether the value is an object.
func IsObject(value []byte) bool { return first(value) == '{' }

// IsArray reports whether the value is an array.
func IsArray(value []byte) bool { return first(value) == '[' }

// IsString reports whether the value is a string.
func IsString(value []byte) bool { return first(value) == '"' }

// IsAbsent reports whether the value is missing or null.
func IsAbsent(value []byte) bool { return len(value) == 0 || string(value) == "null" }

// IsTrue reports whether the value is exactly true.
func IsTrue(value []byte) bool { return string(value) == "true" }

// Members yields the decoded names and raw values of an object, in order, and
// nothing for any other value.
func Members(object []byte) iter.Seq2[[]byte, []byte] {
	return func(yield func(name, value []byte) bool) {
		c := At(object)
		for more := c.Enter('{'); more && c.Next(); {
			if name := c.Name(); !yield(name, c.Value()) {
				return
			}
		}
	}
}

// Member returns the value of the object's last member of that name, or nil.
func Member(object []byte, name string) (value []byte) {
	for n, v := range Members(object) {
		if string(n) == name {
			value = v
		}
	}
	return value
}

// Elements yields the raw values of an array, and nothing for any other value.
func Elements(array []byte) iter.Seq[[]byte] {
	return func(yield func([]byte) bool) {
		c := At(array)
		for more := c.Enter('['); more && c.Next(); {
			if !yield(c.Value()) {
				return
			}
		}
	}
}

// AppendArray appends an array of raw values.
func AppendArray[T ~[]byte](dst []byte, elements []T) []byte {
	dst = append(dst, '[')
	for i, element := range elements {
		if i > 0 {
			dst = append(dst, ',')
		}
		dst = append(dst, element...)
	}
	return append(dst, ']')
}

// OneLine removes the line breaks that would end a frame. In JSON they can only be white space.
func OneLine(text []byte) []byte {
	if bytes.IndexByte(text, '\n') < 0 && bytes.IndexByte(text, '\r') < 0 {
		return text
	}
	return bytes.ReplaceAll(bytes.ReplaceAll(text, []byte("\n"), nil), []byte("\r"), nil)
}

func first(value []byte) byte {
	if i := skipFiller(value, 0); i < len(value) {
		return value[i]
	}
	return 0
}
