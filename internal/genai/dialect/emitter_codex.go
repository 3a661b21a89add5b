package dialect

import (
	"cmp"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

var codex = emitter{
	spans: []Dialect{
		{
			Name:  "Codex",
			Match: Match{Scope: "codex[-_].*", Attribute: list{"codex.tool.phase"}},
			Role:  Roles{Agent: list{"session_task.turn"}},
			Keys: Keys{
				InputTokens:      list{"codex.turn.token_usage.input_tokens"},
				OutputTokens:     list{"codex.turn.token_usage.output_tokens"},
				CacheReadTokens:  list{"codex.turn.token_usage.cached_input_tokens"},
				CacheWriteTokens: list{"codex.turn.token_usage.cache_write_input_tokens"},
				ReasoningTokens:  list{"codex.turn.token_usage.reasoning_output_tokens", "codex.usage.reasoning_output_tokens"},
				TotalTokens:      list{"codex.turn.token_usage.total_tokens", "codex.usage.total_tokens"},
				UncachedTokens:   list{"codex.turn.token_usage.non_cached_input_tokens"},
				Model:            list{"model"},
				ToolName:         list{"tool_name"},
				CallID:           list{"call_id"},
				ConversationID:   list{"conversation.id"},
			},
			hasInternals: true,
			classify:     classifyCodex,
			quirk:        readCodex,
		},
	},
	events: []Dialect{
		{
			Name:  "Codex",
			Match: Match{SpanName: list{"codex.sse_event", "codex.tool_decision", "codex.tool_result"}},
			Role:  Roles{Model: list{"*.sse_event"}, Tool: list{"*"}},
			Keys: Keys{
				ServiceTier:      list{"service_tier"},
				DecidedBy:        list{"source"},
				MCPServer:        list{"mcp_server"},
				InputTokens:      list{"input_token_count"},
				OutputTokens:     list{"output_token_count"},
				ReasoningTokens:  list{"reasoning_token_count"},
				CacheReadTokens:  list{"cached_token_count"},
				CacheWriteTokens: list{"cache_write_token_count"},
				Model:            list{"model"},
				ConversationID:   list{"conversation.id"},
				ToolName:         list{"tool_name"},
				CallID:           list{"call_id"},
			},
			FailedWhen:   list{"success=false"},
			RejectedWhen: list{"decision=denied*", "decision=abort"},
			quirk: func(s *span) {
				readCodingAgentEvent(s)
				s.Terms.Subscription = strings.EqualFold(s.str("auth_mode"), "chatgpt")
			},
		},
	},
}

// codexEvent finds an event by the name in its attributes. Its own name may be a place in the source.
func (s *span) codexEvent(name string) (ptrace.SpanEvent, bool) {
	for _, event := range s.source.Events().All() {
		if eventText(event, "event.name") == name {
			return event, true
		}
	}
	return ptrace.SpanEvent{}, false
}

// A call is a span that dispatches it, and one beneath whose event has the result. Older releases have only the second.
func classifyCodex(s *span) {
	if _, ran := s.codexEvent("codex.tool_result"); ran || s.str("codex.tool.phase") == "dispatch" {
		s.Role = facts.Tool
	}
}

func readCodex(s *span) {
	switch s.Role {
	case facts.Agent:
		s.Name = "codex"
	case facts.UsageOnly:
		s.Role, s.Traits = facts.Model, s.Traits|facts.InheritsModel
	case facts.Tool:
		// The span's own name for the tool has its namespace in front.
		for _, name := range [...]string{"codex.tool_result_ready", "codex.tool_result"} {
			if event, found := s.codexEvent(name); found {
				s.Name, s.EchoedID = cmp.Or(eventText(event, "tool_name"), s.Name), eventText(event, "call_id")
				s.Mark(facts.Failed, eventText(event, "success") == "false")
			}
		}
		s.conclude(facts.Cancelled, s.str("aborted") == "true")
	}
}
