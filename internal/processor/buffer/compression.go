package buffer

import (
	"bytes"
	"container/list"
	"slices"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

const (
	// soon is the longest wait of the traces that are compressed last when memory is short.
	soon = 15 * time.Second
	// longIdle is the quiet time after which a trace is compressed although there is room.
	// Few model calls or tools take so long, so the trace is likely to wait much longer.
	longIdle = 45 * time.Second
	// maxMergedBytes bounds the spans that are compressed together.
	maxMergedBytes = 2 << 20
	// alwaysMergedBytes is so little that a chunk of its own would be mostly overhead.
	alwaysMergedBytes = 4 << 10
)

// queue lists traces with uncompressed chunks, the longest untouched first.
type queue struct {
	list.List
	bytes int
}

func (q *queue) push(t *Trace) {
	t.queue, t.element, q.bytes = q, q.PushBack(t), q.bytes+t.uncompressed
}

func (b *Buffer) enqueue(t *Trace) {
	switch b.dequeue(t); {
	case t.uncompressed == 0 || t.Early != 0:
	case t.deadline.Sub(t.last) <= soon:
		b.dueSoon.push(t)
	default:
		b.dueLater.push(t)
	}
}

func (b *Buffer) dequeue(t *Trace) {
	if t.queue != nil {
		t.queue.Remove(t.element)
		t.queue.bytes -= t.uncompressed
		t.queue, t.element = nil, nil
	}
}

// Uncompressed returns the memory of the spans that are due soon and of the others, as far as they are not compressed.
func (b *Buffer) Uncompressed() (dueSoon, dueLater int) { return b.dueSoon.bytes, b.dueLater.bytes }

// NextIdle returns a trace with uncompressed spans that has lain idle for long, or nil.
func (b *Buffer) NextIdle(now time.Time) *Trace {
	if oldest := b.dueLater.Front(); oldest != nil {
		if t := oldest.Value.(*Trace); now.Sub(t.last) >= longIdle {
			return t
		}
	}
	return nil
}

// NextToCompress returns the trace that is likely to wait longest: of those that are due later the one that
// has gone longest without a span, else the newest. It returns nil once each kind takes no more than its bytes.
func (b *Buffer) NextToCompress(dueSoon, dueLater int) *Trace {
	switch {
	case b.dueLater.bytes > dueLater:
		return b.dueLater.Front().Value.(*Trace)
	case b.dueSoon.bytes > dueSoon:
		return b.dueSoon.Back().Value.(*Trace)
	}
	return nil
}

// Compress shrinks a trace that is checked out, and returns the memory that it saves.
func (t *Trace) Compress(compressor *pack.Compressor) (saved int) {
	from, size := t.compressed, 0
	for i := from; i < len(t.Chunks); i++ {
		size += t.Chunks[i].Size()
	}
	// Prompts repeat earlier ones, so older chunks join in. Only those of a like size do, which keeps the work n log n.
	for ; from > 0 && t.Chunks[from-1].Size() <= max(2*size, alwaysMergedBytes) && t.Chunks[from-1].Size()+size <= maxMergedBytes; from-- {
		size += t.Chunks[from-1].Size()
	}
	merged := compressor.Compress(t.Chunks[from:]...)
	saved = -heapOf(&merged)
	for i := from; i < len(t.Chunks); i++ {
		saved += heapOf(&t.Chunks[i])
	}
	t.Chunks = slices.Concat(t.Chunks[:from], []pack.Chunk{merged})
	t.compressed, t.uncompressed, t.size, t.heap = len(t.Chunks), 0, t.size-size+merged.Size(), t.heap-saved
	return saved
}

// TrimFacts frees the spare room of facts that have grown by doubling, and returns its size.
// Unlike Compress it needs the buffer's lock, since Costliest reads the facts of a trace that is checked out.
func (t *Trace) TrimFacts() (saved int) {
	exact := bytes.Clone(t.Facts)
	saved = cap(t.Facts) - cap(exact)
	t.Facts = exact
	t.heap -= saved
	return saved
}
