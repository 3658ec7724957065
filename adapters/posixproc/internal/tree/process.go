//go:build linux || darwin

package tree

import (
	"errors"
	"syscall"
)

// A process is one row of the system's process table.
type process struct {
	Identity
	parent, group, session int
	// name is the kernel's short name for the program.
	name    string
	zombie  bool
	stopped bool
	// marks are the parts of the marker in its environment.
	marks []string
}

// errGone is what the system's files return for a process that does not exist, or is hidden from this user.
const errGone = syscall.ESRCH

// Identify returns the identity of the process that has the number pid now.
func Identify(pid int) (Identity, error) {
	p, err := inspect(pid)
	return p.Identity, err
}

// Self describes the calling process.
func Self() (Host, error) {
	realm, err := realm()
	if err != nil {
		return Host{}, err
	}
	p, err := inspect(syscall.Getpid())
	return Host{Identity: p.Identity, Group: p.group, Session: p.session, Realm: realm}, err
}

// Gone reports whether the process is known to have ended. A zombie has.
func (id Identity) Gone() bool {
	p, err := inspect(id.PID)
	if err != nil {
		return errors.Is(err, errGone)
	}
	return p.zombie || p.Identity != id
}

// signal sends sig to that very process, or to none.
func (id Identity) signal(sig syscall.Signal) {
	if id.PID < 2 {
		return
	}
	sendIf(id.PID, sig, id.holdsNumber)
}

// holdsNumber reports whether the process, alive or not yet reaped, still has its number.
func (id Identity) holdsNumber() bool {
	now, err := Identify(id.PID)
	return err == nil && now == id
}
