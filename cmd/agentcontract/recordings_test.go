package main

import (
	"cmp"
	"math/rand/v2"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/check"
)

func TestRecordings(t *testing.T) {
	recordings, err := agenttest.Recordings("../../testdata")
	require.NoError(t, err)
	require.NotEmpty(t, recordings)
	for _, want := range recordings {
		t.Run(strings.TrimPrefix(want.Path, "../../testdata/"), func(t *testing.T) {
			t.Parallel()
			var flags []string
			if want.Config != nil {
				flags = []string{"--config", write(t, `{"processors": {"agent_contract": `+string(want.Config)+`}}`)}
			}
			original, err := os.ReadFile(want.Path)
			require.NoError(t, err)
			assertReport(t, &want, checkOf(t, string(original), flags...))
			assertRepair(t, &want, string(original), flags)
			assertLedger(t, &want, flags)
		})
	}
}

func remaining(r *check.Report, level rules.Level) (names []string) {
	for _, trace := range r.Traces {
		for _, f := range trace.Findings {
			if f.Level == level && !f.Repaired && !slices.Contains(names, f.Rule) {
				names = append(names, f.Rule)
			}
		}
	}
	return names
}

func assertIfGiven[T int | int64](t *testing.T, want *T, got T, what string) {
	if want != nil {
		assert.Equal(t, *want, got, what)
	}
}

func assertReport(t *testing.T, want *agenttest.Recording, got *check.Report) {
	assertIfGiven(t, want.InputTokens, got.Summary.InputTokens, "input")
	assertIfGiven(t, want.OutputTokens, got.Summary.OutputTokens, "output")
	assertIfGiven(t, want.CacheReadTokens, got.Summary.CacheReadTokens, "cache read")
	assertIfGiven(t, want.CacheWriteTokens, got.Summary.CacheWriteTokens, "cache write")
	assertIfGiven(t, want.ReasoningTokens, got.Summary.ReasoningTokens, "reasoning")
	if want.Errors != nil {
		assert.ElementsMatch(t, want.Errors, remaining(got, rules.Error))
	}
	assert.Subset(t, remaining(got, rules.Warning), want.Warnings)
	if want.NoOtherWarning {
		assert.Subset(t, append(want.Warnings, "call_id_missing"), remaining(got, rules.Warning))
	}

	var calls []map[string]any
	succeeded := 0
	for _, trace := range got.Traces {
		for _, c := range trace.Calls {
			calls = append(calls, map[string]any{"id": c.ID, "name": c.Name, "outcome": c.Outcome, "failed": c.Failed, "attempts": float64(c.Attempts)})
			if c.Outcome == "executed" && !c.Failed {
				succeeded++
			}
		}
	}
	assertIfGiven(t, want.Succeeded, succeeded, "calls that succeeded")
	assertCalls(t, want, calls)
}

// assertLedger gives every source twice.
func assertLedger(t *testing.T, recording *agenttest.Recording, flags []string) {
	logs, _ := filepath.Glob(strings.TrimSuffix(recording.Path, ".json") + ".logs.json")
	want, sources := cmp.Or(recording.Ledger, recording), slices.Repeat(append(logs, recording.Path), 2)
	assertBill := func(sources []string) {
		total := billOf(t, slices.Concat(flags, sources)...).Total
		assertIfGiven(t, want.InputTokens, total.InputTokens, "billed input")
		assertIfGiven(t, want.OutputTokens, total.OutputTokens, "billed output")
		if recording.Ledger != nil || recording.NoOtherWarning && len(recording.Warnings)+len(recording.Errors) == 0 {
			assert.Zero(t, total.DoubtfulRequests)
		}
	}
	if assertBill(sources); want.LogsAlone {
		assertBill(logs)
	}
	if recording.Ledger != nil {
		assertCalls(t, want, callsOf(t, slices.Concat(flags, sources)...))
	}
}

func assertCalls(t *testing.T, want *agenttest.Recording, calls []map[string]any) {
	assertIfGiven(t, want.CallCount, len(calls), "calls")
	if want.Calls != nil {
		require.Len(t, calls, len(want.Calls))
	}
	for i, fields := range want.Calls {
		for field, value := range fields {
			allowed, isList := value.([]any)
			if !isList {
				allowed = []any{value}
			}
			assert.Contains(t, allowed, calls[i][field], "call %d, %s", i, field)
		}
	}
}

func assertRepair(t *testing.T, want *agenttest.Recording, original string, flags []string) {
	repair := func(input string) (string, agenttest.Spans) {
		done := cli(input, slices.Concat([]string{"repair", "-"}, flags)...)
		require.Zero(t, done.status, done.stderr)
		spans, err := agenttest.Read(write(t, done.stdout))
		require.NoError(t, err)
		return done.stdout, spans
	}
	repaired, once := repair(original)
	assertIfGiven(t, want.Spans, len(once.Emitted()), "spans")
	assertIfGiven(t, want.InputTokens, once.Bill().Input, "billable input")
	assertIfGiven(t, want.OutputTokens, once.Bill().Output, "billable output")
	assert.Subset(t, []string{"span_unfinished", "outcome_invalid", "usage_invalid"}, remaining(checkOf(t, repaired, flags...), rules.Error))

	_, twice := repair(repaired)
	assert.Equal(t, once.Canonical(), twice.Canonical())

	spans, err := agenttest.Read(want.Path)
	require.NoError(t, err)
	_, shuffled := repair(lines(t, spans.Shuffled(rand.New(rand.NewPCG(1, 1)))))
	assert.Equal(t, once.Canonical(), shuffled.Canonical())
}
