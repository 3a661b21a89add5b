package dialect_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/dialect"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/check"
)

// doubts are the rules which say that a total or a list of calls may be wrong.
var doubts = []string{"usage_unread", "usage_repeated", "usage_missing", "usage_uncertain", "span_unread", "call_unresolved", "call_without_span"}

// A dialect that is switched off stands for a framework that we have never seen.
func TestNoRecordingIsWrongInSilenceWithoutItsDialect(t *testing.T) {
	all, err := agenttest.Recordings("../../../testdata")
	require.NoError(t, err)
	byDialect, traces, reader := map[string][]agenttest.Recording{}, map[string]ptrace.Traces{}, newReader()
	for _, recording := range slices.DeleteFunc(all, func(r agenttest.Recording) bool { return r.Config != nil }) {
		spans, err := agenttest.Read(recording.Path)
		require.NoError(t, err)
		traces[recording.Path] = spans.Traces()
		var names []string
		for _, span := range spans {
			names = append(names, reader.DialectsOf(span)...)
		}
		for _, name := range slices.Compact(slices.Sorted(slices.Values(names))) {
			byDialect[name] = append(byDialect[name], recording)
		}
	}
	require.Greater(t, len(byDialect), len(dialect.Builtins())/2)
	for _, name := range dialect.Builtins() {
		t.Run(name, func(t *testing.T) {
			var policy *judge.Policy
			dialect.Without(name, func() { policy, err = judge.Compile(judge.DefaultSettings()) })
			require.NoError(t, err)
			for _, recording := range byDialect[name] {
				stream := check.NewStream(policy, "")
				stream.Add(traces[recording.Path])
				assertRightOrDoubted(t, &recording, stream.Check(false))
			}
		})
	}
}

func assertRightOrDoubted(t *testing.T, want *agenttest.Recording, got *check.Report) {
	calls, doubted := 0, len(got.Unread) > 0
	for _, trace := range got.Traces {
		calls += len(trace.Calls)
		doubted = doubted || slices.ContainsFunc(trace.Findings, func(f check.Finding) bool { return slices.Contains(doubts, f.Rule) })
	}
	if doubted {
		return
	}
	if want.InputTokens != nil {
		assert.Equal(t, *want.InputTokens, got.Summary.InputTokens, "input of %s", want.Path)
	}
	if want.OutputTokens != nil {
		assert.Equal(t, *want.OutputTokens, got.Summary.OutputTokens, "output of %s", want.Path)
	}
	if want.CallCount != nil {
		assert.Equal(t, *want.CallCount, calls, "calls of %s", want.Path)
	} else if want.Calls != nil {
		assert.Len(t, want.Calls, calls, "calls of %s", want.Path)
	}
}
