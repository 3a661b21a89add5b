package dialect

import (
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// Genkit writes no key of the conventions. Its usage is inside the model span's output.
var (
	genkitTypeKey      = marker("genkit:type")
	genkitSubtypeKey   = field("genkit:metadata:subtype")
	genkitNameKey      = field("genkit:name")
	genkitInputKey     = field("genkit:input")
	genkitOutputKey    = field("genkit:output")
	genkitStateKey     = field("genkit:state")
	genkitInterruptKey = field("genkit:metadata:interrupt")
)

func readGenkit(s *span) {
	if !s.has(genkitTypeKey) {
		return
	}
	s.Mark(facts.Failed, s.str(genkitStateKey) == "error")
	switch subtype := s.str(genkitSubtypeKey); {
	case subtype == "flow" || subtype == "agent":
		s.Role, s.Name = facts.Agent, s.str(genkitNameKey)
	case strings.HasPrefix(subtype, "tool"):
		s.asTool(genkitNameKey)
		s.Arguments = digestArguments(s.str(genkitInputKey))
		s.Mark(facts.Paused, s.has(genkitInterruptKey))
	case subtype == "model":
		s.asModel()
		s.readGenkitResponse()
	case s.str(genkitNameKey) == "generate":
		// It runs the tool loop. Its output repeats the last model call's usage, and is not read.
		s.Role, s.Name = facts.Chain, "generate"
	default:
		s.Role = facts.Step
	}
}

func (s *span) readGenkitResponse() {
	if provider, model, qualified := strings.Cut(s.str(genkitNameKey), "/"); qualified {
		s.Provider, s.Model = provider, model
	}
	payload := s.str(genkitOutputKey)
	each(gjson.Get(payload, "message.content"), func(part gjson.Result) {
		s.request(part.Get("toolRequest"), requestShape{"ref", "name", "input"})
	})
	s.Mark(facts.RequestsCut, isCut(payload))
	s.ResponseID = text(gjson.Get(payload, "raw.id"))
	// A number that was cut off would read as a smaller one.
	if usage := gjson.Get(payload, "usage"); !isCut(usage.Raw) {
		s.countInContent(facts.Input, usage.Get("inputTokens").Num)
		s.countInContent(facts.Output, usage.Get("outputTokens").Num)
		s.countInContent(facts.CacheRead, usage.Get("cachedContentTokens").Num)
	}
}
