package buffer

import (
	"container/list"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
)

// The memory that a trace and a chunk take beside their spans.
const (
	traceOverhead = 496
	chunkOverhead = 104
)

// Trace is the spans of one trace that wait. Whoever has checked it out may read its exported fields, and change Chunks.
type Trace struct {
	Key tenant.Trace
	facts.Summary
	// Facts encodes the spans in the order in which Chunks holds them.
	Facts  []byte
	Chunks []pack.Chunk
	// Serials name the spans' records in storage.
	Serials []uint64
	// Early is why the trace must leave at once, if it must.
	Early facts.Incomplete

	// size is the length of the spans when packed, heap the memory that the trace takes,
	// and uncompressed the part of it that is in Chunks[compressed:].
	size, heap, uncompressed, compressed int

	// first and last are when spans came.
	first, last time.Time
	// awaiting is set if the trace was found to lack something, and no span has come since.
	awaiting bool
	// suspected is set once the trace is found to have spent too much, and while that is looked into.
	suspected  bool
	overstated facts.Spending

	deadline time.Time
	// position is the index in deadlines, or -1 while the trace, or an earlier part of it, is checked out.
	position int
	// queue and element are the trace's place among those with uncompressed chunks.
	queue   *queue
	element *list.Element
}

// Size returns the length of the spans when they are packed.
func (t *Trace) Size() int { return t.size }

// IsCompressed reports whether any of the spans must be unpacked before use.
func (t *Trace) IsCompressed() bool { return t.compressed > 0 }

// Cost returns the most memory that adding the part takes.
func Cost(part *pack.Part) int { return traceOverhead + heapOf(&part.Chunk) + 2*len(part.Facts) }

func heapOf(chunk *pack.Chunk) int { return chunk.Heap() + chunkOverhead }

// add returns the memory that the trace gains.
func (t *Trace) add(part *pack.Part, now time.Time) int {
	before, chunk := cap(t.Facts), heapOf(&part.Chunk)
	if t.Facts == nil {
		t.Facts = part.Facts
	} else {
		t.Facts = append(t.Facts, part.Facts...)
	}
	if part.Serial != 0 {
		t.Serials = append(t.Serials, part.Serial)
	}
	t.Add(part.Summary)
	gained := chunk + cap(t.Facts) - before
	t.Chunks, t.size, t.heap, t.uncompressed = append(t.Chunks, part.Chunk), t.size+part.Size(), t.heap+gained, t.uncompressed+chunk
	t.last, t.awaiting = now, false
	return gained
}

// absorb takes in the spans that came while the trace was checked out.
func (t *Trace) absorb(newer *Trace) {
	t.Add(newer.Summary)
	t.Facts, t.Chunks, t.Serials = append(t.Facts, newer.Facts...), append(t.Chunks, newer.Chunks...), append(t.Serials, newer.Serials...)
	t.size, t.heap, t.uncompressed = t.size+newer.size, t.heap+newer.heap, t.uncompressed+newer.uncompressed
	t.last, t.awaiting = newer.last, false
}
