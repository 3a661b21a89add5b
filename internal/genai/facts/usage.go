package facts

// Count is one class of tokens.
type Count uint8

// The classes of tokens. The last three are subsets of the first two.
const (
	Input Count = iota
	Output
	CacheRead
	CacheWrite
	Reasoning
)

// Totals are the counts that are no subset of another.
var Totals = [...]Count{Input, Output}

// Total returns the count that c is a subset of, or c itself.
func (c Count) Total() Count {
	if c == Output || c == Reasoning {
		return Output
	}
	return Input
}

func (c Count) String() string {
	return [...]string{"input", "output", "cache_read", "cache_write", "reasoning"}[c]
}

// Usage holds one number per Count. Zero is no record.
type Usage [Reasoning + 1]int64

// Any reports whether any count is recorded.
func (u *Usage) Any() bool { return *u != Usage{} }

// Cached returns the tokens read from and written to a cache.
func (u *Usage) Cached() int64 { return u[CacheRead] + u[CacheWrite] }

// Add adds every count of other.
func (u *Usage) Add(other Usage) {
	for c := range u {
		u[c] += other[c]
	}
}

// Take copies one total and its subsets from other.
func (u *Usage) Take(total Count, other Usage) {
	for c := range u {
		if Count(c).Total() == total {
			u[c] = other[c]
		}
	}
}

// Disjoint takes the subsets out of their totals, so that each token is in one count.
func (u Usage) Disjoint() Usage {
	u[Input], u[Output] = u[Input]-u.Cached(), u[Output]-u[Reasoning]
	return u
}

// Nested is the reverse of Disjoint.
func (u Usage) Nested() Usage {
	u[Input], u[Output] = u[Input]+u.Cached(), u[Output]+u[Reasoning]
	return u
}

// Clip shrinks the subsets to fit inside their totals.
func (u *Usage) Clip() {
	u[CacheRead] = min(u[CacheRead], u[Input])
	u[CacheWrite] = min(u[CacheWrite], u[Input]-u[CacheRead])
	u[Reasoning] = min(u[Reasoning], u[Output])
}

// OmitsCache reports whether the span's input leaves out its cached tokens.
func (s *Span) OmitsCache() bool {
	cached := s.Usage.Cached()
	return cached > 0 && (s.Is(ExcludesCache) || cached > s.Usage[Input])
}

// Tokens returns the span's usage with each token inside its total: the cache in the input, the reasoning in the output.
func (s *Span) Tokens() Usage {
	usage := s.Usage
	if s.OmitsCache() {
		usage[Input] += usage.Cached()
	}
	usage.Add(s.Extra)
	return usage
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
