package dialect

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"

var extensionsAI = emitter{
	spans: []Dialect{
		{
			// Outside an agent, this span runs the tool loop and sums its usage.
			Name:  "Microsoft.Extensions.AI",
			Match: Match{SpanName: list{"orchestrate_tools"}},
			Role:  Roles{Chain: list{"orchestrate_tools"}},
		},
	},
	refusals: []refusal{
		{"Tool call invocation rejected.", facts.Rejected},
	},
}
