// Package memlimit divides max_buffer_mib. It is arithmetic only: it says when to
// admit, compress, shed history or release early, and the engine does it.
//
// As the memory in use grows past each share of the limit:
//
//	1/2  waiting spans are compressed, as many as it takes to stay there
//	3/5  history is shed down to 1/5, and then the largest traces leave early
//	2/3  tenants that are behind in delivery are refused, if they have most of the memory
//	3/4  all requests wait, and are refused
//
// The rest is for the traces that are being judged, whose estimate errs high.
package memlimit

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"

// Limiter accounts for memory by tenant. It is not safe for concurrent use.
type Limiter struct {
	limit, maxTenants int
	// shares has the tenants with anything in the buffer, and total their sum.
	shares map[tenant.ID]share
	total  share
	// judging is the memory that workers are using.
	judging int
}

// share is a tenant's memory: spans that wait, and output that the next component has not taken.
type share struct{ held, backlog int }

func (s share) bytes() int { return s.held + s.backlog }

// Load is the memory that the buffer and the history account for themselves.
type Load struct {
	History int
	// Leaving and Uncompressed are parts of what is held, which will be freed before long.
	Leaving, Uncompressed int
}

// New returns a memory limit of so many bytes, for at most so many tenants at once.
func New(limit, maxTenants int) *Limiter {
	return &Limiter{limit: limit, maxTenants: maxTenants, shares: map[tenant.ID]share{}}
}

// Limit returns the size of the memory limit.
func (b *Limiter) Limit() int { return b.limit }

// Used returns the memory that counts against the limit.
func (b *Limiter) Used(load Load) int { return b.total.bytes() + load.History }

// Charge adds to a tenant's share. Negative amounts give memory back.
func (b *Limiter) Charge(owner tenant.ID, held, backlog int) {
	b.total = share{b.total.held + held, b.total.backlog + backlog}
	s := b.shares[owner]
	if s = (share{s.held + held, s.backlog + backlog}); s == (share{}) {
		delete(b.shares, owner)
	} else {
		b.shares[owner] = s
	}
}

// Reservation returns the room to reserve for a request. One that is very large would
// otherwise be refused for ever. It is in memory already, and is compressed next.
func (b *Limiter) Reservation(bytes int) int { return min(bytes, b.limit/4) }

// HasPlaceFor reports whether the tenant is within metadata_cardinality_limit.
func (b *Limiter) HasPlaceFor(owner tenant.ID) bool {
	_, known := b.shares[owner]
	return known || len(b.shares) < b.maxTenants
}

// IsBehind tells a tenant whose output piles up from one with a batch that keeps failing.
func (b *Limiter) IsBehind(owner tenant.ID) bool { return b.shares[owner].backlog > b.limit/64 }

// HasFlowingTenant reports whether any tenant has traces whose early release would free memory.
func (b *Limiter) HasFlowingTenant() bool {
	for owner, s := range b.shares {
		if s.held > 0 && !b.IsBehind(owner) {
			return true
		}
	}
	return false
}

// Admits reports whether there is room for a request now.
func (b *Limiter) Admits(owner tenant.ID, bytes int, load Load) bool {
	ceiling := b.refuseAbove()
	if b.IsBehind(owner) && b.bytesBehind() > b.total.bytes()/2 {
		ceiling = b.limit / 3 * 2
	}
	return b.Used(load)+bytes <= ceiling
}

func (b *Limiter) bytesBehind() (bytes int) {
	for owner, s := range b.shares {
		if b.IsBehind(owner) {
			bytes += s.bytes()
		}
	}
	return bytes
}

// IsFreeing reports whether some memory is on its way out, so that a request may as well wait.
func (b *Limiter) IsFreeing(load Load) bool {
	return load.Leaving > 0 || b.judging > 0 || b.total.backlog > 0
}

func (b *Limiter) relieveAbove() int { return b.limit / 5 * 3 }
func (b *Limiter) refuseAbove() int  { return b.limit / 4 * 3 }

// excess leaves out uncompressed spans: they only save work, which is no reason to shed or to release.
func (b *Limiter) excess(needed int, load Load) int {
	return b.Used(load) - load.Leaving - load.Uncompressed + needed - b.relieveAbove()
}

// HistoryTarget returns the size to which history must shrink to make room for a request.
func (b *Limiter) HistoryTarget(needed int, load Load) int {
	return max(b.limit/5, load.History-max(0, b.excess(needed, load)))
}

// ToReleaseEarly returns how much of what is held must leave early to make room for a request.
func (b *Limiter) ToReleaseEarly(needed int, load Load) int {
	excess := b.excess(needed, load)
	// One tenant's backlog is no reason to release the traces of another, short of refusing it.
	over := excess - min(b.total.backlog, b.refuseAbove()-b.relieveAbove())
	if over <= 0 {
		return 0
	}
	// Freeing more than is needed keeps the search for the largest traces rare.
	return over + b.limit/32
}

// IsShort reports whether memory is so short that compression is worth its cost.
func (b *Limiter) IsShort(load Load) bool { return b.Used(load) > b.limit/2 }

// UncompressedDueSoon returns how much memory spans that are due soon may take as they came, even when it is short.
// It fits between relieveAbove and refuseAbove.
func (b *Limiter) UncompressedDueSoon() int { return b.limit / 10 }

// UncompressedDueLater is the same for other spans. With it, a trace whose spans come close together is compressed once at most.
func (b *Limiter) UncompressedDueLater() int { return min(8<<20, b.limit/16) }

// UncompressedOutput is the same for batches that wait their turn to be sent.
func (b *Limiter) UncompressedOutput() int { return b.limit / 16 }

// MaxNonGenAIHistory bounds the histories of traces with no GenAI span.
func (b *Limiter) MaxNonGenAIHistory() int { return b.limit / 16 }

// MaxRestoredHistory bounds what start-up reads back from storage.
func (b *Limiter) MaxRestoredHistory() int { return b.relieveAbove() }

// MaxStoredHistory bounds the disk that histories take.
func (b *Limiter) MaxStoredHistory() int { return 2 * b.limit }
