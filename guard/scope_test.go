package guard_test

import (
	"context"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/otel/trace"

	"github.com/agentcontractprocessor/agentcontractprocessor/guard"
)

func TestOptimisticCallSitsBesideTheOutermostAgent(t *testing.T) {
	f := newFixture(t)
	ctx, server := f.tracer.Start(t.Context(), "server")
	ctx, outer := f.StartAgent(ctx, "outer")
	ctx, inner := f.StartAgent(ctx, "inner")
	require.NoError(t, f.ask(ctx, "a", "search").Resolve(guard.Rejected))
	require.NoError(t, inner.End(ctx, nil))
	require.NoError(t, outer.End(ctx, nil))
	server.End()

	f.requireTree(
		"server",
		"  outer",
		"    inner",
		"      m",
		"  search[a] rejected ->inner ->m",
	)
}

func TestOptimisticCallKeepsARemoteParent(t *testing.T) {
	f := newFixture(t)
	remote := trace.NewSpanContext(trace.SpanContextConfig{
		TraceID: trace.TraceID{1}, SpanID: trace.SpanID{2}, TraceFlags: trace.FlagsSampled, Remote: true,
	})
	ctx, agent := f.StartAgent(trace.ContextWithSpanContext(t.Context(), remote), "planner")
	require.NoError(t, f.ask(ctx, "a", "search").Resolve(guard.Rejected))
	require.NoError(t, agent.End(ctx, nil))

	assert.Equal(t, remote, f.span("search[a]").Parent())
}

func TestOptimisticToolWorksOnAfterItsAgent(t *testing.T) {
	f := newFixture(t)
	handled := handledErrors(t)
	ctx, agent := f.StartAgent(t.Context(), "planner")
	call := f.ask(ctx, "a", "research")
	require.NoError(t, agent.End(ctx, nil))

	require.NoError(t, call.Run(ctx, func(ctx context.Context) error {
		require.NoError(t, f.ask(ctx, "b", "fetch").Resolve(guard.Rejected))
		ctx, sub := f.StartAgent(ctx, "researcher")
		require.NoError(t, f.ask(ctx, "c", "read").Resolve(guard.Rejected))
		return sub.End(ctx, nil)
	}))

	assert.Empty(t, *handled)
	assert.Equal(t, response.Usage, agent.Usage())
	f.requireTree(
		"planner",
		"  m",
		"research[a] executed ->planner ->m",
		"  research",
		"    m",
		"      fetch[b] rejected",
		"    researcher",
		"      m",
		"    read[c] rejected ->researcher ->m",
	)
}

func TestAgentInANewTraceIsOnItsOwn(t *testing.T) {
	f := newFixture(t)
	ctx, first := f.StartAgent(t.Context(), "first")
	detached, job := f.tracer.Start(ctx, "job", trace.WithNewRoot())
	detached, second := f.StartAgent(detached, "second")

	require.NoError(t, first.End(ctx, nil))
	require.NoError(t, f.ask(detached, "a", "search").Resolve(guard.Rejected))
	require.NoError(t, second.End(detached, nil))

	assert.Zero(t, first.Usage())
	assert.Equal(t, job.SpanContext(), f.span("search[a]").Parent())
}

func TestReusedIDIsReported(t *testing.T) {
	for retries, second := range map[guard.Retries]string{guard.LogicalCall: "a", guard.UniqueIDs: "a#2"} {
		t.Run(string(retries), func(t *testing.T) {
			f := newFixture(t, containment, guard.WithRetries(retries))
			ctx, agent := f.StartAgent(t.Context(), "planner")
			require.NoError(t, f.ask(ctx, "a", "search").Resolve(guard.Executed))
			call := f.ask(ctx, "a", "fetch")
			require.NoError(t, call.Resolve(guard.Executed))

			require.ErrorIs(t, agent.End(ctx, nil), guard.ErrIDReused)
			assert.Equal(t, "a", call.ID())
			f.requireTree("planner", "  m", "    search[a] executed", "  m", "    fetch["+second+"] executed")
		})
	}
}

func TestRetrySkipsAnIDThatTheModelGave(t *testing.T) {
	f := newFixture(t, containment, uniqueIDs)
	ctx, agent := f.StartAgent(t.Context(), "planner")
	require.NoError(t, f.ask(ctx, "a#2", "fetch").Resolve(guard.Executed))
	call := f.ask(ctx, "a", "search")
	require.ErrorIs(t, call.Attempt(ctx, fail), errBroken)
	require.ErrorIs(t, call.Attempt(ctx, fail), errBroken)
	require.NoError(t, call.Run(ctx, succeed))
	require.NoError(t, agent.End(ctx, nil))

	f.requireTree(
		"planner",
		"  m",
		"    fetch[a#2] executed",
		"  m",
		"    search[a] !broken",
		"    search[a#3] !broken ->search[a]",
		"    search[a#4] executed ->search[a#3]",
	)
}
