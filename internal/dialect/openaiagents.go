package dialect

import (
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// The OpenAI Agents SDK, which several instrumentations trace.
func readOpenAIAgents(s *span) {
	target, isHandoff := strings.CutPrefix(s.source.Name(), "handoff to ")
	if isHandoff && s.Role == facts.Tool || s.str(operationKey) == "agent_handoff" {
		// The request is named after the target, unless the application renames it.
		s.Role, s.Name, s.Arguments = facts.Tool, "", 0
		if isHandoff {
			s.Name = "transfer_to_" + strings.ReplaceAll(target, " ", "_")
		}
		s.Traits |= facts.Handoff
	}
	if s.Role == facts.Tool {
		outcome := refusalIn(s.source.Status().Message())
		if outcome == 0 {
			outcome = refusalIn(s.str(oiOutputKey, toolResultKey))
		}
		s.conclude(outcome, outcome != 0)
	}
}
