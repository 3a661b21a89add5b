package pack

import (
	"bytes"

	"github.com/klauspost/compress/s2"
)

// A few small spans have little in common but what they share with all others. So they are compressed
// with a dictionary, which is some recent spans.
const (
	// smallBytes is the most that is compressed so. Beyond it, a dictionary saves little and is slower.
	smallBytes = 8 << 10
	// dictionaryHeap is the memory of one, with its index. It is renewed after dictionaryServes bytes, each of which bears its share.
	dictionaryHeap   = 2*smallBytes + 32<<10
	dictionaryServes = 2 << 20
)

// Compressor joins chunks. It keeps scratch space, so each goroutine needs its own.
type Compressor struct {
	joined, encoded []byte
	dictionary      *s2.Dict
	// served counts the small bytes since the last dictionary, and sample gathers those for the next.
	served int
	sample []byte
}

// Compress makes one chunk of several. An agent's prompts repeat its history,
// so the more of a trace is compressed together, the smaller it gets.
func (c *Compressor) Compress(chunks ...Chunk) Chunk {
	defer func() {
		if cap(c.joined) > maxScratchBytes {
			c.joined, c.encoded = nil, nil
		}
	}()
	c.joined = c.joined[:0]
	for i := range chunks {
		c.joined = chunks[i].appendTo(c.joined)
	}
	chunk, encode := Chunk{weight: weight{size: len(c.joined)}}, s2.Encode
	if chunk.size <= smallBytes {
		c.learn(c.joined)
		if chunk.dictionary = c.dictionary; c.dictionary != nil {
			encode, chunk.heap = c.dictionary.Encode, chunk.size*dictionaryHeap/dictionaryServes
		}
	}
	c.encoded = encode(c.encoded[:cap(c.encoded)], c.joined)
	if len(c.encoded) >= len(c.joined) {
		return Packed(bytes.Clone(c.joined))
	}
	chunk.data = bytes.Clone(c.encoded)
	chunk.heap += cap(chunk.data)
	return chunk
}

func (c *Compressor) learn(packed []byte) {
	if c.served += len(packed); c.served < dictionaryServes {
		return
	}
	if c.sample = append(c.sample, packed...); len(c.sample) >= smallBytes {
		c.dictionary, c.served, c.sample = s2.MakeDict(c.sample, nil), 0, nil
	}
}
