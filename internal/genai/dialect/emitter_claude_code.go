package dialect

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"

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
			quirk:        readCodingAgentEvent,
		},
	},
	refusals: []refusal{
		{"The user doesn't want to proceed with this tool use", facts.Rejected},
	},
}

func readClaudeCode(s *span) {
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
