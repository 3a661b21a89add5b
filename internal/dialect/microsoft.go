package dialect

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"

// Microsoft Agent Framework and Microsoft.Extensions.AI. They follow the
// conventions; their rejection texts are in refusals.
func readMicrosoft(s *span) {
	// Outside an agent, this span runs the tool loop and sums its usage.
	if s.source.Name() == "orchestrate_tools" {
		s.Role, s.Name = facts.Chain, "orchestrate_tools"
	}
	s.Mark(facts.ExcludesCache, s.scope == "agent_framework" && s.isAnthropic())
}
