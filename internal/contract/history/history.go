// Package history keeps what is known of spans that have left, so that late
// spans of their trace can be judged beside them. It holds no content.
package history

import (
	"cmp"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
)

// History is what is known of one trace's released spans. It is zero for a trace that none has left.
type History struct {
	// Facts encodes the released spans, with what each billed and reported. In a long history it has only the recent ones.
	Facts []byte
	// Blocks has the older ones, the newest first. Compacted stands in for them, unless it has yet to be worked out.
	Blocks    *Block
	Compacted *model.Compacted
	// Parts counts the trace's releases.
	Parts uint32
	// Incomplete is why the trace first left early, or lost its history.
	Incomplete facts.Incomplete
	// GenAI is set once a GenAI span has left, and Lost once Facts lacks some that may have billed.
	GenAI, Lost bool
}

// Shrunk returns the least that can be kept: that the trace has left.
func (h History) Shrunk() History {
	if h.Facts, h.Blocks, h.Compacted = nil, nil, nil; h.GenAI {
		h.Incomplete, h.Lost = cmp.Or(h.Incomplete, facts.ByMemory), true
	}
	return h
}

// Unknown is the history of a GenAI trace of which spans have left unrecorded.
func Unknown() History { return History{GenAI: true, Parts: 1}.Shrunk() }
