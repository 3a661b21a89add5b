package guard_test

import (
	"context"
	"sync"
	"sync/atomic"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/guard"
)

func TestCallIsResolvedOnce(t *testing.T) {
	for outcome, want := range map[guard.Outcome]string{
		guard.Executed:  "  search[a] executed",
		guard.Rejected:  "  search[a] rejected",
		guard.Cancelled: "  search[a] cancelled",
		guard.Expired:   "  search[a] expired !expired",
	} {
		t.Run(string(outcome), func(t *testing.T) {
			f := newFixture(t)
			call := f.ask(t.Context(), "a", "search")

			require.NoError(t, call.Resolve(outcome))
			require.ErrorIs(t, call.Resolve(guard.Cancelled), guard.ErrResolved)
			require.ErrorIs(t, call.Attempt(t.Context(), succeed), guard.ErrResolved)
			f.requireTree("m", want)
		})
	}
}

func TestRefusedStepsLeaveTheCallOpen(t *testing.T) {
	f := newFixture(t)
	call := f.ask(t.Context(), "a", "search")

	require.ErrorIs(t, call.Resolve("skipped"), guard.ErrOutcome)
	require.NoError(t, call.Attempt(t.Context(), func(ctx context.Context) error {
		require.ErrorIs(t, call.Resolve(guard.Executed), guard.ErrRunning)
		require.ErrorIs(t, call.Run(ctx, succeed), guard.ErrRunning)
		return nil
	}))
	require.ErrorIs(t, call.Resolve(guard.Rejected), guard.ErrOutcome)
	require.NoError(t, call.Resolve(guard.Executed))

	f.requireTree("m", "  search[a] executed", "    search")
}

func TestCallTakesItsLastAttemptsStatus(t *testing.T) {
	f := newFixture(t)
	call := f.ask(t.Context(), "a", "search")

	require.NoError(t, call.Attempt(t.Context(), succeed))
	require.Same(t, errBroken, call.Run(t.Context(), fail))

	f.requireTree("m", "  search[a] executed !broken", "    search", "    search !broken")
}

func TestPanicFailsTheCallAndGoesOn(t *testing.T) {
	f := newFixture(t)
	call := f.ask(t.Context(), "a", "search")

	assert.PanicsWithValue(t, "bug", func() {
		_ = call.Run(t.Context(), func(context.Context) error { panic("bug") })
	})

	f.requireTree("m", "  search[a] executed !panicked", "    search !panicked")
	assert.Equal(t, "panicked", attributes(f.span("search"))["error.type"])
}

func TestCancellingStopsTheRunningAttempt(t *testing.T) {
	for retries, want := range map[guard.Retries][]string{
		guard.LogicalCall: {"m", "  search[a] cancelled !cancelled", "    search !cancelled"},
		guard.UniqueIDs:   {"m", "  search[a] cancelled !cancelled"},
	} {
		t.Run(string(retries), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, guard.WithRetries(retries))
				call := f.ask(t.Context(), "a", "search")
				result := runInBackground(t.Context(), call, takes(time.Hour))
				synctest.Wait()

				require.NoError(t, call.Resolve(guard.Cancelled))

				f.requireTree(want...)
				err := <-result
				require.ErrorIs(t, err, context.Canceled)
				require.ErrorIs(t, err, guard.ErrResolved)
			})
		})
	}
}

func TestWhichSpansCoverApprovalAndBackoff(t *testing.T) {
	const approval, work, backoff = time.Minute, time.Second, 5 * time.Second
	for retries, want := range map[guard.Retries]map[string]time.Duration{
		guard.LogicalCall: {"search[a]": approval + work + backoff + work, "search": work},
		guard.UniqueIDs:   {"search[a]": approval + work, "search[a#2]": work},
	} {
		t.Run(string(retries), func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				f := newFixture(t, guard.WithRetries(retries))
				call := f.ask(t.Context(), "a", "search")
				time.Sleep(approval)
				require.NoError(t, call.Attempt(t.Context(), takes(work)))
				time.Sleep(backoff)
				require.NoError(t, call.Run(t.Context(), takes(work)))

				for label, duration := range want {
					assert.Equal(t, duration, f.duration(label), label)
				}
			})
		})
	}
}

func TestOneOfManyConcurrentResolutionsWins(t *testing.T) {
	f := newFixture(t)
	call := f.ask(t.Context(), "a", "search")

	var resolvers sync.WaitGroup
	var won atomic.Int32
	for range 50 {
		resolvers.Go(func() {
			if call.Resolve(guard.Rejected) == nil {
				won.Add(1)
			}
		})
	}
	resolvers.Wait()

	assert.Equal(t, int32(1), won.Load())
	f.requireTree("m", "  search[a] rejected")
}
