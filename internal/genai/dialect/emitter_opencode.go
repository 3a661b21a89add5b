package dialect

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"

var opencode = emitter{
	spans: []Dialect{
		// Its model calls and tools are the Vercel AI SDK's. Its own Tool.execute repeats each of those tools.
		{
			Name:     "opencode",
			Match:    Match{Scope: "opencode"},
			classify: classifyOpencode,
		},
	},
	refusals: []refusal{
		{"The user rejected permission to use this specific tool call", facts.Rejected},
	},
}

func classifyOpencode(s *span) {
	if s.Role == facts.Other && s.source.Name() == "Tool.execute" {
		s.Role = facts.Auxiliary
	}
}
