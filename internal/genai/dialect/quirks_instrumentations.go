package dialect

import (
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

const (
	inputMessages  = "gen_ai.input.messages"
	outputMessages = "gen_ai.output.messages"
)

func (s *span) isModelCall() bool { return s.Role == facts.Model || s.Role == facts.UsageOnly }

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
		s.keep(answersIn(output, false, outcomeOfResult))
	} else {
		s.readAnswers(output, false)
	}
	if s.isModelCall() {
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

// LiteLLM omits the operation with content off.
func classifyLiteLLM(s *span) {
	if s.source.Name() == "litellm_request" {
		s.Role = facts.Model
	}
}

func readLiteLLM(s *span) {
	if s.isModelCall() {
		// These have no id, and are numbered by call rather than by choice.
		s.readFlatRequests("gen_ai.completion.", flatShape{".function_call.id", ".function_call.name", ".function_call.arguments"})
	}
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
	s.readGenerations(s.str("output.value"))
}

// readGenerations reads LangChain's serialised result, which several instrumentations pass on.
func (s *span) readGenerations(payload string) {
	if s.Role != facts.Model || !strings.Contains(payload, `"generations"`) {
		return
	}
	const message = "generations.0.0.message.kwargs."
	// An answer from LangChain's own cache repeats the counts, with a cost of 0.
	if strings.Contains(payload, "_cost") && gjson.Get(payload, message+"usage_metadata.total_cost").Raw == "0" {
		s.Role, s.Requests, s.Traits = facts.Step, nil, s.Traits|facts.CopiesUsage
	}
	if len(s.Requests) == 0 || s.Requests[0].ID != "" {
		return
	}
	next := 0
	each(gjson.Get(payload, message+"tool_calls"), func(call gjson.Result) {
		if next < len(s.Requests) && s.Requests[next].Name == text(call.Get("name")) {
			s.Requests[next].ID = text(call.Get("id"))
			next++
		}
	})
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

func classifyOpenLLMetry(s *span) {
	switch kind := s.str("traceloop.span.kind"); {
	case kind != "" && s.str(attr.Operation) == "execute_tool":
		s.Role = facts.Tool
	case s.has("llm.request.type") && s.Role != facts.Agent && s.Role != facts.Tool && s.Role != facts.Step:
		s.Role = facts.Model
		s.Mark(facts.Embedding, s.contains("llm.request.type", "embedding", "rerank"))
	}
}

func readOpenLLMetry(s *span) {
	if s.Role == facts.Agent {
		s.fill(&s.Name, "traceloop.entity.name")
	}
	if s.isModelCall() {
		s.readFlatRequests("gen_ai.completion.0.", flatShape{".id", ".name", ".arguments"})
	}
}

// OpenLIT lists a model call's requests, comma-joined, under the keys of a tool span.
func readOpenLIT(s *span) {
	if s.Role != facts.Model || len(s.Requests) > 0 {
		return
	}
	ids, names := strings.Split(s.str(attr.ToolCallID), ","), strings.Split(s.str(attr.ToolName), ",")
	for i, name := range names {
		request := facts.Request{Name: strings.TrimSpace(name)}
		if len(ids) == len(names) {
			request.ID = realID(strings.TrimSpace(ids[i]))
		}
		if request.Name != "" {
			s.Requests = append(s.Requests, request)
		}
	}
}

func readSentry(s *span) {
	if s.isModelCall() {
		s.readRequestList(s.str("gen_ai.response.tool_calls"))
	}
}

// In Laminar, an agent is any observed function.
func classifyLaminar(s *span) {
	if s.Role == facts.Other {
		s.Role = facts.Chain
	}
}

func unquoteNames(s *span) {
	for _, name := range [...]*string{&s.Model, &s.Provider, &s.CallID, &s.Arrived.CallID} {
		*name = strings.Trim(*name, `"`)
	}
}

func readLangSmith(s *span) {
	failOnException(s)
	// Any run whose output holds a model's message gets that message's usage.
	s.Mark(facts.CopiesUsage, s.Role == facts.Chain || s.Role == facts.Step)
	if s.Role == facts.Model {
		s.readUsageObject(s.str("gen_ai.usage.input_token_details"))
		s.readUsageObject(s.str("gen_ai.usage.output_token_details"))
		s.readGenerations(s.str("gen_ai.completion"))
	}
	if s.Provider == "langchain" {
		s.Provider = "" // That is the framework, which serves any provider.
	}
}

// In Monocle, what an entity is depends on the span's type.
func readMonocle(s *span) {
	switch s.Role {
	case facts.Agent:
		s.fill(&s.Name, "entity.1.name")
	case facts.Model:
		s.fill(&s.Model, "entity.2.name")
		if provider, named := strings.CutPrefix(s.str("entity.1.type"), "inference."); named {
			s.Provider = provider
		}
	}
}
