package jaeger

import (
	"fmt"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
)

const jaegerModule = "github.com/jaegertracing/jaeger"

func startJaeger(t *testing.T) (otlp, query string) {
	dir := t.TempDir()
	harness.WriteFile(t, dir, "go.mod", "module jaeger\ngo 1.26\nrequire "+jaegerModule+" v1.75.0\n")
	harness.Command(t, dir, nil, "go", "build", "-mod=mod", "-o", "jaeger", jaegerModule+"/cmd/all-in-one")

	otlp, query = harness.FreeAddress(), harness.FreeAddress()
	arguments := []string{"--collector.otlp.grpc.host-port", otlp, "--query.http-server.host-port", query}
	for _, server := range []string{"collector.otlp.http", "collector.grpc-server", "collector.http-server", "query.grpc-server", "admin.http"} {
		arguments = append(arguments, "--"+server+".host-port", harness.FreeAddress())
	}
	// Jaeger would trace itself to a default address.
	t.Setenv("OTEL_TRACES_SAMPLER", "always_off")
	t.Setenv("OTEL_EXPORTER_OTLP_ENDPOINT", "http://"+otlp)
	harness.Background(t, "http://"+query+"/api/services", filepath.Join(dir, "jaeger"), arguments...)
	return otlp, query
}

func TestRepairedTracesLoadWithTheirLinksAndAddedSpans(t *testing.T) {
	otlp, query := startJaeger(t)
	var sink harness.Sink
	c := harness.Run(t, harness.Setup{Example: "repair", Env: []string{"BACKEND=" + otlp}, Configs: []string{harness.Quick, `
exporters: {otlp_grpc/copy: {endpoint: "` + harness.Serve(t, sink.Add).Address + `", tls: {insecure: true}}}
service: {pipelines: {traces: {exporters: [otlp_grpc, otlp_grpc/copy]}}}`}})
	spans := harness.Read(t, harness.Path("testdata", "corpus"))
	for n := range uint64(30) {
		spans = append(spans, agenttest.Generate(n, agenttest.Options{Faults: true}).Spans...)
	}
	require.NoError(t, harness.Dial(t, c).SendSpans(t.Context(), spans, 200))
	c.Drain(t)

	added, links := 0, 0
	for _, span := range sink.Spans() {
		synthetic := agenttest.Value(span.Attributes(), attr.Synthetic) != ""
		if !synthetic && span.Links().Len() == 0 {
			continue
		}
		var stored gjson.Result
		harness.Await(t, "the span in Jaeger", func() bool {
			body, _ := harness.Get("http://" + query + "/api/traces/" + span.TraceID().String())
			stored = gjson.Get(body, fmt.Sprintf("data.0.spans.#(spanID==%q)", span.SpanID()))
			return stored.Exists()
		})
		assert.Equal(t, synthetic, stored.Get(fmt.Sprintf("tags.#(key==%q).value", attr.Synthetic)).Bool())
		if synthetic {
			added++
		}
		for _, link := range span.Links().All() {
			assert.True(t, stored.Get(fmt.Sprintf("references.#(spanID==%q)", link.SpanID())).Exists(), stored.Raw)
			links++
		}
	}
	t.Logf("Jaeger returned %d added spans and %d links", added, links)
	assert.Positive(t, added)
	assert.Positive(t, links)
}
