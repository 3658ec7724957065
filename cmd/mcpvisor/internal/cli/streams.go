package cli

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"github.com/mcpvisor/mcpvisor/adapters/approval/terminal"
)

var errStdoutClosed = errors.New("stdout is closed")

// Output is stdout. It keeps its first error, which [Run] reports.
type Output struct {
	*bufio.Writer
	Screen
}

func newOutput(ctx context.Context, file *os.File) *Output {
	return &Output{bufio.NewWriterSize(interruptibleWriter{ctx, file}, 64<<10), screenOf(file)}
}

// Result prints a server's text: exactly into a pipe, and on a terminal escaped
// and with a final line break.
func (o *Output) Result(text string) {
	if o.IsTerminal && text != "" {
		text = strings.TrimSuffix(terminal.Escape(text), "\n") + "\n"
	}
	fmt.Fprint(o, text)
}

// JSON prints a value on one line, or indented on a terminal.
func (o *Output) JSON(value any) error {
	var text strings.Builder
	encoder := json.NewEncoder(&text)
	encoder.SetEscapeHTML(false)
	if o.IsTerminal {
		encoder.SetIndent("", "  ")
	}
	err := encoder.Encode(value)
	o.Result(text.String())
	return err
}

type interruptibleWriter struct {
	ctx context.Context
	w   io.Writer
}

func (w interruptibleWriter) Write(p []byte) (int, error) {
	n, err := Interruptible(w.ctx, func() (int, error) { return w.w.Write(p) })
	if errors.Is(err, errBrokenPipe) {
		err = errStdoutClosed
	}
	return n, err
}

// Interruptible waits for a read or write of a standard stream until ctx ends.
// Those cannot be cancelled, so the transfer is then left to the program's exit.
func Interruptible[T any](ctx context.Context, transfer func() (T, error)) (T, error) {
	var result, none T
	done := make(chan error, 1)
	go func() {
		var err error
		result, err = transfer()
		done <- err
	}()
	select {
	case err := <-done:
		return result, err
	case <-ctx.Done():
		return none, ctx.Err()
	}
}
