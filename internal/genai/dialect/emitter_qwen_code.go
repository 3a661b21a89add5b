package dialect

var qwenCode = emitter{
	spans: []Dialect{
		{
			Name:         "Qwen Code",
			Match:        Match{SpanName: list{"qwen-code.*"}},
			Role:         Roles{Tool: list{"qwen-code.tool", "qwen-code.tool.execution"}},
			Keys:         Keys{ReasoningTokens: list{"thoughts_token_count"}, CallID: list{"tool.call_id"}},
			FailedWhen:   list{"success=false"},
			hasInternals: true,
		},
	},
}
