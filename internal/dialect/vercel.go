package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// The Vercel AI SDK's own keys. Its newer telemetry follows the conventions.
var (
	vercelOperationKey = marker("ai.operationId")
	vercelFunctionKey  = field("ai.telemetry.functionId")
	vercelModelKey     = field("ai.model.id")
	vercelProviderKey  = field("ai.model.provider")
	vercelResponseKey  = field("ai.response.id")
	vercelFinishKey    = field("ai.response.finishReason")
	vercelRequestsKey  = field("ai.response.toolCalls")
	vercelToolsKey     = field("ai.prompt.tools")
	vercelMessagesKey  = field("ai.prompt.messages")
	vercelChoiceKey    = field("ai.prompt.toolChoice")
	vercelToolKey      = field("ai.toolCall.name")
	vercelArgumentsKey = field("ai.toolCall.args")

	_ = declareUsage(aliases{
		facts.Input:      {"ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"},
		facts.Output:     {"ai.usage.outputTokens", "ai.usage.completionTokens"},
		facts.CacheRead:  {"ai.usage.cachedInputTokens", "ai.usage.inputTokenDetails.cacheReadTokens"},
		facts.CacheWrite: {"ai.usage.inputTokenDetails.cacheWriteTokens"},
		facts.Reasoning:  {"ai.usage.reasoningTokens", "ai.usage.outputTokenDetails.reasoningTokens"},
		sumCount:         {"ai.usage.totalTokens"},
	})
)

func readVercel(s *span) {
	operation := s.str(vercelOperationKey)
	if operation == "" {
		return
	}
	s.Name = s.str(vercelFunctionKey)
	if s.Model == "" {
		s.Model = s.str(vercelModelKey)
	}
	s.fill(&s.Provider, vercelProviderKey)
	switch {
	case operation == "ai.toolCall":
		s.asTool(vercelToolKey)
		s.Arguments = digestArguments(s.str(vercelArgumentsKey))
	case strings.Contains(operation, ".do"):
		s.asModel()
		s.fill(&s.ResponseID, vercelResponseKey)
		s.Mark(facts.Embedding, containsAny(operation, "doEmbed", "doRerank"))
		s.Mark(facts.AsksForTools, s.contains(vercelFinishKey, toolFinishReasons...))
		s.Mark(facts.ForcedTool, strings.Contains(operation, "Object") || namesOneTool(gjson.Parse(s.str(vercelChoiceKey))))
		s.readVercelRequests()
	case strings.HasSuffix(operation, "Text") || strings.HasSuffix(operation, "Object"):
		s.Role = facts.Agent
	default:
		s.Role = facts.Step
	}
}

func (s *span) readVercelRequests() {
	payload := s.str(vercelRequestsKey)
	if payload == "" || len(s.Requests) > 0 {
		return
	}
	each(gjson.Parse(payload), func(call gjson.Result) {
		shape := requestShape{"toolCallId", "toolName", "input"}
		if !call.Get(shape.arguments).Exists() {
			shape.arguments = "args"
		}
		if !call.Get("providerExecuted").Bool() {
			s.request(call, shape)
		}
	})
	s.Mark(facts.RequestsCut, isCut(payload))
	// Most tools that a provider defines are also run by it.
	if len(s.Requests) > 0 && s.contains(vercelToolsKey, `"type":"provider`) {
		byProvider := map[string]bool{}
		each(gjson.Parse(s.str(vercelToolsKey)), func(encoded gjson.Result) {
			if tool := gjson.Parse(encoded.String()); strings.HasPrefix(text(tool.Get("type")), "provider") {
				byProvider[text(tool.Get("name"))] = true
			}
		})
		s.markOptionalIf(func(name string) bool { return byProvider[name] })
	}
}

func readVercelAnswers(s *span, said answers) {
	payload := s.str(vercelMessagesKey, mastraMessagesKey)
	if !mayRefuse(payload) {
		return
	}
	messages := gjson.Parse(payload)
	if messages.IsObject() {
		messages = messages.Get("messages")
	}
	each(messages, func(message gjson.Result) {
		each(message.Get("content"), func(part gjson.Result) {
			outcome := refusalIn(part.Get("output.value").Str)
			if text(part.Get("output.type")) == "execution-denied" {
				outcome = facts.Rejected
			}
			said.add(facts.Answer{ID: text(part.Get("toolCallId")), Outcome: outcome, InInput: true})
		})
	})
}
