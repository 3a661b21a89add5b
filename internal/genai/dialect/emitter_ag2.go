package dialect

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"

var ag2 = emitter{
	spans: []Dialect{
		{
			Name:               "AG2",
			Match:              Match{Attribute: list{"ag2.span.type"}},
			Role:               Roles{From: "ag2.span.type", Step: list{"human_input"}},
			Keys:               Keys{NotUsage: list{"ag2.usage.total_tokens"}},
			InputIncludesCache: new(false),
			habitsFor:          anthropic | bedrock,
			classify:           classifyAG2,
		},
	},
	refusals: []refusal{
		{"User denied the tool call request", facts.Rejected},
	},
}

// AG2 records each model call's usage once more on a span of its own, and each sub-task's sum on another.
func classifyAG2(s *span) {
	if kind := s.str("ag2.usage.kind"); kind == "model_call" || kind == "subtask" {
		s.Role = facts.Step
		s.Traits |= facts.CopiesUsage
	}
}
