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

// Record returns what the span says that its request used.
func (s *Span) Record() usage.Record {
	return usage.Record{
		Usage:   usage.Usage{Tokens: s.Tokens(), Detail: s.Detail},
		Written: [...]int64{s.Usage[usage.Input], s.Usage[usage.Output]},
	}
}

// HasUsage reports whether the span has a count of any unit.
func (s *Span) HasUsage() bool { return s.Usage.Any() || s.Detail != "" }

// Doubt is why a span's counts may not be what its request cost.
type Doubt uint8

// The doubts. Those that say May are habits of the emitter.
const (
	TotalDiffers Doubt = iota + 1
	MayOmitCache
	MayOmitReasoning
	MayHoldEarlier
	// HasUnreadCounts is only in stored facts. Reading sets Span.UnreadCount.
	HasUnreadCounts
	LacksTotal
	// HabitUnknown is for an emitter that changed its habit, and does not say which release it is.
	HabitUnknown
	// OverlapUnknown is for audio beside cached tokens, with no count of cached audio.
	OverlapUnknown
	// MayHideEarlier is for a span that each of several model calls may have written over.
	MayHideEarlier
	// CacheUnproven is for an unknown emitter of an API that leaves the cache out of the input.
	CacheUnproven
)

// Weight returns how many traces this span's stands for.
func (s *Span) Weight() float64 { return 1 / (1 - float64(s.Sampling)/(1<<32)) }
