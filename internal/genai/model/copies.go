package model

import (
	"bytes"
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

func firstIf(a, b bool) int {
	switch {
	case a == b:
		return 0
	case a:
		return -1
	}
	return 1
}

// compareCopies puts first the one of two spans with the same id that stands for both.
func compareCopies(a, b *Node) int {
	return cmp.Or(
		firstIf(!a.Is(facts.Synthetic), !b.Is(facts.Synthetic)),
		// An added span grows with each pass, but one that has left is final.
		firstIf(a.Is(facts.Synthetic) && a.Released, b.Is(facts.Synthetic) && b.Released),
		firstIf(!a.Unfinished(), !b.Unfinished()),
		// A copy with smaller counts must not lower the bill, however late it is.
		cmp.Compare(b.Usage[usage.Input]+b.Usage[usage.Output], a.Usage[usage.Input]+a.Usage[usage.Output]),
		cmp.Compare(b.End, a.End),
		firstIf(a.Released, b.Released),
		slices.Compare(b.Usage[:], a.Usage[:]),
		cmp.Compare(a.Content, b.Content),
		compareNodes(a, b),
		firstIf(a.Arrived != a.Shape || a.Incomplete != 0, b.Arrived != b.Shape || b.Incomplete != 0),
		firstIf(a.Is(facts.Annotated), b.Is(facts.Annotated)),
		cmp.Compare(a.Index, b.Index),
	)
}

// version tells apart the spans with one id that are not plain repeats.
type version struct {
	id, parent pcommon.SpanID
	start, end pcommon.Timestamp
	content    uint32
}

func versionOf(n *Node) version { return version{n.ID, n.Parent, n.Start, n.End, n.Content} }

// setAsideCopies sorts the spans that lost their id to another. Those that add
// nothing to it go in Copies. The rest may be other spans, so they are kept.
func (t *Trace) setAsideCopies(losers []*Node) {
	slices.SortFunc(losers, func(a, b *Node) int {
		return cmp.Or(bytes.Compare(a.ID[:], b.ID[:]), firstIf(a.Released, b.Released), compareCopies(a, b))
	})
	seen := map[version]bool{}
	for _, n := range losers {
		winner := n.Winner
		seen[versionOf(winner)] = true
		// A history of format version 1 has no digest of the content.
		anyContent := versionOf(n)
		anyContent.content = 0
		repeat := seen[versionOf(n)] || seen[anyContent]
		switch {
		case n.Released && repeat:
		case !n.Released && (repeat || n.isSnapshotOf(winner) || n.Is(facts.Synthetic) && winner.Is(facts.Synthetic)):
			t.Copies = append(t.Copies, n.Index)
		default:
			seen[versionOf(n)] = true
			t.Superseded = append(t.Superseded, n)
		}
	}
}

// isSnapshotOf reports whether the span is the other as it was before it ended. Some SDKs export a span when it starts too.
func (n *Node) isSnapshotOf(other *Node) bool {
	return n.Start == other.Start && n.Parent == other.Parent && n.Scope == other.Scope &&
		!other.Unfinished() && (n.Unfinished() || n.End < other.End)
}
