package logfile_test

import (
	"fmt"
	"io"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/adapters/logfile"
	"github.com/mcpvisor/mcpvisor/domain"
)

func TestHostsThatShareALogLoseNoLineAndKeepItsBound(t *testing.T) {
	store, id := logfile.Store{Dir: t.TempDir()}, domain.ServerID{Profile: "p", Server: "s"}
	var logs [3]io.WriteCloser
	for i := range logs {
		var err error
		logs[i], err = store.Open(id)
		require.NoError(t, err)
	}
	follower := store.Reader(id)
	for i := range 70 { // 7 MiB
		line := fmt.Sprintf("%d %s\n", i, strings.Repeat("x", 100<<10))
		_, err := io.WriteString(logs[i%len(logs)], line)
		require.NoError(t, err)
		got, err := follower.Next()
		require.NoError(t, err)
		require.Zero(t, strings.Compare(line, string(got)), "line %d", i)
	}
	for _, log := range logs {
		require.NoError(t, log.Close())
	}

	parts, err := os.ReadDir(filepath.Dir(store.Path(id)))
	require.NoError(t, err)
	var size int64
	for _, part := range parts {
		info, err := part.Info()
		require.NoError(t, err)
		size += info.Size()
	}
	assert.LessOrEqual(t, size, int64(4<<20))
}
