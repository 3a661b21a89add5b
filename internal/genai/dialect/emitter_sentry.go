package dialect

var sentry = emitter{
	spans: []Dialect{
		{
			Name:  "Sentry",
			Match: Match{Attribute: list{"sentry.op=gen_ai.*"}},
			Role: Roles{
				From:      "sentry.op",
				Agent:     list{"gen_ai.invoke_agent"},
				Tool:      list{"gen_ai.execute_tool"},
				Embedding: list{"gen_ai.embeddings"},
				Model:     list{"gen_ai.chat", "gen_ai.responses", "gen_ai.messages", "gen_ai.generate_content"},
			},
			Keys: Keys{
				CacheReadTokens:  list{"gen_ai.usage.input_tokens.cached"},
				CacheWriteTokens: list{"gen_ai.usage.input_tokens.cache_write"},
				ReasoningTokens:  list{"gen_ai.usage.output_tokens.reasoning"},
				ToolArguments:    list{"gen_ai.tool.input"},
				ToolResult:       list{"gen_ai.tool.output"},
			},
			quirk: readSentry,
		},
	},
}

func readSentry(s *span) {
	if s.isModelCall() {
		s.readRequestList(s.str("gen_ai.response.tool_calls"))
	}
}
