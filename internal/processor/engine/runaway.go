package engine

import (
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/buffer"
)

// A plain sum over a trace's spans is cheap, but counts agents' totals, stacked spans and
// resends too. So it only picks the traces for which the judge works out the true figure.

// Spending is a number of tokens and of calls.
type Spending = facts.Spending

// maxCostliest bounds the traces that one reading of held_tokens_max rebuilds.
const maxCostliest = 64

// heldTokensMax returns the input and output of the costliest trace that waits.
func (e *Engine) heldTokensMax() (most int64) {
	e.mu.Lock()
	costliest := e.buffer.Costliest(maxCostliest)
	e.mu.Unlock()
	in := e.intakes.Get().(*intake)
	defer e.intakes.Put(in)
	for _, t := range costliest {
		if t.AtMost.Tokens > most {
			spent, _ := spendingOf(in.judge, t)
			most = max(most, spent.Tokens)
		}
	}
	return most
}

func spendingOf(j *judge.Judge, t buffer.Snapshot) (spent Spending, agent string) {
	defer func() { _ = recover() }() // The fault is logged when the trace is judged.
	return j.Spending(t.Facts)
}

// suspect is a waiting trace that may have passed warn_above, and the origin of the spans that took it there.
type suspect struct {
	buffer.Snapshot
	key    tenant.Trace
	origin *pack.Origin
}

func (e *Engine) warnOfRunaway(j *judge.Judge, s *suspect) {
	spent, agent := spendingOf(j, s.Snapshot)
	if !spent.Exceeds(e.settings.WarnAbove) {
		// The margin keeps a trace just under the limit from being rebuilt for every resend.
		overstated := s.AtMost.Minus(spent)
		overstated.Add(Spending{Tokens: overstated.Tokens / 16, Calls: overstated.Calls / 16})
		e.mu.Lock()
		defer e.mu.Unlock()
		e.buffer.Clear(s.key, overstated)
		return
	}
	service := ""
	if name, named := s.origin.Resource.Resource().Attributes().Get("service.name"); named {
		service = facts.Clip(name.AsString())
	}
	e.logger.Warn("A trace that still waits has passed warn_above; its agent may be in a loop", zap.Stringer("trace_id", s.key.ID),
		zap.String("service", service), zap.String("agent", agent), zap.Int64("tokens", spent.Tokens), zap.Int64("calls", spent.Calls))
}
