package pipeline

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/exporters/otlp/otlptrace/otlptracegrpc"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/guard"
	"github.com/agentcontractprocessor/agentcontractprocessor/guard/example"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
)

// contracts are the settings of the three contracts, and the guard's options for each.
var contracts = map[string]struct {
	settings string
	options  []guard.Option
	errors   []string
}{
	"tool-call boundary": {
		"tool_anchor: definition, closure: containment, tool_retries: logical_call, usage_rollup: move",
		[]guard.Option{guard.WithClosure(guard.Containment)},
		[]string{"agent_usage_low", "call_id_reused", "call_unanchored", "call_without_span", "outlives_agent", "usage_on_tool"},
	},
	"containment": {
		"closure: containment, tool_retries: unique_ids, usage_rollup: reconcile",
		[]guard.Option{guard.WithClosure(guard.Containment), guard.WithRetries(guard.UniqueIDs)},
		[]string{"agent_usage_low", "call_id_reused", "call_without_span", "outlives_agent", "usage_on_tool"},
	},
	"optimistic": {
		"closure: optimistic, tool_retries: unique_ids",
		[]guard.Option{guard.WithRetries(guard.UniqueIDs)},
		[]string{"agent_usage_low", "call_id_reused", "call_without_span", "outlives_agent", "usage_on_tool"},
	},
}

// traced runs an agent on the OpenTelemetry Go SDK, and returns its spans as the collector annotates them.
func traced(t *testing.T, settings string, agent func(*sdktrace.TracerProvider)) agenttest.Spans {
	var sink harness.Sink
	c := harness.Run(t, harness.Setup{
		Example: "repair", Env: harness.Serve(t, sink.Add).Env(),
		Configs: []string{harness.Quick, harness.Settings("action: annotate, " + settings)},
	})
	exporter, err := otlptracegrpc.New(t.Context(), otlptracegrpc.WithEndpoint(c.GRPC), otlptracegrpc.WithInsecure())
	require.NoError(t, err)
	provider := sdktrace.NewTracerProvider(sdktrace.WithBatcher(exporter))
	agent(provider)
	require.NoError(t, provider.Shutdown(t.Context()))
	c.Drain(t)
	return sink.Spans()
}

func TestGuardRemovesEveryFinding(t *testing.T) {
	for name, contract := range contracts {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			plain := traced(t, contract.settings, func(provider *sdktrace.TracerProvider) { example.Plain(t.Context(), provider)() })
			assert.Equal(t, contract.errors, plain.Findings("error"))

			guarded := traced(t, contract.settings, func(provider *sdktrace.TracerProvider) {
				g, err := guard.New(append(contract.options, guard.WithTracerProvider(provider))...)
				require.NoError(t, err)
				require.NoError(t, example.Guarded(t.Context(), g))
				require.NoError(t, g.Drain(t.Context()))
			})
			assert.Empty(t, guarded.With(attr.Findings))
			assert.Equal(t, "clean", agenttest.Value(guarded.With(attr.Verdict)[0].Attributes(), attr.Verdict))
			assert.Equal(t, agenttest.Tokens{Input: 1350, Output: 250}, guarded.Bill())
			t.Log(guarded.Calls())
		})
	}
}
