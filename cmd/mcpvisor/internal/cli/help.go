package cli

import (
	"fmt"
	"regexp"
	"slices"
	"strings"

	"github.com/mattn/go-runewidth"
)

var (
	// helpEntry is a command or a flag, and its description.
	helpEntry = regexp.MustCompile(`^( +\S.*?  +)(\S.*)$`)
	indented  = regexp.MustCompile(`(?m)^[ \t]`)
)

// Help prints a command's description and usage. On a terminal the headings are
// bold, and prose and descriptions are wrapped; examples stay as they are typed.
func (o *Output) Help(description, usage string) {
	if !o.IsTerminal {
		fmt.Fprint(o, description, "\n\n", usage)
		return
	}
	for paragraph := range strings.SplitSeq(strings.TrimSpace(description), "\n\n") {
		if !indented.MatchString(paragraph) && o.Width() < 80 {
			paragraph = strings.Join(wrap(paragraph, o.Width()), "\n")
		}
		fmt.Fprint(o, paragraph, "\n\n")
	}
	var sections []string
	for section := range strings.SplitSeq(strings.TrimSuffix(usage, "\n"), "\n\n") {
		sections = append(sections, o.helpSection(strings.Split(section, "\n")))
	}
	fmt.Fprintln(o, strings.Join(sections, "\n\n"))
}

// helpSection puts every description below its entry if one has too little room beside it.
func (o *Output) helpSection(lines []string) string {
	const belowIndent = "\n        "
	width := o.Width()
	below := slices.ContainsFunc(lines, func(line string) bool {
		entry := helpEntry.FindStringSubmatch(line)
		return entry != nil && len(entry[1]) > width/2 && runewidth.StringWidth(line) > width
	})
	for i, line := range lines {
		switch entry := helpEntry.FindStringSubmatch(line); {
		case strings.HasSuffix(line, ":"):
			lines[i] = o.Paint(Bold, line)
		case entry != nil && below:
			lines[i] = strings.TrimRight(entry[1], " ") + belowIndent + strings.Join(wrap(entry[2], width-len(belowIndent)+1), belowIndent)
		case entry != nil:
			lines[i] = entry[1] + strings.Join(wrap(entry[2], width-len(entry[1])), "\n"+strings.Repeat(" ", len(entry[1])))
		case !strings.HasPrefix(line, " "):
			lines[i] = strings.Join(wrap(line, width), "\n")
		}
	}
	return strings.Join(lines, "\n")
}
