package dialect

import (
	"cmp"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

const (
	compactionInput  = "anthropic.usage.compaction.input_tokens"
	compactionOutput = "anthropic.usage.compaction.output_tokens"
)

// Anthropic charges for compaction, and leaves it out of the request's own counts.
func readAnthropic(s *span) {
	for count, key := range [...]string{facts.Input: compactionInput, facts.Output: compactionOutput} {
		if value, present := s.get(key); present {
			s.Extra[count], _ = parseCount(value)
		}
	}
}

func readClaudeCode(s *span) {
	switch s.Role {
	case facts.Agent:
		s.Name = "claude_code"
	case facts.Model:
		s.Mark(facts.AsksForTools, s.str("response.has_tool_call") == "true")
	case facts.Tool:
		// A deferred tool rejoins its interaction, long after that has ended.
		if s.Traits |= facts.MayResume; s.Name == s.source.Name() {
			s.Name = "" // The execution has only its parent's id.
		}
	}
}

// The Claude Agent SDK runs Claude Code in another process, whose own spans may lie beside it.
func readClaudeAgentSDK(s *span) { s.Mark(facts.Remote|facts.Launches, s.Role == facts.Agent) }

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

// In Gemini CLI, a tool's span is OK whatever became of it.
func readGeminiCLI(s *span) {
	if s.Role == facts.Tool {
		status := text(gjson.Get(s.str(outputMessages), "status"))
		s.Mark(facts.Failed, status == "error")
		s.conclude(facts.Cancelled, status == "cancelled")
	}
}

func classifyOpencode(s *span) {
	if s.Role == facts.Other && s.source.Name() == "Tool.execute" {
		s.Role = facts.Auxiliary
	}
}
