// Package engine has docker or podman remove the container of one launch. The
// guardian runs it, so it imports next to nothing.
package engine

import (
	"errors"
	"slices"
	"strconv"
	"time"

	"github.com/mcpvisor/mcpvisor/adapters/internal/str"
)

const (
	// Patience is how long all that is asked of an engine for one container should take at most.
	Patience = 10 * time.Second
	// lateCreation is how long a daemon gets to finish a request whose client has died.
	lateCreation = time.Second
)

// A Claim says how to find the container of one launch again.
type Claim struct {
	// Label is on that container, as key=value. It is empty if there is no container.
	Label string
	// Engine is the client program. Dir, Flags and Env make it reach what the launch reached.
	Engine, Dir string
	Flags, Env  []string
	// Volumes is whether the container's anonymous volumes go with it, as --rm says.
	Volumes bool
}

// An Answer is what a client wrote, and how it exited.
type Answer struct {
	Stdout, Stderr string
	Failed         bool
}

// A Client asks an engine about a claim.
type Client struct {
	Claim    Claim
	Deadline time.Time
	// Run runs the claim's Engine with args. At the deadline it ends that program and fails.
	Run func(deadline time.Time, args []string) (Answer, error)
}

// List returns the IDs of the containers that bear the claim's label.
func (c Client) List() ([]string, error) {
	output, err := c.ask("ps", "--all", "--quiet", "--no-trunc", "--filter", "label="+c.Claim.Label)
	return slices.DeleteFunc(str.Split(output, '\n'), func(line string) bool { return !isID(line) }), err
}

// Remove kills and removes those containers, and returns the IDs that it found.
// The launch's own client must have ended. If that was interrupted, a daemon
// may still be making the container. The error names what may be left.
func (c Client) Remove(interrupted bool) (found []string, err error) {
	found, err = c.List()
	if err == nil && len(found) == 0 && interrupted {
		time.Sleep(lateCreation)
		found, err = c.List()
	}
	if err != nil {
		return nil, errors.New("cannot tell whether the container labelled " + c.Claim.Label + " is left: " + err.Error())
	}
	if len(found) == 0 {
		return nil, nil
	}
	if left, err := c.remove(found); err != nil {
		return found, errors.New("container " + left[0] + " would not go; remove it with `" + str.Base(c.Claim.Engine) + " rm -f`: " + err.Error())
	}
	return found, nil
}

// remove returns the containers that may be left and, if there are any, why.
func (c Client) remove(ids []string) ([]string, error) {
	rm := []string{"rm", "--force"}
	if c.Claim.Volumes {
		rm = append(rm, "--volumes")
	}
	// The time for a gentle stop is over, and podman's rm would grant ten seconds
	// more. This fails if the container does not run.
	_, _ = c.ask(append([]string{"kill"}, ids...)...)

	// Removal fails while the engine is itself at it, as it is after --rm.
	for pause := 100 * time.Millisecond; ; pause *= 2 {
		_, refusal := c.ask(slices.Concat(rm, ids)...)
		left, err := c.List()
		switch {
		case err != nil:
			return ids, errors.Join(refusal, err)
		case len(left) == 0:
			return nil, nil
		case time.Until(c.Deadline) < 2*pause && refusal != nil:
			return left, refusal
		case time.Until(c.Deadline) < 2*pause:
			return left, errors.New("the engine still lists it")
		}
		ids = left
		time.Sleep(pause)
	}
}

// ask returns the stdout of a subcommand that succeeded.
func (c Client) ask(args ...string) (string, error) {
	failure := func(why string) error { return errors.New(str.Base(c.Claim.Engine) + " " + args[0] + ": " + why) }
	if time.Now().After(c.Deadline) {
		return "", failure("no time was left")
	}
	answer, err := c.Run(c.Deadline, slices.Concat(c.Claim.Flags, args))
	switch lines := str.Split(answer.Stderr, '\n'); {
	case err != nil && time.Now().Before(c.Deadline):
		return "", failure(err.Error())
	case err != nil:
		return "", failure("no answer in time")
	case !answer.Failed:
		return answer.Stdout, nil
	case len(lines) == 0:
		return "", failure("failed without a word")
	default:
		return "", failure(strconv.Quote(lines[len(lines)-1]))
	}
}

// isID keeps a wrapper's chatter from being taken for a container's name.
func isID(s string) bool {
	for i := range len(s) {
		if _, err := strconv.ParseUint(s[i:i+1], 16, 8); err != nil {
			return false
		}
	}
	return len(s) == 64
}
