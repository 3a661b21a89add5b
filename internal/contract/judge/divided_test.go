package judge_test

import (
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// A rebalance gives a gateway the start of a trace or its end. Added partitions may give it any of the spans.
func TestNoPartOfAHealthyTraceHasAnError(t *testing.T) {
	traces := map[string]agenttest.Spans{}
	recordings, err := agenttest.Recordings("../../../testdata")
	require.NoError(t, err)
	for _, recording := range recordings {
		spans, err := agenttest.Read(recording.Path)
		require.NoError(t, err)
		for _, span := range spans {
			name := recording.Path + " " + span.TraceID().String()
			traces[name] = append(traces[name], span)
		}
	}
	for n := range uint64(100) {
		spans := agenttest.Generate(n, agenttest.Options{Echoes: true}).Spans
		traces[spans[0].TraceID().String()] = spans
	}
	strict := under(judge.Annotate)
	strict.Contract = rules.Contract{Closure: rules.Containment, ToolAnchor: rules.Definition, ToolRetries: rules.UniqueIDs, UsageRollup: rules.Reconcile}
	for _, settings := range []judge.Settings{under(judge.Annotate), strict} {
		gateway, rng, healthy := newReleaser(t, settings), rand.New(rand.NewPCG(1, 1)), 0
		errorsIn := func(spans agenttest.Spans, cut facts.Incomplete) []string {
			return agenttest.Spans(gateway.judgeAll(spans.Clone(), cut).Spans).Findings("error")
		}
		for _, name := range slices.Sorted(maps.Keys(traces)) {
			spans := traces[name]
			if len(spans) > 60 || len(errorsIn(spans, 0)) > 0 {
				continue
			}
			healthy++
			for _, order := range []agenttest.Spans{spans.ByEnd(), spans.Shuffled(rng)} {
				for i := 1; i < len(order); i++ {
					found := append(errorsIn(order[:i], facts.ByRestart), errorsIn(order[i:], facts.ByRestart)...)
					assert.Empty(t, found, "%s under %v, divided at %d", name, settings.Contract, i)
				}
			}
		}
		assert.Greater(t, healthy, 100)
	}
}
