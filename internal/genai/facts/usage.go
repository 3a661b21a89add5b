package facts

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"

// OmitsCache reports whether the span's input leaves out its cached tokens.
func (s *Span) OmitsCache() bool {
	cached := s.Usage.Cached()
	return cached > 0 && (s.Is(ExcludesCache) || cached > s.Usage[usage.Input])
}

// Tokens returns the span's usage with each token inside its total: the cache in the input, the reasoning in the output.
func (s *Span) Tokens() usage.Tokens {
	tokens := s.Usage
	if s.OmitsCache() {
		tokens[usage.Input] += tokens.Cached()
	}
	tokens.Add(s.Extra)
	return tokens
}

// Doubt is why a span's counts may not be what its request cost.
type Doubt uint8

// The doubts. Those that say May are habits of the emitter.
const (
	TotalDiffers Doubt = iota + 1
	MayOmitCache
	MayOmitReasoning
	MayHoldEarlier
	HasUnreadCounts
	LacksTotal
)
