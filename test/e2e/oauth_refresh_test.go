package e2e_test

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"os/exec"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/adapters/tokenfile"
	"github.com/mcpvisor/mcpvisor/ports"
	"github.com/mcpvisor/mcpvisor/test/authserver"
	"github.com/mcpvisor/mcpvisor/test/rig"
)

const oauthURLVariable = "MCPVISOR_TEST_OAUTH_URL"

// slowly leaves others the time to spend the same refresh token.
var slowly = authserver.Settings{BeforeAnswer: func() { time.Sleep(100 * time.Millisecond) }}

func TestOAuthProcessesShareOneRefresh(t *testing.T) {
	if url := os.Getenv(oauthURLVariable); url != "" {
		host := rig.Started(t, rig.Servers{"s": oauthEntry(url)}, mcpvisor.WithHome(os.Getenv("MCPVISOR_HOME")))
		for keys := bufio.NewScanner(os.Stdin); keys.Scan(); {
			fmt.Println(rig.Text(t, host, read, args{Key: keys.Text()}.JSON()))
		}
		return
	}
	r := newRealm(t)
	require.NoError(t, r.loggedIn().Close())
	r.issuer.Set(slowly)
	self, err := os.Executable()
	require.NoError(t, err)
	var inputs []io.Writer
	var outputs []*bufio.Reader
	for range 5 {
		child := exec.Command(self, "-test.run=^"+t.Name()+"$", "-test.timeout=2m")
		child.Env = append(os.Environ(), oauthURLVariable+"="+r.gate.URL, "MCPVISOR_HOME="+r.home, "GORACE=atexit_sleep_ms=0")
		in, err := child.StdinPipe()
		require.NoError(t, err)
		out, err := child.StdoutPipe()
		require.NoError(t, err)
		require.NoError(t, child.Start())
		t.Cleanup(func() {
			_ = in.Close()
			rest, _ := io.ReadAll(out)
			assert.NoError(t, child.Wait(), string(rest))
		})
		inputs, outputs = append(inputs, in), append(outputs, bufio.NewReader(out))
	}
	for round := range 4 {
		for _, in := range inputs {
			fmt.Fprintln(in, "called")
		}
		for _, out := range outputs {
			line, _ := out.ReadString('\n')
			require.Equal(t, "called\n", line)
		}
		require.Equal(t, round, r.refreshes())
		r.issuer.Expire()
	}
	r.works(r.host())
}

func TestOAuthMergesConcurrentRefusals(t *testing.T) {
	r := newRealm(t)
	host := r.loggedIn()
	r.issuer.Set(slowly)
	r.issuer.Expire()
	var callers sync.WaitGroup
	for range 30 {
		callers.Go(func() {
			_, err := host.Call(t.Context(), read, nil)
			assert.NoError(t, err)
		})
	}
	callers.Wait()
	assert.Equal(t, 1, r.refreshes())
	assert.Len(t, r.gate.Tokens(), 2)
}

func TestOAuthRenewsBeforeExpiry(t *testing.T) {
	r := newRealm(t)
	r.issuer.Set(authserver.Settings{Lifetime: 1})
	host := r.loggedIn()
	// The issuer refuses no token, so only the clock can cause this.
	rig.Eventually(t, "the token is renewed", func() bool { r.works(host); return r.refreshes() > 0 })
}

func TestOAuthRenewsAMachinesTokenBeforeExpiry(t *testing.T) {
	r := newRealm(t)
	r.issuer.Set(authserver.Settings{Lifetime: 1})
	r.entry.Endpoint.OAuth = machine
	host := r.host()
	rig.Eventually(t, "the token is renewed", func() bool { r.works(host); return len(r.gate.Tokens()) > 1 })
	for _, grant := range r.issuer.Seen("client_credentials") {
		assert.Equal(t, "basic", grant.Get("scope"))
	}
}

func TestOAuthKeepsARotatedTokenThroughCancellationAndClose(t *testing.T) {
	r := newRealm(t)
	host := r.loggedIn()
	ctx, cancel := context.WithCancel(t.Context())
	left := make(chan struct{})
	r.issuer.Set(authserver.Settings{BeforeAnswer: func() {
		cancel()
		<-left
		slowly.BeforeAnswer()
	}})
	r.issuer.Expire()
	_, err := host.Call(ctx, write, nil)
	close(left)
	require.ErrorIs(t, err, context.Canceled)
	require.NotErrorIs(t, err, mcpvisor.ErrOutcomeUnknown)
	require.NoError(t, host.Close())

	assert.Contains(t, r.stored(), r.issuer.Issued()[3])
	r.issuer.Expire()
	r.works(r.host())
}

func TestOAuthTakesAnOutageAsTransient(t *testing.T) {
	t.Parallel()
	for _, status := range []int{http.StatusServiceUnavailable, http.StatusTooManyRequests, http.StatusForbidden} {
		t.Run(http.StatusText(status), func(t *testing.T) {
			r := newRealm(t)
			host := r.loggedIn()
			before := r.stored()
			r.issuer.Set(authserver.Settings{Outage: status})
			r.issuer.Expire()
			assert.Regexp(t, fmt.Sprintf("HTTP %d.*Try again later", status), r.refusal(host))
			assert.Equal(t, mcpvisor.Ready, host.Status()[0].State)
			late := r.host()
			rig.AwaitState(t, late, mcpvisor.BackingOff)
			assert.Equal(t, before, r.stored())

			r.issuer.Set(authserver.Settings{})
			r.works(host)
			r.works(late)
		})
	}
}

func TestOAuthMasksTokensAndWaitsAfterARevocation(t *testing.T) {
	r := newRealm(t)
	require.NoError(t, r.loggedIn().Close())
	host := r.host()
	r.issuer.Expire()
	r.works(host)
	r.gate.Set(authserver.Rules{Issuer: r.issuer, Intercept: func(w http.ResponseWriter, _ *http.Request, method string, serve func(http.ResponseWriter)) {
		if method == "tools/call" {
			http.Error(w, strings.Join(r.issuer.Issued(), " "), http.StatusPaymentRequired)
		} else {
			serve(w)
		}
	}})
	assert.Equal(t, 4, strings.Count(r.refusal(host), "[redacted]"))

	r.issuer.Revoke()
	r.refusal(host)
	assert.Regexp(t, `invalid_grant.*no use: \[redacted\]`, rig.AwaitState(t, host, mcpvisor.NeedsLogin).Reason)
}

// fullDisk is a store that cannot save while it is full.
type fullDisk struct {
	ports.TokenStore
	full atomic.Bool
}

func (s *fullDisk) Save(ctx context.Context, key ports.TokenKey, tokens ports.Tokens) error {
	if s.full.Load() {
		return errors.New("no space left")
	}
	return s.TokenStore.Save(ctx, key, tokens)
}

func TestOAuthHoldsARotatedTokenUntilTheStoreTakesIt(t *testing.T) {
	r := newRealm(t)
	store := &fullDisk{TokenStore: tokenfile.New("")}
	host := r.loggedIn(mcpvisor.WithTokenStore(store))
	store.full.Store(true)
	for range 2 {
		r.issuer.Expire()
		r.works(host)
	}
	require.ErrorContains(t, host.Login(t.Context(), "s", agreeing), "no space left")

	store.full.Store(false)
	key := ports.TokenKey{Server: "s", URL: r.gate.URL, Grant: mcpvisor.AuthorizationCode}
	rig.Eventually(t, "it is saved", func() bool {
		r.works(host)
		tokens, err := store.Load(t.Context(), key)
		return err == nil && tokens.Refresh == r.issuer.Issued()[5]
	})
}
