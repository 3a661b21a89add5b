package dialect

import (
	"regexp"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var llamaIndex = emitter{
	spans: []Dialect{
		{
			Name:  "LlamaIndex",
			Match: Match{Scope: `llamaindex\.opentelemetry\.tracer`},
			Role: Roles{
				Agent: list{"*Agent.run", "AgentWorkflow.run"},
				Tool:  list{"*Tool.call", "*Tool.acall"},
			},
			hasInternals: true,
			classify:     classifyLlamaIndex,
			quirk:        readLlamaIndex,
		},
		{
			Name:  "LlamaIndex with OpenInference",
			Match: Match{Scope: `openinference\.instrumentation\.llama_index`},
			Role:  Roles{Step: list{"*._prepare_chat_with_tools"}},
			quirk: readLlamaIndex,
		},
	},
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
