package agentcontractprocessor

import (
	"container/list"
	"slices"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
)

const (
	// maxLooseWait is the longest wait for which spans are left as they came, while there is room.
	maxLooseWait = 15 * time.Second
	// maxLaterBytes of other spans stay so too. A trace whose spans come close together is then compressed once at most.
	maxLaterBytes = 8 << 20
	// maxMergedBytes bounds the spans that are compressed together.
	maxMergedBytes = 2 << 20
)

// looseQueue lists traces with uncompressed chunks, the longest untouched first.
type looseQueue struct {
	list.List
	bytes int
}

func (q *looseQueue) push(t *heldTrace) {
	t.queue, t.entry, q.bytes = q, q.PushBack(t), q.bytes+t.uncompressed
}

// enqueue decides whether the trace's uncompressed chunks are worth compressing.
func (b *traceBuffer) enqueue(t *heldTrace) {
	switch b.dequeue(t); {
	case t.uncompressed == 0 || t.cut != 0:
	case t.deadline.Sub(t.last) <= maxLooseWait && (b.used() <= b.limit/2 || b.soon.bytes+t.uncompressed <= b.keptForSoon()):
		b.soon.push(t)
	default:
		b.later.push(t)
	}
}

func (b *traceBuffer) dequeue(t *heldTrace) {
	if t.queue != nil {
		t.queue.Remove(t.entry)
		t.queue.bytes -= t.uncompressed
		t.queue, t.entry = nil, nil
	}
}

// limitLoose marks for compression what soon may not keep in a crowded buffer.
// It returns the memory of the uncompressed spans that will be gone before long.
func (b *traceBuffer) limitLoose() int {
	for b.soon.bytes > b.keptForSoon() {
		t := b.soon.Back().Value.(*heldTrace)
		b.dequeue(t)
		b.later.push(t)
	}
	return b.soon.bytes + max(0, b.later.bytes-b.maxLater())
}

// keptForSoon fits between relieveAbove and refuseAbove.
func (b *traceBuffer) keptForSoon() int { return b.limit / 10 }
func (b *traceBuffer) maxLater() int    { return min(maxLaterBytes, b.limit/16) }

// compress shrinks the traces that have gone longest without a span. It does the work with no lock held.
func (b *traceBuffer) compress(compressor *pack.Compressor) {
	for t := b.nextToCompress(); t != nil; t = b.nextToCompress() {
		from, size := t.packed, 0
		for i := from; i < len(t.chunks); i++ {
			size += t.chunks[i].Size()
		}
		// Prompts repeat earlier ones, so older chunks join in. Only those of a like size do, which keeps the work n log n.
		for ; from > 0 && t.chunks[from-1].Size() <= 2*size && t.chunks[from-1].Size()+size <= maxMergedBytes; from-- {
			size += t.chunks[from-1].Size()
		}
		merged := compressor.Compress(t.chunks[from:]...)
		saved := -heapOf(&merged)
		for i := from; i < len(t.chunks); i++ {
			saved += heapOf(&t.chunks[i])
		}
		t.chunks = slices.Concat(t.chunks[:from], []pack.Chunk{merged})
		t.packed, t.uncompressed, t.size, t.heap = len(t.chunks), 0, t.size-size+merged.Size(), t.heap-saved

		b.mu.Lock()
		b.charge(t.key.tenant, -saved, 0)
		b.checkIn(t)
		b.announceRoom()
		b.mu.Unlock()
	}
}

func (b *traceBuffer) nextToCompress() *heldTrace {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.later.bytes <= b.maxLater() {
		return nil
	}
	t := b.later.Front().Value.(*heldTrace)
	b.checkOut(t)
	return t
}
