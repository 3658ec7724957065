package tree

import (
	"encoding/binary"
	"errors"
	"syscall"
	"time"
	"unsafe"

	"golang.org/x/sys/unix"

	"github.com/mcpvisor/mcpvisor/adapters/internal/str"
)

// Now returns the time on the clock that dates the start of processes.
func Now() time.Duration { return time.Duration(time.Now().UnixMicro()) * time.Microsecond }

func realm() (string, error) { return unix.Sysctl("kern.bootsessionuuid") }

func listPIDs() ([]int, error) {
	table, err := unix.SysctlKinfoProcSlice("kern.proc.all")
	pids := make([]int, len(table))
	for i := range table {
		pids[i] = int(table[i].Proc.P_pid)
	}
	return pids, err
}

func inspect(pid int) (process, error) {
	const stopped, zombie = 4, 5
	k, err := unix.SysctlKinfoProc("kern.proc.pid", pid)
	if errors.Is(err, unix.EIO) { // the answer was empty
		return process{}, errGone
	} else if err != nil {
		return process{}, err
	}
	session, err := unix.Getsid(pid)
	if err != nil { // a zombie has none
		session = int(k.Eproc.Pgid)
	}
	return process{
		Identity: Identity{pid, time.Duration(k.Proc.P_starttime.Nano())},
		parent:   int(k.Eproc.Ppid),
		group:    int(k.Eproc.Pgid),
		session:  session,
		name:     unix.ByteSliceToString(k.Proc.P_comm[:]),
		zombie:   k.Proc.P_stat == zombie,
		stopped:  k.Proc.P_stat == stopped,
	}, nil
}

// argsAndEnviron splits kern.procargs2: the number of arguments, the program's
// path, padding, the arguments and the environment.
func argsAndEnviron(pid int) (args []string, environ string) {
	raw, err := unix.SysctlRaw("kern.procargs2", pid)
	if err != nil || len(raw) < 4 {
		return nil, ""
	}
	// The padding is counted, since an empty first argument looks like more of it.
	const word = 8
	path, rest := str.Cut(string(raw[4:]), 0)
	padding := word - 1 - len(path)%word
	rest = rest[min(padding, len(rest)):]
	for n := binary.NativeEndian.Uint32(raw); n > 0 && rest != ""; n-- {
		var arg string
		arg, rest = str.Cut(rest, 0)
		args = append(args, arg)
	}
	return args, rest
}

func readEnviron(pid int, buf []byte, _ *time.Duration) ([]byte, error) {
	_, environ := argsAndEnviron(pid)
	return append(buf[:0], environ...), nil
}

func readArgs(pid int) []string {
	args, _ := argsAndEnviron(pid)
	return args
}

// readMemory returns a process's resident size, or zero. No sysctl has it, and
// libproc needs cgo, so this makes the system call behind proc_pidinfo.
func readMemory(pid int) int64 {
	const callPIDInfo, flavorTaskInfo = 2, 4
	var info struct { // struct proc_taskinfo
		_, resident uint64
		_           [80]byte
	}
	_, _, _ = syscall.Syscall6(syscall.SYS_PROC_INFO, callPIDInfo, uintptr(pid), flavorTaskInfo, 0,
		uintptr(unsafe.Pointer(&info)), unsafe.Sizeof(info))
	return int64(info.resident)
}

// Another process's descriptors cannot be reached through sysctl.

func pipeAt(int, int) uint64           { return 0 }
func reopenPipe(int, int) (int, error) { return -1, errors.ErrUnsupported }

// sendIf signals pid if same confirms it.
func sendIf(pid int, sig syscall.Signal, same func() bool) {
	if same() {
		_ = syscall.Kill(pid, sig) // a process that outlasts the ladder is reported
	}
}
