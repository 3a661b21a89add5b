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

	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"
)

// ErrDamaged means that bytes are not what Split wrote.
var ErrDamaged = errors.New("damaged packed spans")

// The OTLP fields that lead from TracesData down to a span.
const (
	resourceSpansField = 1
	scopeSpansField    = 2
	spansField         = 2
)

// Splitter divides requests into packed parts. It keeps scratch space, so each goroutine needs its own.
type Splitter struct {
	origins [][]byte
	spans   [][]byte
	// originOf has each span's index in origins, and next the following span of its part.
	originOf, next []int
}

// Split packs the spans of td into parts. partOf has the part of each span, in
// the order of td, or -1 for a span to leave out.
func (s *Splitter) Split(td ptrace.Traces, partOf []int, parts int) ([][]byte, error) {
	encoded, err := (&ptrace.ProtoMarshaler{}).MarshalTraces(td)
	if err != nil {
		return nil, err
	}
	s.index(encoded)
	defer s.forget()

	first := make([]int, parts)
	for i := range first {
		first[i] = -1
	}
	s.next = slices.Grow(s.next, len(partOf))[:len(partOf)]
	for i, part := range slices.Backward(partOf) {
		if part >= 0 {
			s.next[i], first[part] = first[part], i
		}
	}
	packed := make([][]byte, parts)
	for part := range packed {
		packed[part] = s.pack(first[part])
	}
	return packed, nil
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
