package dialect

var copilot = emitter{
	spans: []Dialect{
		{
			Name:         "GitHub Copilot",
			Match:        Match{Scope: `github\.copilot.*`},
			RejectedWhen: list{"error.type=denied"},
		},
	},
}
