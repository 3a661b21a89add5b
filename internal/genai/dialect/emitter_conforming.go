package dialect

// conforming are the emitters that write the conventions and nothing else, and are known to keep to them.
var conforming = emitter{
	habits: []Dialect{
		{
			// These are OpenTelemetry's own, the Vercel AI SDK's newer telemetry, and our guard.
			Name: "The habits of emitters that keep to the conventions",
			Match: Match{
				Scope: `opentelemetry\.(instrumentation|util)\.genai\..*|gen_ai|.*/agentcontractprocessor/guard`,
			},
			InputIncludesCache: new(true),
			habitsFor:          anthropic | bedrock,
		},
	},
}
