package dialect

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"

var langSmith = emitter{
	spans: []Dialect{
		{
			// Its exporter calls a prompt template chat, and a retriever embeddings.
			Name:  "LangSmith",
			Match: Match{Attribute: list{"langsmith.span.kind"}},
			Role: Roles{
				From:      "langsmith.span.kind",
				Model:     list{"llm"},
				Embedding: list{"embedding"},
				Tool:      list{"tool"},
				Chain:     list{"chain"},
				Step:      list{"*"},
			},
			Keys: Keys{
				Usage:         list{"langsmith.usage_metadata", "langsmith.metadata.usage_metadata"},
				Provider:      list{"langsmith.metadata.ls_provider"},
				ToolArguments: list{"gen_ai.prompt"},
				ToolResult:    list{"gen_ai.completion"},
			},
			quirk: readLangSmith,
		},
	},
}

func readLangSmith(s *span) {
	failOnException(s)
	// Any run whose output holds a model's message gets that message's usage.
	s.Mark(facts.CopiesUsage, s.Role == facts.Chain || s.Role == facts.Step)
	if s.Role == facts.Model {
		s.readUsageObject(s.str("gen_ai.usage.input_token_details"))
		s.readUsageObject(s.str("gen_ai.usage.output_token_details"))
		s.readGenerations(s.str("gen_ai.completion"))
	}
	if s.Provider == "langchain" {
		s.Provider = "" // That is the framework, which serves any provider.
	}
}
