package commands

import (
	"context"
	"errors"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/adapters/homedir"
	"github.com/mcpvisor/mcpvisor/adapters/logfile"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
)

const followInterval = 100 * time.Millisecond

type logsCommand struct {
	*cli.App
	id     mcpvisor.ServerID
	lines  uint
	follow bool
}

func newLogs(app *cli.App) *cobra.Command {
	l := &logsCommand{App: app}
	cmd := &cobra.Command{
		Use:   "logs SERVER",
		Short: "Show what a server wrote to stderr",
		Long: `Show what a server wrote to stderr, under any host with this home.

Secrets were masked as it was written. No server is started.`,
		Example: `  mcpvisor logs files -n 20
  mcpvisor logs files --follow`,
		Args:              oneServer,
		ValidArgsFunction: completeNames(1, configured(app, serverNames)),
		RunE: func(cmd *cobra.Command, args []string) error {
			if l.id.Server = args[0]; !cmd.Flags().Changed("lines") {
				l.lines = ^uint(0)
			}
			return l.run(cmd.Context())
		},
	}
	cmd.Flags().UintVarP(&l.lines, "lines", "n", 0, "show only the last `N` lines")
	cmd.Flags().BoolVarP(&l.follow, "follow", "f", false, "wait for more, until Ctrl-C")
	cmd.Flags().StringVar(&l.id.Profile, "profile", "", "show the server of the profile `NAME`")
	return cmd
}

func (l *logsCommand) run(ctx context.Context) error {
	state := homedir.Default().State
	if state == "" {
		return cli.Usage(errors.New("there is no state folder"), "Set MCPVISOR_HOME.")
	}
	log := logfile.Store{Dir: filepath.Join(state, "logs")}.Reader(l.id)
	text, err := log.Next()
	if errors.Is(err, fs.ErrNotExist) {
		err = l.explainAbsence()
	}
	if err != nil {
		return err
	}
	lines := slices.Collect(strings.Lines(string(text)))
	l.print(lines[uint(len(lines))-min(uint(len(lines)), l.lines):])

	for ticks := time.Tick(followInterval); l.follow; {
		if err := l.Out.Flush(); err != nil {
			return err
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-ticks:
		}
		if text, err = log.Next(); err != nil && !errors.Is(err, fs.ErrNotExist) {
			return err
		}
		l.print(slices.Collect(strings.Lines(string(text))))
	}
	return nil
}

// explainAbsence is the only step that needs the config: a log may be from another program's.
func (l *logsCommand) explainAbsence() error {
	name := l.id.Server
	config, err := l.LoadConfig()
	server, known := config.Servers[name]
	switch {
	case l.id.Profile != "" && !l.follow:
		near := slices.DeleteFunc(nearest(name, serverNames(config)), func(other string) bool { return other == name })
		return cli.Usage(fmt.Errorf("profile %q has no log of a server %q", l.id.Profile, name), didYouMean(near))
	case l.id.Profile != "":
	case err != nil:
		return err
	case !known:
		return unknownServer(name, serverNames(config))
	case server.Endpoint.Remote():
		return cli.Usage(fmt.Errorf("server %q is remote, and so has no stderr", name), "Run 'mcpvisor doctor' to try it.")
	}
	l.Err.Note(fmt.Sprintf("server %q has written nothing to stderr yet", name))
	return nil
}

func (l *logsCommand) print(lines []string) {
	for _, line := range lines {
		if l.Out.IsTerminal {
			l.Out.Quote("", line)
		} else {
			fmt.Fprint(l.Out, line)
		}
	}
}
