package model

import (
	"cmp"
	"crypto/sha256"
	"encoding/binary"
	"iter"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// Added spans get ids hashed from what they stand for, so that every pass, on
// any collector, gives the same span the same id and finds it again.

func (t *Trace) derivedID(purpose string, from *Node, ordinal int) pcommon.SpanID {
	input := make([]byte, 0, 64)
	input = append(append(append(input, t.ID[:]...), from.ID[:]...), purpose...)
	input = binary.BigEndian.AppendUint64(input, uint64(from.End))
	sum := sha256.Sum256(binary.BigEndian.AppendUint32(input, uint32(ordinal)))
	return pcommon.SpanID(sum[:8])
}

// PlaceholderID returns the id of the span that stands in for a call that has none.
func (t *Trace) PlaceholderID(r *ToolRequest) pcommon.SpanID {
	return t.derivedID("call", r.Span, r.Ordinal)
}

// LogicalID returns the id of the span that holds a call's attempts.
func (t *Trace) LogicalID(c *Call) pcommon.SpanID {
	return t.derivedID("retry", c.Executions[0].Head(), 0)
}

// HolderID returns the id of the model span that holds a tool's usage.
func (t *Trace) HolderID(tool *Node) pcommon.SpanID { return t.derivedID("usage", tool, 0) }

// OverflowID returns the id of the span that carries a span's events from the numbered one on.
func (t *Trace) OverflowID(n *Node, firstEvent int) pcommon.SpanID {
	return t.derivedID("overflow", n, firstEvent)
}

// Holder returns the added model span that holds a tool's usage, or nil.
func (t *Trace) Holder(tool *Node) *Node {
	if len(t.Added) == 0 || tool.Role != facts.Tool || !tool.Usage.Any() {
		return nil
	}
	return t.findAdded(t.HolderID(tool))
}

// Placeholder returns the span that a repair added for the request, or nil.
func (t *Trace) Placeholder(r *ToolRequest) *Node {
	if len(t.Added) == 0 || r == nil {
		return nil
	}
	for id := range t.PlaceholderIDs(r) {
		if added := t.findAdded(id); added != nil {
			return added
		}
	}
	return nil
}

// PlaceholderIDs yields what PlaceholderID gave in earlier passes, which may have seen
// only some of the spans that list the request.
func (t *Trace) PlaceholderIDs(r *ToolRequest) iter.Seq[pcommon.SpanID] {
	return func(yield func(pcommon.SpanID) bool) {
		for _, n := range r.By.Spans[:min(len(r.By.Spans), maxCandidates)] {
			if !yield(t.derivedID("call", n, r.Ordinal)) {
				return
			}
		}
	}
}

func (t *Trace) findAdded(id pcommon.SpanID) *Node {
	if n := t.byID[id]; n != nil && n.Is(facts.Synthetic) {
		return n
	}
	return nil
}

// findAddedSpans gives calls the spans that an earlier pass added for them.
func (t *Trace) findAddedSpans() {
	if len(t.Added) == 0 {
		return
	}
	for _, c := range t.Calls {
		if len(c.Executions) == 0 {
			c.Added = t.Placeholder(c.Request)
		}
		for _, e := range c.Executions {
			c.Added = cmp.Or(c.Added, t.findAdded(e.Head().Now.Parent))
		}
		if c.Added != nil {
			c.Added.Call = c
		}
	}
}
