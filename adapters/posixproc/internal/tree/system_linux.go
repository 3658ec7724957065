package tree

import (
	"errors"
	"slices"
	"strconv"
	"syscall"
	"time"
	"unsafe"

	"github.com/mcpvisor/mcpvisor/adapters/internal/str"
)

// tick is the unit of start times in /proc.
const tick = 10 * time.Millisecond

// Now returns the time on the clock that dates the start of processes.
func Now() time.Duration {
	const clockBoottime = 7
	var now syscall.Timespec
	_, _, _ = syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, clockBoottime, uintptr(unsafe.Pointer(&now)), 0)
	return time.Duration(now.Nano()).Truncate(tick)
}

func realm() (string, error) {
	if readLink("/proc/self") != itoa(syscall.Getpid()) {
		return "", errors.New("/proc does not show this process; mount it for this PID namespace")
	}
	boot, err := readFile("/proc/sys/kernel/random/boot_id", nil)
	if err != nil && !errors.Is(err, errGone) {
		return "", err
	}
	id, _ := str.Cut(string(boot), '\n')
	return id + readLink("/proc/self/ns/pid") + readLink("/proc/self/ns/time"), nil
}

func listPIDs() ([]int, error) {
	dir, err := syscall.Open("/proc", syscall.O_RDONLY|syscall.O_DIRECTORY|syscall.O_CLOEXEC, 0)
	if err != nil {
		return nil, err
	}
	defer syscall.Close(dir) //nolint:errcheck // only read
	var pids []int
	buf := make([]byte, 8<<10)
	for {
		n, err := syscall.ReadDirent(dir, buf)
		if n <= 0 {
			return pids, err
		}
		_, _, names := syscall.ParseDirent(buf[:n], -1, nil)
		for _, name := range names {
			if pid := atoi(name); pid > 0 {
				pids = append(pids, int(pid))
			}
		}
	}
}

// The fields of /proc/PID/stat, numbered from the one after the name.
const (
	statState     = 0
	statParent    = 1
	statGroup     = 2
	statSession   = 3
	statFlags     = 6
	statThreads   = 17
	statStart     = 19
	statStartCode = 23
)

func readStat(pid int) (name string, fields [statStartCode + 1]string, err error) {
	raw, err := readFile(procPath(pid, "stat"), nil)
	if err != nil {
		return "", fields, err
	}
	// The name may hold any byte, so the last parenthesis ends it.
	_, line := str.Cut(string(raw), '(')
	end := len(line) - 1
	for end >= 0 && line[end] != ')' {
		end--
	}
	if end < 0 {
		return "", fields, errGone
	}
	name = line[:end]
	_, rest := str.Cut(line[end:], ' ')
	for i := range fields {
		fields[i], rest = str.Cut(rest, ' ')
	}
	return name, fields, nil
}

func inspect(pid int) (process, error) {
	name, f, err := readStat(pid)
	if err != nil {
		return process{}, err
	}
	return process{
		Identity: Identity{pid, time.Duration(atoi(f[statStart])) * tick},
		parent:   int(atoi(f[statParent])),
		group:    int(atoi(f[statGroup])),
		session:  int(atoi(f[statSession])),
		name:     name,
		// A process whose first thread has ended shows as a zombie while others run.
		zombie:  f[statState] == "X" || f[statState] == "Z" && atoi(f[statThreads]) <= 1,
		stopped: f[statState] == "T",
	}, nil
}

// readEnviron reads a process's environment into buf. In the middle of an exec
// there is none, so it spends patience on waiting for that to pass.
func readEnviron(pid int, buf []byte, patience *time.Duration) ([]byte, error) {
	const exiting, kernelThread = 0x4, 0x200000
	for settled := 0; ; {
		environ, err := readFile(procPath(pid, "environ"), buf)
		if len(environ) > 0 || err != nil || settled == 2 || *patience <= 0 {
			return environ, err
		}
		_, f, err := readStat(pid)
		switch {
		case err != nil || atoi(f[statFlags])&(exiting|kernelThread) != 0:
			return environ, err
		case f[statStartCode] == "0":
			begun := time.Now()
			time.Sleep(time.Millisecond)
			*patience -= time.Since(begun)
		default:
			settled++
		}
	}
}

func readArgs(pid int) []string {
	raw, _ := readFile(procPath(pid, "cmdline"), nil)
	return str.Split(string(raw), 0)
}

// readMemory returns a process's proportional set size, or its resident size
// where that is hidden, as it is in a sandbox.
func readMemory(pid int) int64 {
	rollup, _ := readFile(procPath(pid, "smaps_rollup"), nil)
	for _, line := range str.Split(string(rollup), '\n') {
		if fields := str.Split(line, ' '); len(fields) == 3 && fields[0] == "Pss:" {
			return atoi(fields[1]) << 10
		}
	}
	statm, _ := readFile(procPath(pid, "statm"), nil)
	if pages := str.Split(string(statm), ' '); len(pages) > 1 {
		return atoi(pages[1]) * int64(syscall.Getpagesize())
	}
	return 0
}

// pipeAt returns the inode number of the pipe that a process has open as fd, or zero.
func pipeAt(pid, fd int) uint64 {
	kind, rest := str.Cut(readLink(procPath(pid, "fd/"+itoa(fd))), '[')
	if kind != "pipe:" {
		return 0
	}
	inode, _ := str.Cut(rest, ']')
	return uint64(atoi(inode))
}

func reopenPipe(pid, fd int) (int, error) {
	return syscall.Open(procPath(pid, "fd/"+itoa(fd)), syscall.O_RDONLY|syscall.O_NONBLOCK|syscall.O_CLOEXEC, 0)
}

// sendIf signals pid if same confirms it. A pidfd, where the kernel gives one,
// pins the process between the check and the signal.
func sendIf(pid int, sig syscall.Signal, same func() bool) {
	const sysPidfdSendSignal, sysPidfdOpen = 424, 434
	pidfd, _, errno := syscall.Syscall(sysPidfdOpen, uintptr(pid), 0, 0)
	if errno == 0 {
		defer syscall.Close(int(pidfd)) //nolint:errcheck // nothing was written
		if !same() {
			return
		}
		_, _, errno = syscall.Syscall6(sysPidfdSendSignal, pidfd, uintptr(sig), 0, 0, 0, 0)
	}
	if errno != 0 && errno != syscall.ESRCH && same() {
		_ = syscall.Kill(pid, sig) // a process that outlasts the ladder is reported
	}
}

func procPath(pid int, file string) string { return "/proc/" + itoa(pid) + "/" + file }

// readFile reads a file of /proc into buf. One that is missing or forbidden is errGone.
func readFile(path string, buf []byte) ([]byte, error) {
	buf = buf[:0]
	fd, err := syscall.Open(path, syscall.O_RDONLY|syscall.O_CLOEXEC, 0)
	if err == nil {
		defer syscall.Close(fd) //nolint:errcheck // only read
	}
	for err == nil {
		buf = slices.Grow(buf, 512)
		var n int
		n, err = syscall.Read(fd, buf[len(buf):cap(buf)])
		if buf = buf[:len(buf)+max(n, 0)]; err == nil && len(buf) < cap(buf) {
			return buf, nil
		}
	}
	if errors.Is(err, syscall.ENOENT) || errors.Is(err, syscall.EACCES) || errors.Is(err, syscall.EPERM) {
		err = errGone
	}
	return buf[:0], err
}

func readLink(path string) string {
	var buf [64]byte
	n, _ := syscall.Readlink(path, buf[:])
	return string(buf[:max(n, 0)])
}

// atoi returns zero for what is no number.
func atoi(s string) int64 {
	n, _ := strconv.ParseInt(s, 10, 64)
	return n
}
