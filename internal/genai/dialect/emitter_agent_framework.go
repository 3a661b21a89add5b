package dialect

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"

var agentFramework = emitter{
	habits: []Dialect{
		{
			Name:               "Microsoft Agent Framework's habits",
			Match:              Match{Scope: "agent_framework"},
			InputIncludesCache: new(false),
			habitsFor:          anthropic | bedrock,
			habitsBefore:       version{1, 24},
		},
		{
			Name:                    "Microsoft Agent Framework's habits with Gemini",
			Match:                   Match{Scope: "agent_framework"},
			OutputIncludesReasoning: new(false),
			habitsFor:               gemini,
		},
	},
	refusals: []refusal{
		{"Error: Tool call invocation was rejected by user.", facts.Rejected},
	},
}
