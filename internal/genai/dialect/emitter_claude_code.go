package dialect

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

var claudeCodeUnits = map[string][]string{
	"cache_write_5m_tokens": {"cache_creation_5m_tokens"},
	"cache_write_1h_tokens": {"cache_creation_1h_tokens"},
}

var claudeCode = emitter{
	spans: []Dialect{
		{
			Name:  "Claude Code",
			Match: Match{SpanName: list{"claude_code.*"}},
			Role: Roles{
				Agent: list{"claude_code.interaction"},
				Model: list{"claude_code.llm_request"},
				Tool:  list{"claude_code.tool", "claude_code.tool.execution"},
				Step:  list{"claude_code.tool.blocked_on_user"},
			},
			Keys: Keys{
				Units:            claudeCodeUnits,
				Speed:            list{"speed"},
				EstimatedCost:    list{"cost_usd"},
				DecidedBy:        list{"source", "decision_source"},
				UncachedTokens:   list{"input_tokens"},
				OutputTokens:     list{"output_tokens"},
				CacheReadTokens:  list{"cache_read_tokens"},
				CacheWriteTokens: list{"cache_creation_tokens"},
				Cost:             list{"cost_usd"},
				FinishReason:     list{"stop_reason"},
				ToolName:         list{"tool_name"},
				CallID:           list{"tool_use_id"},
				RequestID:        list{"request_id"},
			},
			FailedWhen:   list{"success=false"},
			RejectedWhen: list{"decision=reject"},
			hasInternals: true,
			quirk:        readClaudeCode,
		},
	},
	events: []Dialect{
		{
			Name: "Claude Code",
			Match: Match{
				SpanName: list{"claude_code.api_request", "claude_code.tool_decision", "claude_code.tool_result"},
			},
			Role: Roles{Model: list{"*.api_request"}, Tool: list{"*"}},
			Keys: Keys{
				Units:            claudeCodeUnits,
				Speed:            list{"speed"},
				EstimatedCost:    list{"cost_usd"},
				DecidedBy:        list{"source", "decision_source"},
				UncachedTokens:   list{"input_tokens"},
				OutputTokens:     list{"output_tokens"},
				CacheReadTokens:  list{"cache_read_tokens"},
				CacheWriteTokens: list{"cache_creation_tokens"},
				Model:            list{"model"},
				RequestID:        list{"request_id"},
				ToolName:         list{"tool_name"},
				CallID:           list{"tool_use_id"},
			},
			FailedWhen:   list{"success=false"},
			RejectedWhen: list{"decision=reject", "decision_type=reject"},
			quirk: func(s *span) {
				readCodingAgentEvent(s)
				readClaudeCodeDetails(s)
			},
		},
	},
	refusals: []refusal{
		{"The user doesn't want to proceed with this tool use", facts.Rejected},
	},
}

// readClaudeCodeDetails reads what its spans and its events have in common.
func readClaudeCodeDetails(s *span) {
	if s.Role == facts.Model && s.str("cache_ttl") == "1h" && s.usage.units[cacheWrite5m] == 0 {
		s.usage.units.set(cacheWrite1h, float64(s.usage.attributes.values[usage.CacheWrite]))
	}
	// Every MCP tool is called mcp_tool.
	if parameters := s.str("tool_parameters"); s.Role == facts.Tool && strings.Contains(parameters, "mcp_server_name") {
		s.MCPServer = text(gjson.Get(parameters, "mcp_server_name"))
		s.Name = cmp.Or(text(gjson.Get(parameters, "mcp_tool_name")), s.Name)
	}
}

func readClaudeCode(s *span) {
	readClaudeCodeDetails(s)
	switch s.Role {
	case facts.Agent:
		s.Name = "claude_code"
	case facts.Model:
		s.Mark(facts.AsksForTools, s.str("response.has_tool_call") == "true")
	case facts.Tool:
		// A deferred tool rejoins its interaction, long after that has ended.
		if s.Traits |= facts.MayResume; s.Name == s.source.Name() {
			s.Name = "" // The execution has only its parent's id.
		}
	}
}
