package posixproc

import (
	"os"

	"golang.org/x/sys/unix"
)

// resize asks for a pipe of that capacity. One that is refused works as before.
func resize(pipe *os.File, bytes int) {
	if conn, err := pipe.SyscallConn(); err == nil {
		_ = conn.Control(func(fd uintptr) { _, _ = unix.FcntlInt(fd, unix.F_SETPIPE_SZ, bytes) })
	}
}
