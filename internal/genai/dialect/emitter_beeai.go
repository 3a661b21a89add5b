package dialect

import (
	"cmp"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var beeAI = emitter{
	spans: []Dialect{
		{
			Name:     "BeeAI",
			Match:    Match{Scope: ".*beeai.*"},
			classify: classifyBeeAI,
			quirk:    readBeeAI,
		},
	},
	refusals: []refusal{
		{"This tool is not allowed to be used.", facts.Rejected},
	},
}

// In Python, an event that has a span of its own takes the kind of the span that it happened in.
func classifyBeeAI(s *span) {
	if s.has("metadata.path") && !s.has("metadata.class_name") && s.Role != facts.Other {
		s.Role = facts.Step
		s.Traits |= facts.CopiesUsage
	}
}

// In TypeScript, BeeAI makes a span of each event of a call. Each attempt has one success or one error.
func readBeeAI(s *span) {
	event := s.str("name")
	subject, isEvent := strings.CutSuffix(s.str("target"), "."+event)
	switch {
	case !isEvent || s.Role != facts.Tool && s.Role != facts.Model:
	case event != "success" && event != "error":
		s.Role, s.Requests, s.Traits = facts.Step, nil, s.Traits|facts.CopiesUsage
	case s.Role == facts.Tool:
		s.Name = cmp.Or(s.str("tool.name"), subject[strings.LastIndexByte(subject, '.')+1:])
		s.Mark(facts.Failed, event == "error")
	}
}
