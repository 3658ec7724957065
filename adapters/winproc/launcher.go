//go:build windows

package winproc

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"

	"golang.org/x/sys/windows"

	"github.com/mcpvisor/mcpvisor/adapters/internal/container"
	"github.com/mcpvisor/mcpvisor/adapters/internal/lookpath"
	"github.com/mcpvisor/mcpvisor/domain"
	"github.com/mcpvisor/mcpvisor/ports"
)

// A Launcher implements [ports.Launcher]. It holds no process, goroutine or
// handle once all its processes are stopped.
type Launcher struct{}

// New returns a Launcher. It starts nothing.
func New() *Launcher { return &Launcher{} }

// Launch implements [ports.Launcher].
func (*Launcher) Launch(ctx context.Context, command ports.Command) (ports.Process, error) {
	if err := ctx.Err(); err != nil {
		return nil, err
	}
	command, err := lookpath.Resolve(command)
	if err != nil {
		return nil, err
	}
	if command, err = withoutShim(ctx, command); err != nil {
		return nil, err
	}
	if args, claim, ok := container.Label(command, rand.Text()); ok {
		command.Args = args
		return start(command, containerRemoval(command, claim))
	}
	return start(command, nil)
}

// start runs a resolved command in a new job. after may be nil.
func start(command ports.Command, after cleanup) (ports.Process, error) {
	call, err := newInvocation(command)
	if err != nil {
		return nil, domain.PermanentFault(fmt.Errorf("start %s: %w", command.Path, err))
	}
	rule := command.Stop.WithDefaults()
	pipes, err := openPipes()
	if err != nil {
		return nil, fmt.Errorf("start %s: open its pipes: %w", command.Path, err)
	}
	defer pipes.closeServerEnds()
	job, err := newJob(rule.Scope)
	if err != nil {
		pipes.closeHostEnds()
		return nil, fmt.Errorf("start %s: create its job: %w", command.Path, err)
	}
	root, pid, err := call.create(job, pipes.server)
	if err != nil {
		pipes.closeHostEnds()
		job.close()
		return nil, startFault(command.Path, err)
	}
	tree := &tree{job: job, spare: newSpareRule(rule.Spare, command.Path, call.program)}
	return supervise(root, pid, tree, pipes, rule.Timeout, after), nil
}

// startFault classifies a failure of CreateProcess.
func startFault(path string, err error) error {
	errno, _ := errors.AsType[windows.Errno](err)
	var advice string
	switch errno {
	case windows.ERROR_BAD_EXE_FORMAT, windows.ERROR_BAD_FORMAT, windows.ERROR_EXE_MACHINE_TYPE_MISMATCH:
		advice = "it is no program for this system; make a script's interpreter the command"
	case windows.ERROR_ELEVATION_REQUIRED:
		advice = "it asks for administrator rights, which the host does not have"
	case windows.ERROR_ACCESS_DENIED, windows.ERROR_ACCESS_DISABLED_BY_POLICY, windows.ERROR_VIRUS_INFECTED:
		advice = "check the permissions of the command and the working folder, and that security software allows it"
	case windows.ERROR_FILE_NOT_FOUND, windows.ERROR_PATH_NOT_FOUND, windows.ERROR_DIRECTORY,
		windows.ERROR_INVALID_NAME, windows.ERROR_FILENAME_EXCED_RANGE:
		advice = "check the command and the working folder, and that their paths are not too long"
	default:
		return fmt.Errorf("start %s: %w", path, err)
	}
	return domain.PermanentFault(fmt.Errorf("start %s: %s: %w", path, advice, err))
}
