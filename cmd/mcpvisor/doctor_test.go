//go:build linux || darwin

package main

import (
	"context"
	"encoding/json"
	"fmt"
	"io"
	"log"
	"log/slog"
	"maps"
	"net"
	"net/http"
	"net/http/httptest"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"syscall"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/test/testserver"
)

// findings returns "stage problem" for each server's failure, and then for its warnings.
func findings(t *testing.T, output string) map[string]string {
	var diagnoses []mcpvisor.Diagnosis
	require.NoError(t, json.Unmarshal([]byte(output), &diagnoses), output)
	found := map[string]string{}
	for _, d := range diagnoses {
		text := "ok"
		if f := d.Failure; f != nil {
			text = fmt.Sprint(f.Stage, " ", f.Problem)
			assert.NotEmpty(t, f.Cause, d.Server)
			assert.NotEmpty(t, f.Fix, d.Server)
		}
		for _, w := range d.Warnings {
			text += fmt.Sprint(", ", w.Problem)
		}
		found[d.Server] = text
	}
	return found
}

func TestDoctorOnLocalServers(t *testing.T) {
	u := newUser(t)
	u.add("crashes", "", testserver.Options{ExitAtStart: true})
	u.add("refuses", "", testserver.Options{OnHandshake: testserver.Refuse})
	u.add("noisy", "", testserver.Options{Banner: []byte("Listening…\n")})
	u.add("schema", "", testserver.Options{ExtraTools: []string{`{"name":"far","inputSchema":{"properties":{"a":{"$ref":"other.json"}}}}`, `{"name":1}`}})
	got := u.run("doctor", "--json")
	assert.Equal(t, outcome{1, got.stdout, "error: 2 of 5 servers failed\n"}, got)
	assert.Equal(t, map[string]string{
		"files": "ok", "crashes": "handshake exited", "refuses": "handshake bad-answer", "noisy": "ok, stdout-noise", "schema": "ok, flawed-tool, refused-schema",
	}, findings(t, got.stdout))
	assert.Contains(t, got.stdout, "openai-strict")
	assert.Len(t, u.ledger.Entries("start"), 5)
	u.assertServersGone()
	assert.NoDirExists(t, filepath.Join(u.home, "cache"))

	got = u.run("doctor", "crashes")
	assert.Regexp(t, `^✗ crashes  failed at handshake\n   cause .*exit status 3.*\n   │ .*cannot log in.*\n   fix .*mcpvisor logs crashes.*\n$`, got.stdout)
	assert.Zero(t, u.run("doctor", "files", "noisy").code)
}

func TestDoctorOnEntriesAndRemoteServers(t *testing.T) {
	u := newUser(t)
	sound := &testserver.HTTP{}
	web := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		switch r.URL.Path {
		case "/page":
			_, _ = io.WriteString(w, "<html>Welcome</html>")
		case "/locked":
			w.WriteHeader(http.StatusUnauthorized)
		case "/mcp":
			sound.ServeHTTP(w, r)
		default:
			http.NotFound(w, r)
		}
	}))
	defer web.Close()
	unlisted := &testserver.HTTP{}
	unlisted.Intercept(func(w http.ResponseWriter, _ *http.Request, method string, serve func(http.ResponseWriter)) {
		if method == "tools/list" {
			w.WriteHeader(http.StatusInternalServerError)
			return
		}
		serve(w)
	})
	broken := httptest.NewServer(unlisted)
	defer broken.Close()

	u.write("config.yaml", strings.NewReplacer("WEB", web.URL, "BROKEN", broken.URL).Replace(`mcp_servers:
  sound: {url: WEB/mcp}
  off: {command: nothing, enabled: false}
  empty: {args: [a], required: true}
  address: {url: "ftp://127.0.0.1"}
  unset: {url: WEB/mcp, headers: {Authorization: "${TOKEN}"}}
  missing: {command: no-such-program, env: {A: "${UNSET}"}}
  folder: {command: /bin/sh, cwd: /no/such/folder}
  silent: {command: /bin/sh, args: [-c, "echo Usage; exec sleep 60"], connect_timeout: 1s, stop_timeout: 100ms}
  package: {command: /bin/sh, args: [-c, "echo npm error code E404 >&2; exit 1"]}
  secret: {command: /bin/sh, args: [-c, "echo $API_KEY >&2"], env: {API_KEY: hunter2hunter2}}
  page: {url: WEB/page}
  path: {url: WEB/other}
  locked: {url: WEB/locked}
  login: {url: WEB/locked, auth: oauth}
  unlisted: {url: BROKEN}
`))
	got := u.run("doctor", "--json")
	found := findings(t, got.stdout)
	found["silent"] = strings.TrimSuffix(found["silent"], ", stdout-noise") // a loaded machine may not get that far
	assert.Equal(t, map[string]string{
		"sound": "ok", "off": "ok", "empty": "config bad-entry", "address": "config bad-entry", "unset": "variables bad-variable",
		"missing": "launch missing-command, bad-variable", "folder": "launch not-launched", "silent": "handshake no-answer",
		"package": "launch missing-package", "secret": "handshake exited", "page": "handshake web-page", "path": "handshake not-mcp",
		"locked": "connect bad-credentials", "login": "connect login-needed", "unlisted": "listing bad-answer",
	}, found)
	assert.NotContains(t, got.stdout, "hunter2")
}

func TestDoctorPinsNothingAndNamesWhatIsWithheld(t *testing.T) {
	u := newUser(t)
	u.add("files", "untrusted", testserver.Options{ToolsFile: u.write("tools", "")})
	assert.Zero(t, u.run("doctor").code)
	u.write("tools", `{"name":"first"}`)
	assert.Contains(t, u.run("tools").stdout, "first")
	u.write("tools", `{"name":"second"}`)
	assert.Regexp(t, "^! files  2 tools.*\n.*withheld.*mcp__files__second\n.*`mcpvisor trust files`.\n$", u.run("doctor").stdout)
}

func TestDoctorAsALibraryCall(t *testing.T) {
	u := newUser(t)
	secure := httptest.NewUnstartedServer(http.NotFoundHandler())
	secure.Config.ErrorLog = log.New(io.Discard, "", 0)
	secure.StartTLS()
	defer secure.Close()
	only := func(endpoint mcpvisor.Endpoint, option mcpvisor.Option) mcpvisor.Diagnosis {
		config := mcpvisor.Config{Servers: map[string]mcpvisor.Server{"a": {Endpoint: endpoint}}}
		all := slices.Collect(mcpvisor.Doctor(t.Context(), config, option, mcpvisor.InMemory(), mcpvisor.WithLogger(slog.New(slog.DiscardHandler))))
		require.Len(t, all, 1)
		return all[0]
	}
	offline := &http.Client{Transport: &http.Transport{DialContext: func(context.Context, string, string) (net.Conn, error) { return nil, syscall.ECONNREFUSED }}}
	assert.EqualValues(t, "unreachable", only(mcpvisor.Endpoint{URL: secure.URL}, mcpvisor.WithHTTPClient(offline)).Failure.Problem)
	assert.EqualValues(t, "bad-certificate", only(mcpvisor.Endpoint{URL: secure.URL}, mcpvisor.InMemory()).Failure.Problem)
	unguarded := only(testserver.Options{}.Endpoint(), mcpvisor.WithGuardianHelper(filepath.Join(u.home, "missing")))
	require.Len(t, unguarded.Warnings, 1)
	assert.EqualValues(t, "unguarded", unguarded.Warnings[0].Problem)
}

func TestDoctorRunsNothingUnapproved(t *testing.T) {
	u := newUser(t)
	require.NoError(t, os.Rename(filepath.Join(u.home, "config.yaml"), filepath.Join(u.home, "mcpvisor.yaml")))
	u.write("config.yaml", "mcp_servers: {}")
	p := u.command("doctor")
	p.Dir = u.home
	assert.Contains(t, p.finish().stderr, "is not approved")
	assert.Empty(t, u.ledger.Entries("start"))
}

func TestAMistypedServerGetsASuggestion(t *testing.T) {
	u := newUser(t)
	for _, command := range []string{"doctor", "logs", "remove", "trust", "login", "logout", "import --from " + filepath.Join(u.home, "config.yaml")} {
		got := u.run(append(strings.SplitN(command, " ", 3), "filse")...)
		assert.Equal(t, 2, got.code, command)
		assert.Contains(t, got.stderr, "\nDid you mean this?\n\tfiles\n")
	}
	u.add("db", "", testserver.Options{})
	assert.Equal(t, strings.Join(slices.Sorted(maps.Keys(u.servers)), "\n")+"\n:4\n", u.run("__complete", "logs", "").stdout)
	assert.Equal(t, "files\n:4\n", u.run("__complete", "doctor", "db", "").stdout)
}
