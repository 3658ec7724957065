// Package lines splits a stream into lines of bounded length, with one exact
// allocation for each however long it is.
package lines

import (
	"bytes"
	"errors"
	"io"
	"sync"
)

// ErrTooLong reports a line past the reader's limit.
var ErrTooLong = errors.New("line too long")

type chunk [64 << 10]byte

// A Pool lends read buffers. The zero value is ready.
type Pool struct{ chunks sync.Pool }

// NewReader returns a reader of lines of at most limit bytes.
func (p *Pool) NewReader(src io.Reader, limit int) *Reader {
	r := &Reader{src: src, limit: limit, pool: p}
	r.grow()
	return r
}

// A Reader reads lines. It is not safe for concurrent use.
type Reader struct {
	src   io.Reader
	limit int
	pool  *Pool
	err   error

	chunks  []*chunk // the last is being filled; the others hold the start of a long line
	start   int      // where the next line starts, in the first chunk
	end     int      // how much of the last chunk is filled
	scanned int      // how much of the last chunk is known to hold no further newline
}

// Next returns the next line without its newline; the caller may keep it. An
// unfinished last line comes together with the stream's error.
func (r *Reader) Next() ([]byte, error) {
	for {
		if newline := r.newline(); newline >= 0 {
			return r.take(r.scanned+newline, 1, nil)
		}
		if r.scanned = r.end; !r.fill() {
			return r.take(r.end, 0, r.err)
		}
	}
}

// Skip passes the line that Next has found too long, and keeps none of it.
func (r *Reader) Skip() {
	for more := true; more; more = r.fill() {
		if newline := r.newline(); newline >= 0 {
			r.consume(r.scanned + newline + 1)
			return
		}
		r.consume(r.end)
	}
}

func (r *Reader) newline() int {
	return bytes.IndexByte(r.chunks[len(r.chunks)-1][r.scanned:r.end], '\n')
}

// Rest returns all that is left of the stream, newlines included.
func (r *Reader) Rest() ([]byte, error) {
	for more := true; more; {
		more = r.fill()
	}
	if errors.Is(r.err, io.EOF) {
		return r.take(r.end, 0, nil)
	}
	return r.take(r.end, 0, r.err)
}

// fill reads more, unless the stream has ended or the limit is passed.
func (r *Reader) fill() bool {
	switch pending := r.length(r.end); {
	case r.err != nil || pending > r.limit:
		return false
	case pending == 0 && len(r.chunks) == 1:
		r.start, r.end, r.scanned = 0, 0, 0
	case r.end == len(chunk{}):
		r.grow()
	}
	var n int
	n, r.err = r.src.Read(r.chunks[len(r.chunks)-1][r.end:])
	r.end += n
	return true
}

// Release returns the buffers to the pool. The reader must not be used again.
func (r *Reader) Release() {
	for _, c := range r.chunks {
		r.pool.chunks.Put(c)
	}
	r.chunks = nil
}

func (r *Reader) length(end int) int { return (len(r.chunks)-1)*len(chunk{}) + end - r.start }

func (r *Reader) grow() {
	c, ok := r.pool.chunks.Get().(*chunk)
	if !ok {
		c = new(chunk)
	}
	r.chunks, r.end, r.scanned = append(r.chunks, c), 0, 0
}

// take consumes everything up to end in the last chunk, and skip bytes more.
func (r *Reader) take(end, skip int, err error) ([]byte, error) {
	if r.length(end) > r.limit {
		return nil, ErrTooLong
	}
	last := len(r.chunks) - 1
	parts := make([][]byte, 0, 4)
	for _, c := range r.chunks[:last] {
		parts = append(parts, c[:])
	}
	parts = append(parts, r.chunks[last][:end])
	parts[0] = parts[0][r.start:]
	line := bytes.Join(parts, nil)
	r.consume(end + skip)
	return line, err
}

// consume drops everything before end in the last chunk.
func (r *Reader) consume(end int) {
	last := len(r.chunks) - 1
	for _, c := range r.chunks[:last] {
		r.pool.chunks.Put(c)
	}
	r.chunks[0] = r.chunks[last]
	clear(r.chunks[1:])
	r.chunks, r.start, r.scanned = r.chunks[:1], end, end
}
