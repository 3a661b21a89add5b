package pack

import "go.opentelemetry.io/collector/pdata/ptrace"

// The bounds of an outgoing batch. The size fits Kafka's default message limit
// and so gRPC's. A span that is larger still goes in a batch of its own.
const (
	MaxBatchBytes = 900 << 10
	MaxBatchSpans = 8192
)

// framing is the most that a field's tag and length add to its content.
const framing = 6

// Batch is one outgoing request.
type Batch struct {
	Traces ptrace.Traces
	// Bytes is no less than its size as protobuf.
	Bytes, Spans int
}

// Batcher gathers spans into bounded batches, with one copy of each origin in a batch.
type Batcher struct {
	batches []Batch
	// slots has the place of each origin in the last batch.
	slots map[*Origin]ptrace.SpanSlice
}

func (b *Batcher) hasRoom(size int) bool {
	last := len(b.batches) - 1
	return last >= 0 && b.batches[last].Bytes+size <= MaxBatchBytes && b.batches[last].Spans < MaxBatchSpans
}

// Add moves a span into the current batch.
func (b *Batcher) Add(span Span) {
	var sizer ptrace.ProtoMarshaler
	size := sizer.SpanSize(span.Span) + framing
	slot, known := b.slots[span.Origin]
	originSize := 0
	if !known || !b.hasRoom(size) {
		resource := ptrace.NewResourceSpans()
		copyOrigin(span.Origin.Resource, span.Origin.Scope, resource)
		originSize = sizer.ResourceSpansSize(resource) + 2*framing
		if !b.hasRoom(originSize + size) {
			b.batches, b.slots = append(b.batches, Batch{Traces: ptrace.NewTraces()}), map[*Origin]ptrace.SpanSlice{}
		}
		placed := b.batches[len(b.batches)-1].Traces.ResourceSpans().AppendEmpty()
		resource.MoveTo(placed)
		slot = placed.ScopeSpans().At(0).Spans()
		b.slots[span.Origin] = slot
	}
	moveInto(slot, span.Span)
	last := &b.batches[len(b.batches)-1]
	last.Bytes, last.Spans = last.Bytes+originSize+size, last.Spans+1
}

// Take returns the batches, and starts afresh.
func (b *Batcher) Take() []Batch {
	batches := b.batches
	*b = Batcher{}
	return batches
}
