package dialect

import (
	"cmp"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// The Langfuse SDKs. Their usage is one JSON object.
var (
	langfuseTypeKey  = marker("langfuse.observation.type")
	langfuseModelKey = field("langfuse.observation.model.name")
	langfuseUsageKey = field("langfuse.observation.usage_details")
)

func readLangfuse(s *span) {
	switch kind := s.str(langfuseTypeKey); kind {
	case "agent":
		s.Role, s.Name = facts.Agent, cmp.Or(s.Name, s.source.Name())
	case "chain":
		s.Role, s.Name = facts.Chain, s.source.Name()
	case "tool":
		s.asTool(toolNameKey)
	case "generation", "embedding":
		s.asModel()
		s.Mark(facts.Embedding, kind == "embedding")
		s.fill(&s.Model, langfuseModelKey)
		s.readLangfuseUsage()
	}
}

func (s *span) readLangfuseUsage() {
	payload := s.str(langfuseUsageKey)
	if isCut(payload) || s.Usage.Any() {
		return
	}
	// Langfuse's own classes do not overlap, and each names its total. OpenAI's schema is accepted too.
	var sums [facts.Reasoning + 1]float64
	details := gjson.Parse(payload)
	details.ForEach(func(class, count gjson.Result) bool {
		for c, words := range [...][]string{
			facts.Input: {"input", "prompt"}, facts.Output: {"output", "completion"},
			facts.CacheRead: {"cache_read", "cached"}, facts.CacheWrite: {"cache_creation"}, facts.Reasoning: {"reasoning"},
		} {
			if containsAny(class.Str, words...) {
				sums[c] += count.Num
			}
		}
		return true
	})
	cached := sums[facts.CacheRead] + sums[facts.CacheWrite]
	s.Mark(facts.ExcludesCache, cached > 0)
	sums[facts.Input] -= cached
	sums[facts.CacheRead] += details.Get("prompt_tokens_details.cached_tokens").Num
	for c, sum := range sums {
		s.countInContent(facts.Count(c), sum)
	}
}
