package dialect

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

const (
	inputMessages  = "gen_ai.input.messages"
	outputMessages = "gen_ai.output.messages"
)

// conventions are the OpenTelemetry GenAI conventions, under current and older names.
// They are read first on every span that any dialect matches.
var conventions = Dialect{
	Name:  "GenAI conventions",
	Match: Match{Attribute: list{attr.Operation, attr.Model, attr.ToolName}},
	Role: Roles{
		From:      attr.Operation,
		Agent:     list{"invoke_agent", "invoke_workflow"},
		Model:     list{"chat", "generate_content", "text_completion", "realtime_inference", "call_llm"},
		Embedding: list{"embeddings", "embedding"},
		Tool:      list{"execute_tool"},
		Chain:     list{"chain"},
		Step:      list{"agent_step", "plan", "execute_task"},
		Other:     list{"create_agent", "retrieval", "rerank", "fetch_response", "*_memory", "*_memory_store"},
	},
	Keys: Keys{
		InputTokens:     list{"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"},
		OutputTokens:    list{"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"},
		CacheReadTokens: list{"gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"},
		CacheWriteTokens: list{
			"gen_ai.usage.cache_write.input_tokens", "gen_ai.usage.cache_write_input_tokens",
			"gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens",
		},
		ReasoningTokens: list{"gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens"},
		TotalTokens:     list{"gen_ai.usage.total_tokens"},
		Cost:            list{"gen_ai.usage.cost*", "gen_ai.usage.input_cost", "gen_ai.usage.output_cost", "gen_ai.usage.total_cost", "gen_ai.cost.*"},
		EstimatedCost:   list{"gen_ai.usage.cost", "gen_ai.usage.cost.total", "gen_ai.cost.total_cost"},
		Charge:          list{"gen_ai.usage.total_cost"},
		ServiceTier:     list{"openai.response.service_tier", "gen_ai.openai.response.service_tier", "anthropic.response.service_tier", "gen_ai.response.service_tier"},
		askedTier:       list{"openai.request.service_tier", "gen_ai.openai.request.service_tier", "anthropic.request.service_tier", "gen_ai.request.service_tier"},
		Host:            list{"gen_ai.openai.api_base", "server.address"},
		otherModel:      list{attr.Model},
		MCPServer:       list{"mcp.server.name"},
		Model:           list{"gen_ai.response.model", attr.Model},
		Provider:        list{attr.Provider, "gen_ai.system"},
		AgentName:       list{"gen_ai.agent.name", "gen_ai.workflow.name"},
		ResponseID:      list{"gen_ai.response.id"},
		ConversationID:  list{"gen_ai.conversation.id", "session.id"},
		FinishReason:    list{"gen_ai.response.finish_reasons", "gen_ai.response.finish_reason"},
		Response:        list{outputMessages, "gen_ai.completion"},
		ToolName:        list{attr.ToolName},
		CallID:          list{attr.ToolCallID, "gen_ai.tool.call_id"},
		ToolArguments:   list{"gen_ai.tool.call.arguments"},
		ToolResult:      list{"gen_ai.tool.call.result"},
	},
	FailedWhen: list{"error.type"},
	classify:   classifyConventions,
	quirk:      readConventions,
}

// conventionEvents are the conventions' log events.
var conventionEvents = Dialect{
	Name:     "GenAI events",
	Match:    Match{SpanName: list{detailsEvent, choiceEvent, decisionEvent}},
	quirk:    readGenAIEvent,
	classify: classifyGenAIEvent,
}

// classifyConventions reads operations that are not listed, and spans from before an operation was required.
func classifyConventions(s *span) {
	switch {
	case s.Role != facts.Other:
	case s.has(attr.Operation):
		s.Role, s.unknownOperation = facts.Auxiliary, true
	case s.has(attr.Model):
		s.Role = facts.UsageOnly
	case s.has(attr.ToolName):
		s.Role = facts.Tool
	}
}

func readConventions(s *span) {
	if declared := s.str(attr.ToolOutcome); declared != "" {
		if outcome := facts.ParseOutcome(declared); outcome != 0 {
			s.Outcome, s.Traits = outcome, s.Traits|facts.OutcomeDeclared
		} else {
			s.BadOutcome = declared
			s.Mark(facts.OddResult, matches(refusingValues, declared) || matches(failingValues, declared))
		}
	}
	if s.Role == facts.Other || s.Role == facts.Tool {
		return
	}
	s.readAnswers(s.str(inputMessages), true)
	for _, event := range s.source.Events().All() {
		s.readAnswers(eventText(event, inputMessages), true)
		switch {
		case !s.isModelCall():
		case event.Name() == "gen_ai.client.inference.operation.details":
			s.readRequests(eventText(event, outputMessages))
		case event.Name() == "gen_ai.choice":
			s.Mark(facts.AsksForTools, containsAny(eventText(event, "finish_reason"), toolFinishReasons...))
			s.readRequests(eventText(event, "message"))
			s.readRequests(eventText(event, "gen_ai.event.content"))
		}
	}
	if output := s.str(outputMessages); s.isModelCall() && strings.Contains(output, "tool_call_response") {
		// The span covers a whole tool loop, so its output has each call's result too.
		s.Mark(facts.CoversLoop, strings.Contains(output, `"tool_call_response"`))
		s.keep(answersIn(output, false, outcomeOfResult))
	} else {
		s.readAnswers(output, false)
	}
	if s.isModelCall() {
		s.countSearches(s.str(outputMessages))
		s.Mark(facts.Poll, s.str(attr.Operation) == "fetch_response")
		s.Mark(facts.ForcedTool, namesOneTool(gjson.Parse(s.str("gen_ai.request.tool_choice"))))
	}
}

func outcomeOfResult(result gjson.Result) facts.Outcome {
	if outcome := refusalInPart(result); outcome != 0 || strings.HasPrefix(result.Str, "Error") {
		return outcome
	}
	return facts.Executed
}

func classifyGenAIEvent(s *span) {
	switch {
	case s.source.Name() == decisionEvent:
		s.Role = facts.Tool
	case s.Role != facts.Agent:
		s.Role = facts.Model
	}
}

func readGenAIEvent(s *span) {
	if s.source.Name() == decisionEvent {
		s.Name = s.str(attr.ToolName)
		s.Traits |= facts.Decision
		s.Outcome = cmp.Or(decidedOutcomes[s.str(decisionOutcome)], facts.Unresolved)
	}
	// With several choices, the caller acts on only one.
	if s.source.Name() == choiceEvent && gjson.Get(s.str(outputMessages), "index").Int() > 0 {
		s.Requests = nil
	}
}

// countSearches counts the searches that the provider ran, where only the messages show them.
func (s *span) countSearches(messages string) {
	if s.usage.units[webSearches] > 0 || !strings.Contains(messages, `"server_tool_call"`) {
		return
	}
	searches := 0
	each(gjson.Parse(messages), func(message gjson.Result) {
		each(message.Get("parts"), func(part gjson.Result) {
			if part.Get("type").Str == "server_tool_call" && strings.HasPrefix(part.Get("name").Str, "web_search") {
				searches++
			}
		})
	})
	if searches > 0 && (isCut(messages) || strings.Contains(messages, `"error_code"`)) {
		// A search that failed is free.
		s.usage.unread = append(s.usage.unread, namedCount{outputMessages, int64(searches)})
	} else {
		s.usage.units.set(webSearches, float64(searches))
	}
}
