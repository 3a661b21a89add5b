package model

import (
	"cmp"
	"slices"
	"sort"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// A generator of ids that is seeded gives every run of a job the same trace and span ids.
// So spans with one id are copies only if their starts agree. Otherwise they are namesakes.

// startNoise allows for an export that rounds times to milliseconds.
const startNoise = pcommon.Timestamp(time.Millisecond)

// resolveClashes takes the spans that share an id. Of each set of copies it keeps one, which the others get as their Winner.
func (t *Trace) resolveClashes(clashes map[pcommon.SpanID][]*Node) {
	if len(clashes) == 0 {
		return
	}
	var losers []*Node
	for id, all := range clashes {
		var winners []*Node
		for _, copies := range divideIntoCopies(all) {
			winner := slices.MinFunc(copies, compareCopies)
			winners = append(winners, winner)
			for _, n := range copies {
				if n != winner {
					n.Winner = winner
					losers = append(losers, n)
				}
			}
		}
		t.byID[id] = winners[0]
		if len(winners) > 1 {
			t.noteNamesakes(winners)
		}
	}
	t.setAsideCopies(losers)
}

func divideIntoCopies(all []*Node) (sets [][]*Node) {
	// An added span grows with each pass, so its start says nothing.
	if slices.ContainsFunc(all, func(n *Node) bool { return n.Is(facts.Synthetic) }) {
		return [][]*Node{all}
	}
	slices.SortFunc(all, func(a, b *Node) int {
		return cmp.Or(
			firstIf(a.Start != 0, b.Start != 0),
			cmp.Compare(a.Start, b.Start),
			cmp.Compare(a.Service, b.Service),
			cmp.Compare(a.ResponseID, b.ResponseID),
		)
	})
	from := 0
	for i := 1; i <= len(all); i++ {
		if i == len(all) || !mayBeCopies(all[from], all[i]) || !mayBeCopies(all[i-1], all[i]) {
			sets = append(sets, all[from:i])
			from = i
		}
	}
	return sets
}

func mayBeCopies(earlier, later *Node) bool {
	startsAgree := later.Start == 0 || later.Start-earlier.Start <= startNoise
	return startsAgree && !idsDiffer(earlier.ResponseID, later.ResponseID) && !idsDiffer(earlier.Service, later.Service)
}

func (t *Trace) noteNamesakes(spans []*Node) {
	if t.namesakes == nil {
		t.namesakes = map[pcommon.SpanID][]*Node{}
	}
	t.namesakes[spans[0].ID] = spans
	for i, n := range spans[1:] {
		if before := spans[i]; n.Start <= before.End && !idsDiffer(before.ResponseID, n.ResponseID) {
			before.Ambiguous, n.Ambiguous = true, true
		}
	}
}

func (t *Trace) parentOf(n *Node) *Node {
	if t.namesakes == nil {
		return t.byID[n.Parent]
	}
	// Runs at the same time each have one parent and one child with these ids.
	if parents, siblings := t.namesakes[n.Parent], t.namesakes[n.ID]; n.Ambiguous && len(parents) == len(siblings) && len(siblings) <= maxCandidates {
		return parents[slices.Index(siblings, n)]
	}
	return t.FindAt(n.Parent, n.Start)
}

// FindAt is Find for an id that several runs may have used. It returns the span that is nearest to the time.
func (t *Trace) FindAt(id pcommon.SpanID, at pcommon.Timestamp) *Node {
	spans := t.namesakes[id]
	if spans == nil {
		return t.byID[id]
	}
	next := sort.Search(len(spans), func(i int) bool { return spans[i].Start > at })
	switch {
	case next == 0:
		return spans[0]
	case next < len(spans) && at > spans[next-1].End && spans[next].Start-at < at-spans[next-1].End:
		return spans[next]
	}
	return spans[next-1]
}

// Key returns an id that no namesake of the span has.
func (t *Trace) Key(n *Node) pcommon.SpanID {
	if spans := t.namesakes[n.ID]; spans != nil && spans[0] != n {
		return t.derivedID("namesake", n, 0)
	}
	return n.ID
}
