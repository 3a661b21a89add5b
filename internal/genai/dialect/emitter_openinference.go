package dialect

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var openInference = emitter{
	spans: []Dialect{
		{
			Name:  "OpenInference",
			Match: Match{Attribute: list{"openinference.span.kind"}},
			Role: Roles{
				From:      "openinference.span.kind",
				Agent:     list{"AGENT"},
				Model:     list{"LLM"},
				Embedding: list{"EMBEDDING"},
				Tool:      list{"TOOL"},
				Chain:     list{"CHAIN"},
				Other:     list{"*"},
			},
			Keys: Keys{
				InputTokens:      list{"llm.token_count.prompt"},
				OutputTokens:     list{"llm.token_count.completion"},
				TotalTokens:      list{"llm.token_count.total"},
				CacheReadTokens:  list{"llm.token_count.prompt_details.cache_read"},
				CacheWriteTokens: list{"llm.token_count.prompt_details.cache_write"},
				ReasoningTokens:  list{"llm.token_count.completion_details.reasoning"},
				EstimatedCost:    list{"llm.cost.total"},
				Cost:             list{"llm.cost.*"},
				Model:            list{"llm.model_name", "embedding.model_name"},
				Provider:         list{"llm.provider", "llm.system"},
				AgentName:        list{"agent.name", "graph.node.id"},
				FinishReason:     list{"llm.finish_reason"},
				ToolName:         list{"tool.name"},
				CallID:           list{"tool.id", "tool_call.id"},
				ToolArguments:    list{"input.value"},
				ToolResult:       list{"output.value"},
			},
			quirk: readOpenInference,
		},
	},
}

func readOpenInference(s *span) {
	if !s.isModelCall() {
		return
	}
	s.readFlatRequests("llm.output_messages.", flatShape{".tool_call.id", ".tool_call.function.name", ".tool_call.function.arguments"})
	s.Mark(facts.ForcedTool, len(s.Requests) > 0 && namesOneTool(gjson.Get(s.str("llm.invocation_parameters"), "tool_choice")))
	if slices.ContainsFunc(s.entries, func(e entry) bool {
		return strings.HasSuffix(e.name, ".message.content") && refusalIn(e.value.Str()) != 0
	}) {
		s.readFlatAnswers()
	}
	if parameters := s.str("llm.invocation_parameters"); strings.Contains(parameters, "service_tier") {
		s.Terms.AskedTier = text(gjson.Get(parameters, "service_tier"))
	}
	s.readGenerations(s.str("output.value"))
}

func (s *span) readFlatAnswers() {
	results := map[int]facts.Answer{}
	for name, value := range s.source.Attributes().All() {
		digits, field, _ := strings.Cut(strings.TrimPrefix(name, "llm.input_messages."), ".message.")
		position, err := strconv.Atoi(digits)
		if err != nil || field != "tool_call_id" && field != "content" {
			continue
		}
		answer := results[position]
		if answer.InInput = true; field == "tool_call_id" {
			answer.ID = value.AsString()
		} else if answer.Outcome = refusalIn(value.Str()); answer.Outcome != 0 && answer.ID == "" {
			_, answer.ID, _ = strings.Cut(value.Str(), " with id ") // LangChain's messages have no id but this.
		}
		results[position] = answer
	}
	said := answers{}
	for _, position := range slices.Sorted(maps.Keys(results)) {
		said.add(results[position])
	}
	s.keep(said)
}
