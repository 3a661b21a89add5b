package dialect

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"

var rig = emitter{readAnySpan: (*span).readRigOutcome}

// Rig had words of its own for gen_ai.tool.call.outcome, and nothing else on a tool's span says that it is Rig's.
func (s *span) readRigOutcome() {
	switch s.BadOutcome {
	case "success":
		s.Traits &^= facts.OddResult
	case "error":
		s.Traits = s.Traits&^facts.OddResult | facts.Failed
	case "skipped":
		s.Outcome, s.DecidedBy = facts.Rejected, facts.ByHook
	case "denied", "refused":
		s.Outcome = facts.Rejected
	default:
		return
	}
	if s.BadOutcome = ""; s.Outcome == facts.Rejected {
		s.Traits &^= facts.OddResult | facts.HasResult
	}
}
