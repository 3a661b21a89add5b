package pack

import (
	"cmp"
	"errors"

	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/protobuf/encoding/protowire"
)

// maxScratchBytes bounds the scratch space that outlasts a trace.
const maxScratchBytes = 1 << 20

// Unpacker turns packed bytes back into spans. Each goroutine needs its own.
type Unpacker struct {
	origins originCache
	scratch []byte
}

// Unpack adds the chunks' spans to dst. Only uncompressed ones are shared with their chunk.
// A damaged chunk does not keep the others from being read.
func (u *Unpacker) Unpack(dst []Span, chunks ...Chunk) (spans []Span, err error) {
	for _, chunk := range chunks {
		if chunk.uncompressed != nil {
			dst = append(dst, chunk.uncompressed...)
			continue
		}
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

		origin, err := u.origins.decode(header)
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

func decodeOne(encoded []byte) (resource ptrace.ResourceSpans, scope ptrace.ScopeSpans, err error) {
	td, err := (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(encoded)
	if err != nil || td.ResourceSpans().Len() != 1 || td.ResourceSpans().At(0).ScopeSpans().Len() != 1 {
		return resource, scope, errors.Join(ErrDamaged, err)
	}
	resource = td.ResourceSpans().At(0)
	return resource, resource.ScopeSpans().At(0), nil
}
