package dialect

import (
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var openLLMetry = emitter{
	spans: []Dialect{
		{
			Name:  "OpenLLMetry",
			Match: Match{Attribute: list{"traceloop.span.kind", "llm.request.type"}},
			Role: Roles{
				From:  "traceloop.span.kind",
				Agent: list{"agent", "workflow"},
				Tool:  list{"tool"},
				Step:  list{"task"},
			},
			Keys: Keys{
				ReasoningTokens: list{"llm.usage.reasoning_tokens"},
				TotalTokens:     list{"llm.usage.total_tokens"},
				FinishReason:    list{"gen_ai.completion.0.finish_reason"},
				ToolName:        list{attr.ToolName, "traceloop.entity.name"},
				ToolArguments:   list{"traceloop.entity.input"},
				ToolResult:      list{"traceloop.entity.output"},
			},
			classify: classifyOpenLLMetry,
			quirk:    readOpenLLMetry,
		},
	},
	habits: []Dialect{
		{
			Name: "OpenLLMetry's habits",
			Match: Match{
				Scope: `@traceloop/instrumentation-(anthropic|bedrock)|opentelemetry\.instrumentation\.bedrock`,
			},
			InputIncludesCache: new(false),
		},
		{
			Name:               "OpenLLMetry's habits with LlamaIndex",
			Match:              Match{Scope: `opentelemetry\.instrumentation\.llamaindex`},
			InputIncludesCache: new(false),
			habitsFor:          anthropic,
		},
	},
}

func classifyOpenLLMetry(s *span) {
	switch kind := s.str("traceloop.span.kind"); {
	case kind != "" && s.str(attr.Operation) == "execute_tool":
		s.Role = facts.Tool
	case s.has("llm.request.type") && s.Role != facts.Agent && s.Role != facts.Tool && s.Role != facts.Step:
		s.Role = facts.Model
		s.Mark(facts.Embedding, s.contains("llm.request.type", "embedding", "rerank"))
	}
}

func readOpenLLMetry(s *span) {
	if s.Role == facts.Agent {
		s.fill(&s.Name, "traceloop.entity.name")
	}
	if s.isModelCall() {
		s.readFlatRequests("gen_ai.completion.0.", flatShape{".id", ".name", ".arguments"})
	}
}
