package dialect

var pipecat = emitter{
	habits: []Dialect{
		{
			Name:               "Pipecat's habits",
			Match:              Match{Scope: `pipecat(\..*)?`},
			InputIncludesCache: new(false),
			habitsFor:          anthropic | bedrock,
		},
	},
}
