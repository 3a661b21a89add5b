package dialect

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"

const openClawTotal = "openclaw.model.usage"

var openClaw = emitter{
	spans: []Dialect{
		{
			Name:  "OpenClaw",
			Match: Match{SpanName: list{"openclaw.run", "openclaw.model.*", "openclaw.tool.execution"}},
			Role: Roles{
				Agent: list{"openclaw.run"},
				Model: list{"openclaw.model.call"},
				Tool:  list{"openclaw.tool.execution"},
				// It has the sum of the model calls beside it, and is the only record where they have no counts.
				Step: list{openClawTotal},
			},
			Keys: Keys{
				UncachedTokens:   list{"openclaw.tokens.input", "openclaw.model_call.usage.input_tokens"},
				OutputTokens:     list{"openclaw.tokens.output", "openclaw.model_call.usage.output_tokens"},
				CacheReadTokens:  list{"openclaw.tokens.cache_read", "openclaw.model_call.usage.cache_read_input_tokens"},
				CacheWriteTokens: list{"openclaw.tokens.cache_write", "openclaw.model_call.usage.cache_creation_input_tokens"},
				ReasoningTokens:  list{"openclaw.model_call.usage.reasoning_output_tokens"},
				Provider:         list{"openclaw.provider"},
				Model:            list{"openclaw.model"},
				AgentName:        list{"openclaw.agent"},
				ToolName:         list{"openclaw.toolName"},
			},
			FailedWhen: list{"openclaw.outcome=error"},
			quirk:      readOpenClaw,
		},
	},
}

func readOpenClaw(s *span) {
	if s.Role == facts.Tool && s.str("openclaw.outcome") == "blocked" {
		s.conclude(facts.Rejected, true)
		s.DecidedBy = deciderOf(s.str("openclaw.deniedReason"))
	}
}
