package model

import (
	"cmp"
	"math"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

const (
	// leastRecent spans are never compacted, since late spans mostly concern the latest.
	leastRecent = 32
	// mostAwaiting spans stay recent while the parent of the first may still come, as when a long turn leaves in parts.
	mostAwaiting = 256
)

// extent is a stretch of time, which is never empty.
type extent struct{ from, to pcommon.Timestamp }

func (e extent) join(other extent) extent {
	return extent{min(e.from, other.from), max(e.to, other.to)}
}

func ownExtent(n *Node) extent { return extent{n.Start, max(n.Start+1, n.End)} }

// Cut divides a trace whose spans have all left, at a time that parts nothing which belongs together.
// The spans that have ended by then, with all beneath them, are compacted.
type Cut struct {
	*Trace
	at pcommon.Timestamp
	// extents has that of each of Nodes with its descendants, and ties those that the cut must not fall within.
	extents, ties []extent
	keys          []key
}

// NewCut returns a cut whose time has yet to be found.
func (t *Trace) NewCut() *Cut {
	c := &Cut{Trace: t, extents: make([]extent, len(t.Nodes))}
	for i, n := range t.Nodes {
		c.extents[i] = ownExtent(n)
	}
	for i, n := range slices.Backward(t.Nodes) {
		if n.Up != nil {
			c.extents[n.Up.order] = c.extents[n.Up.order].join(c.extents[i])
		}
	}
	return c
}

func (c *Cut) extentOf(n *Node) extent {
	if n = cmp.Or(n.Winner, n); n.Loop == nil {
		return ownExtent(n)
	}
	return c.extents[n.order]
}

// Compacts reports whether the span is on the older side.
func (c *Cut) Compacts(n *Node) bool { return c.extentOf(n).to <= c.at }

// Tie keeps two spans, and all beneath them, on one side.
func (c *Cut) Tie(a, b *Node) { c.ties = append(c.ties, c.extentOf(a).join(c.extentOf(b))) }

// Pin keeps a span from being compacted.
func (c *Cut) Pin(n *Node) { c.ties = append(c.ties, extent{c.extentOf(n).from, math.MaxUint64}) }

// Find sets the latest time that will do, and reports whether that compacts anything.
func (c *Cut) Find() bool {
	if len(c.Nodes) <= leastRecent || slices.ContainsFunc(c.Nodes, (*Node).reachesFar) {
		return false
	}
	starts := make([]pcommon.Timestamp, len(c.Nodes))
	for i, n := range c.Nodes {
		starts[i] = n.Start
		c.tieSpan(n)
	}
	slices.Sort(starts)
	c.tieCalls()
	c.tieBalances()
	c.pinAwaiting(starts[max(0, len(starts)-mostAwaiting)])

	// The next span must be able to start clearly after the compacted ones.
	latest := starts[len(starts)-1]
	c.at = min(starts[len(starts)-leastRecent], latest-min(latest, c.tolerance))
	slices.SortFunc(c.ties, func(a, b extent) int { return cmp.Compare(b.from, a.from) })
	for _, tie := range c.ties {
		if tie.from < c.at && c.at < tie.to {
			c.at = tie.from
		}
	}
	// Compacted spans are taken to show that the trace has GenAI spans, and counts or a reason to lack them.
	return slices.ContainsFunc(c.Nodes, func(n *Node) bool { return c.Compacts(n) && (c.Compacted != nil || n.AccountsForUsage()) })
}

func (c *Cut) tieSpan(n *Node) {
	// Any other span may stay as the ancestor of both sides, since nothing of its own depends on what is beneath it.
	if n.Span.Role == facts.Model || n.Role == facts.Tool || n.Usage.Any() || n.Is(looksLikeGenAI) {
		c.Tie(n, n)
	}
	if m := n.Loop.latest(n.Start); m != nil && n.looksBack() {
		c.ties = append(c.ties, extent{m.Start, n.Start + 1})
	}
	a := &c.accounts[n.order]
	if a.above != n.Up {
		c.Tie(n, a.above)
	}
	if a.Adopted && n.Usage.Any() {
		c.ties = append(c.ties, extent{n.Start - min(n.Start, c.tolerance), n.End + c.tolerance + 1})
	}
}

func (c *Cut) tieCalls() {
	for _, m := range c.ModelCalls {
		for _, n := range m.Spans[1:] {
			c.Tie(m.Spans[0], n)
		}
		// Any later tool would answer it.
		if m.Unanswered && m.next == nil {
			c.Pin(m.Spans[0])
		}
	}
	for _, call := range c.Calls {
		subject := call.Subject()
		for n := range call.Spans {
			c.Tie(subject, n)
		}
		if call.Request != nil {
			c.Tie(subject, call.Request.Span)
		}
		if call.Added != nil {
			c.Tie(subject, call.Added)
		}
	}
}

// tieBalances keeps each span that billed too much or too little with those that made up for it.
func (c *Cut) tieBalances() {
	var unbalanced []*Node
	for n := range c.All {
		if _, found := c.excess[n]; found {
			unbalanced = append(unbalanced, n)
		}
	}
	slices.SortFunc(unbalanced, compareNodes)
	var sum usage.Tokens
	var first *Node
	for _, n := range unbalanced {
		first = cmp.Or(first, n)
		c.Tie(first, n)
		if sum.Add(c.excess[n]); !sum.Any() {
			first = nil
		}
	}
	if first != nil {
		c.Pin(first)
	}
}

// pinAwaiting pins the spans whose missing parent has had children only since the time.
func (c *Cut) pinAwaiting(since pcommon.Timestamp) {
	seen := map[pcommon.SpanID]bool{}
	for _, n := range c.Nodes {
		if n.Up != nil || !n.Orphan || seen[n.Parent] {
			continue
		}
		seen[n.Parent] = true
		if n.Start >= since && (c.Compacted == nil || !c.Compacted.keys.has(idKey(isWanted, n.Parent))) {
			c.Pin(n)
		}
	}
}
