package dialect

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"

// LangSmith's exporter calls a prompt template chat, and a retriever embeddings.
var langSmithKindKey = marker("langsmith.span.kind")

func readLangSmith(s *span) {
	switch kind := s.str(langSmithKindKey); kind {
	case "":
	case "llm", "embedding":
		s.asModel()
		s.Mark(facts.Embedding, kind == "embedding")
	case "tool":
		s.asTool(toolNameKey)
	default:
		// Any run whose output holds a model's message gets that message's usage.
		s.Traits |= facts.CopiesUsage
		if s.Role = facts.Step; kind == "chain" {
			s.Role, s.Name = facts.Chain, s.source.Name()
		}
	}
}
