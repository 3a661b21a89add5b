package dialect

import (
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var agno = emitter{
	habits: []Dialect{
		{
			Name:                    "Agno's habits",
			Match:                   Match{Scope: `openinference\.instrumentation\.agno`},
			OutputIncludesReasoning: new(false),
			habitsFor:               gemini,
			hidesParts:              true,
		},
		{
			Name:               "Agno's habits with Anthropic",
			Match:              Match{Scope: `openinference\.instrumentation\.agno`},
			InputIncludesCache: new(false),
			habitsFor:          anthropic,
		},
	},
	readResult: readAgnoResult,
}

// Agno prints its own result object.
func readAgnoResult(s *span, result string) {
	s.Mark(facts.Failed, strings.HasPrefix(result, "status='failure'"))
}
