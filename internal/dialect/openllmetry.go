package dialect

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"

var (
	traceloopKindKey   = marker("traceloop.span.kind")
	traceloopNameKey   = field("traceloop.entity.name")
	traceloopInputKey  = field("traceloop.entity.input")
	traceloopOutputKey = field("traceloop.entity.output")
	requestTypeKey     = marker("llm.request.type")
	firstFinishKey     = field("gen_ai.completion.0.finish_reason")

	_ = declareUsage(aliases{
		facts.Reasoning: {"llm.usage.reasoning_tokens"},
		sumCount:        {"llm.usage.total_tokens"},
	})
)

func readOpenLLMetry(s *span) {
	kind := s.str(traceloopKindKey)
	switch {
	case kind == "tool" || kind != "" && s.str(operationKey) == "execute_tool":
		s.asTool(toolNameKey, traceloopNameKey)
		if s.Arguments == 0 {
			s.Arguments = digestArguments(s.str(traceloopInputKey))
		}
	case kind == "agent" || kind == "workflow":
		s.Role, s.Name = facts.Agent, s.source.Name()
		s.fill(&s.Name, traceloopNameKey, agentNameKey)
	case kind == "task":
		s.Role = facts.Step
	case s.has(requestTypeKey):
		s.asModel()
		s.Mark(facts.Embedding, s.contains(requestTypeKey, "embedding", "rerank"))
	}
	if s.Role == facts.Model && len(s.Requests) == 0 {
		s.Mark(facts.AsksForTools, s.contains(firstFinishKey, toolFinishReasons...))
		s.readFlatRequests("gen_ai.completion.0.", requestShape{".id", ".name", ".arguments"})
	}
}
