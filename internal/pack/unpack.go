package pack

import (
	"cmp"
	"errors"
	"iter"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// Origin is the resource and scope that spans come from. It is read-only.
type Origin struct {
	// Resource and Scope may or may not hold spans.
	Resource ptrace.ResourceSpans
	Scope    ptrace.ScopeSpans
	// ResourceDigest is equal for equal resources.
	ResourceDigest uint32
}

// NewOrigin describes a resource and one of its scopes.
func NewOrigin(resource ptrace.ResourceSpans, scope ptrace.ScopeSpans) *Origin {
	origin := &Origin{Resource: resource, Scope: scope}
	for name, value := range resource.Resource().Attributes().All() {
		origin.ResourceDigest += facts.Digest(name) * (facts.Digest(value.AsString()) | 1)
	}
	return origin
}

// Span is a span and where it comes from.
type Span struct {
	ptrace.Span
	Origin *Origin
}

// All yields the spans of td, which stay where they are.
func All(td ptrace.Traces) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for _, resource := range td.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				origin := NewOrigin(resource, scope)
				for _, span := range scope.Spans().All() {
					if !yield(Span{span, origin}) {
						return
					}
				}
			}
		}
	}
}

// maxCachedOrigins bounds, in encoded bytes, the origins that an Unpacker keeps.
const maxCachedOrigins = 64 << 10

// maxScratchBytes bounds the scratch space that outlasts a trace.
const maxScratchBytes = 1 << 20

// Unpacker turns packed bytes back into spans. Each goroutine needs its own.
type Unpacker struct {
	// origins spares decoding a service's resource once per trace.
	origins map[string]*Origin
	cached  int
	scratch []byte
}

// Unpack adds the chunks' spans to dst. They share no memory with the chunks.
// A damaged chunk does not keep the others from being read.
func (u *Unpacker) Unpack(dst []Span, chunks ...Chunk) (spans []Span, err error) {
	for _, chunk := range chunks {
		var damage error
		dst, damage = u.unpack(dst, chunk.Open(&u.scratch))
		err = cmp.Or(err, damage)
	}
	if cap(u.scratch) > maxScratchBytes {
		u.scratch = nil
	}
	return dst, err
}

func (u *Unpacker) unpack(dst []Span, packed []byte) ([]Span, error) {
	for len(packed) > 0 {
		header, headerSize := protowire.ConsumeBytes(packed)
		if headerSize < 0 {
			return dst, ErrDamaged
		}
		body, bodySize := protowire.ConsumeBytes(packed[headerSize:])
		if bodySize < 0 {
			return dst, ErrDamaged
		}
		packed = packed[headerSize+bodySize:]

		origin, err := u.origin(header)
		if err != nil {
			return dst, err
		}
		_, scope, err := decodeOne(body)
		if err != nil {
			return dst, err
		}
		for _, span := range scope.Spans().All() {
			dst = append(dst, Span{span, origin})
		}
	}
	return dst, nil
}

func (u *Unpacker) origin(encoded []byte) (*Origin, error) {
	if origin := u.origins[string(encoded)]; origin != nil {
		return origin, nil
	}
	resource, scope, err := decodeOne(encoded)
	if err != nil {
		return nil, err
	}
	if u.cached += len(encoded); u.origins == nil || u.cached > maxCachedOrigins {
		u.origins, u.cached = map[string]*Origin{}, len(encoded)
	}
	origin := NewOrigin(resource, scope)
	u.origins[string(encoded)] = origin
	return origin, nil
}

func decodeOne(encoded []byte) (resource ptrace.ResourceSpans, scope ptrace.ScopeSpans, err error) {
	td, err := (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(encoded)
	if err != nil || td.ResourceSpans().Len() != 1 || td.ResourceSpans().At(0).ScopeSpans().Len() != 1 {
		return resource, scope, errors.Join(ErrDamaged, err)
	}
	resource = td.ResourceSpans().At(0)
	return resource, resource.ScopeSpans().At(0), nil
}
