package engine

import (
	"fmt"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/history"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// releaseReason is why a trace leaves. One that leaves early has the name of its facts.Incomplete.
type releaseReason string

const (
	stillWaiting     releaseReason = ""
	releasedComplete releaseReason = "complete"
	releasedIdle     releaseReason = "idle"
	releasedNonGenAI releaseReason = "non_genai"
)

// evaluate judges a trace that is due. Its spans are unpacked only if it leaves.
func (w *worker) evaluate(due *dueTrace) (result judge.Result, reason releaseReason) {
	defer func() {
		if fault := recover(); fault != nil {
			w.logFault("Could not judge a trace, and passed it on; please report this", due.Key.ID, fault)
			result, reason = judge.Result{Spans: w.unpack(due.Key.ID, due.Spans, due.Chunks...), History: history.Unknown()}, releasedComplete
		}
	}()
	trace := w.judge.Open(judge.Input{
		ID: due.Key.ID, Facts: due.Facts, GenAI: due.GenAI, Unread: due.Unread,
		History: due.history, Early: due.Early, Divided: due.divided,
	})
	switch {
	case due.Early != 0:
		reason = releaseReason(due.Early.String())
	case !trace.HasGenAI():
		reason = releasedNonGenAI
	case !trace.Awaits():
		reason = releasedComplete
	case due.mayWait:
		return judge.Result{}, stillWaiting
	default:
		reason = releasedIdle
	}
	// Spans with no trace id need not be one trace.
	result = trace.Release(w.unpack(due.Key.ID, due.Spans, due.Chunks...), !due.Key.ID.IsEmpty())
	w.unread.note(w.logger, result.Unread)
	if result.Dropped > 0 {
		w.logger.Warn("Dropped an agent's run; the ledger will not have its tokens or calls",
			zap.Stringer("trace_id", due.Key.ID), zap.Strings("rules", result.DropRules), zap.Int("spans", result.Dropped),
			zap.Int64("input_tokens", result.DroppedTokens[usage.Input]), zap.Int64("output_tokens", result.DroppedTokens[usage.Output]))
	}
	return result, reason
}

func (w *worker) unpack(id pcommon.TraceID, count int, chunks ...pack.Chunk) []pack.Span {
	spans, err := w.unpacker.Unpack(make([]pack.Span, 0, count), chunks...)
	if err != nil {
		w.logger.Error("Could not unpack spans", zap.Stringer("trace_id", id), zap.Error(err))
	}
	return spans
}

// logFault leaves out the value of the panic, which could quote a span.
func (e *Engine) logFault(message string, id pcommon.TraceID, fault any) {
	e.logger.Error(message, zap.Stringer("trace_id", id), zap.String("fault", fmt.Sprintf("%T", fault)), zap.Stack("stack"))
}
