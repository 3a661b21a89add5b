package engine

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/extension/xextension/storage"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/history"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/buffer"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/rebalance"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/spanstore"
)

// whyDivided says why an earlier run, or another collector, may have spans of the trace that we know nothing of.
func (e *Engine) whyDivided(t *buffer.Trace, h history.History) facts.Incomplete {
	switch {
	case e.settings.DrainOnShutdown && t.Early == facts.ByShutdown:
		return facts.ByRestart
	case t.Start == 0:
		return 0
	case !h.GenAI && e.spansRestart(t):
		return facts.ByRestart
	case e.rebalances.MayHaveDivided(t.Start, t.End):
		return facts.ByRebalance
	}
	return 0
}

// spansRestart reports whether the trace was in progress when we started. Old recordings were not.
func (e *Engine) spansRestart(t *buffer.Trace) bool {
	return t.Start < e.started && t.End >= e.started-min(e.started, pcommon.Timestamp(e.settings.Window.IdleTimeout))
}

func (e *Engine) trackRebalances(earlier rebalance.State) {
	e.rebalances = rebalance.NewTracker(earlier, e.settings.Window.GracePeriod, e.settings.Window.IdleTimeout, time.Now())
}

// noteRecord notes a request from Kafka. What it returns must be stored with the request,
// so that after a crash the stored offset is not behind the committed one.
func (e *Engine) noteRecord(ctx context.Context, td ptrace.Traces) []*storage.Operation {
	record, fromKafka := rebalance.RecordOf(ctx, td)
	if !fromKafka {
		return nil
	}
	e.mu.Lock()
	defer e.mu.Unlock()
	if e.rebalances.Read(record, time.Now()); e.store == nil {
		return nil
	}
	return []*storage.Operation{spanstore.SetPartitions(e.rebalances.State())}
}

// storePartitions covers the records that were passed on, and the partitions that were lost, since the last request was stored.
func (e *Engine) storePartitions(ctx context.Context) {
	e.mu.Lock()
	state := e.rebalances.State()
	e.mu.Unlock()
	if state != nil {
		e.noteFailure("Could not store Kafka's offsets; the next start may take them for a rebalance", e.store.PutPartitions(ctx, state))
	}
}
