package check

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// billedCalls are the model calls that bill, kept to find those that two traces record.
type billedCalls []billedCall

type billedCall struct {
	tokens          [2]int64
	start, end      pcommon.Timestamp
	trace           int
	scope, response uint32
}

func (b *billedCalls) add(t *model.Trace, index int) {
	for _, m := range t.ModelCalls {
		n := m.Spans[0]
		call := billedCall{tokens: [2]int64{n.Bill[usage.Input], n.Bill[usage.Output]}, start: m.Start, end: m.End, trace: index, scope: n.Scope}
		if m.ResponseID != "" {
			call.response = facts.Digest(m.ResponseID)
		}
		if n.Bill.Any() {
			*b = append(*b, call)
		}
	}
}

// maxNeighbours is how many earlier calls with equal counts are compared with each.
const maxNeighbours = 8

// markRepeated counts, on each trace, the calls that another bills too. They have equal counts, and
// either one response id, or two scopes of which one's span lies within the other's.
func (b billedCalls) markRepeated(traces []Trace) (count int) {
	slices.SortFunc(b, func(x, y billedCall) int {
		return cmp.Or(slices.Compare(x.tokens[:], y.tokens[:]), cmp.Compare(x.start, y.start), cmp.Compare(y.end, x.end))
	})
	type response struct {
		tokens [2]int64
		id     uint32
	}
	firstTrace := map[response]int{}
	for i, call := range b {
		first, seen := firstTrace[response{call.tokens, call.response}]
		if !seen && call.response != 0 {
			firstTrace[response{call.tokens, call.response}] = call.trace
		}
		if seen && first != call.trace || slices.ContainsFunc(b[max(0, i-maxNeighbours):i], call.liesWithin) {
			traces[call.trace].RepeatedRequests++
			count++
		}
	}
	return count
}

func (c billedCall) liesWithin(outer billedCall) bool {
	return c.tokens == outer.tokens && c.trace != outer.trace && c.scope != outer.scope && c.end <= outer.end &&
		(c.response == 0 || outer.response == 0)
}
