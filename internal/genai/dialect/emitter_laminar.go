package dialect

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"

var laminar = emitter{
	spans: []Dialect{
		{
			Name:  "Laminar",
			Match: Match{Scope: `lmnr\.tracer`, Attribute: list{"lmnr.span.type"}},
			Role:  Roles{From: "lmnr.span.type", Model: list{"LLM"}, Tool: list{"TOOL"}},
			Keys: Keys{
				CallID:        list{"lmnr.association.properties.metadata.tool_call_id"},
				ToolArguments: list{"lmnr.span.input"},
				ToolResult:    list{"lmnr.span.output"},
			},
			classify: classifyLaminar,
			quirk:    failOnException,
		},
	},
}

// In Laminar, an agent is any observed function.
func classifyLaminar(s *span) {
	if s.Role == facts.Other {
		s.Role = facts.Chain
	}
}
