package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// Strands Agents, for Python and TypeScript.
const strandsSystem = "strands-agents"

var (
	strandsStatusKey  = field("gen_ai.tool.status")
	strandsCycleKey   = marker("event_loop.cycle_id")
	strandsTSCycleKey = marker("agent_loop.cycle_id")
)

func readStrands(s *span) {
	if s.has(strandsCycleKey) || s.has(strandsTSCycleKey) {
		s.Role = facts.Step
		s.Mark(facts.Paused, s.Is(facts.Failed) && s.raised("InterruptError", "InterruptException"))
		return
	}
	if s.Provider != strandsSystem {
		return
	}
	s.Provider = "" // That is the framework, which serves any provider.
	// Counts are the provider's own. A name with a slash goes through a gateway, which adds the cache in.
	s.Mark(facts.ExcludesCache, containsAny(s.Model, "anthropic.", "claude") && !strings.Contains(s.Model, "/"))
	switch s.Role {
	case facts.Agent:
		s.Traits |= facts.LifetimeTotal
		s.readStrandsChoices(func(reason, _ string) { s.Mark(facts.Paused, reason == "interrupt") })
	case facts.Model:
		if len(s.Requests) == 0 {
			s.readStrandsChoices(func(_, message string) { s.readStrandsRequests(message) })
		}
		s.markOptional("strands_structured_output")
	case facts.Tool:
		s.Mark(facts.Failed, s.str(strandsStatusKey) == "error")
		// An interrupt ends the span before it has a status.
		s.Mark(facts.Paused, !s.has(strandsStatusKey) && (!s.Is(facts.Failed) || s.raised("InterruptError", "InterruptException")))
	}
}

func (s *span) readStrandsChoices(read func(reason, message string)) {
	for _, event := range s.source.Events().All() {
		if event.Name() == "gen_ai.choice" {
			read(eventText(event, "finish_reason"), eventText(event, "message"))
		}
	}
}

func (s *span) readStrandsRequests(message string) {
	s.Mark(facts.RequestsCut, isCut(message))
	if !strings.Contains(message, "toolUse") {
		return
	}
	each(gjson.Parse(message), func(block gjson.Result) {
		if nested := block.Get("toolUse"); nested.Exists() {
			block = nested
		}
		s.request(block, requestShape{"toolUseId", "name", "input"})
	})
}

func readStrandsAnswers(s *span, said answers) {
	for _, event := range s.source.Events().All() {
		if event.Name() == "gen_ai.tool.message" {
			each(gjson.Parse(eventText(event, "content")), func(block gjson.Result) {
				result := block.Get("toolResult")
				said.add(facts.Answer{ID: text(result.Get("toolUseId")), Outcome: refusalIn(result.Get("content.0.text").Str), InInput: true})
			})
		}
	}
}
