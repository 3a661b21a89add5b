package dialect

import (
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// Spring AI. Version 1 gives tools the operation "framework" and no id.
var (
	springKindKey      = marker("spring.ai.kind")
	springToolKey      = field("spring.ai.tool.definition.name")
	springArgumentsKey = field("spring.ai.tool.call.arguments")
)

func readSpring(s *span) {
	s.Mark(facts.ExcludesCache, strings.HasPrefix(s.scope, "org.springframework") && s.isAnthropic())
	if s.str(operationKey) == "embedding" {
		s.asModel()
		s.Traits |= facts.Embedding
	}
	switch s.str(springKindKey) {
	case "tool_call":
		s.asTool(springToolKey)
		s.Arguments = digestArguments(s.str(springArgumentsKey))
		s.Mark(facts.RunningTotal, s.str(operationKey) == "framework")
	case "chat_client":
		s.Role, s.Name = facts.Chain, s.source.Name()
	case "advisor":
		s.Role = facts.Step
	}
}
