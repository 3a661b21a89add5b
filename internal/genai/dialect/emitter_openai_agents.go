package dialect

import (
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var openAIAgents = emitter{
	spans: []Dialect{
		{
			Name: "OpenAI Agents",
			Match: Match{
				Scope:     ".*openai.agents.*",
				SpanName:  list{"handoff to *"},
				Attribute: list{attr.Operation + "=agent_handoff"},
			},
			Role:  Roles{From: attr.Operation, Tool: list{"agent_handoff"}},
			quirk: readOpenAIAgents,
		},
	},
	refusals: []refusal{
		{"Tool execution was not approved.", facts.Rejected},
	},
}

func readOpenAIAgents(s *span) {
	if s.Role != facts.Tool {
		return
	}
	if target, named := strings.CutPrefix(s.source.Name(), "handoff to "); named || s.str(attr.Operation) == "agent_handoff" {
		// The request is named after the target, unless the application renames it.
		if s.Name, s.Arguments, s.Traits = "", 0, s.Traits|facts.Handoff; named {
			s.Name = "transfer_to_" + strings.ReplaceAll(target, " ", "_")
		}
		return
	}
	// In Python, a call that needs approval gets a span with its arguments and no result, and does not run.
	isPython := !strings.HasPrefix(s.scope.Name(), "@")
	lacksResult := s.find("output.value") == nil && s.find("gen_ai.tool.call.result") == nil && s.result() == ""
	s.Mark(facts.MayAwaitApproval, isPython && lacksResult && s.Arguments != 0 && !s.Is(facts.Failed))
}
