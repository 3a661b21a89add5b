package model

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// mergeDuplicates merges the model calls that provably record one request, and
// returns the rest in order of start. Every proof starts from equal counts.
func (t *Trace) mergeDuplicates(calls []*ModelCall) []*ModelCall {
	calls = slices.DeleteFunc(calls, isMerged)
	if len(calls) < 2 {
		return calls
	}
	t.pairByCounts(calls, func(m *ModelCall) [2]int64 { return m.counts })
	if slices.ContainsFunc(calls, func(m *ModelCall) bool { return m.tokens != m.counts }) {
		// One instrumentation may add the tokens that another leaves out.
		t.pairByCounts(calls, func(m *ModelCall) [2]int64 { return m.tokens })
	}
	calls = slices.DeleteFunc(calls, isMerged)
	slices.SortFunc(calls, compareModelCalls)
	return calls
}

func isMerged(m *ModelCall) bool { return m.merged }

func compareModelCalls(a, b *ModelCall) int {
	if a.Start != b.Start {
		return cmp.Compare(a.Start, b.Start)
	}
	return compareNodes(a.Spans[0], b.Spans[0])
}

func (t *Trace) pairByCounts(calls []*ModelCall, counts func(*ModelCall) [2]int64) {
	slices.SortFunc(calls, func(a, b *ModelCall) int {
		x, y := counts(a), counts(b)
		return cmp.Or(cmp.Compare(x[0], y[0]), cmp.Compare(x[1], y[1]), compareModelCalls(a, b))
	})
	for len(calls) > 0 {
		size := 1
		for size < len(calls) && counts(calls[size]) == counts(calls[0]) {
			size++
		}
		if size > 1 && counts(calls[0]) != [2]int64{} {
			t.pairEquals(calls[:size])
		}
		calls = calls[size:]
	}
}

// pairEquals merges duplicates among model calls with equal counts, which are in order of start.
func (t *Trace) pairEquals(calls []*ModelCall) {
	byResponse := map[string]*ModelCall{}
	byTimes := map[[2]pcommon.Timestamp]*ModelCall{}
	var earlier []*ModelCall
	var grown []*ModelCall
	for _, m := range calls {
		if m.merged {
			continue
		}
		times := [2]pcommon.Timestamp{m.Start, m.End}
		duplicate := byResponse[m.ResponseID]
		// Two runs with one trace id are not one trace.
		if t.namesakes[m.Spans[0].ID] != nil {
			duplicate = nil
		}
		if same := byTimes[times]; duplicate == nil && same != nil && m.End != 0 && !m.Spans[0].Ambiguous && !idsDiffer(same.ResponseID, m.ResponseID) {
			duplicate = same
		}
		if duplicate == nil {
			duplicate = t.closestDuplicate(m, earlier[max(0, len(earlier)-maxCandidates):])
		}
		if duplicate == nil {
			duplicate, earlier = m, append(earlier, m)
		} else {
			duplicate.absorb(m)
			grown = append(grown, duplicate)
		}
		byTimes[times] = duplicate
		if duplicate.ResponseID != "" {
			byResponse[duplicate.ResponseID] = duplicate
		}
	}
	ranked := map[*ModelCall]bool{}
	for _, m := range grown {
		if !ranked[m] {
			ranked[m] = true
			m.rankSpans()
		}
	}
}

// mergeUnequal merges the model calls that record one request although their counts differ, or one has none.
// That takes a poll of the same response, or two instrumentations at the same time. The calls are in order of start.
func (t *Trace) mergeUnequal(calls []*ModelCall) []*ModelCall {
	if !slices.ContainsFunc(calls, func(m *ModelCall) bool {
		return m.is(facts.Poll) || m.awaitsCounts() || m.Spans[0].Scope != calls[0].Spans[0].Scope
	}) {
		return calls
	}
	byResponse, grown := map[string]*ModelCall{}, map[*ModelCall]bool{}
	for i, m := range calls {
		same := byResponse[m.ResponseID]
		if same == nil || !m.is(facts.Poll) && !same.awaitsCounts() {
			same = t.closestUnequal(m, calls[max(0, i-maxCandidates):i])
		}
		if same != nil {
			same.absorb(m)
			grown[same] = true
		} else if m.ResponseID != "" {
			byResponse[m.ResponseID] = m
		}
	}
	for m := range grown {
		m.rankSpans()
	}
	return slices.DeleteFunc(calls, isMerged)
}

// awaitsCounts reports whether the call began a response that a later call may fetch.
func (m *ModelCall) awaitsCounts() bool {
	return m.ResponseID != "" && m.counts == [2]int64{} && !m.is(facts.Failed)
}

// isOfOtherMaker reports whether two calls plainly went to different models.
func (m *ModelCall) isOfOtherMaker(other *ModelCall) bool {
	return idsDiffer(provider.Maker(m.Spans[0].Model), provider.Maker(other.Spans[0].Model))
}

func (t *Trace) closestUnequal(m *ModelCall, earlier []*ModelCall) (best *ModelCall) {
	for _, other := range earlier {
		related := m.ResponseID != "" && m.ResponseID == other.ResponseID ||
			m.counts[usage.Input] > 0 && m.counts[usage.Input] == other.counts[usage.Input] ||
			m.counts[usage.Output] > 0 && m.counts[usage.Output] == other.counts[usage.Output]
		if related && !other.merged && !idsDiffer(m.ResponseID, other.ResponseID) && m.is(facts.Embedding) == other.is(facts.Embedding) &&
			t.coincide(m.times(), other.times()) && !m.sharesScope(other) && !m.isOfOtherMaker(other) && (best == nil || m.distance(other) < m.distance(best)) {
			best = other
		}
	}
	return best
}

func (m *ModelCall) times() *facts.Shape { return &facts.Shape{Start: m.Start, End: m.End} }

// closestDuplicate finds the call that m replays, or the one from another scope that fits its times best.
func (t *Trace) closestDuplicate(m *ModelCall, earlier []*ModelCall) *ModelCall {
	var best *ModelCall
	for _, other := range slices.Backward(earlier) {
		if idsDiffer(other.ResponseID, m.ResponseID) {
			continue
		}
		if m.Spans[0].Is(facts.Replay) {
			return other
		}
		if (t.within(m, other) || t.within(other, m)) && !m.sharesScope(other) && !m.isOfOtherMaker(other) &&
			(best == nil || m.distance(other) < m.distance(best)) {
			best = other
		}
	}
	return best
}

func (t *Trace) within(inner, outer *ModelCall) bool {
	return !t.After(outer.Start, inner.Start) && !t.After(inner.End, outer.End)
}

func (m *ModelCall) sharesScope(other *ModelCall) bool {
	for _, a := range m.Spans[:min(len(m.Spans), maxCandidates)] {
		for _, b := range other.Spans[:min(len(other.Spans), maxCandidates)] {
			if a.Scope == b.Scope {
				return true
			}
		}
	}
	return false
}

func (m *ModelCall) distance(other *ModelCall) uint64 { return distance(m.times(), other.times()) }

func (m *ModelCall) absorb(duplicate *ModelCall) {
	end := m.End
	for _, n := range duplicate.Spans {
		m.add(n)
	}
	if duplicate.is(facts.Replay) || duplicate.Start > end {
		m.End = end // The replay took no time at the model.
	}
	duplicate.merged = true
}

// rankSpans puts first the span with the deepest agent, then the earliest.
// Stacked spans keep their order, innermost first, and replays go last.
func (m *ModelCall) rankSpans() {
	var stacks [][]*Node
	from := 0
	for i, n := range m.Spans {
		if i+1 == len(m.Spans) || !m.Spans[i+1].contains(n) {
			stacks, from = append(stacks, m.Spans[from:i+1]), i+1
		}
	}
	slices.SortFunc(stacks, func(x, y []*Node) int {
		a, b := x[0], y[0]
		return cmp.Or(
			cmp.Compare(a.Traits&facts.Replay, b.Traits&facts.Replay),
			compareIfPolled(m, a, b),
			cmp.Compare(b.AgentDepth, a.AgentDepth),
			compareNodes(a, b),
		)
	})
	m.Spans = slices.Concat(stacks...)
}

// compareIfPolled puts first the record with more tokens, since a response may be fetched before it is complete.
func compareIfPolled(m *ModelCall, a, b *Node) int {
	if !m.is(facts.Poll) {
		return 0
	}
	return cmp.Compare(b.Usage[usage.Input]+b.Usage[usage.Output], a.Usage[usage.Input]+a.Usage[usage.Output])
}
