package dialect

import (
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var springAI = emitter{
	spans: []Dialect{
		{
			Name:  "Spring AI",
			Match: Match{Attribute: list{"spring.ai.kind"}},
			Role: Roles{
				From:  "spring.ai.kind",
				Tool:  list{"tool_call"},
				Chain: list{"chat_client"},
				Step:  list{"advisor"},
			},
			Keys: Keys{
				ToolName:      list{"spring.ai.tool.definition.name"},
				CallID:        list{"spring.ai.tool.call.id"},
				ToolArguments: list{"spring.ai.tool.call.arguments"},
			},
			quirk: readSpring,
		},
	},
	habits: []Dialect{
		{
			Name:               "Spring AI's habits",
			Match:              Match{Scope: `org\.springframework.*`},
			InputIncludesCache: new(false),
			habitsFor:          anthropic,
			hidesParts:         true,
		},
	},
}

// Spring AI 1 gives tools the operation "framework", and the model span after one holds the loop's total so far.
func readSpring(s *span) {
	s.Mark(facts.RunningTotal, s.Role == facts.Tool && s.str(attr.Operation) == "framework")
}
