package posixproc_test

import (
	"fmt"
	"io"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"golang.org/x/sys/unix"

	"github.com/mcpvisor/mcpvisor/adapters/posixproc"
	"github.com/mcpvisor/mcpvisor/ports"
)

func TestOnlyAFewBusyPipesAreWidened(t *testing.T) {
	t.Parallel()
	const wide = 256 << 10
	y, l := newYard(t), posixproc.New(posixproc.Options{})
	after := func(written int) (p ports.Process, capacity int) {
		p = launch(t, l, y.server(fmt.Sprintf("dd if=/dev/zero bs=%d count=1; read line", written)))
		_, err := io.ReadFull(p.Stdout(), make([]byte, written))
		require.NoError(t, err)
		fd, err := unix.Open(fmt.Sprintf("/proc/%d/fd/1", p.Info().PID), unix.O_WRONLY|unix.O_CLOEXEC, 0)
		require.NoError(t, err)
		capacity, err = unix.FcntlInt(uintptr(fd), unix.F_GETPIPE_SZ, 0)
		require.NoError(t, err)
		require.NoError(t, unix.Close(fd))
		return p, capacity
	}
	_, usual := after(100)
	var last ports.Process
	for range 32 {
		var capacity int
		last, capacity = after(64 << 10)
		require.Equal(t, wide, capacity)
	}
	_, capacity := after(64 << 10)
	assert.Equal(t, usual, capacity)
	assert.NotEqual(t, wide, usual)

	require.NoError(t, last.Stop())
	_, capacity = after(64 << 10)
	assert.Equal(t, wide, capacity)
}
