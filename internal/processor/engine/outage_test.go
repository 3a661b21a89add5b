package engine_test

import (
	"context"
	"errors"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/engine"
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
			assert.Equal(t, test.held, r.metric("spans_undelivered"))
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

func TestRefusedRequestIsLeftWhole(t *testing.T) {
	r := start(t, byTenant, func(c *Config) { c.MetadataCardinalityLimit = 1 })
	spans := healthy(1, agenttest.Epoch)
	require.NoError(t, r.offer("a", spans))
	td := spans.Traces()
	require.ErrorIs(t, r.p.ConsumeTraces(t.Context(), td), engine.ErrTooManyTenants)
	assert.Equal(t, spans.Canonical(), agenttest.SpansOf(td).Canonical())
}
