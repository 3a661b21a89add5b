package pack

import (
	"bytes"
	"slices"

	"github.com/klauspost/compress/s2"
)

// Chunk is some spans: pdata as they came, or packed, or packed and compressed.
type Chunk struct {
	uncompressed []Span
	// data is compressed unless its length is the size.
	data []byte
	weight
}

// Packed wraps packed spans as they are.
func Packed(packed []byte) Chunk {
	return Chunk{data: packed, weight: weight{len(packed), cap(packed)}}
}

// Uncompressed returns the spans if they are as they came, or nil.
func (c *Chunk) Uncompressed() []Span { return c.uncompressed }

// Size returns the length of the spans when they are packed. For uncompressed spans it is an estimate.
func (c *Chunk) Size() int { return c.size }

// Heap returns the memory that the chunk keeps alive.
func (c *Chunk) Heap() int { return c.heap }

// Open returns the packed spans, which are valid until scratch is used again.
func (c *Chunk) Open(scratch *[]byte) []byte {
	if c.uncompressed == nil && c.size == len(c.data) {
		return c.data
	}
	*scratch = c.appendTo((*scratch)[:0])
	return *scratch
}

func (c *Chunk) appendTo(dst []byte) []byte {
	switch {
	case c.uncompressed != nil:
		return appendPacked(dst, c.uncompressed)
	case c.size == len(c.data):
		return append(dst, c.data...)
	}
	dst = slices.Grow(dst, c.size)
	if _, err := s2.Decode(dst[len(dst):len(dst)+c.size], c.data); err != nil {
		panic(err) // Only Compress makes these bytes, and they never leave memory.
	}
	return dst[:len(dst)+c.size]
}

// Compressor joins chunks. It keeps scratch space, so each goroutine needs its own.
type Compressor struct{ joined, encoded []byte }

// Compress makes one chunk of several. An agent's prompts repeat its history,
// so the more of a trace is compressed together, the smaller it gets.
func (c *Compressor) Compress(chunks ...Chunk) Chunk {
	defer func() {
		if cap(c.joined) > maxScratchBytes {
			*c = Compressor{}
		}
	}()
	c.joined = c.joined[:0]
	for i := range chunks {
		c.joined = chunks[i].appendTo(c.joined)
	}
	c.encoded = s2.Encode(c.encoded[:cap(c.encoded)], c.joined)
	if len(c.encoded) >= len(c.joined) {
		return Packed(bytes.Clone(c.joined))
	}
	data := bytes.Clone(c.encoded)
	return Chunk{data: data, weight: weight{len(c.joined), cap(data)}}
}
