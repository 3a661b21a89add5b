package example_test

import (
	"slices"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	sdktrace "go.opentelemetry.io/otel/sdk/trace"
	"go.opentelemetry.io/otel/sdk/trace/tracetest"

	"github.com/agentcontractprocessor/agentcontractprocessor/guard"
	"github.com/agentcontractprocessor/agentcontractprocessor/guard/example"
)

const (
	agentSpan = "invoke_agent travel_planner"
	modelSpan = "chat scripted-1"
	// tolerance is the processor's default end_time_tolerance.
	tolerance = 100 * time.Millisecond
)

// run is what a backend would see of one run.
type run struct {
	// ids are the call ids on spans, sorted.
	ids []string
	// input sums input tokens by span name.
	input map[string]int64
	// overrun is how long the last span ended after the agent's.
	overrun time.Duration
}

func observe(recorder *tracetest.SpanRecorder) run {
	r := run{input: map[string]int64{}}
	var agentEnd, lastEnd time.Time
	for _, span := range recorder.Ended() {
		if lastEnd = span.EndTime(); span.Name() == agentSpan {
			agentEnd = lastEnd
		}
		attributes := attribute.NewSet(span.Attributes()...)
		if id, found := attributes.Value("gen_ai.tool.call.id"); found {
			r.ids = append(r.ids, id.AsString())
		}
		if tokens, found := attributes.Value("gen_ai.usage.input_tokens"); found {
			r.input[span.Name()] += tokens.AsInt64()
		}
	}
	slices.Sort(r.ids)
	r.overrun = lastEnd.Sub(agentEnd)
	return r
}

func TestPlainMakesItsMistakes(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		recorder := tracetest.NewSpanRecorder()
		wait := example.Plain(t.Context(), sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder)))
		wait()

		r := observe(recorder)
		assert.Equal(t, []string{"call_1", "call_2", "call_2", "call_3", "call_5"}, r.ids)
		assert.Equal(t, map[string]int64{agentSpan: 700, modelSpan: 1100, "execute_tool summarize_reviews": 250}, r.input)
		assert.Greater(t, r.overrun, tolerance)
	})
}

func TestGuardedRecordsEachCallAndTokenOnce(t *testing.T) {
	logical := []string{"call_1", "call_2", "call_3", "call_4", "call_5"}
	unique := []string{"call_1", "call_2", "call_2#2", "call_3", "call_4", "call_5"}
	tests := map[string]struct {
		closure guard.Closure
		anchor  guard.Anchor
		retries guard.Retries
		ids     []string
	}{
		"tool-call boundary":        {guard.Containment, guard.Definition, guard.LogicalCall, logical},
		"span closure, containment": {guard.Containment, guard.Executor, guard.UniqueIDs, unique},
		"span closure, optimistic":  {guard.Optimistic, guard.Executor, guard.UniqueIDs, unique},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				recorder := tracetest.NewSpanRecorder()
				g, err := guard.New(
					guard.WithTracerProvider(sdktrace.NewTracerProvider(sdktrace.WithSpanProcessor(recorder))),
					guard.WithClosure(test.closure), guard.WithAnchor(test.anchor), guard.WithRetries(test.retries),
				)
				require.NoError(t, err)
				require.NoError(t, example.Guarded(t.Context(), g))
				require.NoError(t, g.Drain(t.Context()))

				r := observe(recorder)
				assert.Equal(t, test.ids, r.ids)
				assert.Equal(t, map[string]int64{modelSpan: 1350}, r.input)
				if test.closure == guard.Containment {
					assert.Zero(t, r.overrun)
				} else {
					assert.Greater(t, r.overrun, tolerance)
				}
			})
		})
	}
}
