package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

const (
	strandsName   = "strands-agents"
	strandsStatus = "gen_ai.tool.status"
)

var strands = emitter{
	spans: []Dialect{
		{
			Name: "Strands",
			Match: Match{
				Scope:     "strands.*",
				Attribute: list{"gen_ai.system=" + strandsName, attr.Provider + "=" + strandsName, strandsStatus, "event_loop.cycle_id", "agent_loop.cycle_id"},
			},
			FailedWhen: list{strandsStatus + "=error"},
			classify:   classifyStrands,
			quirk:      readStrands,
		},
	},
	refusals: []refusal{
		{"Tool cancelled by hook", facts.Cancelled},
		{"tool cancelled by user", facts.Cancelled},
	},
}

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
	s.usage.cacheApart = s.family()&anthropic != 0 && (!strings.Contains(s.Model, "/") || strings.HasPrefix(s.Model, "arn:")) &&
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
