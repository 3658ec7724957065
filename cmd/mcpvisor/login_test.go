//go:build linux || darwin

package main

import (
	"bufio"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor/test/authserver"
	"github.com/mcpvisor/mcpvisor/test/testserver"
)

func newOAuthUser(t *testing.T) *user {
	u := newUser(t)
	gate := authserver.Guard(t, &testserver.HTTP{}, authserver.Rules{Issuer: authserver.New(t)})
	u.write("config.yaml", fmt.Sprintf("mcp_servers: {docs: {url: %q, auth: oauth}, plain: {url: %[1]q}}", gate.URL))
	return u
}

func TestLoginOpensTheBrowserAndLogoutForgets(t *testing.T) {
	u := newOAuthUser(t)
	opened := filepath.Join(u.home, "opened")
	opener := u.write("my browser", fmt.Sprintf("#!/bin/sh\nprintf '%%s\\n' \"$@\" >%q\n", opened))
	require.NoError(t, os.Chmod(opener, 0o700))
	assert.Contains(t, u.run("call", "docs__read").stderr, "'mcpvisor login docs'")
	assert.NoFileExists(t, opened)

	login := u.command("login", "docs")
	login.Env = append(login.Env, "BROWSER="+opener)
	require.NoError(t, login.Start())
	var page []byte
	require.Eventually(t, func() bool { page, _ = os.ReadFile(opened); return len(page) > 0 }, patience, 5*time.Millisecond)
	resp, err := http.Get(strings.TrimSpace(string(page)))
	require.NoError(t, err)
	require.NoError(t, resp.Body.Close())
	done := login.finish()
	require.Zero(t, done.code, done.stderr)
	assert.Contains(t, done.stderr, string(page))
	assert.Empty(t, done.stdout)

	assert.Equal(t, "k", u.run("call", "docs__read", `{"key":"k"}`).stdout)
	assert.Zero(t, u.run("logout", "docs").code)
	assert.Equal(t, 1, u.run("call", "docs__read").code)
}

func TestLoginTakesAPastedAddress(t *testing.T) {
	u := newOAuthUser(t)
	login := u.command("login", "docs", "--no-browser")
	login.Stderr = nil
	screen, err := login.StderrPipe()
	require.NoError(t, err)
	keys, err := login.StdinPipe()
	require.NoError(t, err)
	require.NoError(t, login.Start())
	for lines := bufio.NewScanner(screen); lines.Scan(); {
		if page := strings.TrimSpace(lines.Text()); strings.HasPrefix(page, "http") {
			req, err := http.NewRequest(http.MethodGet, page, nil)
			require.NoError(t, err)
			resp, err := http.DefaultTransport.RoundTrip(req)
			require.NoError(t, err)
			require.NoError(t, resp.Body.Close())
			fmt.Fprintf(keys, "\n%s\r\n", resp.Header.Get("Location"))
		}
	}
	require.Zero(t, login.finish().code)
	assert.Zero(t, u.run("call", "docs__read").code)
}

func TestLoginNamesTheServersThatUseOAuth(t *testing.T) {
	u := newOAuthUser(t)
	for _, args := range [][]string{{"login", "doc"}, {"logout", "plain"}} {
		done := u.run(args...)
		assert.Equal(t, 2, done.code)
		assert.Contains(t, done.stderr, "These use OAuth: docs")
	}
}
