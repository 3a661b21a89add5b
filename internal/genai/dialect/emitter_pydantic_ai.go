package dialect

import (
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var pydanticAI = emitter{
	spans: []Dialect{
		{
			// Formats 1 and 2 give agents and tools no operation name.
			Name: "Pydantic AI",
			Match: Match{
				Scope:     "pydantic.ai.*",
				SpanName:  list{"agent run"},
				Attribute: list{pydanticMessages, "pydantic_ai.tool.deferral.name", "pydantic_ai.tool.failure_stage", "logfire.msg=running tool*"},
			},
			Role: Roles{Agent: list{"agent run"}, Step: list{"running tools"}},
			Keys: Keys{
				InputTokens:      list{"gen_ai.aggregated_usage.input_tokens"},
				OutputTokens:     list{"gen_ai.aggregated_usage.output_tokens"},
				CacheReadTokens:  list{"gen_ai.aggregated_usage.cache_read.input_tokens", "gen_ai.usage.details.cache_read_tokens"},
				CacheWriteTokens: list{"gen_ai.aggregated_usage.cache_creation.input_tokens", "gen_ai.usage.details.cache_write_tokens"},
				ReasoningTokens:  list{"gen_ai.aggregated_usage.reasoning.output_tokens", "gen_ai.usage.details.reasoning_tokens", "gen_ai.usage.details.thoughts_tokens"},
				EstimatedCost:    list{"operation.cost"},
				DecidedBy:        list{"pydantic_ai.approval.answered_by"},
				Cost:             list{"operation.cost"},
				AgentName:        list{"gen_ai.agent.name", "agent_name"},
				ToolArguments:    list{"tool_arguments"},
				ToolResult:       list{"tool_response"},
			},
			FailedWhen: list{"pydantic_ai.tool.failure_stage"},
			classify:   classifyPydantic,
			quirk:      readPydantic,
		},
	},
	refusals: []refusal{
		{"The tool call was denied.", facts.Rejected},
		{"Tool not executed - a final result was already processed.", facts.Cancelled},
	},
	readAnySpan: func(s *span) { s.markOptional(isOutputTool) },
}

const pydanticMessages = "pydantic_ai.all_messages"

func classifyPydantic(s *span) {
	if s.Role == facts.Other && s.has("agent_name") {
		s.Role = facts.Agent
	}
}

func readPydantic(s *span) {
	for _, event := range s.source.Events().All() {
		if event.Name() == "pydantic_ai.approval.decision" && eventText(event, "pydantic_ai.approval.approved") == "false" {
			s.decided(event, facts.Rejected, deciderOf(eventText(event, "pydantic_ai.approval.answered_by")))
		}
	}
	switch s.Role {
	case facts.Agent:
		s.readAnswers(s.str(pydanticMessages), false)
		s.readOutputTools(s.str(pydanticMessages), false, "Final result processed.")
	case facts.Model:
		// The output tool gets no span unless it is a function.
		if parameters := s.str("model_request_parameters"); parameters == "" {
			s.markOptional(func(name string) bool { return strings.HasPrefix(name, "final_result") })
			s.readOutputTools(s.str(inputMessages), true, " validation error")
		} else if len(s.Requests) > 0 {
			isOutput := map[string]bool{}
			each(gjson.Get(parameters, "output_tools"), func(tool gjson.Result) { isOutput[text(tool.Get("name"))] = true })
			s.markOptional(func(name string) bool { return isOutput[name] })
		}
	case facts.Tool:
		s.Mark(facts.Paused, s.has("pydantic_ai.tool.deferral.name") || s.Is(facts.Failed) && s.raised("ApprovalRequired", "CallDeferred"))
	}
}

// readOutputTools finds the requests whose result, after any number, opens with a text that output tools get.
func (s *span) readOutputTools(messages string, inInput bool, sign string) {
	if !strings.Contains(messages, sign) {
		return
	}
	each(gjson.Parse(messages), func(message gjson.Result) {
		each(message.Get("parts"), func(part gjson.Result) {
			if strings.HasPrefix(strings.TrimLeft(resultIn(part).Str, "0123456789"), sign) {
				s.answer(facts.Answer{ID: text(part.Get("id")), Name: text(part.Get("name")), InInput: inInput, OutputTool: true})
			}
		})
	})
}

// isOutputTool knows Pydantic AI's default names in the spans of any instrumentation: final_result, alone or before a class.
func isOutputTool(name string) bool {
	class, named := strings.CutPrefix(name, "final_result_")
	return name == "final_result" || named && class != "" && unicode.IsUpper(rune(class[0]))
}
