package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

var (
	mastraTypeKey       = marker("mastra.span.type")
	mastraResumedKey    = field("mastra.metadata.resumed")
	mastraFirstTokenKey = field("mastra.completion_start_time")
	mastraMessagesKey   = field("mastra.processor_run.input")
	mastraRunKey        = field("mastra.agent_run.output")
	mastraStepKey       = field("mastra.model_step.output")
	mastraChunkKey      = field("mastra.model_chunk.output")
)

func readMastra(s *span) {
	kind := s.str(mastraTypeKey)
	if kind == "" {
		return
	}
	resumed := s.str(mastraResumedKey) == "true"
	switch {
	case s.Role == facts.Agent || kind == "workflow_run":
		s.Role = facts.Agent
		s.Mark(facts.Resumed, resumed)
		s.Mark(facts.Paused, text(gjson.Get(s.str(mastraRunKey), "status")) == "suspended")
	case s.Role == facts.Model:
		// On resuming, the suspended step's model call is emitted again, with no first token.
		s.Mark(facts.Replay, resumed && !s.has(mastraFirstTokenKey))
	case s.Role == facts.Tool:
		s.Mark(facts.Failed, gjson.Get(s.str(toolResultKey), "error").Type == gjson.True)
	default:
		// Requests are on the model span's step, or on the chunks beside it if the step was suspended.
		s.Role = facts.Step
		s.requests(s.str(mastraStepKey), "toolCalls", requestShape{"toolCallId", "toolName", "args"})
		if chunk := s.str(mastraChunkKey); strings.Contains(chunk, `"toolInput"`) {
			s.requests(chunk, "", requestShape{"toolCallId", "toolName", "toolInput"})
		}
	}
}
