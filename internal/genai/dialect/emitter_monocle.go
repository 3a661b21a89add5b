package dialect

import (
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var monocle = emitter{
	spans: []Dialect{
		{
			Name:  "Monocle",
			Match: Match{Scope: "monocle_apptrace", Attribute: list{"monocle_apptrace.version"}},
			Role: Roles{
				From:  "span.type",
				Agent: list{"agentic.invocation"},
				Model: list{"inference", "inference.framework"},
				Tool:  list{"agentic.tool.invocation"},
				Chain: list{"agentic.turn", "agentic.request"},
			},
			Keys:         Keys{ToolName: list{"entity.1.name"}},
			hasInternals: true,
			quirk:        readMonocle,
		},
	},
}

// In Monocle, what an entity is depends on the span's type.
func readMonocle(s *span) {
	switch s.Role {
	case facts.Agent:
		s.fill(&s.Name, "entity.1.name")
	case facts.Model:
		s.fill(&s.Model, "entity.2.name")
		if provider, named := strings.CutPrefix(s.str("entity.1.type"), "inference."); named {
			s.Provider = provider
		}
	}
}
