package guard_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/trace"

	"github.com/agentcontractprocessor/agentcontractprocessor/guard"
)

func TestSpansCarryTheConventionsAndNothingElse(t *testing.T) {
	f := newFixture(t)
	ctx, agent := f.StartAgent(t.Context(), "planner")
	_, model := f.StartModelCall(ctx, request)
	for _, id := range []string{"a", `b"`} {
		call, err := model.OpenCall(ctx, id, "search")
		require.NoError(t, err)
		require.NoError(t, call.Run(ctx, succeed))
	}
	model.End(guard.Response{
		ID: "r1", Model: "m-2", Usage: guard.Usage{Input: 100, Output: 20, CacheRead: 60, CacheWrite: 30, Reasoning: 5},
	}, nil)
	require.NoError(t, agent.End(ctx, nil))

	want := map[string]map[attribute.Key]string{
		"planner": {"gen_ai.operation.name": "invoke_agent", "gen_ai.agent.name": "planner"},
		"search":  {"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "search"},
		"search[a]": {
			"gen_ai.operation.name": "execute_tool", "gen_ai.tool.name": "search",
			"gen_ai.tool.call.id": "a", "gen_ai.tool.call.outcome": "executed",
		},
		"m": {
			"gen_ai.operation.name": "chat", "gen_ai.provider.name": "acme", "gen_ai.request.model": "m",
			"gen_ai.response.id": "r1", "gen_ai.response.model": "m-2",
			"gen_ai.usage.input_tokens": "100", "gen_ai.usage.output_tokens": "20",
			"gen_ai.usage.cache_read.input_tokens": "60", "gen_ai.usage.cache_creation.input_tokens": "30",
			"gen_ai.usage.reasoning.output_tokens": "5",
			"gen_ai.output.messages": `[{"role":"assistant","parts":[{"type":"tool_call","id":"a","name":"search"},` +
				`{"type":"tool_call","id":"b\"","name":"search"}],"finish_reason":"tool_call"}]`,
		},
	}
	for label, wanted := range want {
		assert.Equal(t, wanted, attributes(f.span(label)), label)
	}
	assert.Equal(t, "invoke_agent planner", f.span("planner").Name())
	assert.Equal(t, "execute_tool search", f.span("search[a]").Name())
	assert.Equal(t, "chat m", f.span("m").Name())
	assert.Equal(t, trace.SpanKindClient, f.span("m").SpanKind())
}

func TestModelCallLeavesOutWhatItLacks(t *testing.T) {
	f := newFixture(t)
	_, model := f.StartModelCall(t.Context(), guard.Request{Model: "m", Operation: "embeddings"})
	model.End(guard.Response{Usage: guard.Usage{Input: 7}}, nil)

	assert.Equal(t, map[attribute.Key]string{
		"gen_ai.operation.name": "embeddings", "gen_ai.request.model": "m", "gen_ai.usage.input_tokens": "7",
	}, attributes(f.span("m")))
}

func TestOpenCallRefusals(t *testing.T) {
	f := newFixture(t)
	ctx, model := f.StartModelCall(t.Context(), request)

	_, err := model.OpenCall(ctx, "", "search")
	require.ErrorIs(t, err, guard.ErrNoID)
	_, err = model.OpenCall(ctx, "a", "")
	require.ErrorIs(t, err, guard.ErrNoName)
	_, err = (*guard.ModelCall)(nil).OpenCall(ctx, "a", "search")
	require.ErrorIs(t, err, guard.ErrNoModelCall)
	model.End(response, nil)
	_, err = model.OpenCall(ctx, "a", "search")
	require.ErrorIs(t, err, guard.ErrNoModelCall)

	f.requireTree("m")
	assert.NotContains(t, attributes(f.span("m")), attribute.Key("gen_ai.output.messages"))
}

func TestWorkAfterTheAgentEndedIsStillRecorded(t *testing.T) {
	f := newFixture(t, containment)
	handled := handledErrors(t)
	ctx, agent := f.StartAgent(t.Context(), "planner")
	require.NoError(t, agent.End(ctx, nil))

	_, model := f.StartModelCall(ctx, request)
	_, err := model.OpenCall(ctx, "a", "search")
	model.End(response, nil)

	require.ErrorIs(t, err, guard.ErrOverrun)
	require.Len(t, *handled, 1)
	require.ErrorIs(t, (*handled)[0], guard.ErrOverrun)
	f.requireTree("planner", "  m", "    search[a] expired !expired")
}
