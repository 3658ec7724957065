package osv

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.uber.org/goleak"

	"github.com/mcpvisor/mcpvisor/ports"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	clean    = `{}`
	total    = `{"vulns":[{"id":"MAL-1","affected":[{"ranges":[{"events":[{"introduced":"0"}]}]}]}]}`
	hijacked = `{"vulns":[{"id":"MAL-1","affected":[{"versions":["1.0.0"]}]}]}`
	down     = "down"
	silent   = "silent"
)

var (
	whole   = ports.Release{Ecosystem: "npm", Name: "a"}
	exact   = ports.Release{Ecosystem: "npm", Name: "a", Version: "1.0.0"}
	flagged = ports.Verdict{IDs: []string{"MAL-1"}}
	partly  = ports.Verdict{IDs: []string{"MAL-1"}, SomeVersions: true}
)

// A service gives its replies in turn, and then repeats the last.
type service struct {
	url, dir string
	elapsed  time.Duration
	mu       sync.Mutex
	requests []string
}

func serve(t *testing.T, replies ...string) *service {
	s := &service{dir: t.TempDir()}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		assert.Equal(t, "POST /v1/query", r.Method+" "+r.URL.Path)
		body, _ := io.ReadAll(r.Body)
		s.mu.Lock()
		reply := replies[min(len(s.requests), len(replies)-1)]
		s.requests = append(s.requests, string(body))
		s.mu.Unlock()
		switch reply {
		case down:
			w.WriteHeader(http.StatusServiceUnavailable)
		case silent:
			<-r.Context().Done()
		default:
			fmt.Fprint(w, reply)
		}
	}))
	t.Cleanup(server.Close)
	s.url = server.URL
	return s
}

// ask uses a new client, as another process would.
func (s *service) ask(ctx context.Context, release ports.Release) (ports.Verdict, error) {
	c := New(Options{URL: s.url, Dir: s.dir})
	c.now = func() time.Time { return time.Now().Add(s.elapsed) }
	return c.Malware(ctx, release)
}

func (s *service) expect(t *testing.T, release ports.Release, want ports.Verdict) {
	t.Helper()
	got, err := s.ask(t.Context(), release)
	require.NoError(t, err)
	assert.Equal(t, want, got)
}

func (s *service) seen() []string {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.requests
}

func TestVerdicts(t *testing.T) {
	for reply, want := range map[string]ports.Verdict{
		clean: {}, total: flagged, hijacked: partly,
		`{"vulns":[{"id":"MAL-1"}]}`: flagged,
		`{"vulns":[{"id":"GHSA-1"},{"id":"MAL-2","withdrawn":"2025-01-01T00:00:00Z"}]}`:                      {},
		`{"vulns":[{"id":"MAL-1","affected":[{"ranges":[{"events":[{"introduced":"0"},{"fixed":"2"}]}]}]}]}`: partly,
	} {
		serve(t, reply).expect(t, whole, want)
	}
	for _, reply := range []string{down, "", "null", "<html>", `{"next_page_token":"again"}`} {
		_, err := serve(t, reply).ask(t.Context(), whole)
		require.ErrorContains(t, err, "asking OSV", reply)
	}
}

func TestPagesAreFollowed(t *testing.T) {
	s := serve(t, `{"next_page_token":"two"}`, hijacked)
	s.expect(t, exact, flagged)
	const query = `{"package":{"name":"a","ecosystem":"npm"},"version":"1.0.0"`
	assert.Equal(t, []string{query + `}`, query + `,"page_token":"two"}`}, s.seen())

	serve(t, `{"vulns":[{"id":"MAL-1"}],"next_page_token":"two"}`, down).expect(t, whole, flagged)
}

func TestAnswersAreKeptForAWhile(t *testing.T) {
	for reply, life := range map[string]time.Duration{clean: time.Hour, down: 5 * time.Minute, total: 5 * time.Minute} {
		s := serve(t, reply)
		for i, elapsed := range []time.Duration{0, life - time.Minute, life + time.Minute} {
			s.elapsed = elapsed
			_, err := s.ask(t.Context(), whole)
			assert.Equal(t, reply == down, err != nil)
			assert.Len(t, s.seen(), max(i, 1), reply)
		}
	}
}

func TestConcurrentChecksMakeOneRequest(t *testing.T) {
	shared, alone := serve(t, clean), serve(t, clean)
	inMemory := New(Options{URL: alone.url})
	var all sync.WaitGroup
	for range 10 {
		all.Go(func() { _, _ = shared.ask(t.Context(), whole) })
		all.Go(func() { _, _ = inMemory.Malware(t.Context(), whole) })
	}
	all.Wait()
	assert.Len(t, shared.seen(), 1)
	assert.Len(t, alone.seen(), 1)
}

func TestAFindingStandsUntilOSVClearsIt(t *testing.T) {
	s := serve(t, total, down, down, "<html>", clean)
	s.expect(t, whole, flagged)
	s.elapsed += 1000 * time.Hour
	s.expect(t, whole, flagged)
	s.expect(t, exact, flagged)
	s.elapsed += time.Hour
	s.expect(t, whole, flagged)
	s.elapsed += time.Hour
	s.expect(t, whole, ports.Verdict{})

	s = serve(t, hijacked, down)
	s.expect(t, exact, flagged)
	s.expect(t, whole, partly)
}

func TestSilenceIsAFailureButAHastyCallerIsNot(t *testing.T) {
	t.Parallel()
	for wait, remembered := range map[time.Duration]bool{time.Nanosecond: false, 3 * fairChance: true} {
		s := serve(t, silent)
		ctx, cancel := context.WithTimeout(t.Context(), wait)
		_, err := s.ask(ctx, whole)
		cancel()
		require.ErrorIs(t, err, context.DeadlineExceeded)
		c := New(Options{URL: s.url, Dir: s.dir})
		known, _ := c.answers.Load("npm/a")
		assert.Equal(t, remembered, c.fresh(known[""]))
	}
}

func TestTheVariableMovesItOrTurnsItOff(t *testing.T) {
	s := serve(t, total)
	for value, want := range map[string]ports.Verdict{s.url + "/": flagged, s.url + "/v1/query": flagged, "off": {}} {
		t.Setenv("MCPVISOR_OSV_URL", value)
		got, err := New(Options{}).Malware(t.Context(), whole)
		require.NoError(t, err)
		assert.Equal(t, want, got)
	}
	_, err := New(Options{URL: "nonsense"}).Malware(t.Context(), whole)
	assert.ErrorContains(t, err, "MCPVISOR_OSV_URL")
}

func TestATokenInTheAddressReachesNoErrorOrFile(t *testing.T) {
	server := httptest.NewServer(http.HandlerFunc(func(http.ResponseWriter, *http.Request) { panic(http.ErrAbortHandler) }))
	defer server.Close()
	s := service{url: "http://secret@" + server.Listener.Addr().String() + "/secret/query?key=secret", dir: t.TempDir()}
	for range 2 { // the second answer comes from the file
		_, err := s.ask(t.Context(), whole)
		require.ErrorContains(t, err, "asking OSV")
		assert.NotContains(t, err.Error(), "secret")
	}
}
