package pipeline

import (
	"bytes"
	"maps"
	"math/rand/v2"
	"net/http"
	"path/filepath"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

var corpus = harness.Path("testdata", "corpus")

// pooled makes the collector reuse the memory of each request.
const pooled = "--feature-gates=pdata.useProtoPooling"

func post(t *testing.T, c *harness.Collector, contentType string, marshaler ptrace.Marshaler, spans agenttest.Spans) {
	for request := range slices.Chunk(spans, 200) {
		body, err := marshaler.MarshalTraces(request.Traces())
		require.NoError(t, err)
		response, err := http.Post("http://"+c.HTTP+"/v1/traces", contentType, bytes.NewReader(body))
		require.NoError(t, err)
		require.NoError(t, response.Body.Close())
		require.Equal(t, http.StatusOK, response.StatusCode)
	}
}

func TestCollectorAgreesWithRepair(t *testing.T) {
	spans := harness.Read(t, corpus).Shuffled(rand.New(rand.NewPCG(1, 1)))
	repaired := harness.Command(t, "", nil, harness.CLI, "repair", corpus)
	want := harness.Read(t, harness.WriteFile(t, t.TempDir(), "repaired.jsonl", repaired)).Canonical()
	for name, send := range map[string]func(*testing.T, *harness.Collector){
		"gRPC": func(t *testing.T, c *harness.Collector) {
			require.NoError(t, harness.Dial(t, c).SendSpans(t.Context(), spans, 200))
		},
		"HTTP protobuf": func(t *testing.T, c *harness.Collector) {
			post(t, c, "application/x-protobuf", &ptrace.ProtoMarshaler{}, spans)
		},
		"HTTP JSON": func(t *testing.T, c *harness.Collector) {
			post(t, c, "application/json", &ptrace.JSONMarshaler{}, spans)
		},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			var sink harness.Sink
			c := harness.Run(t, harness.Setup{
				Example: "repair", Flags: []string{pooled}, Env: harness.Serve(t, sink.Add).Env(),
				Configs: []string{harness.Settings("window: {idle_timeout: 10s}")},
			})
			send(t, c)
			c.Drain(t)
			assert.Equal(t, want, sink.Spans().Canonical())
		})
	}
}

func TestSIGTERMDeliversEveryHeldSpanThroughADefaultQueue(t *testing.T) {
	t.Parallel()
	var sink harness.Sink
	c := harness.Run(t, harness.Setup{Env: harness.Serve(t, sink.Add).Env(), Configs: []string{`
receivers: {otlp: {protocols: {grpc: {endpoint: "${env:GRPC}"}}}}
processors: {agent_contract: {window: {grace_period: 10m, idle_timeout: 10m}}}
exporters: {otlp_grpc: {endpoint: "${env:BACKEND}", tls: {insecure: true}}}
service: {pipelines: {traces: {receivers: [otlp], processors: [agent_contract], exporters: [otlp_grpc]}}}`}})
	var spans agenttest.Spans
	var bill agenttest.Tokens
	for n := range uint64(5000) {
		run := agenttest.Generate(n, agenttest.Options{Faults: true, Echoes: true})
		spans = append(spans, run.Spans...)
		bill.Add(run.Tokens)
	}
	require.NoError(t, harness.Dial(t, c).SendSpans(t.Context(), spans, 512))
	require.Equal(t, len(spans), c.Metrics(t).Ours("spans_held"))
	require.NoError(t, c.Stop())
	assert.True(t, maps.Equal(spans.IDs(), sink.Spans().IDs()))
	assert.Equal(t, bill, sink.Spans().Bill())
}

func TestFileExporterOutputReadsBackWhole(t *testing.T) {
	t.Parallel()
	spans := harness.Read(t, corpus)
	for _, flags := range [][]string{{"--feature-gates=-exporter.file.nativeCompression"}, {"--feature-gates=exporter.file.nativeCompression"}} {
		c := harness.Run(t, harness.Setup{Flags: flags, Configs: []string{`
receivers: {otlp: {protocols: {grpc: {endpoint: "${env:GRPC}"}}}}
exporters:
  file/1: {path: json, format: json}
  file/2: {path: proto, format: proto}
  file/3: {path: json-zstd, format: json, compression: zstd}
  file/4: {path: proto-zstd, format: proto, compression: zstd}
service: {pipelines: {traces: {receivers: [otlp], exporters: [file/1, file/2, file/3, file/4]}}}`}})
		require.NoError(t, harness.Dial(t, c).SendSpans(t.Context(), spans, 100))
		require.NoError(t, c.Stop())
		for _, name := range []string{"json", "proto", "json-zstd", "proto-zstd"} {
			assert.Equal(t, spans.Canonical(), harness.Read(t, filepath.Join(c.Dir, name)).Canonical(), name, flags)
		}
	}
}

func TestBadSettingStopsStartUp(t *testing.T) {
	t.Parallel()
	c, err := harness.New(harness.Setup{Example: "repair", Dir: t.TempDir(), Configs: []string{harness.Settings("closure: strict")}})
	require.NoError(t, err)
	require.ErrorContains(t, c.Start(), `closure is "strict"`)
}
