// Package pack holds spans as bytes while they wait. Bytes take a fraction of
// the memory of pdata, compress well, and cost the garbage collector nothing.
//
// A packed value is a series of runs, and packed values may be concatenated.
// A run is two length-prefixed OTLP TracesData messages: one with a resource
// and a scope but no span, then one with spans alone.
package pack

import (
	"errors"
	"iter"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"
)

// ErrDamaged means that bytes are not what Pack wrote.
var ErrDamaged = errors.New("damaged packed spans")

// The OTLP fields that lead from TracesData down to a span.
const (
	resourceSpansField = 1
	scopeSpansField    = 2
	spansField         = 2
)

// Splitter divides requests into packed parts. It keeps scratch space, so each goroutine needs its own.
type Splitter struct {
	parts []Part
	byID  map[pcommon.TraceID]int
	// origins and spans are pieces of the encoded request.
	origins, spans [][]byte
	// For each span: its index in parts and in origins, and the following span of its part.
	partOf, originOf, next []int
}

// Pack packs the spans of the surveyed request into its parts.
func (s *Splitter) Pack(td ptrace.Traces) {
	encoded, _ := (&ptrace.ProtoMarshaler{}).MarshalTraces(td) // It never fails.
	s.index(encoded)
	defer s.forget()

	first := slices.Repeat([]int{-1}, len(s.parts))
	s.next = slices.Grow(s.next[:0], len(s.partOf))[:len(s.partOf)]
	for i, part := range slices.Backward(s.partOf) {
		s.next[i], first[part] = first[part], i
	}
	for i := range s.parts {
		s.parts[i].Packed = s.pack(first[i])
	}
}

func (s *Splitter) forget() {
	clear(s.origins)
	clear(s.spans)
	s.origins, s.spans, s.originOf = s.origins[:0], s.spans[:0], s.originOf[:0]
}

// index finds the bytes of each span, and of the resource and scope around it.
func (s *Splitter) index(encoded []byte) {
	for _, resourceSpans := range children(encoded, resourceSpansField) {
		resource := without(resourceSpans, scopeSpansField)
		for _, scopeSpans := range children(resourceSpans, scopeSpansField) {
			scope := without(scopeSpans, spansField)
			origin := appendHeader(nil, resourceSpansField, len(resource)+fieldSize(len(scope)))
			origin = appendHeader(append(origin, resource...), scopeSpansField, len(scope))
			for span := range children(scopeSpans, spansField) {
				s.spans, s.originOf = append(s.spans, span), append(s.originOf, len(s.origins))
			}
			s.origins = append(s.origins, append(origin, scope...))
		}
	}
}

// run returns the size of the spans from first on that share an origin, and the span after them.
func (s *Splitter) run(first int) (size, next int) {
	for next = first; next >= 0 && s.originOf[next] == s.originOf[first]; next = s.next[next] {
		size += len(s.spans[next])
	}
	return size, next
}

func (s *Splitter) pack(first int) []byte {
	total := 0
	for i := first; i >= 0; {
		size, next := s.run(i)
		total += protowire.SizeBytes(len(s.origins[s.originOf[i]])) + protowire.SizeBytes(fieldSize(fieldSize(size)))
		i = next
	}
	packed := make([]byte, 0, total)
	for i := first; i >= 0; {
		size, next := s.run(i)
		packed = protowire.AppendBytes(packed, s.origins[s.originOf[i]])
		packed = protowire.AppendVarint(packed, uint64(fieldSize(fieldSize(size))))
		packed = appendHeader(appendHeader(packed, resourceSpansField, fieldSize(size)), scopeSpansField, size)
		for ; i != next; i = s.next[i] {
			packed = append(packed, s.spans[i]...)
		}
	}
	return packed
}

func fieldSize(content int) int { return 1 + protowire.SizeBytes(content) }

func appendHeader(dst []byte, field protowire.Number, size int) []byte {
	return protowire.AppendVarint(protowire.AppendTag(dst, field, protowire.BytesType), uint64(size))
}

// children yields each occurrence of a field of a well-formed message: whole, and its content.
func children(message []byte, field protowire.Number) iter.Seq2[[]byte, []byte] {
	return func(yield func(whole, content []byte) bool) {
		for len(message) > 0 {
			number, _, size := protowire.ConsumeField(message)
			if number == field {
				if content, _ := protowire.ConsumeBytes(message[1:]); !yield(message[:size], content) {
					return
				}
			}
			message = message[size:]
		}
	}
}

// without copies a well-formed message, less one field.
func without(message []byte, field protowire.Number) (rest []byte) {
	for len(message) > 0 {
		number, _, size := protowire.ConsumeField(message)
		if number != field {
			rest = append(rest, message[:size]...)
		}
		message = message[size:]
	}
	return rest
}
