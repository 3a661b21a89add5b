package agentcontractprocessor

import (
	"cmp"
	"context"
	"maps"
	"slices"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/tenant"
)

// budget accounts for the buffer's memory. traceBuffer.mu guards it.
//
// Three quarters of max_buffer_mib are for what waits, is remembered or is
// undelivered. The rest is for the traces that are being judged, whose estimate errs high.
type budget struct {
	// shares has the tenants with anything in the buffer, and total their sum.
	shares map[tenant.ID]*share
	total  int
	// leaving is the part of total that is already on its way out.
	leaving int
	// decoded is the memory that workers are using.
	decoded int
	// room, if requests wait for it, is closed when memory is freed.
	room chan struct{}
}

// share is a tenant's memory: spans that wait, and output that downstream has not taken.
type share struct{ held, backlog int }

func (b *traceBuffer) used() int         { return b.total + b.memories.bytes() }
func (b *traceBuffer) relieveAbove() int { return b.limit / 5 * 3 }
func (b *traceBuffer) crowdedAbove() int { return b.limit / 3 * 2 }
func (b *traceBuffer) refuseAbove() int  { return b.limit / 4 * 3 }
func (b *traceBuffer) maxDecoded() int   { return b.limit / 4 }

// maxWaitForRoom is how long a request waits for traces to leave before it is refused.
const maxWaitForRoom = time.Second

// reservation is room for a request that has yet to be committed.
type reservation struct {
	owner tenant.ID
	bytes int
}

// reserve finds room for the parts, releasing traces early if need be.
func (b *traceBuffer) reserve(ctx context.Context, owner tenant.ID, parts []pack.Part) (reservation, *refusal) {
	wanted := reservation{owner: owner}
	for i := range parts {
		wanted.bytes += heapOf(&parts[i].Chunk) + traceOverhead
	}
	// A very large request would otherwise be refused for ever. It is in memory already, and is compressed next.
	wanted.bytes = min(wanted.bytes, b.limit/4)
	var patience <-chan time.Time
	for {
		room, refused := b.tryReserve(wanted)
		if room == nil {
			return wanted, refused
		}
		if patience == nil {
			patience = time.After(maxWaitForRoom)
		}
		select {
		case <-room:
		case <-patience:
			return wanted, errBufferFull
		case <-ctx.Done():
			return wanted, errBufferFull
		}
	}
}

// tryReserve returns a channel to wait on if there is no room, but soon may be.
func (b *traceBuffer) tryReserve(wanted reservation) (<-chan struct{}, *refusal) {
	b.mu.Lock()
	defer b.mu.Unlock()
	own := b.shares[wanted.owner]
	if own == nil && len(b.shares) >= b.maxTenants {
		return nil, errTooManyTenants
	}
	b.relieve(wanted.bytes)
	ceiling := b.refuseAbove()
	blocked := own != nil && b.isBlocked(own)
	// The last of the room is kept from tenants that are not being delivered, once they have most of it.
	if blocked && b.blockedBytes() > b.total/2 {
		ceiling = b.crowdedAbove()
	}
	if b.used()+wanted.bytes <= ceiling {
		b.charge(wanted.owner, wanted.bytes, 0)
		return nil, nil
	}
	if blocked || b.leaving == 0 && b.decoded == 0 {
		return nil, errBufferFull
	}
	if b.room == nil {
		b.room = make(chan struct{})
	}
	return b.room, nil
}

// isBlocked tells an outage from one batch that keeps failing.
func (b *traceBuffer) isBlocked(s *share) bool { return s.backlog > b.limit/64 }

func (b *traceBuffer) blockedBytes() (bytes int) {
	for _, s := range b.shares {
		if b.isBlocked(s) {
			bytes += s.held + s.backlog
		}
	}
	return bytes
}

func (b *traceBuffer) announceRoom() {
	if b.room != nil {
		close(b.room)
		b.room = nil
	}
}

func (b *traceBuffer) charge(owner tenant.ID, held, backlog int) {
	s := b.shares[owner]
	if s == nil {
		s = &share{}
		b.shares[owner] = s
	}
	s.held, s.backlog, b.total = s.held+held, s.backlog+backlog, b.total+held+backlog
	if *s == (share{}) {
		delete(b.shares, owner)
	}
}

func (b *traceBuffer) addBacklog(owner tenant.ID, bytes int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.charge(owner, 0, bytes)
}

// relieve makes room for a request. Memories give way until they are down to a
// quarter of the budget, then traces leave early.
func (b *traceBuffer) relieve(needed int) {
	if b.used()+needed <= b.relieveAbove() {
		return
	}
	// Spans are uncompressed only to save work, which is no reason to forget or to cut short.
	needed -= b.limitLoose()
	excess := func() int { return b.used() - b.leaving + needed - b.relieveAbove() }
	if excess() <= 0 {
		return
	}
	b.memories.shed(max(b.limit/4, b.memories.bytes()-excess()))
	// A tenant's backlog is no reason to cut short the traces of another.
	backlog := 0
	for _, s := range b.shares {
		backlog += s.backlog
	}
	if over := min(excess(), max(excess()-backlog, b.used()-b.leaving+needed-b.refuseAbove())); over > 0 {
		// Freeing more than is needed keeps the search for the largest traces rare.
		b.releaseLargest(over + b.limit/32)
	}
}

// releaseLargest cuts short the largest traces of the largest tenants. Those of
// a blocked tenant stay: their release would free nothing.
func (b *traceBuffer) releaseLargest(bytes int) {
	// While the workers are behind, a cut would free nothing sooner.
	if b.anyDue(time.Now().Add(-2*tick)) && b.deadlines[0].cut == 0 {
		return
	}
	candidates := map[tenant.ID][]*heldTrace{}
	held := map[tenant.ID]int{}
	for owner, s := range b.shares {
		if !b.isBlocked(s) {
			held[owner] = 0
		}
	}
	if len(held) == 0 {
		return
	}
	for _, t := range b.deadlines {
		if _, flowing := held[t.key.tenant]; flowing && t.cut == 0 {
			candidates[t.key.tenant] = append(candidates[t.key.tenant], t)
			held[t.key.tenant] += t.heap
		}
	}
	for _, traces := range candidates {
		slices.SortFunc(traces, func(x, y *heldTrace) int { return cmp.Or(cmp.Compare(y.size, x.size), x.first.Compare(y.first)) })
	}
	owners := slices.Collect(maps.Keys(candidates))
	for bytes > 0 && len(owners) > 0 {
		owner := slices.MaxFunc(owners, func(x, y tenant.ID) int { return cmp.Compare(held[x], held[y]) })
		t := candidates[owner][0]
		if candidates[owner] = candidates[owner][1:]; len(candidates[owner]) == 0 {
			owners = slices.DeleteFunc(owners, func(other tenant.ID) bool { return other == owner })
		}
		held[owner], bytes = held[owner]-t.heap, bytes-t.heap
		b.cutShort(t, facts.ByMemory)
		b.schedule(t)
	}
}
