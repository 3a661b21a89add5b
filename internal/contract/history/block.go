package history

import "slices"

// blockOverhead is the memory that a block takes beside its facts.
const blockOverhead = 64

// Block is some older spans of a long history. Its facts never change, so they are stored once.
type Block struct {
	Facts []byte
	// Earlier is the block before it, or nil.
	Earlier *Block
	// Serial names the block's record in storage, if it has one. Only the store uses it.
	Serial uint64
	// length and bytes are the facts' length and the memory, with those of all earlier blocks.
	length, bytes int
}

// NewBlock returns the block that follows another, which may be nil.
func NewBlock(earlier *Block, facts []byte) *Block {
	b := &Block{Facts: facts, Earlier: earlier, length: len(facts), bytes: blockOverhead + cap(facts)}
	if earlier != nil {
		b.length, b.bytes = b.length+earlier.length, b.bytes+earlier.bytes
	}
	return b
}

// Len returns the length of all the history's facts.
func (h History) Len() int {
	if h.Blocks == nil {
		return len(h.Facts)
	}
	return h.Blocks.length + len(h.Facts)
}

func (h History) bytes() int {
	bytes := cap(h.Facts)
	if h.Blocks != nil {
		bytes += h.Blocks.bytes
	}
	if h.Compacted != nil {
		bytes += h.Compacted.Bytes()
	}
	return bytes
}

// Joined returns the history with all its spans in Facts.
func (h History) Joined() History {
	if h.Blocks != nil {
		pieces := [][]byte{h.Facts}
		for b := h.Blocks; b != nil; b = b.Earlier {
			pieces = append(pieces, b.Facts)
		}
		slices.Reverse(pieces)
		h.Facts, h.Blocks, h.Compacted = slices.Concat(pieces...), nil, nil
	}
	return h
}
