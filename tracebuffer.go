package agentcontractprocessor

import (
	"container/heap"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/store"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/tenant"
)

// roundBytes is how much a worker takes at a time: enough to fill most of the batches that it sends.
const roundBytes = pack.MaxBatchBytes * 5 / 2

// traceBuffer groups spans by tenant and trace id, and says when each trace is due.
//
//	reserve → commit → held → take → judging → finish → remembered
//	                     ↑              │
//	                     └── putBack ───┘
//
// A trace is checked out while it is judged or compressed. Spans that come meanwhile are held apart.
type traceBuffer struct {
	window     WindowConfig
	limit      int
	maxTenants int
	// wake has a value when a worker should look for traces that are due.
	wake chan struct{}

	// mu guards all that follows, and every heldTrace that no worker has taken.
	mu         sync.Mutex
	held       map[traceKey]*heldTrace
	checkedOut map[traceKey]bool
	deadlines  deadlines
	memories   memories
	// soon and later have the traces with uncompressed chunks. Those in later are next to be compressed.
	soon, later looseQueue
	spans       int
	budget
	// started is when we started, if an earlier run may have released spans that we know nothing of.
	started pcommon.Timestamp
	// draining is set once every trace must leave.
	draining bool
}

func newTraceBuffer(config *Config) *traceBuffer {
	return &traceBuffer{
		window: config.Window, limit: config.MaxBufferMiB << 20, maxTenants: config.MetadataCardinalityLimit,
		wake: make(chan struct{}, 1), held: map[traceKey]*heldTrace{}, checkedOut: map[traceKey]bool{},
		memories: memories{byKey: map[traceKey]*remembered{}},
		budget:   budget{shares: map[tenant.ID]*share{}},
	}
}

// forgetBefore says that spans may have left before the time. The zero time says that none have.
func (b *traceBuffer) forgetBefore(started time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.started = 0; !started.IsZero() {
		b.started = pcommon.NewTimestampFromTime(started)
	}
}

// usage returns the bytes that count against the budget, and the spans that wait.
func (b *traceBuffer) usage() (bytes, spans int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.used(), b.spans
}

// wants reports, for each part, whether it belongs to a GenAI trace.
func (b *traceBuffer) wants(owner tenant.ID, parts []pack.Part) []bool {
	wanted := make([]bool, len(parts))
	b.mu.Lock()
	defer b.mu.Unlock()
	for i := range parts {
		key := traceKey{owner, parts[i].ID}
		wanted[i] = parts[i].GenAI || b.held[key] != nil || b.checkedOut[key] || b.memories.recall(key).GenAI
	}
	return wanted
}

// commit ends a reservation by holding the parts, which may be none. If they
// were stored, first is the serial of the first.
func (b *traceBuffer) commit(room reservation, parts []pack.Part, first store.Serial, now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	added := 0
	for i := range parts {
		part := &parts[i]
		t := b.held[traceKey{room.owner, part.ID}]
		if t == nil {
			t = &heldTrace{key: traceKey{room.owner, part.ID}, heap: traceOverhead, first: now, position: -1}
			b.held[t.key], added = t, added+traceOverhead
		}
		b.dequeue(t)
		t.Add(part.Outline)
		t.chunks, t.size, t.last, t.awaiting = append(t.chunks, part.Chunk), t.size+part.Size(), now, false
		if first != 0 {
			t.stored = append(t.stored, first+store.Serial(i))
		}
		bytes := heapOf(&part.Chunk)
		t.heap, t.uncompressed, added, b.spans = t.heap+bytes, t.uncompressed+bytes, added+bytes, b.spans+part.Spans
		if t.cut != 0 {
			b.leaving += bytes
		}
		b.schedule(t)
	}
	b.charge(room.owner, added-room.bytes, 0)
}

func heapOf(chunk *pack.Chunk) int { return chunk.Heap() + chunkOverhead }

// schedule sets the trace's deadline from all that is known of it.
func (b *traceBuffer) schedule(t *heldTrace) {
	// Spans that are held apart count too: otherwise other traces would be cut short to make room for them.
	if t.cut == 0 && t.decodedCost() > b.maxDecoded() {
		b.cutShort(t, facts.ByMemory)
	}
	if b.checkedOut[t.key] {
		return
	}
	if memory := b.memories.recall(t.key); memory.Facts != nil || memory.GenAI {
		// The root may be among the spans that have left.
		t.Root, t.GenAI = true, t.GenAI || memory.GenAI
	}
	if t.cut == 0 && b.draining {
		b.cutShort(t, facts.ByShutdown)
	}
	if t.deadline = t.due(&b.window); t.position < 0 {
		heap.Push(&b.deadlines, t)
	} else {
		heap.Fix(&b.deadlines, t.position)
	}
	b.enqueue(t)
}

func (b *traceBuffer) cutShort(t *heldTrace, why facts.Incomplete) {
	t.cut, b.leaving = why, b.leaving+t.heap
	b.signal()
}

func (b *traceBuffer) signal() {
	select {
	case b.wake <- struct{}{}:
	default:
	}
}

// advance does what the passing of time calls for.
func (b *traceBuffer) advance(now time.Time) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.memories.expire(now)
	if b.anyDue(now) {
		b.signal()
	}
}

func (b *traceBuffer) anyDue(now time.Time) bool {
	return len(b.deadlines) > 0 && !b.deadlines[0].deadline.After(now)
}

// releaseAll makes every trace due.
func (b *traceBuffer) releaseAll() {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.draining = true
	now := time.Now()
	for _, t := range b.held {
		if t.position >= 0 && t.deadline.After(now) {
			b.schedule(t)
		}
	}
}

// take returns a round of traces that are due, and the memory that judging them
// takes. Each must be finished or put back, and then the round ended.
func (b *traceBuffer) take(now time.Time) (round []*dueTrace, cost int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for size := 0; b.anyDue(now); {
		t := b.deadlines[0]
		memory := b.memories.recall(t.key)
		traceCost := t.decodedCost() + len(memory.Facts)*decodedPerFactByte
		if b.decoded > 0 && b.decoded+traceCost > b.maxDecoded()*4/3 {
			break // The end of a round looks again.
		}
		if size += t.shareOfRound(); size > roundBytes && len(round) > 0 {
			b.signal()
			break
		}
		b.checkOut(t)
		b.decoded, cost = b.decoded+traceCost, cost+traceCost
		round = append(round, b.summon(t, memory, now))
	}
	return round, cost
}

func (b *traceBuffer) summon(t *heldTrace, memory judge.Memory, now time.Time) *dueTrace {
	if t.cut == 0 && !t.deadline.Before(t.first.Add(b.window.MaxAge)) {
		b.cutShort(t, facts.ByMaxAge)
	}
	due := &dueTrace{heldTrace: t, memory: memory, mayWait: now.Before(t.last.Add(b.window.IdleTimeout))}
	if !memory.GenAI && t.Start < b.started && t.End >= b.started-min(b.started, pcommon.Timestamp(b.window.IdleTimeout)) {
		due.inherited = facts.ByRestart
	}
	return due
}

func (b *traceBuffer) checkOut(t *heldTrace) {
	heap.Remove(&b.deadlines, t.position)
	b.dequeue(t)
	delete(b.held, t.key)
	b.checkedOut[t.key] = true
}

// putBack holds a trace that awaits more spans.
func (b *traceBuffer) putBack(due *dueTrace) {
	b.mu.Lock()
	defer b.mu.Unlock()
	due.awaiting = true
	b.checkIn(due.heldTrace)
}

// checkIn holds a trace again, together with any spans that came while it was checked out.
func (b *traceBuffer) checkIn(t *heldTrace) {
	delete(b.checkedOut, t.key)
	if newer := b.held[t.key]; newer != nil {
		if newer.cut != 0 {
			b.leaving -= newer.heap // The whole is cut short in its place.
		}
		t.Add(newer.Outline)
		t.chunks, t.stored = append(t.chunks, newer.chunks...), append(t.stored, newer.stored...)
		t.size, t.heap, t.uncompressed, t.last, t.awaiting = t.size+newer.size, t.heap+newer.heap, t.uncompressed+newer.uncompressed, newer.last, false
	}
	b.held[t.key] = t
	b.schedule(t)
}

// finish forgets the spans of a release's traces, and keeps the memories.
func (b *traceBuffer) finish(traces []*dueTrace, release *store.Release) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.remember(release)
	freed := 0
	for _, t := range traces {
		delete(b.checkedOut, t.key)
		freed, b.spans = freed+t.heap, b.spans-t.Spans
		if t.cut != 0 {
			b.leaving -= t.heap
		}
		if newer := b.held[t.key]; newer != nil {
			b.schedule(newer)
		}
	}
	b.charge(release.Tenant, -freed, 0)
}

// endRound gives back the memory that judging took.
func (b *traceBuffer) endRound(cost int) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.decoded -= cost
	b.announceRoom()
}

func (b *traceBuffer) restoreMemories(release *store.Release) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.remember(release)
	b.memories.expire(time.Now())
	b.memories.shed(b.relieveAbove())
}

func (b *traceBuffer) remember(release *store.Release) {
	for i := range release.Traces {
		id, memory := release.Traces[i].ID, release.Traces[i].After
		if len(memory.Facts)*decodedPerFactByte > b.maxDecoded()/2 {
			memory = memory.Shrunk()
		}
		// Spans with no trace id need not be one trace.
		if !id.IsEmpty() && b.window.LateSpanTTL > 0 {
			b.memories.put(traceKey{release.Tenant, id}, memory, release.At.Add(b.window.LateSpanTTL))
		}
	}
	b.memories.shedForeign(b.limit / 16)
}
