package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// LangChain and LangGraph, as OpenInference and OpenLLMetry trace them. Both
// record LangChain's serialised messages, which hold the ids that the spans lack.
var oiMetadataKey = field("metadata")

func readLangChain(s *span) {
	// Some file formats drop the scope.
	if !strings.Contains(s.scope, "langchain") && (s.scope != "" || !s.contains(oiMetadataKey, `"langgraph_`, `"ls_`)) {
		return
	}
	s.Mark(facts.Paused, s.Is(facts.Failed) && s.raised("GraphInterrupt", "NodeInterrupt"))
	switch s.Role {
	case facts.Agent:
		// Any runnable can be labelled a workflow, and any node with "agent" in its name an agent.
		if s.has(oiKindKey) || s.str(operationKey) == "workflow" {
			s.Role = facts.Chain
		}
	case facts.Model:
		s.readLangChainIDs()
		s.excuseLangChainOutput()
	case facts.Tool:
		s.readToolMessage()
	}
	s.Mark(facts.ParsesOutput, s.Role != facts.Tool && containsAny(s.source.Name(), "ToolsParser", "FunctionsParser"))
}

func (s *span) readLangChainIDs() {
	if len(s.Requests) == 0 || s.Requests[0].ID != "" {
		return
	}
	next := 0
	each(gjson.Get(s.str(oiOutputKey), "generations.0.0.message.kwargs.tool_calls"), func(call gjson.Result) {
		if next < len(s.Requests) && s.Requests[next].Name == text(call.Get("name")) {
			s.Requests[next].ID = text(call.Get("id"))
			next++
		}
	})
}

// excuseLangChainOutput finds the tool of a response format. It is named after its schema's title, or else numbered.
func (s *span) excuseLangChainOutput() {
	s.markOptionalIf(func(name string) bool {
		return strings.TrimRight(name, "0123456789") == "extract-" ||
			s.contains(oiParametersKey, `"description":"","parameters":{"title":"`+name+`"`)
	})
}

func (s *span) readToolMessage() {
	// These are the tool's class, not its name.
	if s.Name == "DynamicStructuredTool" || s.Name == "DynamicTool" || s.Name == "StructuredTool" {
		s.Name = ""
	}
	result := s.str(oiOutputKey, traceloopOutputKey, toolResultKey)
	if !strings.Contains(result, "tool_call_id") {
		return
	}
	for _, path := range [...]string{"output.kwargs", "kwargs", "data", "@this"} {
		message := gjson.Get(result, path)
		if s.EchoedID = realID(text(message.Get("tool_call_id"))); s.EchoedID == "" {
			continue
		}
		s.Mark(facts.Failed, text(message.Get("status")) == "error")
		if s.Name == "" {
			s.Name = text(message.Get("name"))
		}
		return
	}
}
