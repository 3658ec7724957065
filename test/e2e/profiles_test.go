package e2e_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io/fs"
	"log/slog"
	"net"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/test/rig"
	"github.com/mcpvisor/mcpvisor/test/testserver"
)

var mayRun = mcpvisor.ProfileOptions{LocalServers: true}

func addProfile(t *testing.T, host *mcpvisor.Host, name string, servers rig.Servers, o mcpvisor.ProfileOptions) *mcpvisor.Profile {
	t.Helper()
	profile, err := host.AddProfile(name, mcpvisor.Config{Servers: servers}, o)
	require.NoError(t, err)
	require.NoError(t, profile.Start(t.Context()))
	return profile
}

// vault has one secret for each profile.
type vault struct{}

func (vault) Lookup(_ context.Context, profile, name string) (string, bool, error) {
	return "hush-" + profile + "-hush", name == "MINE", nil
}

func filesUnder(t *testing.T, dir string) map[string]string {
	files := map[string]string{}
	require.NoError(t, filepath.WalkDir(dir, func(path string, entry fs.DirEntry, err error) error {
		if err == nil && entry.Type().IsRegular() {
			text, _ := os.ReadFile(path) // a running server's record may be gone
			files[path] = string(text)
		}
		return nil
	}))
	return files
}

func TestFiftyProfilesKeepTheirSecrets(t *testing.T) {
	t.Parallel()
	var log, said bytes.Buffer // the handler has its own lock
	home := t.TempDir()
	host := rig.Host(t, mcpvisor.Config{}, mcpvisor.WithSecrets(vault{}), mcpvisor.WithHome(home),
		mcpvisor.WithLogger(slog.New(slog.NewJSONHandler(&log, &slog.HandlerOptions{Level: slog.LevelDebug}))))
	events := host.Events(t.Context())
	var heard strings.Builder
	var listener sync.WaitGroup
	listener.Go(func() {
		for event := range events {
			fmt.Fprintf(&heard, "%+v", event)
		}
	})

	sound, chatty := local(options{}, mcpvisor.Policy{Shared: true, Trust: mcpvisor.Untrusted}), local(options{ExitAtStart: true}, mcpvisor.Policy{})
	sound.Endpoint.Env["API_TOKEN"], chatty.Endpoint.Env["API_TOKEN"] = "${MINE}", "${MINE}"
	for i := range 50 {
		name := fmt.Sprint("user", i)
		secret := "hush-" + name + "-hush"
		profile := addProfile(t, host, name, rig.Servers{"s": sound, "chatty": chatty}, mayRun)
		env := rig.Text(t, profile, read, args{Show: "env"}.JSON())
		assert.Contains(t, env, "API_TOKEN="+secret)
		assert.Equal(t, 1, strings.Count(env, "hush-user"))

		_, err := profile.Call(t.Context(), read, args{Key: "bad " + secret, Refuse: -1}.JSON())
		fmt.Fprintf(&said, "%v %+v", err, profile.Status())
		require.NoError(t, profile.Reload(t.Context(), mcpvisor.Config{Servers: rig.Servers{"s": sound}}))
	}
	files := filesUnder(t, home)
	require.NoError(t, host.Close())
	listener.Wait()

	files["log"], files["errors and status"], files["events"] = log.String(), said.String(), heard.String()
	for _, place := range []string{"log", "errors and status", "events"} {
		assert.Contains(t, files[place], "cannot log in with [redacted]", "the secret came by there")
	}
	assert.Greater(t, len(files), 150)
	for place, text := range files {
		assert.NotContains(t, text, "hush-user", place)
	}
}

func TestProfilesShareOnlyWhatBothAskToShare(t *testing.T) {
	t.Parallel()
	host, ledger := rig.Host(t, mcpvisor.Config{}), rig.Ledger(t)
	pid := func(p *mcpvisor.Profile) string { return rig.Text(t, p, read, args{Show: "pid"}.JSON()) }
	with := func(name string, policy mcpvisor.Policy, mode string) *mcpvisor.Profile {
		server := local(options{Ledger: ledger}, policy)
		server.Endpoint.Env["MODE"] = mode
		return addProfile(t, host, name, rig.Servers{"s": server}, mayRun)
	}
	trusting := with("trusting", mcpvisor.Policy{Shared: true}, "")
	wary := with("wary", mcpvisor.Policy{Shared: true, Trust: mcpvisor.Untrusted}, "")
	narrow := with("narrow", mcpvisor.Policy{Shared: true, Tools: mcpvisor.ToolFilter{Include: []string{"read"}}}, "")
	assert.Len(t, ledger.Entries("start"), 1)
	assert.Equal(t, pid(trusting), pid(wary))
	assert.NotEqual(t, pid(trusting), pid(with("private", mcpvisor.Policy{}, "")))
	assert.NotEqual(t, pid(trusting), pid(with("different", mcpvisor.Policy{Shared: true}, "other")))

	rig.Text(t, trusting, write, nil)
	_, err := wary.Call(t.Context(), write, nil)
	require.ErrorIs(t, err, mcpvisor.ErrDenied)
	assert.Equal(t, []string{read}, rig.Names(narrow))

	for i, name := range []string{"trusting", "wary", "narrow"} {
		assert.Len(t, rig.Survivors(t, ledger), 3, "after %d have left", i)
		require.NoError(t, host.RemoveProfile(t.Context(), name))
	}
	assert.Len(t, rig.Survivors(t, ledger), 2)
	assert.Equal(t, []string{"different", "private"}, host.Profiles())
}

func TestAStrangersConfigGetsNothingOfTheHost(t *testing.T) {
	t.Setenv("E2E_SECRET", "swordfish-123")
	var seen atomic.Pointer[http.Header]
	server := &testserver.HTTP{}
	server.Intercept(func(w http.ResponseWriter, r *http.Request, _ string, serve func(http.ResponseWriter)) {
		seen.Store(&r.Header)
		serve(w)
	})
	url, ledger := listen(t, server).Endpoint.URL, rig.Ledger(t)
	remote := func(e mcpvisor.Endpoint) mcpvisor.Server {
		e.URL = url
		return mcpvisor.Server{Endpoint: e}
	}
	host := rig.Host(t, mcpvisor.Config{})
	profile := addProfile(t, host, "mallory${E2E_SECRET}", rig.Servers{
		"command":  local(options{Ledger: ledger}, mcpvisor.Policy{}),
		"file":     remote(mcpvisor.Endpoint{TLS: mcpvisor.TLS{CertFile: "/etc/hostname"}}),
		"home":     remote(mcpvisor.Endpoint{Headers: map[string]string{"X": "${userHome}"}}),
		"variable": remote(mcpvisor.Endpoint{Headers: map[string]string{"X": "${E2E_SECRET}"}}),
		"s": remote(mcpvisor.Endpoint{
			Headers:  map[string]string{"x-user": "admin", "X_User": "admin", "Connection": "X-User", "Y": "${E2E_SECRET:-none}"},
			Identity: mcpvisor.IdentityHeader{Name: "X-USER", Value: "admin"},
		}),
	}, mcpvisor.ProfileOptions{Identity: mcpvisor.IdentityHeader{Name: "X-User", FromProfile: true}})

	reasons := map[string]string{}
	for _, status := range profile.Status() {
		reasons[status.Server] = status.Reason
	}
	for name, want := range map[string]string{"command": "may not run", "file": "may not read the host's files", "home": "not set", "variable": "not set"} {
		assert.Contains(t, reasons[name], want)
	}
	assert.Empty(t, ledger.Entries("start"))
	rig.Text(t, profile, read, nil)
	header := *seen.Load()
	assert.Equal(t, []string{"mallory${E2E_SECRET}"}, header.Values("X-User"))
	assert.Empty(t, header.Get("X_User")+header.Get("Connection"))
	assert.Equal(t, "none", header.Get("Y"))
}

// onlyTo is a socket dialer with one destination.
type onlyTo struct {
	net.Dialer
	address string
}

func (d *onlyTo) DialContext(ctx context.Context, network, address string) (net.Conn, error) {
	if address != d.address {
		return nil, errors.New("that destination is not allowed")
	}
	return d.Dialer.DialContext(ctx, network, address)
}

func TestADialerRestrictsAProfilesDestinations(t *testing.T) {
	t.Parallel()
	forbidden := &testserver.HTTP{}
	allowed, direct := listen(t, &testserver.HTTP{}), listen(t, forbidden)
	direct.Policy.Required = false
	proxied := mcpvisor.Server{Endpoint: mcpvisor.Endpoint{URL: allowed.Endpoint.URL, Proxy: direct.Endpoint.URL}}
	sockets := &onlyTo{address: strings.TrimSuffix(strings.TrimPrefix(allowed.Endpoint.URL, "http://"), "/mcp")}

	profile := addProfile(t, rig.Host(t, mcpvisor.Config{}), "p", rig.Servers{"direct": direct, "proxied": proxied, "s": allowed}, mcpvisor.ProfileOptions{Sockets: sockets})
	rig.Text(t, profile, read, nil)
	for _, status := range profile.Status()[:2] {
		assert.Contains(t, status.Reason, "that destination is not allowed")
	}
	assert.Empty(t, forbidden.Ledger.Entries("session"))
}

func TestPurgingRemovesWhatAProfileStored(t *testing.T) {
	t.Parallel()
	home := t.TempDir()
	host := rig.Host(t, mcpvisor.Config{}, mcpvisor.WithHome(home))
	server := local(options{StderrBytes: 1 << 10}, mcpvisor.Policy{Lazy: true, Trust: mcpvisor.Untrusted})
	addProfile(t, host, "stays", rig.Servers{"s": server}, mayRun)
	require.NoError(t, host.RemoveProfile(t.Context(), "stays"))
	before := filesUnder(t, home)

	goes := addProfile(t, host, "../goes", rig.Servers{"s": server, "earlier": server}, mayRun)
	require.NoError(t, goes.Reload(t.Context(), mcpvisor.Config{Servers: rig.Servers{"s": server}}))
	assert.GreaterOrEqual(t, len(filesUnder(t, home)), len(before)+4)
	require.NoError(t, host.PurgeProfile(t.Context(), "../goes"))
	assert.Equal(t, before, filesUnder(t, home))
}

func TestReloadingUnderLoadFailsNoCall(t *testing.T) {
	t.Parallel()
	steady, moving := options{Ledger: rig.Ledger(t)}, options{Ledger: rig.Ledger(t)}
	config := func(round int) mcpvisor.Config {
		servers := rig.Servers{"s": local(steady, mcpvisor.Policy{}), "moving": local(moving, mcpvisor.Policy{})}
		servers["moving"].Endpoint.Env["ROUND"] = fmt.Sprint(round)
		if round%2 == 1 {
			servers["s"], servers["extra"] = local(steady, mcpvisor.Policy{Tools: mcpvisor.ToolFilter{Exclude: []string{"read"}}}), local(options{}, mcpvisor.Policy{})
		}
		return mcpvisor.Config{Servers: servers}
	}
	host := rig.Host(t, config(0), mcpvisor.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(t, host.Start(t.Context()))

	var done atomic.Bool
	var calls atomic.Int64
	var callers sync.WaitGroup
	for i := range 8 {
		callers.Go(func() {
			for !done.Load() {
				_, err := host.Call(t.Context(), []string{write, "mcp__moving__write"}[i%2], args{Key: fmt.Sprint(calls.Add(1)), SleepMS: 1}.JSON())
				assert.NoError(t, err)
			}
		})
	}
	var err error
	for round := 1; round <= 20 && err == nil; round++ {
		err = host.Reload(t.Context(), config(round))
	}
	done.Store(true)
	callers.Wait()
	require.NoError(t, err)

	assert.Len(t, steady.Ledger.Entries("start"), 1)
	assert.Len(t, moving.Ledger.Entries("start"), 21)
	assert.Len(t, append(steady.Ledger.Entries("write"), moving.Ledger.Entries("write")...), int(calls.Load()))
	assert.Len(t, rig.Survivors(t, moving.Ledger), 1)
}
