// Package browser tells a browser that was opened for the user from one that a
// server drives. The guardian runs it, so it imports next to nothing.
package browser

import (
	"runtime"
	"slices"

	"github.com/mcpvisor/mcpvisor/adapters/internal/str"
)

// Opener is the entry of a spare list that also spares the user's browser. An
// opener may exit unseen, and Windows has none.
const Opener = "xdg-open"

// Known reports whether name, in lower case and without extension, is a browser's program.
func Known(name string) bool {
	return slices.Contains([]string{
		"firefox", "firefox-bin", "firefox-esr", "librewolf", "waterfox", "floorp", "zen", "zen-bin",
		"chrome", "google-chrome", "google-chrome-stable", "chromium", "chromium-browser", "brave", "brave-browser",
		"msedge", "microsoft-edge", "opera", "vivaldi", "vivaldi-bin", "epiphany", "falkon", "konqueror", "qutebrowser",
	}, name)
}

// ShowsPage reports whether a browser with these arguments was given a web
// address, and nothing that marks it as driven or as another browser's helper.
func ShowsPage(args []string) bool {
	var page bool
	for _, arg := range args {
		arg = str.Lower(arg)
		if str.HasPrefix(flag(arg), "headless", "remote-debugging", "enable-automation", "marionette", "juggler", "type=") {
			return false
		}
		page = page || str.HasPrefix(arg, "http://", "https://", "file://")
	}
	return page
}

// flag returns arg without what marks it as a flag, or nothing if it is none.
func flag(arg string) string {
	switch {
	case str.HasPrefix(arg, "--"):
		return arg[2:]
	case str.HasPrefix(arg, "-"), str.HasPrefix(arg, "/") && runtime.GOOS == "windows":
		return arg[1:]
	}
	return ""
}
