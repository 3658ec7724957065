//go:build interop

package interop

import (
	"context"
	"fmt"
	"net"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/test/rig"
	"github.com/mcpvisor/mcpvisor/test/testserver"
)

// everythingPreload keeps the reference server on loopback, and notes the key of
// each call that it parses. None of its tools can count for itself.
const everythingPreload = `
import fs from "node:fs";
import net from "node:net";
const { listen } = net.Server.prototype;
net.Server.prototype.listen = function (port, ...rest) { return listen.call(this, Number(port), "127.0.0.1", ...rest); };
const { parse } = JSON;
JSON.parse = (...args) => {
	const value = parse(...args), key = value?.params?.arguments?.key;
	if (key) fs.appendFileSync(process.env.LEDGER, "call " + key + "\n");
	return value;
};`

// nginxConfig takes the rest of the http block.
const nginxConfig = `
daemon off; master_process off; pid nginx.pid; error_log stderr crit;
events {}
http {
	access_log off;
	client_body_temp_path .; proxy_temp_path .; fastcgi_temp_path .; uwsgi_temp_path .; scgi_temp_path .;
	%s
}`

// proxyConfig has what any proxy for MCP needs: HTTP/1.1 and no buffering.
const proxyConfig = `server {
	listen %s;
	keepalive_requests 20;
	location / { proxy_pass http://%s; proxy_http_version 1.1; proxy_buffering off; }
}`

func freeAddress(t *testing.T) string {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	return listener.Addr().String()
}

// serveAt starts a command, waits until it listens, and returns how to kill it.
func serveAt(t *testing.T, address string, cmd *exec.Cmd) (kill func()) {
	require.NoError(t, cmd.Start())
	kill = sync.OnceFunc(func() { _, _ = cmd.Process.Kill(), cmd.Wait() })
	t.Cleanup(kill)
	rig.Eventually(t, cmd.Path+" listens", func() bool {
		conn, err := net.Dial("tcp", address)
		return err == nil && conn.Close() == nil
	})
	return kill
}

// startNginx fills config with the address that it returns, and then the upstreams.
func startNginx(t *testing.T, config string, upstreams ...any) (address string) {
	address, dir := freeAddress(t), t.TempDir()
	config = fmt.Sprintf(config, append([]any{address}, upstreams...)...)
	require.NoError(t, os.WriteFile(filepath.Join(dir, "nginx.conf"), fmt.Appendf(nil, nginxConfig, config), 0o600))
	cmd := exec.Command("/usr/sbin/nginx", "-e", "stderr", "-p", dir, "-c", "nginx.conf")
	cmd.Stderr = t.Output()
	serveAt(t, address, cmd)
	return address
}

// startEverything returns a host with the reference server, and how to kill that and have it back.
func startEverything(t *testing.T, transport, path string, proxied bool, ledger testserver.Ledger, opts ...mcpvisor.Option) (_ *mcpvisor.Host, restart func()) {
	preload := filepath.Join(t.TempDir(), "preload.mjs")
	require.NoError(t, os.WriteFile(preload, []byte(everythingPreload), 0o600))
	args := []string{"--import", preload, npmBin(t, "mcp-server-everything"), transport}
	if transport == "stdio" {
		host := rig.Started(t, rig.Servers{"s": {Endpoint: mcpvisor.Endpoint{Command: "node", Args: args, Env: map[string]string{"LEDGER": string(ledger)}}}}, opts...)
		return host, func() {
			pid := host.Status()[0].PID
			require.Positive(t, pid)
			require.NoError(t, syscall.Kill(pid, syscall.SIGKILL))
		}
	}

	address := freeAddress(t)
	launch := func() func() {
		cmd := exec.Command("node", args...)
		cmd.Env = append(os.Environ(), "LEDGER="+string(ledger), "PORT="+strings.TrimPrefix(address, "127.0.0.1:"))
		return serveAt(t, address, cmd)
	}
	kill, front := launch(), address
	if proxied {
		front = startNginx(t, proxyConfig, address)
	}
	return rig.Started(t, rig.Servers{"s": {Endpoint: mcpvisor.Endpoint{URL: "http://" + front + path}}}, opts...), func() {
		kill()
		kill = launch()
	}
}

func TestEverythingSurvivesRestartsUnderLoad(t *testing.T) {
	for _, tc := range []struct {
		transport, path string
		proxied         bool
	}{
		{"stdio", "", false},
		{"streamableHttp", "/mcp", false}, {"streamableHttp", "/mcp", true},
		{"sse", "/sse", false}, {"sse", "/sse", true},
	} {
		t.Run(fmt.Sprintf("%s nginx=%t", tc.transport, tc.proxied), func(t *testing.T) {
			const restarts = 3
			ledger := rig.Ledger(t)
			host, restart := startEverything(t, tc.transport, tc.path, tc.proxied, ledger)

			var callers sync.WaitGroup
			var outcomes writeOutcomes
			load, stop := context.WithCancel(t.Context())
			defer callers.Wait()
			defer stop()
			for caller := range 8 {
				callers.Go(func() {
					for ; load.Err() == nil; time.Sleep(5 * time.Millisecond) {
						if caller%2 == 0 {
							_, _ = host.Call(t.Context(), "mcp__s__trigger_long_running_operation", []byte(`{"duration":0.05,"steps":1}`))
							continue
						}
						outcomes.try(func(key string) error {
							_, err := host.Call(t.Context(), "mcp__s__toggle_subscriber_updates", []byte(`{"key":"`+key+`"}`))
							return err
						})
					}
				})
			}
			for round := 0; round <= restarts; round++ {
				if round > 0 {
					restart()
				}
				began := time.Now()
				outcomes.awaitAnswers(t, 30)
				t.Log("30 more writes took", time.Since(began).Round(time.Millisecond))
			}
			stop()
			callers.Wait()

			outcomes.assertTrue(t, ledger.Entries("call"))
			assert.Greater(t, host.Status()[0].Starts, restarts)
		})
	}
}
