package main

import (
	"math/rand/v2"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
)

func assertIfGiven[T int | int64](t *testing.T, want *T, got T, what string) {
	if want != nil {
		assert.Equal(t, *want, got, what)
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
	assert.Subset(t, []string{"span_unfinished", "outcome_invalid", "usage_invalid"}, checkOf(t, repaired, flags...).remaining(rules.Error))

	_, twice := repair(repaired)
	assert.Equal(t, once.Canonical(), twice.Canonical())

	spans, err := agenttest.Read(want.Path)
	require.NoError(t, err)
	_, shuffled := repair(lines(t, spans.Shuffled(rand.New(rand.NewPCG(1, 1)))))
	assert.Equal(t, once.Canonical(), shuffled.Canonical())
}

// forEachRecording gives the test the flags that a recording needs.
func forEachRecording(t *testing.T, test func(t *testing.T, recording *agenttest.Recording, flags []string)) {
	recordings, err := agenttest.Recordings("../../testdata")
	require.NoError(t, err)
	require.NotEmpty(t, recordings)
	for _, recording := range recordings {
		t.Run(strings.TrimPrefix(recording.Path, "../../testdata/"), func(t *testing.T) {
			t.Parallel()
			var flags []string
			if recording.Config != nil {
				flags = []string{"--config", write(t, `{"processors": {"agent_contract": `+string(recording.Config)+`}}`)}
			}
			test(t, &recording, flags)
		})
	}
}

func TestRecordings(t *testing.T) {
	forEachRecording(t, func(t *testing.T, want *agenttest.Recording, flags []string) {
		original, err := os.ReadFile(want.Path)
		require.NoError(t, err)
		assertFindings(t, want, checkOf(t, string(original), flags...))
		assertRepair(t, want, string(original), flags)
		assertLedger(t, want, flags)
		assertCost(t, want, flags)
	})
}

func assertFindings(t *testing.T, want *agenttest.Recording, got *report) {
	if want.Errors != nil {
		assert.ElementsMatch(t, want.Errors, got.remaining(rules.Error))
	}
	assert.Subset(t, got.remaining(rules.Warning), want.Warnings)
	if want.NoOtherWarning {
		assert.Subset(t, append(want.Warnings, "call_id_missing"), got.remaining(rules.Warning))
	}
	if strings.Contains(want.Path, "/audit/") {
		return
	}
	// All other recordings are healthy in this respect.
	assert.NotContains(t, got.remaining(rules.Error), rules.RanAfterDenial.Name)
	assert.NotContains(t, got.remaining(rules.Warning), rules.ArgumentsChanged.Name)
	for _, c := range got.calls() {
		assert.Empty(t, c["findings"])
	}
}

// assertLedger gives every source twice.
func assertLedger(t *testing.T, recording *agenttest.Recording, flags []string) {
	want, sources := recording.Joined(), slices.Repeat(recording.Sources(), 2)
	assertBill := func(sources []string) totals {
		b := billOf(t, slices.Concat(flags, sources)...)
		total := b.Total
		assertIfGiven(t, want.InputTokens, total.Input, "input")
		assertIfGiven(t, want.OutputTokens, total.Output, "output")
		if recording.Ledger != nil && want.InputTokens != nil || recording.NoOtherWarning && len(recording.Warnings)+len(recording.Errors) == 0 {
			// Where only counts and times show that two traces have one request, that stays a doubt.
			assert.Subset(t, []string{"join_uncertain"}, b.reasons())
		}
		return total
	}
	total := assertBill(sources)
	assertIfGiven(t, want.CacheReadTokens, total.CacheRead, "cache read")
	assertIfGiven(t, want.CacheWriteTokens, total.CacheWrite, "cache write")
	assertIfGiven(t, want.ReasoningTokens, total.Reasoning, "reasoning")
	if want.LogsAlone {
		assertBill(recording.Sources()[1:])
	}
	assert.NoError(t, want.WrongCalls(callsOf(t, slices.Concat(flags, sources)...)))
}

func assertCost(t *testing.T, want *agenttest.Recording, flags []string) {
	if want.Cost == "" {
		return
	}
	total := billOf(t, slices.Concat(flags, []string{"--prices", rates}, want.Sources())...).Total
	told := total.Unpriced+total.Doubtful > 0
	if want.Cost == "unpriced" {
		assert.True(t, told || want.OrCost != "" && total.Cost == want.OrCost, total.Cost)
		return
	}
	assert.Equal(t, want.Cost, total.Cost)
	assert.False(t, told)
}
