package cli

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"sync"

	"github.com/mattn/go-runewidth"

	"github.com/mcpvisor/mcpvisor/adapters/approval/terminal"
)

const eraseRow = "\r\x1b[K"

// Messages is stderr. All that it prints is escaped, and it is safe for concurrent use.
type Messages struct {
	Screen

	mu     sync.Mutex
	w      io.Writer
	board  []string
	status string
	drawn  int // live rows on the screen
}

// Error says in one line what failed.
func (m *Messages) Error(text string) { m.labelled(Red, "error:", text) }

// Note says in one line what the results alone do not.
func (m *Messages) Note(text string) { m.labelled(Dim, "note:", text) }

// Done says in one line what was changed.
func (m *Messages) Done(text string) {
	if m.IsTerminal {
		m.labelled(Green, "✓", text)
	} else {
		m.Note(text)
	}
}

// Quote prints a line that a server wrote, as [Output.Quote] does.
func (m *Messages) Quote(line string) { m.print(m.quoted(hangingIndent, line)) }

// Status shows a line on a terminal until the next message. An empty one clears it.
func (m *Messages) Status(text string) {
	if m.movesCursor {
		m.redraw("", func() { m.status = m.Paint(Dim, m.cut(text, 0)) })
	}
}

// cut keeps text within one row, of which some columns are taken. It leaves room
// for the echo of Ctrl-C, which would start a row that is not erased.
func (m *Messages) cut(text string, taken int) string {
	return runewidth.Truncate(terminal.EscapeLine(text), max(1, m.Width()-1-len("^C")-taken), "…")
}

func (m *Messages) labelled(style Style, label, text string) {
	text = terminal.EscapeLine(text)
	if m.IsTerminal {
		// The indent sets a server's text apart from the next message.
		text = strings.Join(wrap(label+" "+text, m.Width()-len(hangingIndent)), "\n"+hangingIndent)
		m.print(m.Paint(style, label) + strings.TrimPrefix(text, label) + "\n")
		return
	}
	m.print(label + " " + text + "\n")
}

// hint wraps on a terminal, except lines that start with a space: those are to be copied.
func (m *Messages) hint(text string) {
	lines := strings.Split(terminal.Escape(text), "\n")
	for i, line := range lines {
		switch {
		case !m.IsTerminal, strings.HasPrefix(line, " "):
		case strings.HasPrefix(line, "\t"):
			lines[i] = hangingIndent + strings.Join(wrap(line, m.Width()-2*len(hangingIndent)), "\n"+hangingIndent+hangingIndent)
		default:
			lines[i] = strings.Join(wrap(line, m.Width()), "\n")
		}
	}
	m.print(strings.Join(lines, "\n") + "\n")
}

func (m *Messages) print(text string) { m.redraw(text, func() { m.status, m.board = "", nil }) }

// redraw erases the live rows, prints text, and draws them as change leaves them.
func (m *Messages) redraw(text string, change func()) {
	m.mu.Lock()
	defer m.mu.Unlock()
	if m.drawn > 0 {
		text = eraseRow + strings.Repeat("\x1b[A\x1b[K", m.drawn-1) + text
	}
	change()
	rows := slices.Clone(m.board)
	if m.status != "" {
		rows = append(rows, m.status)
	}
	m.drawn = len(rows)
	if text += strings.Join(rows, "\n"); text != "" {
		fmt.Fprint(m.w, text)
	}
}
