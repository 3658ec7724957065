package front

import (
	"math"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/mcpvisor/mcpvisor"
)

func TestARequestNeedsAKnownNameOriginAndToken(t *testing.T) {
	answering := func(code int) http.Handler {
		return http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) { w.WriteHeader(code) })
	}
	f := New([]Tenant{{Token: "one", Gateway: answering(201)}, {Token: "two", Gateway: answering(202)}}, []string{"mcp.example.com"})
	for _, tc := range []struct {
		url, origin, authorization string
		want                       int
	}{
		{"127.0.0.1:80/mcp", "", "Bearer one", 201},
		{"[::1]:80/mcp/", "", "bearer  two", 202},
		{"LOCALHOST.:80/mcp", "", "Bearer one", 201},
		{"localhost:80/mcp", "http://localhost:80", "Bearer one", 201},
		{"127.0.0.1:80/mcp", "https://mcp.example.com", "Bearer one", 201},
		{"mcp.example.com/mcp", "", "Bearer one", 201},
		{"mcp.example.com.evil.test/mcp", "", "Bearer one", 403},
		{"evil.test/mcp", "http://evil.test", "Bearer one", 403},
		{"localhost:80/mcp", "http://localhost:81", "Bearer one", 403},
		{"localhost/mcp", "null", "Bearer one", 403},
		{"localhost/mcp", "", "", 401},
		{"localhost/mcp", "", "Bearer ", 401},
		{"localhost/mcp", "", "Bearer on", 401},
		{"localhost/mcp", "", "Basic one", 401},
		{"localhost/mcp?access_token=one", "", "", 401},
		{"localhost/metrics", "", "", 401},
		{"localhost/", "", "Bearer one", 404},
		{"any.test/healthz", "", "", 200},
	} {
		r, w := httptest.NewRequest(http.MethodPost, "http://"+tc.url, nil), httptest.NewRecorder()
		if r.Header.Set("Authorization", tc.authorization); tc.origin != "" {
			r.Header.Set("Origin", tc.origin)
		}
		f.ServeHTTP(w, r)
		assert.Equal(t, tc.want, w.Code, tc)
	}
}

func TestOnlyAnExplicitHostLeavesLoopback(t *testing.T) {
	for text, want := range map[string]string{
		"8080": "127.0.0.1:8080", ":8080": "127.0.0.1:8080", "[]:1": "127.0.0.1:1", "0.0.0.0:1": "0.0.0.0:1", "[::1]:1": "[::1]:1",
		"": "", "localhost": "", "70000": "", "::1": "", "http://localhost:1": "",
	} {
		got, err := ListenAddress(text)
		assert.Equal(t, want, got, text)
		assert.Equal(t, want == "", err != nil, text)
	}
}

func TestHostNameTakesWhatPeoplePaste(t *testing.T) {
	for text, want := range map[string]string{"A.test:443": "a.test", "https://a.test/mcp": "a.test", "*.a.test": "", "": ""} {
		got, err := HostName(text)
		assert.Equal(t, want, got, text)
		assert.Equal(t, want == "", err != nil, text)
	}
}

func TestPrometheusReadsTheMetrics(t *testing.T) {
	const name = "a\"} 1\nb\\n 日"
	s := mcpvisor.Status{Server: name + "\xff", State: mcpvisor.BackingOff, Breaker: mcpvisor.BreakerOpen}
	s.Calls, s.Failures, s.Processes, s.MemoryBytes = 4, 1, 2, 5<<30
	s.Latency = s.Latency.With(time.Millisecond).With(2 * time.Millisecond).With(time.Hour)
	var text strings.Builder
	writeMetrics(&text, []mcpvisor.Status{s, {}})
	parser := expfmt.NewTextParser(model.LegacyValidation)
	families, err := parser.TextToMetricFamilies(strings.NewReader(text.String()))
	require.NoError(t, err)

	for family, want := range map[string]int64{"calls_total": 4, "failures_total": 1, "processes": 2, "memory_bytes": 5 << 30, "breaker_open": 1} {
		metrics := families["mcpvisor_server_"+family].GetMetric()
		require.Len(t, metrics, 2, family)
		assert.Equal(t, name+"\uFFFD", metrics[0].GetLabel()[1].GetValue())
		assert.Equal(t, want, int64(metrics[0].GetCounter().GetValue()+metrics[0].GetGauge().GetValue()), family)
	}
	var states []string
	for _, metric := range families["mcpvisor_server_state"].GetMetric() {
		if metric.GetGauge().GetValue() == 1 {
			states = append(states, metric.GetLabel()[2].GetValue())
		}
	}
	assert.Equal(t, []string{"backing off"}, states)

	histogram := families["mcpvisor_server_call_duration_seconds"].GetMetric()[0].GetHistogram()
	assert.InDelta(t, 3600.003, histogram.GetSampleSum(), 1e-9)
	buckets := map[float64]uint64{}
	for _, bucket := range histogram.GetBucket() {
		buckets[bucket.GetUpperBound()] = bucket.GetCumulativeCount()
	}
	assert.Equal(t, []uint64{1, 2, 2, 3, 3}, []uint64{buckets[0.001], buckets[0.0025], buckets[100], buckets[math.Inf(1)], histogram.GetSampleCount()})
}
