// Package pack holds spans while they wait: as they came, or packed as bytes.
// Bytes take a fraction of the memory of pdata and cost the garbage collector
// nothing, but packing and unpacking cost more than judging does.
//
// A packed value is a series of runs, and packed values may be concatenated.
// A run is two length-prefixed OTLP TracesData messages: one with a resource
// and a scope but no span, then one with spans alone.
package pack

import (
	"errors"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"
)

// ErrDamaged means that bytes are not packed spans.
var ErrDamaged = errors.New("damaged packed spans")

// appendPacked packs spans, which stay usable through the slice's new handles.
func appendPacked(dst []byte, spans []Span) []byte {
	for len(spans) > 0 {
		origin, td := spans[0].Origin, ptrace.NewTraces()
		run := td.ResourceSpans().AppendEmpty().ScopeSpans().AppendEmpty().Spans()
		for ; len(spans) > 0 && spans[0].Origin == origin; spans = spans[1:] {
			spans[0].Span = moveInto(run, spans[0].Span)
		}
		dst = protowire.AppendBytes(protowire.AppendString(dst, origin.encoded), Marshal(td))
	}
	return dst
}

func moveInto(slice ptrace.SpanSlice, span ptrace.Span) ptrace.Span {
	moved := slice.AppendEmpty()
	span.MoveTo(moved)
	return moved
}

// Marshal returns the spans as OTLP protobuf.
func Marshal(td ptrace.Traces) []byte {
	encoded, _ := (&ptrace.ProtoMarshaler{}).MarshalTraces(td) // It never fails.
	return encoded
}
