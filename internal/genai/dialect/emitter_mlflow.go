package dialect

import "strings"

var mlflow = emitter{
	spans: []Dialect{
		{
			Name:  "MLflow",
			Match: Match{Attribute: list{"mlflow.spanType"}},
			Role: Roles{
				From:      "mlflow.spanType",
				Agent:     list{"AGENT"},
				Model:     list{"CHAT_MODEL", "LLM"},
				Embedding: list{"EMBEDDING"},
				Tool:      list{"TOOL"},
				Chain:     list{"CHAIN"},
			},
			Keys: Keys{
				Usage:         list{"mlflow.chat.tokenUsage", "usage"},
				EstimatedCost: list{"mlflow.llm.cost"},
				Cost:          list{"mlflow.llm.cost"},
				Model:         list{"mlflow.llm.model", "model"},
				Provider:      list{"mlflow.llm.provider"},
				Response:      list{"mlflow.spanOutputs"},
				CallID:        list{"tool_call_id"},
				ToolArguments: list{"mlflow.spanInputs"},
				ToolResult:    list{"mlflow.spanOutputs"},
			},
			hasInternals: true,
			quirk:        unquoteNames,
		},
	},
}

func unquoteNames(s *span) {
	for _, name := range [...]*string{&s.Model, &s.Provider, &s.CallID, &s.Arrived.CallID} {
		*name = strings.Trim(*name, `"`)
	}
}
