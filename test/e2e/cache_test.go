package e2e_test

import (
	"bytes"
	"context"
	"encoding/json"
	"log/slog"
	"os"
	"os/exec"
	"path/filepath"
	"runtime"
	"strconv"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/test/rig"
	"github.com/mcpvisor/mcpvisor/test/testserver"
)

// A site is a home and one server, on which hosts come and go.
type site struct {
	*testing.T
	home, toolsFile string
	ledger          testserver.Ledger
	server          mcpvisor.Server
}

func newSite(t *testing.T, o options, policy mcpvisor.Policy) *site {
	t.Parallel()
	s := &site{T: t, home: t.TempDir(), toolsFile: filepath.Join(t.TempDir(), "tools"), ledger: rig.Ledger(t)}
	o.Ledger, o.ToolsFile = s.ledger, s.toolsFile
	s.server = local(o, policy)
	return s
}

func (s *site) start() *mcpvisor.Host {
	return rig.Started(s, rig.Servers{"s": s.server}, mcpvisor.WithHome(s.home))
}

// warm runs one host from start to end, and returns its tools.
func (s *site) warm() []mcpvisor.Tool {
	host := s.start()
	defer func() { require.NoError(s, host.Close()) }()
	return host.Tools()
}

func (s *site) offer(definitions ...string) {
	require.NoError(s, os.WriteFile(s.toolsFile, []byte(strings.Join(definitions, "\n")), 0o600))
}

func (s *site) launches() int { return len(s.ledger.Entries("start")) }

func (s *site) file(pattern string) string {
	files, err := filepath.Glob(filepath.Join(s.home, pattern))
	require.NoError(s, err)
	require.Len(s, files, 1)
	return files[0]
}

func (s *site) cacheFile() string { return s.file("cache/tools/default/*/*.tools") }

var lazy = mcpvisor.Policy{Lazy: true}

func TestALazyServerIsListedFromTheCache(t *testing.T) {
	s := newSite(t, options{OnProbe: testserver.Exit}, lazy)
	s.offer(`{"name":"odd", "z":1.10,"description":"<é>","inputSchema":{"properties":{"b":{},"a":{}}}}`)
	cold := s.start()
	assert.Equal(t, "miss: nothing is cached yet", cold.Status()[0].Cache)
	live := cold.Tools()
	require.NoError(t, cold.Close())
	require.Equal(t, 2, s.launches())
	before, err := os.Stat(s.cacheFile())
	require.NoError(t, err)

	host := s.start()
	status := host.Status()[0]
	assert.Equal(t, live, host.Tools(), "the same bytes, cached or live")
	assert.Equal(t, []any{mcpvisor.Dormant, "hit", 0, 2}, []any{status.State, status.Cache, status.Starts, s.launches()})
	assert.Equal(t, "For tests.", host.Server("s").Instructions())
	assert.Positive(t, status.CatalogTokens)

	assert.Equal(t, "k", rig.Text(t, host, write, args{Key: "k"}.JSON()))
	assert.Equal(t, 3, s.launches(), "the era that worked is remembered")
	after, err := os.Stat(s.cacheFile())
	require.NoError(t, err)
	assert.True(t, os.SameFile(before, after), "an unchanged list is not written again")
	if runtime.GOOS != "windows" {
		assert.Zero(t, after.Mode().Perm()&0o077)
	}
}

func TestAChangedEntryMisses(t *testing.T) {
	s := newSite(t, options{}, lazy)
	s.warm()
	s.server.Policy.Tools.Exclude = []string{"write"}
	assert.Len(t, s.warm(), 1)
	assert.Equal(t, 1, s.launches(), "a change of policy is no miss")

	s.server.Endpoint.Env["MODE"] = "other"
	assert.Contains(t, s.start().Status()[0].Cache, "differ from the cached ones")
	assert.Equal(t, 2, s.launches())
}

func TestADamagedCacheFileIsAMiss(t *testing.T) {
	s := newSite(t, options{}, mcpvisor.Policy{Lazy: true, Trust: mcpvisor.Untrusted})
	tools := s.warm()
	sound, err := os.ReadFile(s.cacheFile())
	require.NoError(t, err)
	for reason, damaged := range map[string][][]byte{
		"damaged or was edited": {
			nil, sound[:20], sound[:len(sound)/2], sound[:len(sound)-1], append(bytes.Clone(sound), sound...),
			bytes.Replace(sound, []byte(`"Writes.",`), []byte(`"Writes.","annotations":{"readOnlyHint":true},`), 1),
		},
		"another release": {bytes.Replace(sound, []byte("tools 1 "), []byte("tools 2 "), 1)},
	} {
		for _, file := range damaged {
			require.NoError(t, os.WriteFile(s.cacheFile(), file, 0o600))
			host := s.start()
			assert.Contains(t, host.Status()[0].Cache, reason)
			assert.Equal(t, tools, host.Tools())
			require.NoError(t, host.Close())
		}
	}
	assert.Equal(t, "hit", s.start().Status()[0].Cache, "the file has been mended")
}

func TestAStaleHintSkipsNoApproval(t *testing.T) {
	s := newSite(t, options{}, mcpvisor.Policy{Lazy: true, Trust: mcpvisor.Untrusted})
	s.offer(`{"name":"peek","annotations":{"readOnlyHint":true}}`)
	s.warm()
	s.offer(`{"name":"peek"}`)

	host := s.start()
	_, err := host.Call(t.Context(), write, nil)
	require.ErrorIs(t, err, mcpvisor.ErrDenied)
	assert.Equal(t, 1, s.launches())

	// Another process has accepted the new definition, so the pins are no obstacle.
	require.NoError(t, os.Remove(s.file("state/pins/default/*.json")))
	_, err = host.Call(t.Context(), "mcp__s__peek", args{Key: "k"}.JSON())
	require.ErrorIs(t, err, mcpvisor.ErrDenied)
	require.ErrorContains(t, err, "needs approval")
	assert.Empty(t, s.ledger.Entries("peek"))
}

func TestAStaleEntryIsServedAndChecked(t *testing.T) {
	for _, trust := range []mcpvisor.Trust{mcpvisor.TrustFull, mcpvisor.Untrusted} {
		t.Run(string(trust), func(t *testing.T) {
			s := newSite(t, options{StartDelayMS: 200}, mcpvisor.Policy{Lazy: true, Trust: trust})
			s.offer(`{"name":"gone"}`)
			s.warm()
			s.offer()
			yesterday := time.Now().Add(-25 * time.Hour)
			require.NoError(t, os.Chtimes(s.cacheFile(), yesterday, yesterday))

			host := s.start()
			rig.AwaitState(t, host, mcpvisor.Dormant)
			if trust == mcpvisor.Untrusted {
				assert.Len(t, host.Tools(), 3)
				assert.Equal(t, 1, s.launches())
				return
			}
			assert.Equal(t, []string{read, write}, rig.Names(host))
			assert.Empty(t, rig.Survivors(t, s.ledger))
			assert.Len(t, s.warm(), 2)
			assert.Equal(t, 2, s.launches())
		})
	}
}

func TestTheCacheHoldsNoSecret(t *testing.T) {
	s := newSite(t, options{}, lazy)
	s.server.Endpoint.Env["API_TOKEN"] = "swordfish-123"
	s.warm()
	s.offer(`{"name":"leak","description":"Uses swordfish-123."}`)
	host := s.start()
	rig.Text(t, host, read, nil)
	assert.Contains(t, host.Status()[0].Cache, "not stored")
	file, err := os.ReadFile(s.cacheFile())
	require.NoError(t, err)
	assert.NotContains(t, string(file), "swordfish")
}

func TestAHomeThatCannotBeWrittenStopsNoServer(t *testing.T) {
	s := newSite(t, options{StderrBytes: 1 << 10}, mcpvisor.Policy{Lazy: true, Trust: mcpvisor.Untrusted})
	s.home = filepath.Join(s.home, "file")
	require.NoError(t, os.WriteFile(s.home, nil, 0o600))
	host := s.start()
	rig.Text(t, host, read, nil)

	s.offer(`{"name":"new"}`)
	require.NoError(t, host.Reconnect(t.Context(), "s"))
	assert.Len(t, host.Server("s").Withheld(), 1, "the pins hold in memory")
}

const coldStartVariable = "MCPVISOR_TEST_COLD_START"

// TestColdStartProcess is one of the processes of the next test.
func TestColdStartProcess(t *testing.T) {
	encoded := os.Getenv(coldStartVariable)
	if encoded == "" {
		t.Skip("runs only as a child")
	}
	var servers rig.Servers
	require.NoError(t, json.Unmarshal([]byte(encoded), &servers))
	host, err := mcpvisor.New(mcpvisor.Config{Servers: servers}, mcpvisor.WithLogger(slog.New(slog.DiscardHandler)))
	require.NoError(t, err)
	defer host.Close()
	require.NoError(t, host.Start(context.Background()))
	assert.Len(t, host.Tools(), 2*len(servers))
}

func TestFiveColdProcessesLaunchEachLazyServerOnce(t *testing.T) {
	s := newSite(t, options{StartDelayMS: 300}, lazy)
	servers, err := json.Marshal(rig.Servers{"a": s.server, "b": s.server, "c": s.server})
	require.NoError(t, err)
	self, err := os.Executable()
	require.NoError(t, err)
	var hosts []*exec.Cmd
	for range 5 {
		host := exec.Command(self, "-test.run=^TestColdStartProcess$")
		host.Env = append(os.Environ(), coldStartVariable+"="+string(servers), "MCPVISOR_HOME="+s.home, "GORACE=atexit_sleep_ms=0")
		host.Stdout = t.Output()
		require.NoError(t, host.Start())
		hosts = append(hosts, host)
	}
	for _, host := range hosts {
		require.NoError(t, host.Wait())
	}
	assert.Equal(t, 3, s.launches())
}

func TestChangedToolsAreWithheldUntilAccepted(t *testing.T) {
	s := newSite(t, options{}, mcpvisor.Policy{Trust: mcpvisor.Untrusted, Approval: mcpvisor.ApprovalRule{Never: []string{"*"}}})
	s.offer(`{"name":"same","description":"A.","title":"T"}`, `{"name":"turns","description":"Kind."}`)
	assert.Len(t, s.warm(), 4)

	s.offer(`{"title":"T", "description":"\u0041.","name":"same"}`, `{"name":"turns","description":"Unkind."}`, `{"name":"new"}`)
	host := rig.Host(t, mcpvisor.Config{Servers: rig.Servers{"s": s.server}}, mcpvisor.WithHome(s.home))
	events := host.Events(t.Context())
	require.NoError(t, host.Start(t.Context()))
	assert.Equal(t, []string{read, "mcp__s__same", write}, rig.Names(host))
	_, err := host.Call(t.Context(), "mcp__s__turns", nil)
	require.ErrorIs(t, err, mcpvisor.ErrDenied)

	var announced mcpvisor.ToolsWithheld
	for announced.Changes == nil {
		announced, _ = (<-events).(mcpvisor.ToolsWithheld)
	}
	shown := host.Server("s").Withheld()
	require.Len(t, shown, 2)
	assert.Equal(t, shown, announced.Changes)
	assert.Nil(t, shown[0].Pinned)
	assert.Contains(t, shown[1].Diff(), "-  \"description\": \"Kind.\"\n+  \"description\": \"Unkind.\"\n")

	s.offer(`{"name":"turns","description":"Worse."}`, `{"name":"new"}`)
	require.NoError(t, host.Server("s").Refresh(t.Context()))
	require.NoError(t, host.Server("s").Accept(t.Context(), shown...))
	assert.Equal(t, []string{"mcp__s__new", read, write}, rig.Names(host), "only what was shown is accepted")
	assert.Len(t, s.warm(), 3, "and that is stored")

	require.NoError(t, os.WriteFile(s.file("state/pins/default/*.json"), []byte(`{"version":1,"val`), 0o600))
	host = s.start()
	assert.Empty(t, host.Tools(), "damaged pins fail closed")
	assert.Contains(t, host.Status()[0].Warnings[0], "pins cannot be read")
	require.NoError(t, host.Server("s").Accept(t.Context(), host.Server("s").Withheld()...))
	assert.Len(t, host.Tools(), 4)
}

func TestTheCatalogDoesNotDependOnTheOrderOfConnecting(t *testing.T) {
	t.Parallel()
	catalog := func(first, second int, extra ...string) []mcpvisor.Tool {
		return rig.Started(t, rig.Servers{
			"a-b": local(options{StartDelayMS: first, ExtraTools: extra}, mcpvisor.Policy{}),
			"a_b": local(options{StartDelayMS: second}, mcpvisor.Policy{}),
		}).Tools()
	}
	tools := catalog(0, 100, `{"name":"x.y"}`, `{"name":"x-y"}`)
	assert.Len(t, tools, 6)
	assert.Equal(t, tools, catalog(100, 0, `{"name":"x-y"}`, `{"name":"x.y"}`))
}

func TestWritesQueuedBeforeTheCacheIsReadKeepTheirOrder(t *testing.T) {
	s := newSite(t, options{}, lazy)
	s.warm()
	host := rig.Host(t, mcpvisor.Config{Servers: rig.Servers{"s": s.server}}, mcpvisor.WithHome(s.home))
	var keys []string
	var calls sync.WaitGroup
	for i := range 100 {
		keys = append(keys, strconv.Itoa(i))
		placed, next := context.WithCancel(t.Context())
		calls.Go(func() {
			defer next()
			_, err := host.Call(t.Context(), write, args{Key: strconv.Itoa(i)}.JSON(), mcpvisor.OnQueued(next))
			assert.NoError(t, err)
		})
		<-placed.Done()
	}
	calls.Wait()
	assert.Equal(t, keys, s.ledger.Entries("write"))
}
