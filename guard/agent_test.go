package guard_test

import (
	"context"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/guard"
)

func TestOnlyContainmentWaitsForAQueuedCall(t *testing.T) {
	for closure, want := range map[guard.Closure]time.Duration{guard.Containment: 3 * time.Second, guard.Optimistic: 0} {
		t.Run(string(closure), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, guard.WithClosure(closure))
				ctx, agent := f.StartAgent(t.Context(), "planner")
				call := f.ask(ctx, "a", "search")
				time.AfterFunc(time.Second, func() { assert.NoError(t, call.Run(ctx, takes(2*time.Second))) })

				require.NoError(t, agent.End(ctx, nil))
				require.NoError(t, f.Drain(t.Context()))

				assert.Equal(t, want, f.duration("planner"))
				assert.Equal(t, 3*time.Second, f.duration("search[a]"))
			})
		})
	}
}

func TestCallsExpireWhenEndsContextIsDone(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, containment)
		ctx, agent := f.StartAgent(t.Context(), "planner")
		result := runInBackground(ctx, f.ask(ctx, "a", "slow"), takes(time.Hour))
		f.ask(ctx, "b", "forgotten")

		err := agent.End(within(t, time.Second), nil)

		require.ErrorIs(t, err, guard.ErrUnfinished)
		require.EqualError(t, err, `call "b" to tool "forgotten" expired: work is unfinished
call "a" to tool "slow" expired: work is unfinished`)
		require.ErrorIs(t, <-result, guard.ErrResolved)
		assert.Equal(t, time.Second, f.duration("planner"))
		f.requireTree(
			"planner",
			"  m",
			"    slow[a] expired !expired",
			"      slow !expired",
			"  m",
			"    forgotten[b] expired !expired",
		)
	})
}

func TestOptimisticCallsExpireWithACancelledAgent(t *testing.T) {
	f := newFixture(t)
	ctx, cancel := context.WithCancel(t.Context())
	ctx, agent := f.StartAgent(ctx, "planner")
	f.ask(ctx, "a", "search")
	cancel()

	require.ErrorIs(t, agent.End(ctx, nil), guard.ErrUnfinished)
	f.requireTree("planner", "  m", "search[a] expired !expired ->planner ->m")
}

func TestFailedAgentExpiresIdleCallsAndLetsRunningOnesFinish(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t, containment)
		ctx, agent := f.StartAgent(t.Context(), "planner")
		f.ask(ctx, "a", "idle")
		result := runInBackground(ctx, f.ask(ctx, "b", "busy"), takes(time.Second))
		synctest.Wait()

		err := agent.End(ctx, errBroken)

		require.EqualError(t, err, `call "a" to tool "idle" expired: work is unfinished`)
		require.NoError(t, <-result)
		assert.Zero(t, f.duration("idle[a]"))
		f.requireTree("planner !broken", "  m", "    idle[a] expired !expired", "  m", "    busy[b] executed", "      busy")
	})
}

func TestOptimisticAgentWaitsForItsOwnChildren(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		ctx, agent := f.StartAgent(t.Context(), "planner")
		_, model := f.StartModelCall(ctx, request)
		_, sub := f.StartAgent(ctx, "researcher")
		time.AfterFunc(time.Second, func() { model.End(response, nil) })
		time.AfterFunc(2*time.Second, func() { assert.NoError(t, sub.End(ctx, nil)) })

		require.NoError(t, agent.End(ctx, nil))

		assert.Equal(t, 2*time.Second, f.duration("planner"))
	})
}

func TestOverrunningModelCallIsReportedAndKeepsItsTokens(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		f := newFixture(t)
		ctx, agent := f.StartAgent(t.Context(), "planner")
		_, model := f.StartModelCall(ctx, request)

		require.ErrorIs(t, agent.End(within(t, time.Second), nil), guard.ErrOverrun)
		model.End(response, nil)

		assert.Equal(t, "10", attributes(f.span("m"))["gen_ai.usage.input_tokens"])
	})
}

func TestSecondEndDoesNothing(t *testing.T) {
	f := newFixture(t)
	ctx, agent := f.StartAgent(t.Context(), "planner")
	call := f.ask(ctx, "a", "search")
	require.NoError(t, agent.End(ctx, nil))

	require.NoError(t, agent.End(ctx, errBroken))

	require.NoError(t, call.Resolve(guard.Rejected))
	f.requireTree("planner", "  m", "search[a] rejected ->planner ->m")
}
