package commands

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/adapters/approval/terminal"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
)

// maxReviewed bounds a project file: no one reads more before saying yes.
const maxReviewed = 256 << 10

// reviewProject asks about each file in turn, and returns the first refusal or fault.
func reviewProject(ctx context.Context, app *cli.App, yes, revoke bool) (first error) {
	if app.ConfigFlag != "" || app.FormatFlag != "" {
		return cli.Usage(errors.New("a file named with --config needs no approval"), "Name a server, or leave out --config and --format.")
	}
	discovery := mcpvisor.Discover(".")
	files := discovery.ProjectFiles()
	if len(files) == 0 {
		app.Err.Note("no config file in this folder names a server")
	}
	for _, file := range files {
		var err error
		path, outcome := cli.ShortPath(file.Path), "is approved, until it changes"
		switch {
		case revoke:
			err, outcome = discovery.Revoke(file), "is not approved"
		case file.Err != nil:
			err = cli.Usage(file.Err, "")
		case len(file.Text()) > maxReviewed:
			err = cli.Usage(fmt.Errorf("%s is larger than the %d KiB that can be reviewed", path, maxReviewed>>10), "If you trust it, name it with --config.")
		case file.Unapproved:
			printProjectFile(app.Out, file)
			if err = confirm(ctx, app, yes, fmt.Sprintf("Let %s run these servers as you?", path)); err == nil {
				err = discovery.Approve(file)
			}
		}
		if err == nil {
			app.Err.Done(path + " " + outcome)
		} else if first != nil && !errors.Is(err, mcpvisor.ErrDenied) {
			app.Err.Error(err.Error())
		}
		if first = cmp.Or(first, err); ctx.Err() != nil {
			break
		}
	}
	return first
}

// printProjectFile masks nothing, since a mask could hide a command. It ends with
// what the loader makes of the text, which padding, escapes or aliases may disguise.
func printProjectFile(out *cli.Output, file mcpvisor.FoundConfig) {
	fmt.Fprintln(out, out.Paint(cli.Bold, terminal.EscapeLine(file.Path)))
	for line := range strings.Lines(terminal.Escape(file.Text())) {
		fmt.Fprintln(out, out.Paint(cli.Dim, "│"), strings.TrimSuffix(line, "\n"))
	}
	fmt.Fprintln(out, out.Paint(cli.Bold, "Its servers can read your environment's variables, and would run:"))
	for _, name := range serverNames(file.Config) {
		server := file.Config.Servers[name]
		e := server.Endpoint
		what := append([]string{cmp.Or(e.Command, e.URL)}, e.Args...)
		for i, word := range what {
			if word == "" || strings.ContainsAny(word, " \"") {
				what[i] = fmt.Sprintf("%q", word)
			}
		}
		out.Item(cli.Cyan, terminal.EscapeLine(name)+"  ", strings.Join(what, " ")+remarks(server))
	}
}
