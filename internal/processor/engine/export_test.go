package engine

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/processor"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/spanstore"
)

var (
	ErrBufferFull     error = errBufferFull
	ErrTooManyTenants error = errTooManyTenants
	ErrStopped        error = errStopped
)

func (e *Engine) self() *Engine { return e }

func engineOf(p processor.Traces) *Engine { return p.(interface{ self() *Engine }).self() }

// Wake has a worker look for due traces without waiting for a tick.
func Wake(p processor.Traces) { engineOf(p).wakeWorker() }

// Leaving returns the memory that counts as on its way out.
func Leaving(p processor.Traces) int {
	e := engineOf(p)
	e.mu.Lock()
	defer e.mu.Unlock()
	return e.buffer.Leaving()
}

// CheckOut takes the one waiting trace as a worker would, and returns the function that releases it or puts it back.
func CheckOut(t *testing.T, p processor.Traces) (giveBack func(release bool)) {
	e := engineOf(p)
	round, cost := e.takeRound(time.Now().Add(time.Minute))
	require.Len(t, round, 1)
	return func(release bool) {
		if release {
			newWorker(e).releaseRound(round, time.Now())
		} else {
			e.buffer.PutBack(round[0].Trace)
		}
		e.endRound(cost)
	}
}

// BreakJudge makes reading a span, and all that follows, panic. The processor must not have started.
func BreakJudge(p processor.Traces) {
	engineOf(p).intakes.New = func() any { return &intake{judge: new(judge.Judge)} }
}

// TakeRound checks out the traces that a worker would take next, and returns how many they are.
func TakeRound(p processor.Traces) int {
	round, _ := engineOf(p).takeRound(time.Now().Add(time.Hour))
	return len(round)
}

// KeptForDelivery returns the traces that a release of one still refers to while its spans wait to be sent.
func KeptForDelivery(p processor.Traces) int {
	e, release := engineOf(p), &spanstore.Release{Tenant: engineOf(p).settings.MetadataKeys.Of(context.Background()), At: time.Now(), Traces: make([]spanstore.Trace, 1)}
	e.journal(release)
	e.afterDelivery(release)
	return len(release.Traces)
}

// MaxTraceHistory returns the limit of one trace's history.
func MaxTraceHistory(p processor.Traces) int { return engineOf(p).memory.MaxTraceHistory() }

// Releaser returns a function that releases the waiting traces in the caller's goroutine, as if they had gone idle.
func Releaser(p processor.Traces) func() {
	w := newWorker(engineOf(p))
	return func() {
		for round, cost := w.takeRound(time.Now().Add(5 * time.Minute)); len(round) > 0; round, cost = w.takeRound(time.Now().Add(5 * time.Minute)) {
			w.releaseRound(round, time.Now())
			w.endRound(cost)
		}
	}
}
