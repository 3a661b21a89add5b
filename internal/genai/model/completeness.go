package model

import (
	"cmp"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// Completeness says what may be missing from a trace through no fault of its own.
type Completeness struct {
	// Incomplete is why the trace did not leave in one piece, now or before.
	Incomplete facts.Incomplete
	// Partial is set if spans may be missing now: these leave early, or the history is lost. No rule then blames it for what it lacks.
	Partial bool
	// HistoryLost is set if spans that we know nothing of may have billed.
	HistoryLost bool
	// Compacted stands in for the older spans of a long history, if those are left out.
	Compacted *Compacted
}

// addUpstream adds what a processor upstream wrote on the spans that have yet to leave.
func (c *Completeness) addUpstream(nodes []Node) {
	var reason facts.Incomplete
	whole, late, earlier := false, false, c.Compacted != nil
	for i := range nodes {
		n := &nodes[i]
		earlier = earlier || n.IsGenAI() && (n.Released || !n.Is(facts.Late|facts.Synthetic))
		if !n.Released {
			reason, whole, late = max(reason, n.Incomplete), whole || n.Is(facts.HistoryWhole), late || n.Is(facts.Late)
			c.HistoryLost = c.HistoryLost || n.Is(facts.HistoryLost) || n.Incomplete >= facts.ByRestart
		}
	}
	c.Incomplete = cmp.Or(reason, c.Incomplete)
	c.Partial = c.Partial || c.HistoryLost || reason != 0 && !whole || late && !earlier
}

// keepUpstreamBills lets no total bill more than it did upstream, where more of the trace may have been known.
func (t *Trace) keepUpstreamBills() {
	if !t.Partial {
		return
	}
	for _, n := range t.Nodes {
		if n.Released || n.Role == facts.Model || n.Is(facts.Remote) || n.Incomplete == 0 && !n.Is(facts.Late) {
			continue
		}
		billed := n.Billed
		if holder := t.Holder(n); holder != nil {
			billed.Add(holder.Billed)
		}
		for c := range n.Bill {
			n.Bill[c] = min(n.Bill[c], billed[c])
		}
		n.Bill.Clip()
	}
}
