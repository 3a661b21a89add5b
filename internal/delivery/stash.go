package delivery

import (
	"bytes"
	"slices"
	"sync"

	"github.com/klauspost/compress/s2"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// blockBytes is the largest size that the allocator keeps in classes.
const blockBytes = 32 << 10

// stash is a batch's bytes, compressed and cut into blocks. In an outage, spans become
// stashes while the heap is at its fullest, and only blocks fit the gaps that they leave.
type stash [][]byte

var scratches = sync.Pool{New: func() any { return new([]byte) }}

func newStash(proto []byte) (s stash) {
	scratch := scratches.Get().(*[]byte)
	defer scratches.Put(scratch)
	*scratch = s2.Encode((*scratch)[:cap(*scratch)], proto)
	for block := range slices.Chunk(*scratch, blockBytes) {
		s = append(s, bytes.Clone(block))
	}
	return s
}

func (s stash) open() (ptrace.Traces, error) {
	scratch := scratches.Get().(*[]byte)
	defer scratches.Put(scratch)
	*scratch = (*scratch)[:0]
	for _, block := range s {
		*scratch = append(*scratch, block...)
	}
	proto, err := s2.Decode(nil, *scratch)
	if err != nil {
		return ptrace.Traces{}, err
	}
	return (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(proto)
}

func (s stash) heap() (size int) {
	for _, block := range s {
		size += cap(block)
	}
	return size
}
