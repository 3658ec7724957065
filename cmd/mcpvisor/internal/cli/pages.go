package cli

import (
	"bufio"
	"fmt"
	"regexp"
	"strings"

	"github.com/mattn/go-runewidth"
)

const (
	enterOtherScreen = "\x1b[?1049h"
	leaveOtherScreen = "\x1b[?1049l"
	clearScreen      = "\x1b[H\x1b[J"
)

var styleCode = regexp.MustCompile(`\x1b\[\d+m`)

// Pages shows one view after another. On a terminal each replaces the last, is
// cut to the height and leaves nothing in the scrollback. It must be closed.
type Pages struct{ app *App }

// Pages takes over stdout and stderr.
func (a *App) Pages() Pages {
	if a.Out.movesCursor {
		fmt.Fprint(a.Out.file, enterOtherScreen)
	}
	return Pages{a}
}

// Show prints what draw does.
func (p Pages) Show(draw func(*Output, *Messages) error) error {
	out, messages := p.app.Out, p.app.Err
	if !out.movesCursor {
		return draw(out, messages)
	}
	var text strings.Builder
	page := &Output{Writer: bufio.NewWriter(&text), Screen: out.Screen}
	if messages.IsTerminal {
		messages = &Messages{Screen: messages.Screen, w: page}
	}
	if err := draw(page, messages); err != nil {
		return err
	}
	_ = page.Flush() // a builder takes all

	fmt.Fprint(out, clearScreen)
	room, width := out.height()-2, out.Width()
	for line := range strings.Lines(text.String()) {
		if room -= 1 + max(0, runewidth.StringWidth(styleCode.ReplaceAllString(line, ""))-1)/width; room < 0 {
			fmt.Fprintln(out, out.Paint(Dim, "… a taller window shows more"))
			break
		}
		fmt.Fprint(out, line)
	}
	return out.Flush()
}

// Close gives the screen back. It writes past the buffer, which a signal has closed.
func (p Pages) Close() {
	if out := p.app.Out; out.movesCursor {
		fmt.Fprint(out.file, leaveOtherScreen)
	}
}
