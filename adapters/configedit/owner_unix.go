//go:build unix

package configedit

import (
	"io/fs"
	"os"
	"syscall"
)

// keepOwner gives a file the owner and group of the one that it replaced, as far
// as the system allows: after sudo, a service must still be able to read it.
func keepOwner(path string, replaced fs.FileInfo) {
	if old, ok := replaced.Sys().(*syscall.Stat_t); ok && os.Lchown(path, int(old.Uid), int(old.Gid)) != nil {
		_ = os.Lchown(path, -1, int(old.Gid))
	}
}
