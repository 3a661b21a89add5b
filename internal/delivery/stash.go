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

// scratch has room for a whole batch, in both of its forms.
type scratch struct{ compressed, proto []byte }

var scratches = sync.Pool{New: func() any { return new(scratch) }}

func newStash(proto []byte) (s stash) {
	room := scratches.Get().(*scratch)
	defer scratches.Put(room)
	room.compressed = s2.Encode(room.compressed[:cap(room.compressed)], proto)
	for block := range slices.Chunk(room.compressed, blockBytes) {
		s = append(s, bytes.Clone(block))
	}
	return s
}

func (s stash) open() (td ptrace.Traces, err error) {
	room := scratches.Get().(*scratch)
	defer scratches.Put(room)
	room.compressed = room.compressed[:0]
	for _, block := range s {
		room.compressed = append(room.compressed, block...)
	}
	if room.proto, err = s2.Decode(room.proto, room.compressed); err != nil {
		return td, err
	}
	// Unmarshalling copies what it keeps.
	return (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(room.proto)
}

func (s stash) heap() (size int) {
	for _, block := range s {
		size += cap(block)
	}
	return size
}
