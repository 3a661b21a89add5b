package dialect

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"

var semanticKernel = emitter{
	spans: []Dialect{
		{
			Name: "Semantic Kernel",
			Match: Match{
				Scope:     "(?i).*semantic_?kernel.*",
				Attribute: list{attr.Operation + "=*completions"},
			},
			Role: Roles{From: attr.Operation, Model: list{"*completions"}},
		},
	},
}
