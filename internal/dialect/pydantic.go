package dialect

import (
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// Pydantic AI. Formats 1 and 2 give agents and tools no operation name.
var (
	pydanticAgentKey     = field("agent_name")
	pydanticArgumentsKey = field("tool_arguments")
	pydanticDeferralKey  = field("pydantic_ai.tool.deferral.name")
	pydanticStageKey     = field("pydantic_ai.tool.failure_stage")
	pydanticMessagesKey  = marker("pydantic_ai.all_messages")

	_ = declareUsage(aliases{
		facts.Input:      {"gen_ai.aggregated_usage.input_tokens"},
		facts.Output:     {"gen_ai.aggregated_usage.output_tokens"},
		facts.CacheRead:  {"gen_ai.aggregated_usage.cache_read.input_tokens", "gen_ai.usage.details.cache_read_tokens"},
		facts.CacheWrite: {"gen_ai.aggregated_usage.cache_creation.input_tokens", "gen_ai.usage.details.cache_write_tokens"},
		facts.Reasoning:  {"gen_ai.usage.details.reasoning_tokens"},
	})
)

func readPydantic(s *span) {
	// The output tool gets no span unless it is a function. Other frameworks use the name too.
	s.markOptional("final_result")
	if s.source.Name() == "agent run" || s.has(pydanticAgentKey) && strings.HasPrefix(s.scope, "pydantic") && s.Role == facts.Other {
		s.Role = facts.Agent
		s.fill(&s.Name, pydanticAgentKey)
	}
	if s.Role != facts.Tool {
		return
	}
	if s.Arguments == 0 {
		s.Arguments = digestArguments(s.str(pydanticArgumentsKey))
	}
	s.Mark(facts.Failed, s.has(pydanticStageKey))
	s.Mark(facts.Paused, s.has(pydanticDeferralKey) || s.Is(facts.Failed) && s.raised("ApprovalRequired", "CallDeferred"))
}

func readPydanticAnswers(s *span, said answers) { said.read(s.str(pydanticMessagesKey), false) }
