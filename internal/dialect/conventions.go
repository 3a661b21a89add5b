package dialect

import (
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// The OpenTelemetry GenAI conventions, under current and older names.
var (
	operationKey      = marker(attr.Operation)
	requestModelKey   = marker(attr.Model)
	responseModelKey  = field("gen_ai.response.model")
	responseIDKey     = field("gen_ai.response.id")
	providerKey       = field(attr.Provider)
	systemKey         = field("gen_ai.system")
	agentNameKey      = field("gen_ai.agent.name")
	workflowNameKey   = field("gen_ai.workflow.name")
	toolNameKey       = marker(attr.ToolName)
	toolOutcomeKey    = field(attr.ToolOutcome)
	toolArgumentsKey  = field("gen_ai.tool.call.arguments")
	toolResultKey     = field("gen_ai.tool.call.result")
	toolChoiceKey     = field("gen_ai.request.tool_choice")
	choiceCountKey    = field("gen_ai.request.choice.count")
	inputMessagesKey  = field("gen_ai.input.messages")
	outputMessagesKey = field("gen_ai.output.messages")
	finishReasonsKey  = field("gen_ai.response.finish_reasons")
	finishReasonKey   = field("gen_ai.response.finish_reason")
	errorTypeKey      = field("error.type")

	_ = declareUsage(aliases{
		facts.Input:     {"gen_ai.usage.input_tokens", "gen_ai.usage.prompt_tokens"},
		facts.Output:    {"gen_ai.usage.output_tokens", "gen_ai.usage.completion_tokens"},
		facts.CacheRead: {"gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.cache_read_input_tokens"},
		facts.CacheWrite: {
			"gen_ai.usage.cache_write.input_tokens", "gen_ai.usage.cache_write_input_tokens",
			"gen_ai.usage.cache_creation.input_tokens", "gen_ai.usage.cache_creation_input_tokens",
		},
		facts.Reasoning: {"gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.reasoning_tokens"},
		sumCount:        {"gen_ai.usage.total_tokens"},
	})
)

// toolFinishReasons are the spellings of "the model stopped to call tools".
var toolFinishReasons = []string{"tool_call", "tool-call", "tool_use", "toolUse", "TOOL_CALL", "ToolCall", "function_call"}

func readConventions(s *span) {
	operation := s.str(operationKey)
	s.Role = roleOfOperation(operation)
	if operation == "" {
		s.Role = s.roleWithoutOperation()
	}
	s.Mark(facts.Embedding, operation == "embeddings")
	s.Mark(facts.Failed, s.has(errorTypeKey))
	s.Provider, s.Model = s.str(providerKey, systemKey), s.str(responseModelKey, requestModelKey)
	s.ResponseID = realID(s.str(responseIDKey))
	s.Name = s.str(agentNameKey, workflowNameKey)

	switch s.Role {
	case facts.Tool:
		s.asTool(toolNameKey)
	case facts.Agent:
		if s.Name == "" {
			s.Name = strings.TrimPrefix(s.source.Name(), operation+" ")
		}
	case facts.Model, facts.UsageOnly:
		s.readResponse()
	}
	if declared := s.str(toolOutcomeKey); declared != "" {
		if s.Outcome = facts.ParseOutcome(declared); s.Outcome == 0 {
			s.BadOutcome = declared
		}
		s.Mark(facts.OutcomeDeclared, s.Outcome != 0)
	}
	s.readEvents()
}

func roleOfOperation(operation string) facts.Role {
	switch operation {
	case "invoke_agent", "invoke_workflow":
		return facts.Agent
	case "chat", "generate_content", "text_completion", "embeddings", "realtime_inference", "call_llm":
		return facts.Model
	case "execute_tool":
		return facts.Tool
	case "agent_step", "plan":
		return facts.Step
	}
	return facts.Auxiliary
}

// roleWithoutOperation reads spans from before the operation name was required.
func (s *span) roleWithoutOperation() facts.Role {
	switch {
	case s.has(requestModelKey):
		return facts.UsageOnly
	case s.has(toolNameKey):
		return facts.Tool
	}
	return facts.Other
}

// asTool makes the span a tool's, named by the first of the keys or else by the span's own name.
func (s *span) asTool(nameKeys ...key) {
	s.Role = facts.Tool
	if s.Name = s.str(nameKeys...); s.Name == "" {
		if s.Name = s.str(toolNameKey); s.Name == "" {
			s.Name = strings.TrimSpace(strings.TrimPrefix(s.source.Name(), "execute_tool"))
		}
	}
	if s.Arguments == 0 {
		s.Arguments = digestArguments(s.str(toolArgumentsKey))
	}
}

// asModel makes the span a model call's.
func (s *span) asModel() {
	if s.Role != facts.Model {
		s.Role = facts.Model
		s.readResponse()
	}
}

func (s *span) readResponse() {
	s.Mark(facts.AsksForTools, s.contains(finishReasonsKey, toolFinishReasons...) || s.contains(finishReasonKey, toolFinishReasons...))
	s.Mark(facts.ForcedTool, s.has(toolChoiceKey) && namesOneTool(gjson.Parse(s.str(toolChoiceKey))))
	if len(s.Requests) == 0 {
		s.readOutputMessages(s.str(outputMessagesKey))
	}
}

func (s *span) readEvents() {
	for _, event := range s.source.Events().All() {
		s.readEvent(event)
	}
}

func (s *span) readEvent(event ptrace.SpanEvent) {
	if event.Name() == "gen_ai.tool.call.decision" {
		s.readDecision(event)
		return
	}
	if s.Role != facts.Model && s.Role != facts.UsageOnly || len(s.Requests) > 0 {
		return
	}
	switch event.Name() {
	case "gen_ai.client.inference.operation.details":
		s.readOutputMessages(eventText(event, keys[outputMessagesKey].name))
	case "gen_ai.choice":
		s.Mark(facts.AsksForTools, containsAny(eventText(event, "finish_reason"), toolFinishReasons...))
		s.requests(eventText(event, "message"), "tool_calls", openAIShape)
		s.requests(eventText(event, "gen_ai.event.content"), "message.tool_calls", openAIShape)
	}
}

func (s *span) readDecision(event ptrace.SpanEvent) {
	var outcome facts.Outcome
	switch eventText(event, "gen_ai.tool.call.decision.outcome") {
	case "deny":
		outcome = facts.Rejected
	case "require_approval":
		outcome = facts.Unresolved
	}
	id := eventText(event, attr.ToolCallID)
	s.conclude(outcome, s.Role == facts.Tool && outcome == facts.Rejected && (id == "" || id == s.CallID))
	s.answer(facts.Answer{ID: realID(id), Name: eventText(event, attr.ToolName), Outcome: outcome})
}
