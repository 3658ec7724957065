package cli

import (
	"os"

	"golang.org/x/term"
)

// A Style is a terminal's code for a way to draw text.
type Style string

// The styles.
const (
	Bold   Style = "1"
	Dim    Style = "2"
	Red    Style = "31"
	Green  Style = "32"
	Yellow Style = "33"
	Cyan   Style = "36"
)

// StdinIsTerminal reports whether a person, and not a program, is at stdin.
func StdinIsTerminal() bool { return term.IsTerminal(int(os.Stdin.Fd())) }

// A Screen says what a stream can show.
type Screen struct {
	IsTerminal bool

	file                *os.File
	fd                  int
	movesCursor, colour bool
}

func screenOf(file *os.File) Screen {
	s := Screen{file: file, fd: int(file.Fd())}
	s.IsTerminal = term.IsTerminal(s.fd)
	s.movesCursor = s.IsTerminal && os.Getenv("TERM") != "dumb" && enableSequences(file)
	s.colour = s.movesCursor && os.Getenv("NO_COLOR") == ""
	return s
}

// Width is the terminal's present width, or 80 if it has none.
func (s Screen) Width() int {
	if width, _, err := term.GetSize(s.fd); err == nil && width > 0 {
		return width
	}
	return 80
}

func (s Screen) height() int {
	if _, height, err := term.GetSize(s.fd); err == nil && height > 0 {
		return height
	}
	return 24
}

// Paint styles text, if the screen shows colour.
func (s Screen) Paint(style Style, text string) string {
	if !s.colour || style == "" || text == "" {
		return text
	}
	return "\x1b[" + string(style) + "m" + text + "\x1b[0m"
}
