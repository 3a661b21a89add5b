package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var mastra = emitter{
	spans: []Dialect{
		{
			Name:  "Mastra",
			Match: Match{Attribute: list{"mastra.span.type"}},
			Role:  Roles{From: "mastra.span.type", Agent: list{"workflow_run"}},
			// It passes on the cost that a gateway states.
			Keys:     Keys{Charge: list{"langfuse.observation.cost_details"}},
			classify: classifyMastra,
			quirk:    readMastra,
		},
	},
	refusals: []refusal{
		{"Tool call was not approved by the user", facts.Rejected},
	},
}

func classifyMastra(s *span) {
	if s.Role != facts.Agent && s.Role != facts.Model && s.Role != facts.Tool {
		s.Role = facts.Step
	}
}

func readMastra(s *span) {
	resumed := s.str("mastra.metadata.resumed") == "true"
	switch s.Role {
	case facts.Agent:
		s.Mark(facts.Resumed, resumed)
		s.Mark(facts.Paused, text(gjson.Get(s.str("mastra.agent_run.output"), "status")) == "suspended")
	case facts.Model:
		// On resuming, the suspended step's model call is emitted again, with no first token.
		s.Mark(facts.Replay, resumed && !s.has("mastra.completion_start_time"))
	case facts.Tool:
		s.Mark(facts.Failed, gjson.Get(s.result(), "error").Type == gjson.True)
	default:
		// Requests are on the model span's step, or on the chunks beside it if the step was suspended.
		if step := s.str("mastra.model_step.output"); strings.Contains(step, `"toolCalls"`) {
			s.readRequests(step)
		}
		if chunk := s.str("mastra.model_chunk.output"); strings.Contains(chunk, `"toolInput"`) {
			s.readRequestList(chunk)
		}
		s.readVercelAnswers(s.str("mastra.processor_run.input"))
	}
}
