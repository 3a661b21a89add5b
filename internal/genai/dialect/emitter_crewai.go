package dialect

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"

var crewAI = emitter{
	habits: []Dialect{
		{
			// Each model span holds the total so far of the LLM object that made it.
			Name:              "CrewAI's habits under AWS's distribution",
			Match:             Match{Scope: `amazon\.opentelemetry\.distro\.instrumentation\.crewai`},
			keepsRunningTotal: true,
			habitsBefore:      version{0, 19},
		},
	},
	refusals: []refusal{
		{"Tool execution blocked by hook", facts.Rejected},
	},
}
