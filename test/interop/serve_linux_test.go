//go:build interop

package interop

import (
	"context"
	"errors"
	"io"
	"net/http"
	"net/http/httptest"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.yaml.in/yaml/v4"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/test/rig"
	"github.com/mcpvisor/mcpvisor/test/testserver"
)

const replicaToken = "0123456789abcdef0123456789abcdef"

// balancerConfig leaves proxy_next_upstream at its default, which sends a POST
// on only if no replica has seen it.
const balancerConfig = `server {
	listen %s;
	location / { proxy_pass http://gateways; proxy_http_version 1.1; proxy_buffering off; proxy_set_header Host mcp.example.com; }
}
upstream gateways { server %s; server %s; }`

// startReplica returns a gateway with a home and a server of its own, which writes to the ledger.
func startReplica(t *testing.T, program string, ledger testserver.Ledger) (address string, kill func()) {
	server := httptest.NewServer(&testserver.HTTP{Ledger: ledger, Done: t.Context().Done()})
	t.Cleanup(server.Close)
	address, home := freeAddress(t), t.TempDir()
	require.NoError(t, os.WriteFile(filepath.Join(home, "config.yaml"), []byte("mcp_servers: {db: {url: '"+server.URL+"'}}"), 0o600))
	cmd := exec.Command(program, "serve", "--http", address, "--stateless", "--allow-host", "mcp.example.com")
	cmd.Dir, cmd.Env, cmd.Stderr = home, []string{"MCPVISOR_HOME=" + home, "MCPVISOR_TOKEN=" + replicaToken}, t.Output()
	return address, serveAt(t, address, cmd)
}

func TestReplicasBehindNginxRunNoWriteTwice(t *testing.T) {
	program := buildCLI(t)
	for name, protocol := range map[string]mcpvisor.Protocol{"legacy": mcpvisor.ProtocolLegacy, "stateless": mcpvisor.ProtocolStateless} {
		t.Run(name, func(t *testing.T) {
			doomed, survivor := rig.Ledger(t), rig.Ledger(t)
			first, kill := startReplica(t, program, doomed)
			second, _ := startReplica(t, program, survivor)
			address := startNginx(t, balancerConfig, first, second)

			var callers sync.WaitGroup
			var outcomes writeOutcomes
			load, stop := context.WithCancel(t.Context())
			defer callers.Wait()
			defer stop()
			for range 8 {
				client := rig.Started(t, rig.Servers{"g": {Endpoint: mcpvisor.Endpoint{
					URL: "http://" + address + "/mcp", Protocol: protocol, Headers: map[string]string{"Authorization": "Bearer " + replicaToken},
				}}})
				require.Contains(t, rig.Names(client), "mcp__g__db__write", client.Status()[0].Reason)
				callers.Go(func() {
					for load.Err() == nil {
						outcomes.try(func(key string) error {
							result, err := client.Call(t.Context(), "mcp__g__db__write", testserver.Args{Key: key, SleepMS: 50}.JSON())
							if err == nil && result.Text() != key {
								return errors.New(result.Text())
							}
							return err
						})
					}
				})
			}
			rig.Eventually(t, "both replicas write", func() bool { return len(doomed.Entries("write")) > 30 && len(survivor.Entries("write")) > 30 })
			written := len(doomed.Entries("write"))
			rig.Eventually(t, "a write has just begun", func() bool { return len(doomed.Entries("write")) > written })
			kill()
			outcomes.awaitAnswers(t, 100)
			stop()
			callers.Wait()

			outcomes.assertTrue(t, append(doomed.Entries("write"), survivor.Entries("write")...))
		})
	}
}

// The manifest's own arguments start a gateway, with its paths, address and servers made local.
func TestTheManifestParsesAndItsArgumentsServe(t *testing.T) {
	text, err := os.ReadFile("../../deploy/kubernetes.yaml")
	require.NoError(t, err)
	address, home := freeAddress(t), t.TempDir()
	local := strings.NewReplacer("/etc/mcpvisor/config", home, "/etc/mcpvisor/secret", home, "0.0.0.0:8080", address, "https://mcp.example.com", "http://"+freeAddress(t))
	var kinds, args []string
	for documents := yaml.NewDecoder(strings.NewReader(local.Replace(string(text)))); ; {
		var object struct {
			Kind string
			Data map[string]string
			Spec struct {
				Template struct {
					Spec struct{ Containers []struct{ Args []string } }
				}
			}
		}
		err := documents.Decode(&object)
		if errors.Is(err, io.EOF) {
			break
		}
		require.NoError(t, err)
		kinds = append(kinds, object.Kind)
		for name, content := range object.Data {
			require.NotContains(t, content, "https://")
			require.NoError(t, os.WriteFile(filepath.Join(home, name), []byte(content), 0o600))
		}
		for _, container := range object.Spec.Template.Spec.Containers {
			args = container.Args
		}
	}
	require.Equal(t, []string{"ConfigMap", "Deployment", "Service"}, kinds)
	require.Contains(t, args, "--http="+address)
	require.NoError(t, os.WriteFile(filepath.Join(home, "token"), []byte(replicaToken), 0o400))

	cmd := exec.Command(buildCLI(t), args...)
	cmd.Env, cmd.Stderr = []string{"MCPVISOR_HOME=" + home}, t.Output()
	serveAt(t, address, cmd)
	request, err := http.NewRequest(http.MethodGet, "http://"+address+"/metrics", nil)
	require.NoError(t, err)
	request.Host, request.Close = "mcpvisor.default.svc", true
	request.Header.Set("Authorization", "Bearer "+replicaToken)
	response, err := http.DefaultClient.Do(request)
	require.NoError(t, err)
	require.NoError(t, response.Body.Close())
	assert.Equal(t, http.StatusOK, response.StatusCode)
}
