package agentcontractprocessor

import (
	"cmp"
	"fmt"

	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
)

// Why a trace left, where it was not cut short.
const (
	releasedComplete = "complete"
	releasedIdle     = "idle"
	releasedNonGenAI = "non_genai"
)

// examiner holds the contract's invariants against one trace at a time. Each worker has its own.
type examiner struct {
	judge    *judge.Judge
	logger   *zap.Logger
	unpacker pack.Unpacker
}

// examine judges a trace that is due. It gives no reason if the trace should wait for more spans.
func (e *examiner) examine(due *dueTrace) (result judge.Result, reason string) {
	defer func() {
		if fault := recover(); fault != nil {
			// The value of a panic could quote a span.
			e.logger.Error("Could not judge a trace, and passed it on; please report this",
				zap.Stringer("trace_id", due.key.id), zap.String("fault", fmt.Sprintf("%T", fault)), zap.Stack("stack"))
			result, reason = judge.Result{Spans: e.unpack(due), Memory: judge.Memory{GenAI: true}.Shrunk()}, releasedComplete
		}
	}()
	hearing := e.judge.Open(due.key.id, e.unpack(due), due.memory, cmp.Or(due.cut, due.inherited))
	switch reason = due.cut.String(); {
	case due.cut != 0:
	case !hearing.HasGenAI():
		reason = releasedNonGenAI
	case !hearing.Awaits():
		reason = releasedComplete
	case due.mayWait:
		return judge.Result{}, ""
	default:
		reason = releasedIdle
	}
	// Spans with no trace id need not be one trace.
	return hearing.Release(!due.key.id.IsEmpty()), reason
}

func (e *examiner) unpack(due *dueTrace) []pack.Span {
	spans, err := e.unpacker.Unpack(make([]pack.Span, 0, due.Spans), due.chunks...)
	if err != nil {
		e.logger.Error("Could not read spans back from the buffer", zap.Stringer("trace_id", due.key.id), zap.Error(err))
	}
	return spans
}
