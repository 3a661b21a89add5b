package dialect

var liveKit = emitter{
	spans: []Dialect{
		{
			Name:  "LiveKit Agents",
			Match: Match{Scope: "livekit-agents", Attribute: list{"lk.function_tool.name"}},
			Role: Roles{
				Agent: list{"agent_session"},
				Tool:  list{"function_tool"},
				Step:  list{"agent_turn", "llm_node"},
			},
			Keys: Keys{
				ToolName:      list{"lk.function_tool.name"},
				CallID:        list{"lk.function_tool.id"},
				ToolArguments: list{"lk.function_tool.arguments"},
				ToolResult:    list{"lk.function_tool.output"},
			},
			FailedWhen: list{"lk.function_tool.is_error=true"},
		},
	},
}
