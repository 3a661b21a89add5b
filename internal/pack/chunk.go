package pack

import (
	"bytes"
	"slices"

	"github.com/klauspost/compress/s2"
)

// Chunk is packed spans, compressed or not. It never changes.
type Chunk struct {
	data []byte
	// size is the length of the packed spans. It equals len(data) only if they are not compressed.
	size int
}

// Loose wraps packed spans as they are.
func Loose(packed []byte) Chunk { return Chunk{packed, len(packed)} }

// Size returns the length of the packed spans.
func (c Chunk) Size() int { return c.size }

// Heap returns the memory that the chunk keeps alive.
func (c Chunk) Heap() int { return cap(c.data) }

// Open returns the packed spans, which are valid until scratch is used again.
func (c Chunk) Open(scratch *[]byte) []byte {
	if c.size == len(c.data) {
		return c.data
	}
	*scratch = c.appendTo((*scratch)[:0])
	return *scratch
}

func (c Chunk) appendTo(dst []byte) []byte {
	if c.size == len(c.data) {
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
func (c *Compressor) Compress(chunks []Chunk) Chunk {
	c.joined = c.joined[:0]
	for _, chunk := range chunks {
		c.joined = chunk.appendTo(c.joined)
	}
	c.encoded = s2.Encode(c.encoded[:cap(c.encoded)], c.joined)
	if len(c.encoded) >= len(c.joined) {
		return Loose(bytes.Clone(c.joined))
	}
	return Chunk{bytes.Clone(c.encoded), len(c.joined)}
}
