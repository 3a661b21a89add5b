package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var genkit = emitter{
	spans: []Dialect{
		{
			Name:  "Genkit",
			Match: Match{Attribute: list{"genkit:type"}},
			Role: Roles{
				From:  "genkit:metadata:subtype",
				Agent: list{"flow", "agent"},
				Model: list{"model"},
				Tool:  list{"tool*"},
			},
			Keys: Keys{
				Response:      list{"genkit:output"},
				ToolName:      list{"genkit:name"},
				ToolArguments: list{"genkit:input"},
			},
			FailedWhen: list{"genkit:state=error"},
			classify:   classifyGenkit,
			quirk:      readGenkit,
		},
	},
}

func classifyGenkit(s *span) {
	if s.Role != facts.Other {
		return
	}
	// generate runs the tool loop. Its output repeats the last model call's usage, and is not read.
	if s.Role = facts.Step; s.str("genkit:name") == "generate" {
		s.Role = facts.Chain
	}
}

func readGenkit(s *span) {
	switch name, payload := s.str("genkit:name"), s.str("genkit:output"); s.Role {
	case facts.Agent, facts.Chain:
		s.Name = name
	case facts.Tool:
		s.Mark(facts.Paused, s.has("genkit:metadata:interrupt"))
	case facts.Model:
		if provider, model, qualified := strings.Cut(name, "/"); qualified {
			s.Provider, s.Model = provider, model
		}
		s.ResponseID = text(gjson.Get(payload, "raw.id"))
		s.readUsageObject(gjson.Get(payload, "usage").Raw)
	}
}
