package delivery

import (
	"bytes"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/s2"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

const (
	// blockBytes is the largest size that the allocator keeps in classes.
	blockBytes = 32 << 10
	// batchOverhead is roughly the memory that a batch takes beside its spans.
	batchOverhead = 512
	// spanOverhead is roughly what a span takes as pdata, beside its text.
	spanOverhead = 1536
)

// batch is one outgoing request. It belongs to the goroutine that has taken it from a queue.
type batch struct {
	// td has the spans until they are compressed or sent.
	td ptrace.Traces
	// blocks have them compressed. In an outage, spans become blocks while the
	// heap is at its fullest, and only small ones fit the gaps that they leave.
	blocks [][]byte

	spans, heap, attempts int
	created               time.Time
	left                  func()
}

func newBatch(from pack.Batch, left func()) *batch {
	// The bytes count twice, because of the copy for a retry.
	heap := batchOverhead + 2*from.Bytes + from.Spans*spanOverhead
	return &batch{td: from.Traces, spans: from.Spans, heap: heap, created: time.Now(), left: left}
}

// scratch has room for a whole batch, in both of its forms.
type scratch struct{ compressed, proto []byte }

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func (b *batch) marshal() []byte { return pack.Marshal(b.td) }

// copyForRetry shares the spans' text, which makes it cheaper than marshalling them.
func (b *batch) copyForRetry() ptrace.Traces {
	copied := ptrace.NewTraces()
	b.td.CopyTo(copied)
	return copied
}

// compress replaces the spans with their marshalled form.
func (b *batch) compress(proto []byte) {
	room := scratches.Get().(*scratch)
	defer scratches.Put(room)
	room.compressed = s2.Encode(room.compressed[:cap(room.compressed)], proto)
	b.td, b.heap = ptrace.Traces{}, batchOverhead
	for block := range slices.Chunk(room.compressed, blockBytes) {
		block = bytes.Clone(block)
		b.blocks, b.heap = append(b.blocks, block), b.heap+cap(block)
	}
}

// take returns spans that the caller may pass on. A compressed batch can give them again.
func (b *batch) take() (td ptrace.Traces, err error) {
	if b.blocks == nil {
		td, b.td = b.td, td
		return td, nil
	}
	room := scratches.Get().(*scratch)
	defer scratches.Put(room)
	room.compressed = room.compressed[:0]
	for _, block := range b.blocks {
		room.compressed = append(room.compressed, block...)
	}
	if room.proto, err = s2.Decode(room.proto, room.compressed); err != nil {
		return td, err
	}
	// Unmarshalling copies what it keeps.
	return (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(room.proto)
}
