package delivery

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/config/configretry"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
)

var errUnavailable = errors.New("unavailable")

const (
	spanBytes         = 100 << 10
	uncompressedBytes = 4 << 20
)

// rig is an outbox whose next consumer says that it changes nothing, and empties every batch.
type rig struct {
	*Outbox
	began time.Time

	mu sync.Mutex
	// attempts has the times at which each batch was tried, by its name.
	attempts      map[string][]time.Duration
	results       map[Result]int
	backlog, done int
}

func run(t *testing.T, answer func(ctx context.Context, name string) error, test func(*testing.T, *rig)) {
	synctest.Test(t, func(t *testing.T) {
		r := &rig{began: time.Now(), attempts: map[string][]time.Duration{}, results: map[Result]int{}}
		next, err := consumer.NewTraces(func(ctx context.Context, td ptrace.Traces) error {
			name := agenttest.SpansOf(td)[0].Name()
			td.ResourceSpans().RemoveIf(func(ptrace.ResourceSpans) bool { return true })
			r.locked(func() { r.attempts[name] = append(r.attempts[name], time.Since(r.began)) })
			return answer(ctx, name)
		})
		require.NoError(t, err)
		r.Outbox = NewOutbox(Settings{
			Next: next, Logger: zap.NewNop(), UncompressedBytes: uncompressedBytes,
			Retry:     configretry.BackOffConfig{Enabled: true, InitialInterval: time.Second, Multiplier: 2, MaxInterval: 30 * time.Second},
			OnResult:  func(result Result, spans int) { r.locked(func() { r.results[result] += spans }) },
			OnBacklog: func(_ tenant.ID, bytes int) { r.locked(func() { r.backlog += bytes }) },
		})
		test(t, r)
		ctx, cancel := context.WithTimeout(t.Context(), time.Second)
		defer cancel()
		r.Close(ctx, func() {})
	})
}

func (r *rig) locked(change func()) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change()
}

// send sends a batch of one span, and lets the time pass.
func (r *rig) send(owner, name string, then time.Duration) {
	b := agenttest.NewBuilder(1)
	b.Add(agenttest.Root, name, 0, 1, agenttest.Attributes{"text": strings.Repeat("x", spanBytes)})
	var batcher pack.Batcher
	batcher.Add(b.Spans[0])
	r.Send(tenant.Decode(owner), batcher.Take(), func() { r.locked(func() { r.done++ }) })
	time.Sleep(then)
	synctest.Wait()
}

func inTurn(answers ...error) func(context.Context, string) error {
	queue := make(chan error, len(answers))
	for _, answer := range answers {
		queue <- answer
	}
	close(queue)
	return func(context.Context, string) error { return <-queue }
}

func seconds(list ...time.Duration) []time.Duration {
	for i := range list {
		list[i] *= time.Second
	}
	return list
}

func TestBatchThatWasEmptiedIsRetriedWhole(t *testing.T) {
	run(t, inTurn(errUnavailable, errUnavailable), func(t *testing.T, r *rig) {
		r.send("a", "batch", time.Second)
		require.ErrorIs(t, r.Stall(time.Now()), errUnavailable)
		r.locked(func() { assert.Less(t, r.backlog, spanBytes/10, "it waits compressed") })
		time.Sleep(time.Minute)
		synctest.Wait()
		assert.Equal(t, seconds(0, 1, 3), r.attempts["batch"])
		assert.Equal(t, map[Result]int{Sent: 1}, r.results)
		assert.Equal(t, []int{0, 0, 1}, []int{r.backlog, r.Spans(), r.done})
		assert.Empty(t, r.senders)
	})
}

func hangOnStalled(ctx context.Context, name string) error {
	if strings.HasPrefix(name, "stalled") {
		<-ctx.Done()
		return ctx.Err()
	}
	return nil
}

func TestHangingTenantsDelayNoOther(t *testing.T) {
	run(t, hangOnStalled, func(t *testing.T, r *rig) {
		for i := range 100 {
			r.send(fmt.Sprint(i), "stalled", 0)
		}
		r.send("healthy", "healthy", time.Minute)
		assert.Equal(t, seconds(0), r.attempts["healthy"])
		assert.True(t, r.IsStalled(tenant.Decode("7"), time.Now()))
		assert.False(t, r.IsStalled(tenant.Decode("healthy"), time.Now()))
	})
}

func TestHangingTenantKeepsFewBatchesUncompressed(t *testing.T) {
	run(t, hangOnStalled, func(t *testing.T, r *rig) {
		for range 100 {
			r.send("a", "stalled", 0)
		}
		r.locked(func() {
			assert.Len(t, r.attempts["stalled"], maxConcurrent)
			assert.Less(t, r.backlog, uncompressedBytes+100*spanBytes/10)
		})
	})
}

func TestBatchesThatKeepFailingDelayNoOther(t *testing.T) {
	flaky := inTurn(errUnavailable)
	run(t, func(ctx context.Context, name string) error {
		switch name {
		case "stuck":
			return errUnavailable
		case "flaky":
			return flaky(ctx, name)
		}
		return nil
	}, func(t *testing.T, r *rig) {
		for range 20 {
			r.send("a", "stuck", 0)
		}
		time.Sleep(time.Hour)
		r.send("a", "new", 0)
		r.send("a", "flaky", 30*time.Second)
		assert.Equal(t, seconds(3600), r.attempts["new"])
		assert.Equal(t, 2, r.results[Sent], "one that failed once goes before those that always do")
	})
}

func TestRetryAfterPausesTheWholeTenant(t *testing.T) {
	throttle := func(pause string) error {
		return fmt.Errorf("exporting: %w", errors.Join(errUnavailable, fmt.Errorf("Throttle (%s), error: %w", pause, errUnavailable)))
	}
	run(t, inTurn(throttle("20s"), nil, nil, nil, throttle("999h")), func(t *testing.T, r *rig) {
		r.send("a", "first", 0)
		r.send("a", "second", 0)
		r.send("b", "other", time.Minute)
		r.send("a", "for ever", time.Hour)
		assert.Equal(t, map[string][]time.Duration{
			"first": seconds(0, 20), "second": seconds(20), "other": seconds(0), "for ever": {time.Minute, time.Minute + maxThrottle},
		}, r.attempts)
	})
}

func TestBatchesThatCannotBeDelivered(t *testing.T) {
	run(t, inTurn(consumererror.NewPermanent(errUnavailable), errUnavailable, errUnavailable, errUnavailable), func(t *testing.T, r *rig) {
		r.Retry.MaxElapsedTime = 2 * time.Second
		r.send("a", "refused", 0)
		r.send("a", "given up", time.Minute)
		assert.Equal(t, map[Result]int{Refused: 1, RetriesExhausted: 1}, r.results)
		assert.Equal(t, []int{0, 2}, []int{r.backlog, r.done})
		assert.NoError(t, r.Stall(time.Now()))
	})
}
