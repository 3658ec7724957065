package e2e_test

import (
	"context"
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"io"
	"log"
	"log/slog"
	"net"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"os"
	"path/filepath"
	"runtime/debug"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/youmark/pkcs8"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/test/rig"
	"github.com/mcpvisor/mcpvisor/test/testserver"
)

// A keyPair is self-signed, and serves as authority, server and client alike.
type keyPair struct {
	tls.Certificate
	pool   *x509.CertPool
	bundle string
}

func newKeyPair(t *testing.T) keyPair {
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	require.NoError(t, err)
	template := &x509.Certificate{NotAfter: time.Now().Add(time.Hour), IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)}}
	der, err := x509.CreateCertificate(rand.Reader, template, template, key.Public(), key)
	require.NoError(t, err)
	pair := keyPair{tls.Certificate{Certificate: [][]byte{der}, PrivateKey: key}, x509.NewCertPool(), ""}
	pair.bundle = pemFile(t, pair.block())
	pair.pool.AppendCertsFromPEM(pem.EncodeToMemory(pair.block()))
	return pair
}

func (p keyPair) block() *pem.Block {
	return &pem.Block{Type: "CERTIFICATE", Bytes: p.Certificate.Certificate[0]}
}

func pemFile(t *testing.T, blocks ...*pem.Block) string {
	var text []byte
	for _, block := range blocks {
		text = append(text, pem.EncodeToMemory(block)...)
	}
	path := filepath.Join(t.TempDir(), "file.pem")
	require.NoError(t, os.WriteFile(path, text, 0o600))
	return path
}

// listenTLS serves HTTP/2, and fails the test on any other version.
func listenTLS(t *testing.T, server *testserver.HTTP, pair keyPair, clients tls.ClientAuthType) mcpvisor.Server {
	socket := httptest.NewUnstartedServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, 2, r.ProtoMajor)
		server.ServeHTTP(w, r)
	}))
	socket.EnableHTTP2, socket.Config.ErrorLog = true, log.New(io.Discard, "", 0)
	socket.TLS = &tls.Config{Certificates: []tls.Certificate{pair.Certificate}, ClientAuth: clients, ClientCAs: pair.pool}
	socket.StartTLS()
	t.Cleanup(socket.Close)
	entry := entryAt(socket.URL + "/mcp")
	entry.Endpoint.TLS.CAFile = pair.bundle
	return entry
}

func TestTLSSettings(t *testing.T) {
	t.Parallel()
	pair := newKeyPair(t)
	plain, err := x509.MarshalECPrivateKey(pair.PrivateKey.(*ecdsa.PrivateKey))
	require.NoError(t, err)
	key := &pem.Block{Type: "EC PRIVATE KEY", Bytes: plain}
	encrypted, err := pkcs8.MarshalPrivateKey(pair.PrivateKey, []byte("hunter2"), nil)
	require.NoError(t, err)
	older, err := x509.EncryptPEMBlock(rand.Reader, key.Type, plain, []byte("hunter2"), x509.PEMCipherAES256) //nolint:staticcheck // People have such files.
	require.NoError(t, err)
	ca, both, locked := pair.bundle, pemFile(t, key, pair.block()), pemFile(t, &pem.Block{Type: "ENCRYPTED PRIVATE KEY", Bytes: encrypted})

	for _, server := range []*testserver.HTTP{{}, {OldSSE: true}} {
		entry := listenTLS(t, server, pair, tls.RequireAndVerifyClientCert)
		for _, entry.Endpoint.TLS = range []mcpvisor.TLS{
			{CAFile: ca, CertFile: both},
			{Insecure: true, CertFile: both},
			{CAFile: ca, CertFile: ca, KeyFile: pemFile(t, key)},
			{CAFile: ca, CertFile: ca, KeyFile: locked, KeyPassword: "hunter2"},
			{CAFile: ca, CertFile: ca, KeyFile: pemFile(t, older), KeyPassword: "hunter2"},
		} {
			rig.Text(t, rig.Started(t, rig.Servers{"s": entry}), write, nil)
		}
	}

	entry := listenTLS(t, &testserver.HTTP{}, pair, tls.RequireAndVerifyClientCert)
	for cause, settings := range map[string]mcpvisor.TLS{
		"name its bundle in ssl_verify": {CAFile: newKeyPair(t).bundle, CertFile: both},
		"holds no PEM certificate":      {CAFile: locked},
		"password is missing or wrong":  {CAFile: ca, CertFile: ca, KeyFile: locked, KeyPassword: "wrong"},
		"client_cert: open":             {CAFile: ca, CertFile: ca + ".missing"},
	} {
		entry.Endpoint.TLS = settings
		assert.True(t, refusedStart(t, entry, cause).Permanent, cause)
	}
}

type roundTripFunc func(*http.Request) (*http.Response, error)

func (f roundTripFunc) RoundTrip(r *http.Request) (*http.Response, error) { return f(r) }

func TestAnInjectedClientIsUsed(t *testing.T) {
	t.Parallel()
	var requests atomic.Int32
	inner := &http.Transport{DisableKeepAlives: true}
	counting := mcpvisor.WithHTTPClient(&http.Client{Timeout: time.Nanosecond, Transport: roundTripFunc(func(r *http.Request) (*http.Response, error) {
		requests.Add(1)
		return inner.RoundTrip(r)
	})})
	rig.Text(t, rig.Started(t, rig.Servers{"s": listen(t, &testserver.HTTP{OldSSE: true})}, counting), write, nil)
	assert.Positive(t, requests.Load())

	secure := rig.Servers{"s": listenTLS(t, &testserver.HTTP{}, newKeyPair(t), tls.NoClientCert)}
	rig.Text(t, rig.Started(t, secure, mcpvisor.WithHTTPClient(&http.Client{Transport: &http.Transport{}})), write, nil)
	require.ErrorContains(t, rig.Host(t, mcpvisor.Config{Servers: secure}, counting).Start(t.Context()), "cannot be applied")
}

func TestAnInjectedClientSeesTheCallersValues(t *testing.T) {
	t.Parallel()
	type key struct{}
	var seen atomic.Bool
	inner := &http.Transport{DisableKeepAlives: true}
	client := &http.Client{Transport: roundTripFunc(func(r *http.Request) (*http.Response, error) {
		seen.CompareAndSwap(false, r.Context().Value(key{}) != nil)
		return inner.RoundTrip(r)
	})}
	host := rig.Started(t, rig.Servers{"s": listen(t, &testserver.HTTP{})}, mcpvisor.WithHTTPClient(client))
	_, err := host.Call(context.WithValue(t.Context(), key{}, "trace"), write, nil)
	require.NoError(t, err)
	assert.True(t, seen.Load())
}

func TestAProxyCarriesTheRequests(t *testing.T) {
	t.Parallel()
	for _, entry := range []mcpvisor.Server{
		listen(t, &testserver.HTTP{OldSSE: true}),
		listenTLS(t, &testserver.HTTP{}, newKeyPair(t), tls.NoClientCert),
	} {
		var carried atomic.Int32
		forward := &httputil.ReverseProxy{Rewrite: func(*httputil.ProxyRequest) {}, Transport: &http.Transport{DisableKeepAlives: true}, ErrorLog: log.New(io.Discard, "", 0)}
		proxy := serveHTTP(t, func(w http.ResponseWriter, r *http.Request) {
			assert.Equal(t, "Basic dXNlcjpwYXNz", r.Header.Get("Proxy-Authorization"))
			if carried.Add(1); r.Method == http.MethodConnect {
				tunnel(t, w, r.Host)
			} else {
				forward.ServeHTTP(w, r)
			}
		})
		entry.Endpoint.Proxy = strings.Replace(proxy, "//", "//user:pass@", 1)
		rig.Text(t, rig.Started(t, rig.Servers{"s": entry}), write, nil)
		assert.Positive(t, carried.Load())
	}
}

func tunnel(t *testing.T, w http.ResponseWriter, address string) {
	server, dialErr := net.Dial("tcp", address)
	client, _, err := http.NewResponseController(w).Hijack()
	if err := errors.Join(dialErr, err); err != nil {
		t.Error(err)
		return
	}
	relay := func(to, from net.Conn) {
		_, _ = io.Copy(to, from)
		_ = to.Close()
	}
	fmt.Fprint(client, "HTTP/1.1 200 OK\r\n\r\n")
	go relay(server, client)
	relay(client, server)
}

// This test is not parallel, so that nothing else in the process opens or starts anything.
func TestCloseLeavesNoSocketOrGoroutine(t *testing.T) {
	needsProc(t)
	defer debug.SetGCPercent(debug.SetGCPercent(-1)) // a finalizer would hide a leak
	servers, pair := rig.Servers{}, newKeyPair(t)
	for name, server := range remotes() {
		name = strings.ReplaceAll(name, " ", "_")
		servers[name], servers[name+"_h2"] = listen(t, server), listenTLS(t, server, pair, tls.NoClientCert)
	}
	before := held(t)
	for range 3 {
		host := rig.Started(t, servers, mcpvisor.WithLogger(slog.New(slog.DiscardHandler)))
		var callers sync.WaitGroup
		for name := range servers {
			rig.Text(t, host, "mcp__"+name+"__write", nil)
			for range 5 {
				callers.Go(func() { _, _ = host.Call(t.Context(), "mcp__"+name+"__write", args{SleepMS: 200}.JSON()) })
			}
		}
		rig.Eventually(t, "the calls are under way", func() bool {
			return !slices.ContainsFunc(host.Status(), func(s mcpvisor.Status) bool { return s.Calls < 6 })
		})
		require.NoError(t, host.Close())
		callers.Wait()
	}
	rig.Eventually(t, "all is released", func() bool {
		now := held(t)
		return now.descriptors <= before.descriptors && now.goroutines <= before.goroutines
	})
}
