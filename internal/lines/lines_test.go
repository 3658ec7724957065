package lines_test

import (
	"bytes"
	"errors"
	"io"
	"strings"
	"testing"
	"testing/iotest"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/internal/lines"
)

// dribble reads at most n bytes at a time.
type dribble struct {
	io.Reader
	n int
}

func (d dribble) Read(p []byte) (int, error) { return d.Reader.Read(p[:min(len(p), d.n)]) }

// FuzzReader compares with bytes.Split. Each * of the pattern stands for half a
// buffer, so that short inputs put newlines on the buffers' edges.
func FuzzReader(f *testing.F) {
	for _, pattern := range []string{"", "a\n\nb", "**\nx", "**", "a\n****\n*\n*\n", "\n**\n**\n"} {
		for _, limit := range []int{0, 1, 64<<10 - 1, 64 << 10, 1 << 20} {
			f.Add(pattern, uint16(0xffff), limit)
			f.Add(pattern, uint16(999), limit)
		}
	}
	var pool lines.Pool
	f.Fuzz(func(t *testing.T, pattern string, step uint16, limit int) {
		limit = max(limit, 0)
		text := []byte(strings.Replace(pattern, "*", strings.Repeat("01234567", 4<<10), 8))
		open := func() *lines.Reader {
			return pool.NewReader(dribble{bytes.NewReader(text), int(step) + 1}, limit)
		}
		reader := open()
		rest, err := reader.Rest()
		if reader.Release(); len(text) > limit {
			require.ErrorIs(t, err, lines.ErrTooLong)
		} else {
			require.NoError(t, err)
			require.True(t, bytes.Equal(text, rest))
		}

		reader = open()
		defer reader.Release()
		var got [][]byte
		want := bytes.Split(text, []byte("\n"))
		for i := range want {
			line, err := reader.Next()
			if len(want[i]) > limit {
				require.ErrorIs(t, err, lines.ErrTooLong)
				reader.Skip()
				got = append(got, want[i])
				continue
			}
			require.Equal(t, i == len(want)-1, errors.Is(err, io.EOF))
			got = append(got, line)
		}
		for i := range got {
			require.True(t, bytes.Equal(want[i], got[i]), "line %d, after the later ones were read", i)
		}
	})
}

func TestAnEndlessLineIsRefusedSoonAfterTheLimit(t *testing.T) {
	source := strings.NewReader(strings.Repeat("x", 1<<20))
	_, err := new(lines.Pool).NewReader(source, 100).Next()
	require.ErrorIs(t, err, lines.ErrTooLong)
	assert.Equal(t, 1<<20-64<<10, source.Len())
}

func TestAnUnfinishedLineComesWithTheStreamsError(t *testing.T) {
	source := io.MultiReader(strings.NewReader("half"), iotest.ErrReader(io.ErrClosedPipe))
	line, err := new(lines.Pool).NewReader(source, 100).Next()
	require.ErrorIs(t, err, io.ErrClosedPipe)
	assert.Equal(t, "half", string(line))
}
