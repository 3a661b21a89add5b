package dialect

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

var (
	oiKindKey       = marker("openinference.span.kind")
	oiToolNameKey   = field("tool.name")
	oiAgentNameKey  = field("agent.name")
	oiNodeKey       = field("graph.node.id")
	oiModelKey      = field("llm.model_name")
	oiEmbedderKey   = field("embedding.model_name")
	oiProviderKey   = field("llm.provider")
	oiSystemKey     = field("llm.system")
	oiFinishKey     = field("llm.finish_reason")
	oiParametersKey = field("llm.invocation_parameters")
	oiInputKey      = field("input.value")
	oiOutputKey     = field("output.value")

	_ = declareUsage(aliases{
		facts.Input:      {"llm.token_count.prompt"},
		facts.Output:     {"llm.token_count.completion"},
		facts.CacheRead:  {"llm.token_count.prompt_details.cache_read"},
		facts.CacheWrite: {"llm.token_count.prompt_details.cache_write"},
		facts.Reasoning:  {"llm.token_count.completion_details.reasoning"},
		sumCount:         {"llm.token_count.total"},
	})
)

func readOpenInference(s *span) {
	kind := strings.ToUpper(s.str(oiKindKey))
	s.fill(&s.Model, oiModelKey, oiEmbedderKey)
	s.fill(&s.Provider, oiProviderKey, oiSystemKey)
	switch kind {
	case "":
	case "AGENT":
		s.Role, s.Name = facts.Agent, s.source.Name()
		s.fill(&s.Name, oiAgentNameKey, oiNodeKey, agentNameKey)
		// The Claude Agent SDK runs its model calls in a process that is not traced.
		s.Mark(facts.Remote|facts.ExcludesCache, containsAny(s.scope, "claude_agent_sdk", "claude-agent-sdk"))
	case "CHAIN":
		s.Role, s.Name = facts.Chain, s.source.Name()
	case "TOOL":
		s.asTool(oiToolNameKey)
		if s.Arguments == 0 {
			s.Arguments = digestArguments(s.str(oiInputKey))
		}
	case "LLM", "EMBEDDING":
		s.asModel()
		s.Mark(facts.Embedding, kind == "EMBEDDING")
		s.Mark(facts.AsksForTools, s.contains(oiFinishKey, toolFinishReasons...))
		if len(s.Requests) == 0 {
			s.readFlatRequests("llm.output_messages.", requestShape{".tool_call.id", ".tool_call.function.name", ".tool_call.function.arguments"})
		}
		s.Mark(facts.ForcedTool, len(s.Requests) > 0 && namesOneTool(gjson.Get(s.str(oiParametersKey), "tool_choice")))
	default:
		s.Role = facts.Auxiliary
	}
}

func readOpenInferenceAnswers(s *span, said answers) {
	attributes := s.source.Attributes()
	results := map[int]facts.Answer{}
	for name, value := range attributes.All() {
		digits, field, _ := strings.Cut(strings.TrimPrefix(name, "llm.input_messages."), ".message.")
		if field != "tool_call_id" && field != "content" {
			continue
		}
		position, _ := strconv.Atoi(digits)
		answer := results[position]
		if answer.InInput = true; field == "tool_call_id" {
			answer.ID = value.AsString()
		} else if answer.Outcome = refusalIn(value.Str()); answer.Outcome != 0 && answer.ID == "" {
			_, answer.ID, _ = strings.Cut(value.Str(), " with id ") // LangChain's messages have no id but this.
		}
		results[position] = answer
	}
	for _, position := range slices.Sorted(maps.Keys(results)) {
		said.add(results[position])
	}
}
