package agentcontractprocessor

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/xpdata/pref"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

func TestOutageIsRiddenOut(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.failWith(errUnavailable)
		for n := range uint64(20) {
			r.send(healthy(n, agenttest.Epoch))
			assert.Empty(t, r.after(time.Minute))
		}
		r.assertBalanced()
		assert.Equal(t, 1, r.logs.FilterLevelExact(zap.WarnLevel).Len())

		r.failWith(nil)
		assert.Equal(t, agenttest.Tokens{Input: 6000, Output: 600}, r.after(time.Minute).Bill())
		r.assertBalanced()
	})
}

func TestBadBatchBlocksNoOther(t *testing.T) {
	for name, test := range map[string]struct {
		err           error
		configure     option
		removedAs     string
		removed, held int
	}{
		"permanent":               {consumererror.NewPermanent(errUnavailable), repairing, "refused", 4, 0},
		"one of two is permanent": {errors.Join(consumererror.NewPermanent(errUnavailable), errUnavailable), repairing, "refused", 0, 4},
		"always fails":            {errUnavailable, repairing, "refused", 0, 4},
		"limited retry":           {errUnavailable, func(c *Config) { c.RetryOnFailure.MaxElapsedTime = 3 * time.Minute }, "retries_exhausted", 4, 0},
		"no retry":                {errUnavailable, func(c *Config) { c.RetryOnFailure.Enabled = false }, "retries_exhausted", 4, 0},
	} {
		bubble(t, name, func(t *testing.T) {
			r, bad := start(t, test.configure), healthy(1, agenttest.Epoch)
			r.answerWith(func(_ context.Context, td ptrace.Traces) error {
				if agenttest.SpansOf(td)[0].TraceID() == bad[0].TraceID() {
					return test.err
				}
				return nil
			})
			r.send(bad)
			r.after(15 * time.Second)
			r.send(healthy(2, agenttest.Epoch))
			assert.Len(t, r.after(10*time.Minute), 4)
			assert.Equal(t, test.removed, r.metric("spans_removed", test.removedAs))
			assert.Equal(t, test.held, r.metric("spans_held"))
			assert.Equal(t, test.removed/4, r.logs.FilterLevelExact(zap.ErrorLevel).Len())
		})
	}
}

func hang(ctx context.Context, _ ptrace.Traces) error {
	<-ctx.Done()
	return ctx.Err()
}

func TestShutdownKeepsToItsTimeout(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.answerWith(hang)
		r.send(healthy(1, agenttest.Epoch))
		began := time.Now()
		r.stop()
		assert.Equal(t, 30*time.Second, time.Since(began))
		assert.Equal(t, 4, r.metric("spans_removed", "shutdown"))
		assert.Equal(t, 1, r.logs.FilterMessageSnippet("Spans were lost").Len())
	})
}

func TestShutdownWaitsForABackendThatRecovers(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		r := start(t)
		r.failWith(errUnavailable)
		r.send(healthy(1, agenttest.Epoch))
		r.after(time.Hour)
		r.send(healthy(2, agenttest.Epoch))
		time.AfterFunc(29*time.Second, func() { r.failWith(nil) })
		r.stop()
		assert.Len(t, r.spans(), 8)
	})
}

// The next consumer says that it changes nothing. A component after it may still take spans out of a batch.
func TestRetryWithoutACopy(t *testing.T) {
	for name, taken := range map[string]int{"read-only": 0, "split further on": 1, "emptied further on": 4} {
		bubble(t, name, func(t *testing.T) {
			r := newRig(t)
			next, err := consumer.NewTraces(func(ctx context.Context, td ptrace.Traces) error {
				if pref.MarkPipelineOwnedTraces(td) {
					defer pref.UnrefTraces(td)
				}
				whole, seen := agenttest.SpansOf(td).Traces(), 0
				td.ResourceSpans().At(0).ScopeSpans().At(0).Spans().RemoveIf(func(ptrace.Span) bool {
					seen++
					return seen <= taken
				})
				return r.ConsumeTraces(ctx, whole)
			})
			require.NoError(t, err)
			r.p.outbox.Next = next
			require.NoError(t, r.p.Start(t.Context(), nil))
			for outage := range uint64(2) {
				r.failWith(errUnavailable)
				for n := range uint64(3) {
					r.send(healthy(3*outage+n, agenttest.Epoch))
					r.after(time.Minute)
				}
				r.failWith(nil)
				r.after(time.Minute)
			}
			assert.Len(t, r.spans(), 6*4-taken, "only the first batch to fail loses spans")
			assert.Equal(t, taken, r.metric("spans_removed", "retries_exhausted"))
			r.assertBalanced()
		})
	}
}

func TestRefusedRequestIsLeftWhole(t *testing.T) {
	r := start(t, byTenant, func(c *Config) { c.MetadataCardinalityLimit = 1 })
	spans := healthy(1, agenttest.Epoch)
	require.NoError(t, r.offer("a", spans))
	td := spans.Traces()
	require.ErrorIs(t, r.p.ConsumeTraces(t.Context(), td), errTooManyTenants)
	assert.Equal(t, spans.Canonical(), agenttest.SpansOf(td).Canonical())
}
