package commands

import (
	"context"
	"io"
	"os"
	"sync"
	"sync/atomic"

	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
)

// serveStdio writes to the file itself: the app's stdout would end at the signal,
// before the drain. It reads through a pipe, whose reads end when it is closed.
func (s *service) serveStdio(signalled context.Context) error {
	if cli.StdinIsTerminal() {
		s.app.Err.Note("waiting for an MCP client on stdin; to serve HTTP, press Ctrl-C and run 'mcpvisor serve --http 8080'")
	}
	return s.run(signalled, "stdio", func(ctx context.Context) error {
		ctx, cancel := context.WithCancel(ctx)
		var copier sync.WaitGroup
		defer copier.Wait()
		defer cancel()

		var clientLeft atomic.Bool
		in, feed := io.Pipe()
		copier.Go(func() {
			_, err := cli.Interruptible(ctx, func() (int64, error) { return io.Copy(feed, os.Stdin) })
			clientLeft.Store(err == nil)
			feed.CloseWithError(err)
		})
		if err := s.gateways[""].ServeStdio(ctx, in, os.Stdout); !clientLeft.Load() {
			return err
		}
		return nil // answers that found no reader are no failure
	})
}
