package pack

import (
	"slices"

	"github.com/klauspost/compress/s2"
)

// Chunk is some spans: pdata as they came, or packed, or packed and compressed.
type Chunk struct {
	uncompressed []Span
	// data is compressed unless its length is the size.
	data []byte
	// dictionary is the one that data was compressed with, if any.
	dictionary *s2.Dict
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
	decode := s2.Decode
	if c.dictionary != nil {
		decode = c.dictionary.Decode
	}
	if _, err := decode(dst[len(dst):len(dst)+c.size], c.data); err != nil {
		panic(err) // Only Compress makes these bytes, and they never leave memory.
	}
	return dst[:len(dst)+c.size]
}
