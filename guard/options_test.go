package guard_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/guard"
)

func TestNewNamesEveryBadOption(t *testing.T) {
	g, err := guard.New(guard.WithClosure("eager"), guard.WithAnchor(""), guard.WithRetries("never"))

	assert.Nil(t, g)
	require.EqualError(t, err, `closure is "eager"; use "optimistic" or "containment"
anchor is ""; use "definition" or "executor"
retries is "never"; use "logical_call" or "unique_ids"`)
}

func TestOptionsShapeARetriedCall(t *testing.T) {
	executor := guard.WithAnchor(guard.Executor)
	beside := []string{
		"planner",
		"  m",
		"search[a] executed ->planner ->m",
		"  search !broken",
		"  search",
		"    query",
	}
	tests := map[string]struct {
		options []guard.Option
		want    []string
	}{
		"defaults":                 {nil, beside},
		"closure wins over anchor": {[]guard.Option{executor}, beside},
		"optimistic with unique ids": {[]guard.Option{uniqueIDs}, []string{
			"planner",
			"  m",
			"search[a] !broken ->planner ->m",
			"search[a#2] executed ->planner ->m ->search[a]",
			"  query",
		}},
		"containment": {[]guard.Option{containment}, []string{
			"planner",
			"  m",
			"    search[a] executed",
			"      search !broken",
			"      search",
			"        query",
		}},
		"containment at the executor with unique ids": {[]guard.Option{containment, executor, uniqueIDs}, []string{
			"planner",
			"  m",
			"  search[a] !broken ->m",
			"  search[a#2] executed ->m ->search[a]",
			"    query",
		}},
	}
	for name, test := range tests {
		t.Run(name, func(t *testing.T) {
			f := newFixture(t, test.options...)
			ctx, agent := f.StartAgent(t.Context(), "planner")
			call := f.ask(ctx, "a", "search")

			// A worker's context knows nothing of the agent.
			require.ErrorIs(t, call.Attempt(t.Context(), fail), errBroken)
			require.NoError(t, call.Run(t.Context(), func(ctx context.Context) error {
				_, span := f.tracer.Start(ctx, "query")
				span.End()
				return nil
			}))
			require.NoError(t, agent.End(ctx, nil))

			f.requireTree(test.want...)
		})
	}
}

func TestLifecycleIsEnforcedWithoutAnSDK(t *testing.T) {
	g, err := guard.New()
	require.NoError(t, err)
	ctx, agent := g.StartAgent(t.Context(), "planner")
	_, model := g.StartModelCall(ctx, request)
	call, err := model.OpenCall(ctx, "a", "search")
	require.NoError(t, err)
	model.End(response, nil)

	require.ErrorIs(t, agent.End(ctx, errBroken), guard.ErrUnfinished)
	require.ErrorIs(t, call.Run(ctx, succeed), guard.ErrResolved)
	assert.Equal(t, response.Usage, agent.Usage())
}
