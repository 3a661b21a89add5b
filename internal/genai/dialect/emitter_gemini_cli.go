package dialect

import (
	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var geminiCLI = emitter{
	spans: []Dialect{
		{
			Name:  "Gemini CLI",
			Match: Match{Scope: "gemini-cli", Attribute: list{"gen_ai.agent.name=gemini-cli"}},
			Role: Roles{
				From:  attr.Operation,
				Agent: list{"user_prompt", "agent_call"},
				Model: list{"llm_call"},
				Tool:  list{"tool_call"},
				Step:  list{"schedule_tool_calls"},
			},
			quirk: readGeminiCLI,
		},
	},
	events: []Dialect{
		{
			Name: "Gemini CLI and Qwen Code",
			Match: Match{
				SpanName: list{"gemini_cli.api_response", "gemini_cli.tool_call", "qwen-code.api_response", "qwen-code.tool_call"},
			},
			Role: Roles{Model: list{"*.api_response"}, Tool: list{"*"}},
			Keys: Keys{
				MCPServer:       list{"mcp_server_name"},
				NotUsage:        list{"tool_token_count"},
				InputTokens:     list{"input_token_count"},
				OutputTokens:    list{"output_token_count"},
				ReasoningTokens: list{"thoughts_token_count"},
				CacheReadTokens: list{"cached_content_token_count"},
				TotalTokens:     list{"total_token_count"},
				Model:           list{"model"},
				ResponseID:      list{"response_id"},
				ToolName:        list{"function_name"},
				CallID:          list{"call_id"},
			},
			FailedWhen: list{"success=false"},
			// Without a terminal, Gemini CLI denies a tool by not registering it.
			RejectedWhen: list{"decision=reject", "error_type=execution_denied", "error_type=policy_violation", "error_type=tool_not_registered"},
			quirk: func(s *span) {
				readCodingAgentEvent(s)
				if s.str("error_type") == "policy_violation" {
					s.DecidedBy = facts.ByPolicy
				}
			},
		},
	},
	habits: []Dialect{
		{
			Name:                    "Gemini CLI's habits",
			Match:                   Match{Scope: `gemini-cli`},
			OutputIncludesReasoning: new(false),
			habitsFor:               gemini,
			hidesParts:              true,
		},
	},
}

// In Gemini CLI, a tool's span is OK whatever became of it.
func readGeminiCLI(s *span) {
	if s.Role == facts.Tool {
		status := text(gjson.Get(s.str(outputMessages), "status"))
		s.Mark(facts.Failed, status == "error")
		s.conclude(facts.Cancelled, status == "cancelled")
	}
}
