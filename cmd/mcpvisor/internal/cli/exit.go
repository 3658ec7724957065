package cli

import (
	"context"
	"errors"
	"os"
	"os/signal"
	"sync"
	"syscall"

	"github.com/mcpvisor/mcpvisor"
)

const (
	exitDone = iota
	exitFailed
	exitUsage
	exitDenied
	exitOutcomeUnknown
	// exitSignal plus a signal's number is what a shell reports for it.
	exitSignal = 128
)

// ErrReported ends a command that has already said what failed.
var ErrReported = errors.New("already reported")

type usageError struct {
	error
	hint string
}

func (e usageError) Unwrap() error { return e.error }

// Usage marks err as wrong usage or an unreadable config. The hint, if any,
// follows it on lines of its own.
func Usage(err error, hint string) error { return usageError{err, hint} }

type rewordedError struct {
	cause error
	text  string
}

func (e rewordedError) Error() string { return e.text }
func (e rewordedError) Unwrap() error { return e.cause }

// Reword returns an error with another text, and the exit code of cause.
func Reword(cause error, text string) error { return rewordedError{cause, text} }

type interruption struct{ signal syscall.Signal }

func (i interruption) Error() string { return i.signal.String() }

// watchSignals returns a context that the first Ctrl-C or SIGTERM ends. A
// second one kills the program, and leaves the servers to the guardian.
func watchSignals() (_ context.Context, stop func()) {
	// Catching SIGPIPE makes a closed stdout an error. Ignoring it would be inherited by servers.
	signal.Notify(make(chan os.Signal, 1), syscall.SIGPIPE)
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)

	ctx, cancel := context.WithCancelCause(context.Background())
	var watcher sync.WaitGroup
	watcher.Go(func() {
		defer signal.Stop(signals)
		select {
		case received := <-signals:
			number, _ := received.(syscall.Signal)
			cancel(interruption{number})
		case <-ctx.Done():
		}
	})
	return ctx, func() { cancel(nil); watcher.Wait() }
}

// report prints err and returns its exit code.
func (a *App) report(ctx context.Context, err error) int {
	interrupt, interrupted := errors.AsType[interruption](context.Cause(ctx))
	usage, isUsage := errors.AsType[usageError](err)
	if interrupted && err != nil && a.Err.movesCursor {
		a.Err.print(eraseRow) // the echo of Ctrl-C
	}
	code := exitFailed
	switch {
	case err == nil:
		return exitDone
	case errors.Is(err, mcpvisor.ErrOutcomeUnknown):
		code = exitOutcomeUnknown
	case interrupted:
		return exitSignal + int(interrupt.signal)
	case errors.Is(err, errStdoutClosed):
		return exitSignal + int(syscall.SIGPIPE)
	case errors.Is(err, ErrReported):
		return exitFailed
	case errors.Is(err, mcpvisor.ErrDenied):
		code = exitDenied
	case isUsage, errors.Is(err, mcpvisor.ErrInvalidArguments):
		code = exitUsage
	}
	a.Err.Error(err.Error())
	if usage.hint != "" {
		a.Err.hint(usage.hint)
	}
	return code
}
