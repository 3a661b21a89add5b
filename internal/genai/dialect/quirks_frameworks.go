package dialect

import (
	"cmp"
	"regexp"
	"strings"
	"unicode"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// In LangChain, any runnable can be labelled a workflow, and any node with "agent" in its name an agent.
func classifyLangChain(s *span) {
	if s.Role == facts.Agent && (s.has("openinference.span.kind") || s.str(attr.Operation) == "workflow") {
		s.Role = facts.Chain
	}
}

func readLangChain(s *span) {
	switch s.Role {
	case facts.Model:
		// The tool of a response format is named after its schema's title, or else numbered.
		s.markOptional(func(name string) bool {
			return strings.TrimRight(name, "0123456789") == "extract-" ||
				s.contains("llm.invocation_parameters", `"description":"","parameters":{"title":"`+name+`"`)
		})
	case facts.Tool:
		if isLangChainClass(s.Name) {
			s.Name = ""
		}
	}
	s.Mark(facts.ParsesOutput, s.Role != facts.Tool && containsAny(s.source.Name(), "ToolsParser", "FunctionsParser"))
}

// isLangChainClass reports whether a tool's span is named after its class.
func isLangChainClass(name string) bool {
	return name == "DynamicStructuredTool" || name == "DynamicTool" || name == "StructuredTool"
}

func readOpenAIAgents(s *span) {
	if s.Role != facts.Tool {
		return
	}
	if target, named := strings.CutPrefix(s.source.Name(), "handoff to "); named || s.str(attr.Operation) == "agent_handoff" {
		// The request is named after the target, unless the application renames it.
		if s.Name, s.Arguments, s.Traits = "", 0, s.Traits|facts.Handoff; named {
			s.Name = "transfer_to_" + strings.ReplaceAll(target, " ", "_")
		}
		return
	}
	// In Python, a call that needs approval gets a span with its arguments and no result, and does not run.
	const approvalCheck = 20e6 // In nanoseconds. A tool that was cancelled has no result either, but it took time.
	lacksResult := s.find("output.value") == nil && s.find("gen_ai.tool.call.result") == nil
	if lacksResult && s.Arguments != 0 && !s.Is(facts.Failed) && s.End-s.Start < approvalCheck &&
		(s.scope.Name() == "openinference.instrumentation.openai_agents" || s.scope.Name() == "opentelemetry.instrumentation.genai.openai_agents") {
		s.Role = facts.Step
		s.answer(facts.Answer{ID: s.CallID, Name: s.Name, Outcome: facts.Unresolved})
	}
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

const (
	adkName     = "gcp.vertex.agent"
	adkResponse = adkName + ".llm_response"
	adkResult   = adkName + ".tool_response"
)

func readADK(s *span) {
	if s.Provider == adkName {
		s.Provider = "" // That is the framework, which serves any provider.
	}
	switch payload := s.str(adkResponse); {
	case s.Role == facts.Model:
		s.markOptional(func(name string) bool { return name == "set_model_response" })
		// JavaScript writes its payloads in camel case, Python in snake case.
		if containsAny(payload, `"cached`, `"thoughts`, `"toolUse`, `"tool_use`) {
			s.readUsageObject(cmp.Or(gjson.Get(payload, "usageMetadata").Raw, gjson.Get(payload, "usage_metadata").Raw))
		}
		s.Mark(facts.Failed, !s.usage.isRecorded() && (payload == "" && s.source.Name() == "call_llm" || containsAny(payload, `"errorCode"`, `"error_code"`)))
	case s.Role != facts.Tool:
	default:
		// Attributes are written after the tool returns, so one that throws leaves none.
		s.Mark(facts.Failed, !s.has(attr.ToolName) && !s.has(adkResult))
		problem := text(gjson.Get(s.str(adkResult, "gen_ai.tool.call.result"), "error"))
		s.Mark(facts.Failed, problem != "")
		s.conclude(facts.Rejected, refusalIn(problem) == facts.Rejected)
	}
}

const (
	strandsName   = "strands-agents"
	strandsStatus = "gen_ai.tool.status"
)

func classifyStrands(s *span) {
	if s.has("event_loop.cycle_id") || s.has("agent_loop.cycle_id") {
		s.Role = facts.Step
	}
}

func readStrands(s *span) {
	// In place of the provider it writes its own name, or in TypeScript the service's.
	ownSpan := s.Provider == strandsName || s.Provider == s.scope.Name()
	if ownSpan {
		s.Provider = ""
	}
	interrupted := s.Is(facts.Failed) && s.raised("InterruptError", "InterruptException")
	// Releases that have only the older key pass the provider's counts on. A name with a slash goes through a gateway, which adds the cache in.
	s.usage.cacheApart = s.family()&anthropic != 0 && !strings.Contains(s.Model, "/") &&
		!s.has("gen_ai.usage.cache_read.input_tokens") && !s.has("gen_ai.usage.cache_creation.input_tokens")
	switch s.Role {
	case facts.Agent:
		s.Traits |= facts.LifetimeTotal
		choice, made := s.event("gen_ai.choice")
		s.Mark(facts.Paused, made && eventText(choice, "finish_reason") == "interrupt")
	case facts.Model:
		s.markOptional(func(name string) bool { return strings.HasPrefix(name, "strands_structured_output") })
		s.readStrandsAnswers()
	case facts.Tool:
		// An interrupt ends the span before it has a status.
		s.Mark(facts.Paused, ownSpan && !s.has(strandsStatus) && (!s.Is(facts.Failed) || interrupted))
	default:
		s.Mark(facts.Paused, interrupted)
		s.readStrandsAnswers()
	}
}

func (s *span) readStrandsAnswers() {
	for _, event := range s.source.Events().All() {
		if content := eventText(event, "content"); event.Name() == "gen_ai.tool.message" && mayRefuse(content) {
			each(gjson.Parse(content), func(block gjson.Result) {
				result := block.Get("toolResult")
				s.answer(facts.Answer{ID: text(result.Get("toolUseId")), Outcome: refusalIn(result.Get("content.0.text").Str), InInput: true})
			})
		}
	}
}

func classifyMastra(s *span) {
	if s.Role != facts.Agent && s.Role != facts.Model && s.Role != facts.Tool {
		s.Role = facts.Step
	}
}

func readMastra(s *span) {
	resumed := s.str("mastra.metadata.resumed") == "true"
	switch s.Role {
	case facts.Agent:
		s.Mark(facts.Resumed, resumed)
		s.Mark(facts.Paused, text(gjson.Get(s.str("mastra.agent_run.output"), "status")) == "suspended")
	case facts.Model:
		// On resuming, the suspended step's model call is emitted again, with no first token.
		s.Mark(facts.Replay, resumed && !s.has("mastra.completion_start_time"))
	case facts.Tool:
		s.Mark(facts.Failed, gjson.Get(s.result(), "error").Type == gjson.True)
	default:
		// Requests are on the model span's step, or on the chunks beside it if the step was suspended.
		if step := s.str("mastra.model_step.output"); strings.Contains(step, `"toolCalls"`) {
			s.readRequests(step)
		}
		if chunk := s.str("mastra.model_chunk.output"); strings.Contains(chunk, `"toolInput"`) {
			s.readRequestList(chunk)
		}
		s.readVercelAnswers(s.str("mastra.processor_run.input"))
	}
}

func classifyGenkit(s *span) {
	if s.Role != facts.Other {
		return
	}
	// generate runs the tool loop. Its output repeats the last model call's usage, and is not read.
	if s.Role = facts.Step; s.str("genkit:name") == "generate" {
		s.Role = facts.Chain
	}
}

func readGenkit(s *span) {
	switch name, payload := s.str("genkit:name"), s.str("genkit:output"); s.Role {
	case facts.Agent, facts.Chain:
		s.Name = name
	case facts.Tool:
		s.Mark(facts.Paused, s.has("genkit:metadata:interrupt"))
	case facts.Model:
		if provider, model, qualified := strings.Cut(name, "/"); qualified {
			s.Provider, s.Model = provider, model
		}
		s.ResponseID = text(gjson.Get(payload, "raw.id"))
		s.readUsageObject(gjson.Get(payload, "usage").Raw)
	}
}

const pydanticMessages = "pydantic_ai.all_messages"

func classifyPydantic(s *span) {
	if s.Role == facts.Other && s.has("agent_name") {
		s.Role = facts.Agent
	}
}

func readPydantic(s *span) {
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

// Spring AI 1 gives tools the operation "framework", and the model span after one holds the loop's total so far.
func readSpring(s *span) {
	s.Mark(facts.RunningTotal, s.Role == facts.Tool && s.str(attr.Operation) == "framework")
}

func classifyLlamaIndex(s *span) {
	for _, name := range [...]string{"LLMChatStartEvent", "LLMCompletionStartEvent"} {
		if _, started := s.event(name); started {
			s.Role = facts.Model
		}
	}
}

var llamaIndexCall = regexp.MustCompile(`^ToolCall\(tool_name='([^']*)'(?:.*tool_id='([^']*)')?`)

func readLlamaIndex(s *span) {
	switch s.Role {
	case facts.Model:
		if end, ended := s.event("LLMChatEndEvent"); ended {
			s.Model, s.ResponseID = eventText(end, "response.raw.model"), eventText(end, "response.raw.id")
			s.readRequestList(eventText(end, "response.message.additional_kwargs.tool_calls"))
		}
	case facts.Tool:
		if call := llamaIndexCall.FindStringSubmatch(s.str("llamaindex.step.input_summary")); call != nil {
			s.Name, s.EchoedID = call[1], call[2]
		}
		s.Mark(facts.Paused, s.Is(facts.Failed) && s.raised("WaitingForEvent", "Waiting for event"))
	}
}

// In smolagents, a managed agent is requested as a tool, by its name.
func readSmolagents(s *span) {
	if s.Role == facts.Agent {
		s.Name = strings.TrimSuffix(s.Name, ".run")
	}
}

// BeeAI makes a span of each event of a call. Each attempt has one success or one error.
func readBeeAI(s *span) {
	event := s.str("name")
	subject, isEvent := strings.CutSuffix(s.str("target"), "."+event)
	switch {
	case !isEvent || s.Role != facts.Tool && s.Role != facts.Model:
	case event != "success" && event != "error":
		s.Role, s.Requests, s.Traits = facts.Step, nil, s.Traits|facts.CopiesUsage
	case s.Role == facts.Tool:
		s.Name = cmp.Or(s.str("tool.name"), subject[strings.LastIndexByte(subject, '.')+1:])
		s.Mark(facts.Failed, event == "error")
	}
}

const haystackOutput = "haystack.component.output"

func classifyHaystack(s *span) {
	if s.source.Name() == "haystack.agent.run" {
		s.Role = facts.Agent
	}
}

func readHaystack(s *span) {
	if s.Role == facts.Model {
		output := gjson.Parse(s.str(haystackOutput))
		meta := gjson.Parse(cmp.Or(output.Get("replies.0.meta").Raw, output.Get("meta.0").Raw))
		s.Model = cmp.Or(text(meta.Get("model")), s.Model)
		s.readUsageObject(meta.Get("usage").Raw)
	}
}
