package agentcontractprocessor

import (
	"container/heap"
	"container/list"
	"sync"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/store"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/tenant"
)

// roundBytes is how much a worker takes at a time: about one outgoing batch.
const roundBytes = pack.MaxBatchBytes * 2 / 3

// traceBuffer groups spans by tenant and trace id, and says when each trace is due.
//
//	reserve → commit → held → take → judging → finish → remembered
//	                     ↑              │
//	                     └── putBack ───┘
//
// Spans that come while their trace is judged are held apart until it is finished or put back.
type traceBuffer struct {
	window     WindowConfig
	limit      int
	maxTenants int
	// wake has a value when a worker should look for traces that are due.
	wake chan struct{}

	// mu guards all that follows, and every heldTrace that no worker has taken.
	mu        sync.Mutex
	held      map[traceKey]*heldTrace
	judging   map[traceKey]bool
	deadlines deadlines
	memories  memories
	// loose lists the traces with uncompressed chunks, the longest untouched first.
	loose      list.List
	looseBytes int
	spans      int
	budget
	// started is when we started, if an earlier run may have released spans that we know nothing of.
	started pcommon.Timestamp
	// draining is set once every trace must leave.
	draining bool
}

func newTraceBuffer(config *Config) *traceBuffer {
	return &traceBuffer{
		window: config.Window, limit: config.MaxBufferMiB << 20, maxTenants: config.MetadataCardinalityLimit,
		wake: make(chan struct{}, 1), held: map[traceKey]*heldTrace{}, judging: map[traceKey]bool{},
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
		wanted[i] = parts[i].GenAI || b.held[key] != nil || b.judging[key] || b.memories.recall(key).GenAI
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
		chunk := pack.Loose(part.Packed)
		t.Add(part.Outline)
		t.chunks, t.size, t.last, t.awaiting = append(t.chunks, chunk), t.size+chunk.Size(), now, false
		if first != 0 {
			t.stored = append(t.stored, first+store.Serial(i))
		}
		t.heap, added, b.spans = t.heap+heapOf(chunk), added+heapOf(chunk), b.spans+part.Spans
		if t.cut != 0 {
			b.leaving += heapOf(chunk)
		}
		b.addLoose(t, 1)
		b.schedule(t)
	}
	b.charge(room.owner, added-room.bytes, 0)
}

func heapOf(chunk pack.Chunk) int { return chunk.Heap() + chunkOverhead }

// schedule sets the trace's deadline from all that is known of it.
func (b *traceBuffer) schedule(t *heldTrace) {
	if b.judging[t.key] {
		return
	}
	if memory := b.memories.recall(t.key); memory.Facts != nil || memory.GenAI {
		// The root may be among the spans that have left.
		t.Root, t.GenAI = true, t.GenAI || memory.GenAI
	}
	if t.cut == 0 && t.decodedCost() > b.maxDecoded() {
		b.cutShort(t, facts.CutByMemory)
	}
	if t.cut == 0 && b.draining {
		b.cutShort(t, facts.CutByShutdown)
	}
	if t.deadline = t.due(&b.window); t.position < 0 {
		heap.Push(&b.deadlines, t)
	} else {
		heap.Fix(&b.deadlines, t.position)
	}
}

func (b *traceBuffer) cutShort(t *heldTrace, why facts.Cut) {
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
		if size += t.size; size > roundBytes && len(round) > 0 {
			b.signal()
			break
		}
		heap.Pop(&b.deadlines)
		delete(b.held, t.key)
		b.judging[t.key] = true
		b.removeLoose(t)
		t.revision++
		b.decoded, cost = b.decoded+traceCost, cost+traceCost
		round = append(round, b.summon(t, memory, now))
	}
	return round, cost
}

func (b *traceBuffer) summon(t *heldTrace, memory judge.Memory, now time.Time) *dueTrace {
	if t.cut == 0 && !t.deadline.Before(t.first.Add(b.window.MaxAge)) {
		b.cutShort(t, facts.CutByMaxAge)
	}
	due := &dueTrace{heldTrace: t, memory: memory, mayWait: now.Before(t.last.Add(b.window.IdleTimeout))}
	if !memory.GenAI && t.Start < b.started && t.End >= b.started-min(b.started, pcommon.Timestamp(b.window.IdleTimeout)) {
		due.inherited = facts.CutByRestart
	}
	return due
}

// putBack holds a trace that awaits more spans, together with any that came while it was judged.
func (b *traceBuffer) putBack(due *dueTrace) {
	b.mu.Lock()
	defer b.mu.Unlock()
	t := due.heldTrace
	delete(b.judging, t.key)
	loose := t.loose
	t.awaiting, t.loose = true, 0
	if newer := b.held[t.key]; newer != nil {
		b.removeLoose(newer)
		newer.revision++
		if loose += newer.loose; newer.loose < len(newer.chunks) {
			loose = newer.loose
		}
		t.Add(newer.Outline)
		t.chunks, t.stored = append(t.chunks, newer.chunks...), append(t.stored, newer.stored...)
		t.size, t.heap, t.last, t.awaiting = t.size+newer.size, t.heap+newer.heap, newer.last, false
	}
	b.held[t.key] = t
	b.addLoose(t, loose)
	b.schedule(t)
}

// finish forgets the spans of a release's traces, and keeps the memories.
func (b *traceBuffer) finish(traces []*dueTrace, kept []store.Memory, release *store.Release) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.remember(kept, release)
	freed := 0
	for _, t := range traces {
		delete(b.judging, t.key)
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
	b.remember(release.Memories, release)
	b.memories.expire(time.Now())
	b.memories.shed(b.relieveAbove())
}

func (b *traceBuffer) remember(kept []store.Memory, release *store.Release) {
	for _, m := range kept {
		if len(m.Facts)*decodedPerFactByte > b.maxDecoded()/2 {
			m.Memory = m.Shrunk()
		}
		b.memories.put(traceKey{release.Tenant, m.ID}, m.Memory, release.At.Add(b.window.LateSpanTTL))
	}
	b.memories.shedForeign(b.limit / 16)
}
