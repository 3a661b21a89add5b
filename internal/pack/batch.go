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

// Batcher gathers spans into bounded batches, with one copy of each origin in a batch.
type Batcher struct {
	batches      []ptrace.Traces
	slots        map[*Origin]ptrace.SpanSlice
	bytes, spans int
}

// Add moves a span into the current batch.
func (b *Batcher) Add(span Span) {
	var sizer ptrace.ProtoMarshaler
	size := sizer.SpanSize(span.Span) + framing
	slot, known := b.slots[span.Origin]
	originSize := 0
	if !known || b.bytes+size > MaxBatchBytes || b.spans == MaxBatchSpans {
		resource := ptrace.NewResourceSpans()
		copyOrigin(span.Origin.Resource, span.Origin.Scope, resource)
		originSize = sizer.ResourceSpansSize(resource) + 2*framing
		if b.slots == nil || b.bytes+originSize+size > MaxBatchBytes || b.spans == MaxBatchSpans {
			b.batches, b.slots = append(b.batches, ptrace.NewTraces()), map[*Origin]ptrace.SpanSlice{}
			b.bytes, b.spans = 0, 0
		}
		placed := b.batches[len(b.batches)-1].ResourceSpans().AppendEmpty()
		resource.MoveTo(placed)
		slot = placed.ScopeSpans().At(0).Spans()
		b.slots[span.Origin] = slot
	}
	moveInto(slot, span.Span)
	b.bytes, b.spans = b.bytes+originSize+size, b.spans+1
}

// Take returns the batches, and starts afresh.
func (b *Batcher) Take() []ptrace.Traces {
	batches := b.batches
	*b = Batcher{}
	return batches
}
