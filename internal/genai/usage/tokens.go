package usage

// MaxCount is far above any real count, and low enough that sums cannot overflow.
const MaxCount = 1 << 40

// Tokens has a count for each of the first five units. The last three lie inside the first two. Zero is no record.
type Tokens [Reasoning + 1]int64

// Parts are the units of Tokens that lie inside a total.
var Parts = [...]Unit{CacheRead, CacheWrite, Reasoning}

// Any reports whether any count is recorded.
func (t *Tokens) Any() bool { return *t != Tokens{} }

// Cached returns the tokens read from and written to a cache.
func (t *Tokens) Cached() int64 { return t[CacheRead] + t[CacheWrite] }

// PartOf returns the tokens that some emitters leave out of a total: the cache, or the reasoning.
func (t *Tokens) PartOf(total Unit) int64 {
	if total == Input {
		return t.Cached()
	}
	return t[Reasoning]
}

// Add adds every count of other.
func (t *Tokens) Add(other Tokens) {
	for u := range t {
		t[u] += other[u]
	}
}

// Take copies one total and its parts from other.
func (t *Tokens) Take(total Unit, other Tokens) {
	t[total] = other[total]
	for _, part := range Parts {
		if part.Total() == total {
			t[part] = other[part]
		}
	}
}

// Less returns what the other does not explain.
func (t Tokens) Less(other Tokens) Tokens {
	for u := range t {
		t[u] = max(0, t[u]-other[u])
	}
	t.Clip()
	return t
}

// Disjoint takes the parts out of their totals, so that each token is in one count.
func (t Tokens) Disjoint() Tokens {
	t[Input] -= t.Cached()
	t[Output] -= t[Reasoning]
	return t
}

// Nested is the reverse of Disjoint.
func (t Tokens) Nested() Tokens {
	t[Input] += t.Cached()
	t[Output] += t[Reasoning]
	return t
}

// Clip shrinks the parts to fit inside their totals.
func (t *Tokens) Clip() {
	t[CacheRead] = min(t[CacheRead], t[Input])
	t[CacheWrite] = min(t[CacheWrite], t[Input]-t[CacheRead])
	t[Reasoning] = min(t[Reasoning], t[Output])
}
