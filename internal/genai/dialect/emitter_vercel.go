package dialect

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var vercel = emitter{
	spans: []Dialect{
		{
			// Its newer telemetry follows the conventions.
			Name:  "Vercel AI SDK",
			Match: Match{Attribute: list{"ai.operationId", "ai.toolCall.id"}},
			Role: Roles{
				From:      "ai.operationId",
				Agent:     list{"ai.generateText", "ai.streamText", "ai.generateObject", "ai.streamObject"},
				Model:     list{"*.doGenerate", "*.doStream"},
				Embedding: list{"*.doEmbed", "*.doRerank"},
				Tool:      list{"ai.toolCall"},
				Step:      list{"*"},
			},
			Keys: Keys{
				InputTokens:      list{"ai.usage.inputTokens", "ai.usage.promptTokens", "ai.usage.tokens"},
				OutputTokens:     list{"ai.usage.outputTokens", "ai.usage.completionTokens"},
				CacheReadTokens:  list{"ai.usage.cachedInputTokens", "ai.usage.inputTokenDetails.cacheReadTokens"},
				CacheWriteTokens: list{"ai.usage.inputTokenDetails.cacheWriteTokens"},
				ReasoningTokens:  list{"ai.usage.reasoningTokens", "ai.usage.outputTokenDetails.reasoningTokens"},
				TotalTokens:      list{"ai.usage.totalTokens"},
				UncachedTokens:   list{"ai.usage.inputTokenDetails.noCacheTokens"},
				Model:            list{"gen_ai.response.model", attr.Model, "ai.model.id"},
				Provider:         list{"ai.model.provider"},
				ResponseID:       list{"ai.response.id"},
				FinishReason:     list{"ai.response.finishReason"},
				ToolName:         list{"ai.toolCall.name"},
				CallID:           list{"ai.toolCall.id"},
				ToolArguments:    list{"ai.toolCall.args"},
				ToolResult:       list{"ai.toolCall.result"},
			},
			quirk: readVercel,
		},
	},
}

func readVercel(s *span) {
	if !s.has("ai.operationId") || s.Role == facts.Tool {
		return
	}
	if s.Name = s.str("ai.telemetry.functionId"); s.Role != facts.Model {
		return
	}
	s.Mark(facts.ForcedTool, s.contains("ai.operationId", "Object") || namesOneTool(gjson.Parse(s.str("ai.prompt.toolChoice"))))
	s.readRequestList(s.str("ai.response.toolCalls"))
	s.readVercelAnswers(s.str("ai.prompt.messages"))
	// Most tools that a provider defines are also run by it.
	if len(s.Requests) > 0 && s.contains("ai.prompt.tools", `"type":"provider`) {
		byProvider := map[string]bool{}
		each(gjson.Parse(s.str("ai.prompt.tools")), func(encoded gjson.Result) {
			if tool := gjson.Parse(encoded.String()); strings.HasPrefix(text(tool.Get("type")), "provider") {
				byProvider[text(tool.Get("name"))] = true
			}
		})
		s.markOptional(func(name string) bool { return byProvider[name] })
	}
}

func (s *span) readVercelAnswers(payload string) {
	if !mayRefuse(payload) {
		return
	}
	messages, said := gjson.Parse(payload), answers{}
	if messages.IsObject() {
		messages = gjson.Parse(cmp.Or(messages.Get("messages").Raw, messages.Get("prompt").Raw))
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
	s.keep(said)
}
