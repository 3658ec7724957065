package e2e_test

import (
	"context"
	"errors"
	"net"
	"net/http"
	"net/url"
	"os"
	"runtime"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/test/authserver"
	"github.com/mcpvisor/mcpvisor/test/rig"
	"github.com/mcpvisor/mcpvisor/test/testserver"
)

func TestOAuthWorksOverEveryTransport(t *testing.T) {
	t.Parallel()
	for name, server := range map[string]*testserver.HTTP{"sessions": {}, "stateless": {Options: options{Stateless: true}}, "old SSE": {OldSSE: true}} {
		t.Run(name, func(t *testing.T) {
			r := realmOf(t, server)
			host := r.host()
			assert.Equal(t, mcpvisor.NeedsLogin, host.Status()[0].State)
			assert.Contains(t, r.refusal(host), "mcpvisor login")
			assert.Empty(t, r.issuer.Seen("register"), "background work begins no login")

			r.login(host)
			r.works(host)
			r.issuer.Expire()
			r.works(host)
			r.works(r.host())
			assert.Equal(t, 1, r.refreshes())

			require.NoError(t, host.Logout(t.Context(), "s"))
			rig.AwaitState(t, host, mcpvisor.NeedsLogin)
			for _, token := range r.issuer.Issued() {
				assert.NotContains(t, r.stored(), token)
			}
		})
	}
}

func TestOAuthKnowsEachKindOfClient(t *testing.T) {
	t.Parallel()
	for client, settings := range map[string]mcpvisor.OAuth{
		authserver.ClientID:    {Enabled: true, ClientID: authserver.ClientID, ClientSecret: authserver.ClientSecret, ClientMetadataURL: authserver.DocumentURL, Scope: "a b"},
		authserver.DocumentURL: {Enabled: true, ClientMetadataURL: authserver.DocumentURL, Scope: "a b"},
	} {
		t.Run(client, func(t *testing.T) {
			r := newRealm(t)
			r.entry.Endpoint.OAuth = settings
			host := r.loggedIn()
			r.issuer.Expire()
			r.works(host)
			asked := r.issuer.Seen("authorize")[0]
			assert.Equal(t, client, asked.Get("client_id"))
			assert.ElementsMatch(t, []string{"a", "b"}, strings.Fields(asked.Get("scope")))
			assert.Empty(t, r.issuer.Seen("register"))
			assert.NotContains(t, r.stored(), authserver.ClientSecret)
		})
	}
}

func TestOAuthClientCredentialsNeedNoPerson(t *testing.T) {
	r := newRealm(t)
	r.entry.Endpoint.OAuth = mcpvisor.OAuth{Enabled: true, Grant: mcpvisor.ClientCredentials, ClientID: authserver.ClientID, ClientSecret: "mistyped"}
	status := r.host().Status()[0]
	assert.Equal(t, mcpvisor.Parked, status.State)
	assert.Contains(t, status.Reason, "invalid_client")

	r.entry.Endpoint.OAuth.ClientSecret = authserver.ClientSecret
	r.issuer.Set(authserver.Settings{Outage: http.StatusBadGateway})
	host := r.host()
	rig.AwaitState(t, host, mcpvisor.BackingOff)
	r.issuer.Set(authserver.Settings{})
	r.works(host)
	r.issuer.Expire()
	r.works(host)
	r.gate.Set(authserver.Rules{Issuer: r.issuer, CallScope: "more"})
	r.works(host)
	grants := r.issuer.Seen("client_credentials")
	require.Len(t, grants, 3)
	assert.ElementsMatch(t, []string{"basic", "more"}, strings.Fields(grants[2].Get("scope")))

	other := authserver.New(t)
	r.gate.Set(authserver.Rules{Issuer: other})
	assert.Contains(t, r.refusal(host), "log out and in again")
	assert.Empty(t, other.Seen("client_credentials"), "the secret stays with its issuer")
}

func TestOAuthFollowsOtherHostsLoginsAndLogouts(t *testing.T) {
	r := newRealm(t)
	waiting, other := r.host(), r.loggedIn()
	rig.AwaitState(t, waiting, mcpvisor.Ready)
	assert.Equal(t, 2, waiting.Status()[0].Starts)
	r.works(waiting)

	require.NoError(t, other.Logout(t.Context(), "s"))
	rig.Eventually(t, "the token is dropped", func() bool {
		_, err := waiting.Call(t.Context(), read, nil)
		return errors.Is(err, mcpvisor.ErrUnavailable)
	})
}

func TestOAuthStepsUpToTheUnionOfScopes(t *testing.T) {
	r := newRealm(t)
	host := r.loggedIn()
	for _, scope := range []string{"one", "two"} {
		r.gate.Set(authserver.Rules{Issuer: r.issuer, CallScope: scope})
		assert.Regexp(t, `login is needed.*"`+scope+`"`, r.refusal(host))
		assert.Equal(t, mcpvisor.Ready, host.Status()[0].State)
		r.loggedIn() // as the command would, in another process
		r.works(host)
	}
	assert.ElementsMatch(t, []string{"basic", "one", "two"}, strings.Fields(r.issuer.Seen("authorize")[2].Get("scope")))
	assert.Zero(t, r.refreshes())
}

func TestOAuthLeavesAPlainForbiddenAlone(t *testing.T) {
	r := newRealm(t)
	host := r.loggedIn()
	r.gate.Set(authserver.Rules{Issuer: r.issuer, Intercept: func(w http.ResponseWriter, _ *http.Request, method string, serve func(http.ResponseWriter)) {
		if method == "tools/call" {
			http.Error(w, "admins only", http.StatusForbidden)
		} else {
			serve(w)
		}
	}})
	assert.Contains(t, r.refusal(host), "admins only")
	assert.Zero(t, r.refreshes())
}

func TestOAuthLogsInToAServerThatRefusesOnlyCalls(t *testing.T) {
	r := newRealm(t)
	r.gate.Set(authserver.Rules{Issuer: r.issuer, OnlyCalls: true})
	host := r.host()
	assert.Contains(t, r.refusal(host), "login")
	r.works(r.loggedIn())
}

func TestOAuthTakesOnlyAResourceThatCoversTheServer(t *testing.T) {
	r := newRealm(t)
	r.entry.Endpoint.URL += "?key=private"
	host := r.host()
	r.gate.Set(authserver.Rules{Issuer: r.issuer, Resource: "/m"})
	require.ErrorContains(t, host.Login(t.Context(), "s", agreeing), "another resource")
	assert.Empty(t, r.issuer.Seen("authorize"))

	for _, resource := range []string{"/", "/mcp"} {
		r.gate.Set(authserver.Rules{Issuer: r.issuer, Resource: resource})
		r.login(host)
		r.issuer.Expire()
		r.works(host)
	}
}

var machine = mcpvisor.OAuth{Enabled: true, Grant: mcpvisor.ClientCredentials, ClientID: authserver.ClientID, ClientSecret: authserver.ClientSecret}

func TestOAuthGoesToTheIssuerThatTheMetadataNames(t *testing.T) {
	t.Parallel()
	for name, rules := range map[string]authserver.Rules{"at the root": {AtRoot: true}, "as plain text": {MetadataType: "text/plain"}} {
		t.Run(name, func(t *testing.T) {
			r := newRealm(t)
			rules.Issuer = r.issuer
			r.gate.Set(rules)
			r.works(r.loggedIn())
			r.entry.Endpoint.OAuth = machine
			r.works(r.host())
		})
	}
}

func TestOAuthDoesNotTakeTheServerForAnIssuerThatIsRefused(t *testing.T) {
	r := newRealm(t)
	r.gate.Set(authserver.Rules{Issuer: r.issuer, NamedIssuer: "data:,issuer"})
	require.ErrorContains(t, r.host().Login(t.Context(), "s", agreeing), `names "data:,issuer"`)
	r.entry.Endpoint.OAuth = machine
	assert.Contains(t, r.host().Status()[0].Reason, `names "data:,issuer"`)
}

func TestOAuthExplainsOnlyItsIssuersRefusal(t *testing.T) {
	r := newRealm(t)
	host := r.host()
	refusal := func(issuer string) error {
		return host.Login(t.Context(), "s", promptFunc(func(_ context.Context, page string) (string, error) {
			address, err := url.Parse(page)
			answer := url.Values{"state": {address.Query().Get("state")}, "iss": {issuer}, "error": {"invalid_scope"}}
			return "?" + answer.Encode(), err
		}))
	}
	assert.Regexp(t, "invalid_scope.*log out", refusal(r.issuer.URL))
	err := refusal(r.gate.URL)
	require.ErrorContains(t, err, "another authorization server")
	assert.NotContains(t, err.Error(), "invalid_scope")
}

func TestOAuthTakesAPastedAddress(t *testing.T) {
	r := newRealm(t)
	require.NoError(t, r.host().Login(t.Context(), "s", promptFunc(func(_ context.Context, page string) (string, error) {
		header, _, err := browse(page, false)
		return ` "` + header.Get("Location") + "#_=_\"\r\n", err
	})))
	r.works(r.host())
}

func TestOAuthKeepsOldTokensThroughAFailedLogin(t *testing.T) {
	r := newRealm(t)
	host := r.loggedIn()
	before := r.stored()
	fails := func(ctx context.Context, prompt promptFunc, want string) {
		t.Helper()
		require.ErrorContains(t, host.Login(ctx, "s", prompt), want)
		assert.Equal(t, before, r.stored())
		r.works(host)
	}

	ctx, abandon := context.WithCancel(t.Context())
	var callback *url.URL
	fails(ctx, func(_ context.Context, page string) (_ string, err error) {
		defer abandon()
		r.works(host)
		address, _ := url.Parse(page)
		callback, err = url.Parse(address.Query().Get("redirect_uri"))
		return "", err
	}, "context canceled")
	assert.Equal(t, "127.0.0.1", callback.Hostname())

	fails(t.Context(), func(context.Context, string) (string, error) { return callback.String() + "?code=c&state=old", nil }, "not from this login")

	const markup = "<script>alert(1)</script>"
	r.issuer.Set(authserver.Settings{Deny: markup})
	fails(t.Context(), func(ctx context.Context, page string) (string, error) {
		address, _ := url.Parse(page)
		_, stray, err := browse(address.Query().Get("redirect_uri")+"?error="+url.QueryEscape(markup), false)
		require.NoError(t, err)
		require.NoError(t, ctx.Err(), "a stray request does not end the login")
		header, shown, err := browse(page, true)
		assert.Contains(t, header.Get("Content-Type"), "text/plain")
		assert.Contains(t, shown, "failed")
		assert.NotContains(t, stray+shown, "script")
		return "", err
	}, "access_denied")

	never := func(context.Context, string) (string, error) { return "", errors.New("the page was shown") }
	r.issuer.Set(authserver.Settings{LoginPage: "ftp://127.0.0.1/login"})
	fails(t.Context(), never, "was not opened")
	r.issuer.Set(authserver.Settings{Closed: true})
	fails(t.Context(), never, "set oauth.client_id")
	r.issuer.Set(authserver.Settings{Outage: http.StatusServiceUnavailable})
	fails(t.Context(), never, "HTTP 503")
}

func TestOAuthSaysWhenItsPortIsTaken(t *testing.T) {
	r := newRealm(t)
	taken, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	defer func() { _ = taken.Close() }()
	r.entry.Endpoint.OAuth.RedirectPort = taken.Addr().(*net.TCPAddr).Port
	require.ErrorContains(t, r.host().Login(t.Context(), "s", agreeing), "oauth.redirect_port")
}

func TestOAuthTokensGoToNoOtherServerOrIssuer(t *testing.T) {
	r := newRealm(t)
	host := r.loggedIn()
	other := authserver.New(t)
	r.gate.Set(authserver.Rules{Issuer: other})
	r.refusal(host)
	assert.Equal(t, mcpvisor.NeedsLogin, host.Status()[0].State)
	r.login(host)
	r.works(host)
	assert.Empty(t, other.Seen("refresh_token"))
	assert.Len(t, other.Seen("register"), 1)

	moved := authserver.Guard(t, &testserver.HTTP{}, authserver.Rules{Issuer: other})
	r.entry.Endpoint.URL = moved.URL
	assert.Equal(t, mcpvisor.NeedsLogin, r.host().Status()[0].State)
	assert.Empty(t, moved.Tokens())
}

func TestOAuthFilesArePrivateAndALoginRepairsThem(t *testing.T) {
	r := newRealm(t)
	r.works(r.loggedIn(mcpvisor.InMemory()))
	files, err := os.ReadDir(r.home)
	require.NoError(t, err)
	assert.Empty(t, files)

	require.NoError(t, r.loggedIn().Close())
	if info, err := os.Stat(r.tokenFile()); assert.NoError(t, err) && runtime.GOOS != "windows" {
		assert.Equal(t, os.FileMode(0o600), info.Mode().Perm())
	}
	require.NoError(t, os.WriteFile(r.tokenFile(), []byte(r.stored()[:40]), 0o600))
	host := r.host()
	assert.Contains(t, rig.AwaitState(t, host, mcpvisor.NeedsLogin).Reason, "damaged")
	r.login(host)
	r.works(host)
}
