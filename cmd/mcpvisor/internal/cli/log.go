package cli

import (
	"context"
	"log/slog"
	"slices"
	"time"
)

// Logger prints a host's warnings or, with --verbose, its whole log.
func (a *App) Logger() *slog.Logger {
	return slog.New(logHandler{to: a.Err, verbose: a.Verbose, level: slog.LevelDebug})
}

// HostLogger is Logger for a command that reports the servers' warnings itself.
func (a *App) HostLogger() *slog.Logger {
	return slog.New(logHandler{to: a.Err, verbose: a.Verbose, level: slog.LevelDebug, hostOnly: true})
}

// ServiceLogger prints the log of a command that runs until it is stopped: for a
// person on a terminal, and else as key=value pairs.
func (a *App) ServiceLogger() *slog.Logger {
	level := slog.LevelInfo
	if a.Verbose {
		level = slog.LevelDebug
	}
	if !a.Err.IsTerminal {
		return slog.New(slog.NewTextHandler(a.Err.w, &slog.HandlerOptions{Level: level}))
	}
	return slog.New(logHandler{to: a.Err, verbose: true, level: level})
}

// A logHandler prints the host's log for a person: "warning: files: what happened".
type logHandler struct {
	to *Messages
	// verbose shows all from level up, and not only the warnings that no command reports.
	verbose bool
	level   slog.Level
	// hostOnly leaves out the warnings about any one server.
	hostOnly bool
	attrs    []slog.Attr
}

func (h logHandler) Enabled(_ context.Context, level slog.Level) bool {
	// The host's errors also come back from Close.
	return h.verbose && level >= h.level || level == slog.LevelWarn
}

func (h logHandler) WithGroup(string) slog.Handler { return h }

func (h logHandler) WithAttrs(attrs []slog.Attr) slog.Handler {
	h.attrs = slices.Concat(h.attrs, attrs)
	return h
}

func (h logHandler) Handle(_ context.Context, record slog.Record) error {
	who, what, details := "", record.Message, ""
	for _, attr := range slices.Concat(h.attrs, slices.Collect(record.Attrs)) {
		value := attr.Value.Resolve().String()
		if value == "" {
			continue
		}
		switch attr.Key {
		case "server":
			if h.hostOnly && !h.verbose {
				return nil
			}
			who = value + ": "
		case "warning":
			what = value
		case "reason":
			if !h.verbose {
				return nil // a change of state, whose cause the command reports itself
			}
			fallthrough
		case "error":
			what += ": " + value
		default:
			details += " " + attr.Key + "=" + value
		}
	}
	style, label := Dim, record.Time.Format(time.TimeOnly+".000")
	if record.Level >= slog.LevelWarn {
		style, label = Yellow, "warning:"
	}
	h.to.labelled(style, label, who+what+details)
	return nil
}
