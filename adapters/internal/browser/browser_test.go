package browser_test

import (
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/mcpvisor/mcpvisor/adapters/internal/browser"
)

func TestShowsPage(t *testing.T) {
	for line, want := range map[string]bool{
		"":                                  false,
		"--new-window":                      false,
		"--single-argument HTTPS://a.test":  true,
		"headless.html file:///a":           true,
		"https://a.test --Headless=new":     false,
		"-marionette http://a.test":         false,
		"--type=renderer http://a.test":     false,
		"/headless/.profile http://a.test/": runtime.GOOS != "windows", // a path or a flag
	} {
		assert.Equal(t, want, browser.ShowsPage(strings.Fields(line)), line)
	}
}
