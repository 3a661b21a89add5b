package dialect

import (
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var smolagents = emitter{
	spans: []Dialect{
		{
			Name:  "smolagents",
			Match: Match{Scope: `openinference\.instrumentation\.smolagents`},
			quirk: readSmolagents,
		},
	},
}

// In smolagents, a managed agent is requested as a tool, by its name.
func readSmolagents(s *span) {
	if s.Role == facts.Agent {
		s.Name = strings.TrimSuffix(s.Name, ".run")
	}
}
