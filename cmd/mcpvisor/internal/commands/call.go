package commands

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"os"
	"slices"
	"unicode/utf8"

	"github.com/spf13/cobra"
	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/adapters/approval/terminal"
	"github.com/mcpvisor/mcpvisor/cmd/mcpvisor/internal/cli"
)

type callCommand struct {
	*cli.App
	asJSON, yes bool

	config  mcpvisor.Config
	board   *cli.Board
	refused bool // at the question
}

func newCall(app *cli.App) *cobra.Command {
	c := &callCommand{App: app}
	cmd := &cobra.Command{
		Use:   "call TOOL [KEY=VALUE... | JSON | -]",
		Short: "Call one tool, starting only its server",
		Long: `Call one tool, starting only its server.

TOOL is a name from 'mcpvisor tools', with or without its "mcp__".

Each VALUE gets the type that the tool's schema gives its KEY. For an array,
repeat the key or write JSON. Or give all arguments as one JSON object, which is
sent unchecked, or - to read that from stdin.`,
		Example: `  mcpvisor call files__read_text_file path=go.mod head=3
  mcpvisor call files__read_multiple_files paths=go.mod paths=go.sum
  mcpvisor call files__read_text_file '{"path":"go.mod"}'
  mcpvisor call files__write_file - --yes < arguments.json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) == 0 {
				return errors.New("call takes a tool, and then its arguments")
			}
			return checkForm(args[1:])
		},
		ValidArgsFunction: completeCall(app),
		RunE:              func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0], args[1:]) },
	}
	cmd.Flags().BoolVar(&c.asJSON, "json", false, "print the server's result unchanged")
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "approve the call without asking")
	return cmd
}

func (c *callCommand) run(ctx context.Context, typed string, rest []string) (err error) {
	if c.config, err = c.LoadConfig(); err != nil {
		return err
	}
	var arguments []byte
	if len(rest) == 1 && isJSONForm(rest[0]) {
		if arguments, err = readArguments(ctx, rest[0], c.config.Settings.WithDefaults().Limits.MessageBytes); err != nil {
			return cli.Usage(err, "")
		}
	}
	return c.WithHost(c.config, func(host *mcpvisor.Host) error {
		name := catalogName(typed)
		result, err := c.call(ctx, host, name, arguments, rest)
		if refusal, ok := errors.AsType[*mcpvisor.RPCError](err); ok && len(refusal.Data) > 0 && string(refusal.Data) != "null" {
			return fmt.Errorf("%w; data: %s", err, refusal.Data)
		}
		switch {
		case errors.Is(err, mcpvisor.ErrUnknownTool):
			return cli.Usage(fmt.Errorf("there is no tool %q", typed), suggest(typed, host))
		case c.refused && errors.Is(err, mcpvisor.ErrDenied): // the library's words are for a model
			return declined(name + " did not run: you did not approve it")
		case ctx.Err() != nil && errors.Is(err, mcpvisor.ErrOutcomeUnknown):
			return cli.Reword(err, name+" was interrupted, and may have run; check its effect before calling it again")
		case err != nil:
			return err
		case c.asJSON:
			c.Out.Result(string(result.Raw) + "\n")
		default:
			c.Out.Result(host.RenderWhole(name, result))
		}
		if result.IsError {
			return fmt.Errorf("%s reported an error", name)
		}
		return nil
	})
}

// call makes arguments of the pairs if it has none. It gives up at the server's first failure to start.
func (c *callCommand) call(ctx context.Context, host *mcpvisor.Host, name string, arguments []byte, pairs []string) (result *mcpvisor.Result, err error) {
	untilFailure, giveUp := context.WithCancel(ctx)
	defer giveUp()
	var stop func()
	c.board, stop = showStarts(ctx, c.App, host, giveUp)
	defer stop()

	if arguments == nil {
		arguments, err = c.typeArguments(untilFailure, host, name, pairs)
	}
	if err == nil {
		c.Err.Status("Calling " + name + "…")
		result, err = host.Call(untilFailure, name, arguments, mcpvisor.CallApprover(mcpvisor.ApproverFunc(c.approve)), mcpvisor.OnProgress(c.showProgress))
		c.Err.Status("")
	}
	unsent := !errors.Is(err, mcpvisor.ErrOutcomeUnknown) && (errors.Is(err, mcpvisor.ErrUnavailable) || errors.Is(err, context.Canceled))
	if unsent && ctx.Err() == nil {
		for _, server := range host.Status() {
			if server.Reason != "" && !atEase(server.State) {
				reportFailure(c.App, name+" did not run: ", server)
				c.Err.Note(nextStep(server))
				return nil, cli.ErrReported
			}
		}
	}
	return result, err
}

// typeArguments looks at the live list before it blames the user, if that needs no one's approval.
func (c *callCommand) typeArguments(ctx context.Context, host *mcpvisor.Host, name string, pairs []string) ([]byte, error) {
	for checked := false; ; checked = true {
		var arguments []byte
		tool, err := host.Tool(ctx, name)
		if err == nil {
			arguments, err = argumentsFor(tool, pairs)
		} else if !errors.Is(err, mcpvisor.ErrUnknownTool) {
			return nil, err
		}
		if err == nil || checked {
			return arguments, err
		}
		servers := host.Status()
		cached := slices.IndexFunc(servers, func(s mcpvisor.Status) bool { return s.Cache == "hit" && s.Starts == 0 })
		if cached < 0 || !c.config.Servers[servers[cached].Server].Policy.Trust.Full() {
			return nil, err
		}
		if err := host.Reconnect(ctx, servers[cached].Server); err != nil {
			return nil, err
		}
	}
}

// readArguments refuses empty input, which is more often a broken pipeline than a wish.
func readArguments(ctx context.Context, given string, limit int) (arguments []byte, err error) {
	if arguments = []byte(given); given == "-" {
		text := transform.NewReader(os.Stdin, unicode.BOMOverride(transform.Nop))
		arguments, err = cli.Interruptible(ctx, func() ([]byte, error) { return io.ReadAll(io.LimitReader(text, int64(limit)+1)) })
	}
	switch {
	case err != nil:
		return nil, fmt.Errorf("reading the arguments: %w", err)
	case len(arguments) > limit:
		return nil, fmt.Errorf("the arguments are larger than %d bytes (settings.limits.message_mb)", limit)
	case !utf8.Valid(arguments) || bytes.IndexByte(arguments, 0) >= 0:
		return nil, errors.New("the arguments are not text in UTF-8, or in UTF-16 with a byte-order mark; send them as UTF-8")
	case len(bytes.TrimSpace(arguments)) == 0:
		return nil, errors.New("the arguments are empty; for none, leave them out or send {}")
	}
	return arguments, nil
}

func (c *callCommand) approve(ctx context.Context, req mcpvisor.ApprovalRequest) (mcpvisor.Decision, error) {
	if c.yes {
		return mcpvisor.AllowOnce, nil
	}
	c.Err.Status("")
	defer c.board.Hide()()
	decision, err := terminal.New().Approve(ctx, req)
	if errors.Is(err, terminal.ErrNoTerminal) {
		err = fmt.Errorf("%w. Pass --yes to approve this call", terminal.ErrNoTerminal)
	}
	c.refused = err == nil && decision == mcpvisor.Deny
	return decision, err
}

func (c *callCommand) showProgress(p mcpvisor.Progress) {
	if p.Total > 0 {
		c.Err.Status(fmt.Sprintf("%3.0f%% %s", 100*p.Done/p.Total, p.Message))
	} else {
		c.Err.Status(fmt.Sprintf("%g %s", p.Done, p.Message))
	}
}
