//go:build unix

package configedit_test

import (
	"os"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
)

func TestAnEditKeepsTheFilesOwner(t *testing.T) {
	const service = 4242
	f := fileWith(t, "config.yaml", "mcp_servers: {a: {command: x}}")
	if os.Chown(f.Path, service, service) != nil {
		t.Skip("only root can give a file away")
	}
	require.NoError(t, f.Remove(t.Context(), "a"))
	info, err := os.Stat(f.Path)
	require.NoError(t, err)
	owner := info.Sys().(*syscall.Stat_t)
	assert.Equal(t, []uint32{service, service}, []uint32{owner.Uid, owner.Gid})
}
