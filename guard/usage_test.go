package guard_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"

	"github.com/agentcontractprocessor/agentcontractprocessor/guard"
)

func TestEndJudgesEachModelCallsUsage(t *testing.T) {
	tests := map[string]struct {
		usage         guard.Usage
		failure, want error
	}{
		"all of it cached":       {usage: guard.Usage{Input: 5, Output: 1, CacheRead: 3, CacheWrite: 2, Reasoning: 1}},
		"none on failure":        {failure: errBroken},
		"none on success":        {want: guard.ErrUsage},
		"negative":               {usage: guard.Usage{Input: 5, Output: -1}, want: guard.ErrUsage},
		"cache outside input":    {usage: guard.Usage{Input: 5, CacheRead: 3, CacheWrite: 3}, want: guard.ErrUsage},
		"reasoning above output": {usage: guard.Usage{Input: 5, Output: 1, Reasoning: 2}, want: guard.ErrUsage},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t)
			ctx, agent := f.StartAgent(t.Context(), "planner")
			_, model := f.StartModelCall(ctx, request)
			model.End(guard.Response{Usage: test.usage}, test.failure)

			require.ErrorIs(t, agent.End(ctx, nil), test.want)
		})
	}
}

func TestNegativeCountIsNeitherWrittenNorSummed(t *testing.T) {
	f := newFixture(t)
	ctx, agent := f.StartAgent(t.Context(), "planner")
	_, model := f.StartModelCall(ctx, request)
	model.End(guard.Response{Usage: guard.Usage{Input: 5, Output: -1}}, nil)

	assert.Equal(t, guard.Usage{Input: 5}, agent.Usage())
	assert.NotContains(t, attributes(f.span("m")), attribute.Key("gen_ai.usage.output_tokens"))
}

func TestExpectedUsageIncludesEveryAttemptAtASubAgent(t *testing.T) {
	tests := map[string]struct {
		expected guard.Usage
		want     error
	}{
		"whole":             {expected: guard.Usage{Input: 30, Output: 6}},
		"without the retry": {expected: guard.Usage{Input: 20, Output: 4}, want: guard.ErrUsage},
		"too much output":   {expected: guard.Usage{Input: 30, Output: 7}, want: guard.ErrUsage},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, containment)
			research := func(ctx context.Context) error {
				ctx, sub := f.StartAgent(ctx, "researcher")
				_, model := f.StartModelCall(ctx, request)
				model.End(response, nil)
				model.End(response, nil) // A second End counts nothing.
				return sub.End(ctx, nil)
			}
			ctx, agent := f.StartAgent(t.Context(), "planner")
			call := f.ask(ctx, "a", "research")
			require.NoError(t, call.Attempt(ctx, research))
			require.NoError(t, call.Run(ctx, research))
			agent.ExpectUsage(test.expected)

			require.ErrorIs(t, agent.End(ctx, nil), test.want)
		})
	}
}

func TestBadUsageOutsideAnAgentGoesToTheErrorHandler(t *testing.T) {
	f := newFixture(t)
	handled := handledErrors(t)
	_, model := f.StartModelCall(t.Context(), request)
	model.End(guard.Response{}, nil)

	require.Len(t, *handled, 1)
	require.ErrorIs(t, (*handled)[0], guard.ErrUsage)
}

func TestOtherUnitsAndTheTierAreRecorded(t *testing.T) {
	f := newFixture(t)
	ctx, agent := f.StartAgent(t.Context(), "planner")
	_, call := f.StartModelCall(ctx, guard.Request{Provider: "anthropic", Model: "model-1"})
	call.End(guard.Response{
		Usage: guard.Usage{Input: 100, Output: 10, CacheWrite: 60}, ServiceTier: "priority",
		Units: map[string]float64{"cache_write_1h_tokens": 60, "input_audio_seconds": 1.5, "web_searches": 0, "code_executions": -1},
	}, nil)
	require.ErrorIs(t, agent.End(ctx, nil), guard.ErrUsage)

	recorded := attributes(f.span("model-1"))
	assert.Equal(t, "60", recorded["gen_ai.usage.cache_write_1h_tokens"])
	assert.Equal(t, "1.5", recorded["gen_ai.usage.input_audio_seconds"])
	assert.Equal(t, "priority", recorded["gen_ai.response.service_tier"])
	assert.NotContains(t, recorded, attribute.Key("gen_ai.usage.web_searches"))
	assert.NotContains(t, recorded, attribute.Key("gen_ai.usage.code_executions"))
}
