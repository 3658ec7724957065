package otel_test

import (
	"context"
	"encoding/json"
	"fmt"
	"net"
	"net/http/httptest"
	"net/url"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/baggage"
	"go.opentelemetry.io/otel/codes"
	"go.opentelemetry.io/otel/propagation"
	sdkmetric "go.opentelemetry.io/otel/sdk/metric"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"
	"go.opentelemetry.io/otel/trace"
	"go.uber.org/goleak"

	"github.com/mcpvisor/mcpvisor"
	"github.com/mcpvisor/mcpvisor/adapters/otel"
	"github.com/mcpvisor/mcpvisor/ports"
	"github.com/mcpvisor/mcpvisor/test/rig"
	"github.com/mcpvisor/mcpvisor/test/testserver"
)

const read, write = "mcp__s__read", "mcp__s__write"

type labels = map[string]string

func TestMain(m *testing.M) {
	testserver.Main()
	goleak.VerifyTestMain(m)
}

// An observed host has one real server, "s", and reports to OpenTelemetry's SDK.
type observed struct {
	*mcpvisor.Host
	t       *testing.T
	tracer  trace.Tracer
	spans   *tracetest.SpanRecorder
	metrics *sdkmetric.ManualReader
}

func observe(t *testing.T, endpoint mcpvisor.Endpoint, propagator propagation.TextMapPropagator) *observed {
	t.Parallel()
	o := &observed{t: t, spans: tracetest.NewSpanRecorder(), metrics: sdkmetric.NewManualReader()}
	tracers := sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(o.spans))
	meters := sdkmetric.NewMeterProvider(sdkmetric.WithReader(o.metrics))
	telemetry, err := otel.New(otel.Options{TracerProvider: tracers, MeterProvider: meters, Propagator: propagator})
	require.NoError(t, err)
	o.tracer = tracers.Tracer("test")
	o.Host = rig.Host(t, mcpvisor.Config{Servers: rig.Servers{"s": {Endpoint: endpoint}}}, mcpvisor.WithTelemetry(telemetry))
	return o
}

func (o *observed) lastSpan() sdktrace.ReadOnlySpan {
	ended := o.spans.Ended()
	require.NotEmpty(o.t, ended)
	return ended[len(ended)-1]
}

func (o *observed) series() []metricdata.HistogramDataPoint[float64] {
	var collected metricdata.ResourceMetrics
	require.NoError(o.t, o.metrics.Collect(o.t.Context(), &collected))
	require.Len(o.t, collected.ScopeMetrics, 1)
	duration := collected.ScopeMetrics[0].Metrics[0]
	assert.Equal(o.t, "mcp.client.operation.duration s", duration.Name+" "+duration.Unit)
	return duration.Data.(metricdata.Histogram[float64]).DataPoints
}

// metaSeen returns the strings in the _meta that reached the server.
func metaSeen(ctx context.Context, t *testing.T, tools mcpvisor.Toolbox, opts ...mcpvisor.CallOption) labels {
	result, err := tools.Call(ctx, read, testserver.Args{Show: "meta"}.JSON(), opts...)
	require.NoError(t, err)
	var meta map[string]any
	require.NoError(t, json.Unmarshal([]byte(result.Text()), &meta))
	seen := labels{}
	for key, value := range meta {
		if text, ok := value.(string); ok {
			seen[key] = text
		}
	}
	return seen
}

func labelsOf(attributes []attribute.KeyValue) labels {
	all := labels{}
	for _, a := range attributes {
		all[string(a.Key)] = a.Value.String()
	}
	return all
}

func traceparentOf(span sdktrace.ReadOnlySpan) string {
	return fmt.Sprintf("00-%s-%s-01", span.SpanContext().TraceID(), span.SpanContext().SpanID())
}

func TestACallIsASpanThatTheServerCanContinue(t *testing.T) {
	for revision, server := range map[string]testserver.Options{"2025-11-25": {}, "2026-07-28": {Stateless: true}} {
		t.Run(revision, func(t *testing.T) {
			o := observe(t, server.Endpoint(), nil)
			ctx, turn := o.tracer.Start(t.Context(), "turn")
			meta := metaSeen(ctx, t, o, mcpvisor.CallMeta("example.com/own", json.RawMessage(`"kept"`)))

			span := o.lastSpan()
			assert.Equal(t, traceparentOf(span), meta["traceparent"])
			assert.Equal(t, "kept", meta["example.com/own"])
			assert.Equal(t, turn.SpanContext(), span.Parent())
			assert.Equal(t, "tools/call read", span.Name())
			assert.Equal(t, trace.SpanKindClient, span.SpanKind())
			assert.Equal(t, codes.Unset, span.Status().Code)
			assert.Equal(t, "https://opentelemetry.io/schemas/1.41.0", span.InstrumentationScope().SchemaURL)
			want := labels{
				"mcp.method.name": "tools/call", "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "read",
				"mcp.protocol.version": revision, "network.transport": "pipe", "mcpvisor.server.name": "s",
			}
			assert.Equal(t, want, labelsOf(span.Attributes()))

			series := o.series()
			require.Len(t, series, 1)
			assert.Equal(t, want, labelsOf(series[0].Attributes.ToSlice()))
			assert.Equal(t, []float64{0.01, 0.02, 0.05, 0.1, 0.2, 0.5, 1, 2, 5, 10, 30, 60, 120, 300}, series[0].Bounds)
		})
	}
}

func TestDurationIsInSeconds(t *testing.T) {
	o := observe(t, testserver.Options{}.Endpoint(), nil)
	rig.Text(t, o, read, testserver.Args{SleepMS: 100}.JSON())
	assert.GreaterOrEqual(t, o.series()[0].Sum, 0.1)
	assert.Less(t, o.series()[0].Sum, 100.0)
}

func TestFailuresHaveATypeAndNoText(t *testing.T) {
	const private = "a private matter"
	o := observe(t, testserver.Options{}.Endpoint(), nil)
	for _, c := range []struct {
		args            testserver.Args
		errorType, code string
	}{
		{testserver.Args{Key: private}, "", ""},
		{testserver.Args{Key: private, Fail: true}, "tool_error", ""},
		{testserver.Args{Key: private, Refuse: -32602}, "-32602", "-32602"},
		{testserver.Args{Key: private, Exit: true}, "outcome_unknown", ""},
	} {
		_, _ = o.Call(t.Context(), write, c.args.JSON())
		span := o.lastSpan()
		assert.Equal(t, c.errorType, labelsOf(span.Attributes())["error.type"])
		assert.Equal(t, c.code, labelsOf(span.Attributes())["rpc.response.status_code"])
		assert.Equal(t, c.errorType != "", span.Status().Code == codes.Error)
	}
	exported, err := json.Marshal([]any{tracetest.SpanStubsFromReadOnlySpans(o.spans.Ended()), o.series()})
	require.NoError(t, err)
	assert.Contains(t, string(exported), "tools/call write")
	assert.NotContains(t, string(exported), private)
}

func TestInventedNamesMakeNoNewSeries(t *testing.T) {
	o := observe(t, testserver.Options{Offers: `"prompts":{}`}.Endpoint(), nil)
	for i := range 100 {
		invented := "invented" + strconv.Itoa(i)
		for _, name := range []string{"mcp__s__" + invented, "mcp__" + invented + "__read"} {
			_, err := o.Call(t.Context(), name, nil)
			require.ErrorIs(t, err, mcpvisor.ErrUnknownTool)
			assert.Equal(t, "tools/call", o.lastSpan().Name())
		}
		_, err := o.Server("s").GetPrompt(t.Context(), invented, nil)
		require.Error(t, err)
		assert.Equal(t, "prompts/get", o.lastSpan().Name())
	}
	assert.Len(t, o.series(), 3)
}

func TestOtherRequestsAreSpansToo(t *testing.T) {
	o := observe(t, testserver.Options{Offers: `"prompts":{},"resources":{}`, Results: map[string]string{
		"prompts/get": `{"messages":[]}`, "resources/read": `{"contents":[]}`,
	}}.Endpoint(), nil)
	_, err := o.Server("s").GetPrompt(t.Context(), "review", map[string]string{"code": "private"})
	require.NoError(t, err)
	assert.Equal(t, "prompts/get review", o.lastSpan().Name())
	assert.Equal(t, "review", labelsOf(o.lastSpan().Attributes())["gen_ai.prompt.name"])

	rig.Text(t, o, "mcp__s__read_resource", []byte(`{"uri":"file:///private"}`))
	request, utility := o.spans.Ended()[1], o.lastSpan()
	assert.Equal(t, "tools/call read_resource", utility.Name())
	assert.Equal(t, utility.SpanContext(), request.Parent())
	assert.Equal(t, labels{
		"mcp.method.name": "resources/read", "mcp.protocol.version": "2025-11-25", "network.transport": "pipe", "mcpvisor.server.name": "s",
	}, labelsOf(request.Attributes()))
}

func TestARemoteServerHasAnAddressAndAProfileNoSeries(t *testing.T) {
	server := httptest.NewServer(&testserver.HTTP{})
	t.Cleanup(server.Close)
	address, err := url.Parse(server.URL)
	require.NoError(t, err)
	o := observe(t, testserver.Options{}.Endpoint(), nil)
	config := mcpvisor.Config{Servers: rig.Servers{"s": {Endpoint: mcpvisor.Endpoint{URL: server.URL + "/?key=private"}}}}
	profile, err := o.AddProfile("user-1", config, mcpvisor.ProfileOptions{Sockets: &net.Dialer{}})
	require.NoError(t, err)

	meta := metaSeen(t.Context(), t, profile)
	assert.Equal(t, traceparentOf(o.lastSpan()), meta["traceparent"])
	want := labels{
		"mcp.method.name": "tools/call", "gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "read",
		"mcp.protocol.version": "2025-11-25", "network.transport": "tcp", "network.protocol.name": "http",
		"server.address": address.Hostname(), "server.port": address.Port(), "mcpvisor.server.name": "s",
	}
	assert.Equal(t, want, labelsOf(o.series()[0].Attributes.ToSlice()))
	want["mcpvisor.profile.name"] = "user-1"
	assert.Equal(t, want, labelsOf(o.lastSpan().Attributes()))
}

func TestTraceContextInTheCallersMeta(t *testing.T) {
	o := observe(t, testserver.Options{}.Endpoint(), nil)
	relayed := []mcpvisor.CallOption{
		mcpvisor.CallMeta("traceparent", json.RawMessage(`"00-11111111111111111111111111111111-2222222222222222-01"`)),
		mcpvisor.CallMeta("tracestate", json.RawMessage(`"vendor=1"`)),
	}
	meta := metaSeen(t.Context(), t, o, relayed...)
	assert.Equal(t, "2222222222222222", o.lastSpan().Parent().SpanID().String())
	assert.Equal(t, traceparentOf(o.lastSpan()), meta["traceparent"])
	assert.Equal(t, "vendor=1", meta["tracestate"])

	ctx, turn := o.tracer.Start(t.Context(), "turn")
	meta = metaSeen(ctx, t, o, relayed...)
	assert.Equal(t, turn.SpanContext(), o.lastSpan().Parent())
	assert.NotContains(t, meta, "tracestate")
}

func TestBaggageIsSentOnlyOnRequest(t *testing.T) {
	for want, propagator := range map[string]propagation.TextMapPropagator{"": nil, "user=1": propagation.Baggage{}} {
		t.Run(want, func(t *testing.T) {
			o := observe(t, testserver.Options{}.Endpoint(), propagator)
			bag, err := baggage.Parse("user=1")
			require.NoError(t, err)
			assert.Equal(t, want, metaSeen(baggage.ContextWithBaggage(t.Context(), bag), t, o)["baggage"])
		})
	}
}

func TestWithoutProvidersNothingIsSent(t *testing.T) {
	t.Parallel()
	telemetry, err := otel.New(otel.Options{})
	require.NoError(t, err)
	host := rig.Started(t, rig.Servers{"s": {Endpoint: testserver.Options{}.Endpoint()}}, mcpvisor.WithTelemetry(telemetry))
	assert.NotContains(t, metaSeen(t.Context(), t, host), "traceparent")
}

func BenchmarkBeginAndEnd(b *testing.B) {
	telemetry, err := otel.New(otel.Options{
		TracerProvider: sdktrace.NewTracerProvider(),
		MeterProvider:  sdkmetric.NewMeterProvider(sdkmetric.WithReader(sdkmetric.NewManualReader())),
	})
	require.NoError(b, err)
	b.ReportAllocs()
	for b.Loop() {
		_, span := telemetry.Begin(b.Context(), ports.Operation{Method: ports.CallTool, Server: "s"})
		span.End(ports.Ending{Target: "read", Revision: "2025-11-25"})
	}
}
