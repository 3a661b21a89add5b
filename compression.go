package agentcontractprocessor

import (
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
)

// Spans stay as they came until there are this many bytes of them, so a quiet
// collector, or a trace whose spans come close together, is compressed once at most.
const maxLooseBytes = 4 << 20

// maxMergedBytes bounds the spans that are compressed together.
const maxMergedBytes = 2 << 20

// addLoose notes that the trace's last few chunks are new, and uncompressed.
func (b *traceBuffer) addLoose(t *heldTrace, chunks int) {
	if chunks == 0 {
		return
	}
	for _, chunk := range t.chunks[len(t.chunks)-chunks:] {
		b.looseBytes += heapOf(chunk)
	}
	if t.loose += chunks; t.looseEntry == nil {
		t.looseEntry = b.loose.PushBack(t)
	} else {
		b.loose.MoveToBack(t.looseEntry)
	}
}

// removeLoose takes the trace off the list, and leaves its count of loose chunks.
func (b *traceBuffer) removeLoose(t *heldTrace) {
	if t.looseEntry == nil {
		return
	}
	for _, chunk := range t.chunks[len(t.chunks)-t.loose:] {
		b.looseBytes -= heapOf(chunk)
	}
	b.loose.Remove(t.looseEntry)
	t.looseEntry = nil
}

// squeeze is some of a trace's chunks, on their way to becoming one.
type squeeze struct {
	trace          *heldTrace
	revision, from int
	chunks         []pack.Chunk
	result         pack.Chunk
}

// compress shrinks the traces that have gone longest without a span. It does the work with no lock held.
func (b *traceBuffer) compress(compressor *pack.Compressor) {
	squeezes := b.startSqueezes()
	if len(squeezes) == 0 {
		return
	}
	for i := range squeezes {
		squeezes[i].result = compressor.Compress(squeezes[i].chunks)
	}
	b.mu.Lock()
	defer b.mu.Unlock()
	for _, s := range squeezes {
		t := s.trace
		if t.revision != s.revision {
			continue
		}
		saved := -heapOf(s.result)
		for _, chunk := range s.chunks {
			saved += heapOf(chunk)
		}
		t.chunks = slices.Concat(t.chunks[:s.from], []pack.Chunk{s.result}, t.chunks[s.from+len(s.chunks):])
		if t.heap -= saved; t.cut != 0 {
			b.leaving -= saved
		}
		b.charge(t.key.tenant, -saved, 0)
	}
}

func (b *traceBuffer) startSqueezes() (squeezes []squeeze) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for b.looseBytes > min(maxLooseBytes, b.limit/16) {
		t := b.loose.Front().Value.(*heldTrace)
		b.removeLoose(t)
		from, size := len(t.chunks)-t.loose, 0
		for _, chunk := range t.chunks[from:] {
			size += chunk.Size()
		}
		// Prompts repeat earlier ones, so older chunks join in. Only those of a like size do, which keeps the work n log n.
		for ; from > 0 && t.chunks[from-1].Size() <= 2*size && t.chunks[from-1].Size()+size <= maxMergedBytes; from-- {
			size += t.chunks[from-1].Size()
		}
		t.loose = 0
		t.revision++
		squeezes = append(squeezes, squeeze{trace: t, revision: t.revision, from: from, chunks: t.chunks[from:]})
	}
	return squeezes
}
