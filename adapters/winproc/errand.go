//go:build windows

package winproc

import (
	"context"
	"errors"
	"io"
	"sync"
	"time"

	"github.com/mcpvisor/mcpvisor/adapters/internal/container/engine"
	"github.com/mcpvisor/mcpvisor/ports"
)

// maxAnswer is how much is kept of the start of each of an errand's streams.
const maxAnswer = 64 << 10

// runErrand runs a short command, in a job like any other, until it exits or ctx ends.
func runErrand(ctx context.Context, command ports.Command) (answer engine.Answer, _ error) {
	command.Stop.Timeout = pollInterval // it has nothing to save
	p, err := start(command, nil)
	if err != nil {
		return answer, err
	}
	var reading sync.WaitGroup
	reading.Go(func() { answer.Stdout = startOf(p.Stdout()) })
	reading.Go(func() { answer.Stderr = startOf(p.Stderr()) })
	select {
	case <-p.Exited():
		answer.Failed = p.ExitStatus() != "exit status 0"
	case <-ctx.Done():
		err = ctx.Err()
	}
	err = errors.Join(err, p.Stop())
	reading.Wait()
	return answer, err
}

// startOf reads all of a stream, so that its writer never blocks.
func startOf(stream io.Reader) string {
	text, _ := io.ReadAll(io.LimitReader(stream, maxAnswer))
	_, _ = io.Copy(io.Discard, stream)
	return string(text)
}

// containerRemoval returns the cleanup for a command that is an engine's client.
func containerRemoval(command ports.Command, claim engine.Claim) cleanup {
	run := func(deadline time.Time, args []string) (engine.Answer, error) {
		ctx, cancel := context.WithDeadline(context.Background(), deadline)
		defer cancel()
		// Nothing is recorded here, so the client may have all of the launch's variables.
		return runErrand(ctx, ports.Command{Path: claim.Engine, Args: args, Env: command.Env, Dir: claim.Dir})
	}
	return func(interrupted bool) error {
		_, err := engine.Client{Claim: claim, Deadline: time.Now().Add(engine.Patience), Run: run}.Remove(interrupted)
		return err
	}
}
