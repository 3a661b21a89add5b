package dialect

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var haystack = emitter{
	spans: []Dialect{
		{
			Name:     "Haystack",
			Match:    Match{Attribute: list{"haystack.component.type"}, SpanName: list{"haystack.agent.run"}},
			Role:     Roles{From: "haystack.component.type", Model: list{"*Generator"}},
			Keys:     Keys{Response: list{haystackOutput}},
			classify: classifyHaystack,
			quirk:    readHaystack,
		},
	},
}

const haystackOutput = "haystack.component.output"

func classifyHaystack(s *span) {
	if s.source.Name() == "haystack.agent.run" {
		s.Role = facts.Agent
	}
}

func readHaystack(s *span) {
	if s.Role == facts.Model {
		output := gjson.Parse(s.str(haystackOutput))
		meta := gjson.Parse(cmp.Or(output.Get("replies.0.meta").Raw, output.Get("meta.0").Raw))
		s.Model = cmp.Or(text(meta.Get("model")), s.Model)
		s.readUsageObject(meta.Get("usage").Raw)
	}
}
