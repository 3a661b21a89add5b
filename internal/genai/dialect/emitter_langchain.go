package dialect

import (
	"cmp"
	"regexp"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var langChain = emitter{
	spans: []Dialect{
		{
			// Some file formats drop the scope.
			Name: "LangChain",
			Match: Match{
				Scope:     ".*langchain.*",
				Attribute: list{`metadata=*"langgraph_*`, `metadata=*"ls_*`},
			},
			classify: classifyLangChain,
			quirk:    readLangChain,
		},
	},
	habits: []Dialect{
		{
			Name:               "The habits of LangChain's tracer for Azure",
			Match:              Match{Scope: "AzureAIOpenTelemetryTracer"},
			InputIncludesCache: new(false),
			habitsFor:          anthropic,
			hidesParts:         true,
		},
	},
	refusals: []refusal{
		{"User rejected the tool call for ", facts.Rejected},
	},
	readResult:  (*span).readToolMessage,
	readAnySpan: readLangGraph,
}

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
	s.Mark(facts.Paused, s.contains("langgraph.interrupt", "true"))
	s.Mark(facts.ParsesOutput, s.Role != facts.Tool && containsAny(s.source.Name(), "ToolsParser", "FunctionsParser"))
}

// isLangChainClass reports whether a tool's span is named after its class.
func isLangChainClass(name string) bool {
	return name == "DynamicStructuredTool" || name == "DynamicTool" || name == "StructuredTool"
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

// readToolMessage reads LangChain's serialised ToolMessage, which holds the id that the span may lack.
func (s *span) readToolMessage(result string) {
	if !strings.HasPrefix(result, "{") || !strings.Contains(result, "tool_call_id") {
		return
	}
	for _, path := range [...]string{"output.kwargs", "kwargs", "data", "@this", "output"} {
		message := gjson.Get(result, path)
		if s.EchoedID = realID(text(message.Get("tool_call_id"))); s.EchoedID == "" {
			continue
		}
		s.Mark(facts.Failed, text(message.Get("status")) == "error")
		if isLangChainClass(s.Name) {
			s.Name = cmp.Or(text(message.Get("name")), s.Name)
		}
		return
	}
}

func readLangGraph(s *span) {
	s.readControlFlow()
	if !strings.Contains(s.source.Name(), "HumanInTheLoopMiddleware") {
		return
	}
	// This middleware pauses only for a tool call.
	s.Mark(facts.AsksForTools, s.Is(facts.Paused))
	// Some tracers keep the text of its refusal, which names the call, and drop the message's id.
	each(gjson.Parse(s.str(inputMessages)), func(message gjson.Result) {
		if named := refusedCall.FindStringSubmatch(message.Get("parts.0.content").Str); named != nil && message.Get("role").Str == "tool" {
			s.answer(facts.Answer{ID: named[1], Outcome: facts.Rejected, DecidedBy: facts.ByUser, InInput: true})
		}
	})
}

var refusedCall = regexp.MustCompile(`^User rejected the tool call for \S+ with id ([\w-]+)`)

// readControlFlow reads LangGraph's interrupts and commands, which every tracer of it records as exceptions.
func (s *span) readControlFlow() {
	if !s.Is(facts.Failed) && s.source.Events().Len() == 0 {
		return
	}
	message := cmp.Or(s.source.Status().Message(), s.str("langfuse.observation.status_message"))
	switch {
	case strings.HasPrefix(message, "(Interrupt(") || s.raised("GraphInterrupt", "NodeInterrupt"):
		s.Traits |= facts.Paused
	case strings.HasPrefix(message, "Command(") || s.raised("ParentCommand"):
		s.Traits &^= facts.Failed
	}
}
