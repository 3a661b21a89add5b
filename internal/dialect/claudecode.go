package dialect

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"

// Claude Code names its spans and gives them no operation.
const claudeCodeScope = "com.anthropic.claude_code.tracing"

var (
	claudeToolKey     = field("tool_name")
	claudeDecisionKey = field("decision")
	claudeSuccessKey  = field("success")
	claudeAsksKey     = field("response.has_tool_call")

	_ = declareUsage(aliases{
		facts.Input:      {"input_tokens"},
		facts.Output:     {"output_tokens"},
		facts.CacheRead:  {"cache_read_tokens"},
		facts.CacheWrite: {"cache_creation_tokens"},
	})
)

func readClaudeCode(s *span) {
	switch s.source.Name() {
	case "claude_code.interaction":
		s.Role, s.Name = facts.Agent, "claude_code"
	case "claude_code.llm_request":
		s.asModel()
		s.Traits |= facts.ExcludesCache
		s.Mark(facts.AsksForTools, s.str(claudeAsksKey) == "true")
	case "claude_code.tool":
		s.asTool(claudeToolKey)
		s.Traits |= facts.MayResume
	case "claude_code.tool.execution":
		// It has its parent's id, and the only sign of failure.
		s.Role, s.Name = facts.Tool, ""
		s.Traits |= facts.MayResume
	case "claude_code.tool.blocked_on_user":
		s.Role = facts.Step
		s.conclude(facts.Rejected, s.str(claudeDecisionKey) == "reject")
	default:
		return
	}
	s.Mark(facts.Failed, s.str(claudeSuccessKey) == "false")
}
