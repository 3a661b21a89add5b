package dialect

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

const (
	haystackOutput   = "haystack.component.output"
	haystackStep     = "haystack.agent.step"
	haystackDecision = "haystack.agent.hook.human_in_the_loop.strategy.decision"
)

var haystack = emitter{
	spans: []Dialect{
		{
			Name:  "Haystack",
			Match: Match{Attribute: list{"haystack.component.type"}},
			Role:  Roles{From: "haystack.component.type", Model: list{"*Generator"}},
			Keys:  Keys{Response: list{haystackOutput}},
			quirk: readHaystack,
		},
		{
			Name:  "Haystack's agent",
			Match: Match{SpanName: list{"haystack.agent.*"}},
			Role: Roles{
				Agent: list{"haystack.agent.run"},
				Model: list{haystackStep + ".llm"},
				Tool:  list{haystackStep + ".tool"},
				Step:  list{"haystack.agent.*"},
			},
			Keys: Keys{
				Response:      list{haystackStep + ".llm.output"},
				ToolName:      list{"haystack.tool.name"},
				CallID:        list{"haystack.tool.call.id"},
				ToolArguments: list{haystackStep + ".tool.input"},
				ToolResult:    list{haystackStep + ".tool.output"},
			},
			FailedWhen: list{"haystack.tool.error=true"},
			quirk:      readHaystack,
		},
	},
}

func readHaystack(s *span) {
	if s.Role == facts.Model {
		output := gjson.Parse(s.str(haystackOutput, haystackStep+".llm.output"))
		meta := gjson.Parse(cmp.Or(output.Get("replies.0.meta").Raw, output.Get("meta.0").Raw))
		s.Model = cmp.Or(text(meta.Get("model")), s.Model)
		s.readUsageObject(meta.Get("usage").Raw)
	}
	if s.str(haystackDecision) == "reject" {
		s.answer(facts.Answer{
			ID: s.str("haystack.tool.call.id"), Name: s.str("haystack.tool.name"),
			Outcome: facts.Rejected, DecidedBy: facts.ByUser, IsDecision: true,
		})
	}
}
