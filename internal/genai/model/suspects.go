package model

import (
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// MayRepeat reports whether the call has counts and yet no duration or no operation, as a span that only reports another's usage has.
func (m *ModelCall) MayRepeat() bool {
	n := m.Spans[0]
	return m.counts != [2]int64{} && len(m.Spans) == 1 && (isInstant(m.Start, m.End) || n.Span.Role == facts.UsageOnly)
}

func isInstant(start, end pcommon.Timestamp) bool {
	return end != 0 && end < start+pcommon.Timestamp(time.Millisecond)
}

// Repeated yields each call that may only repeat the usage of another, and that other.
func (t *Trace) Repeated(yield func(repeat, other *ModelCall) bool) {
	if !slices.ContainsFunc(t.ModelCalls, (*ModelCall).MayRepeat) {
		return
	}
	// Each layer of instrumentation may write the counts in a way of its own.
	byCounts := map[[2]int64][]*ModelCall{}
	for _, m := range t.ModelCalls {
		for _, n := range m.Spans[:min(len(m.Spans), maxCandidates)] {
			for _, counts := range [...][2]int64{m.counts, {n.Usage[usage.Input], n.Usage[usage.Output]}} {
				if same := byCounts[counts]; len(same) == 0 || same[len(same)-1] != m {
					byCounts[counts] = append(same, m)
				}
			}
		}
	}
	for _, m := range t.ModelCalls {
		if !m.MayRepeat() {
			continue
		}
		same := byCounts[m.counts]
		at, _ := slices.BinarySearchFunc(same, m, compareModelCalls)
		for _, i := range [...]int{at - 1, at + 1} {
			if i < 0 || i >= len(same) || same[i] == m || idsDiffer(same[i].ResponseID, m.ResponseID) {
				continue
			}
			if !yield(m, same[i]) {
				return
			}
			break
		}
	}
}

// Summaries yields each call whose counts are exactly the sum of several others that began while it lasted, and the first of those.
func (t *Trace) Summaries(yield func(summary, first *ModelCall) bool) {
	for i, m := range t.ModelCalls {
		rest := m.counts
		for count, other := range t.ModelCalls[i+1:] {
			if other.Start > m.End || rest[usage.Input] <= 0 || count > maxSummed {
				break
			}
			rest = [2]int64{rest[usage.Input] - other.counts[usage.Input], rest[usage.Output] - other.counts[usage.Output]}
			if count > 0 && rest == [2]int64{} && m.ResponseID == "" && m.counts[usage.Output] > 0 && !yield(m, t.ModelCalls[i+1]) {
				return
			}
		}
	}
}

// maxSummed is more than the model calls of any one turn.
const maxSummed = 512

// mayBeEvent reports whether a call's only span may just report the end of the tool that it lies in.
func (c *Call) mayBeEvent() bool {
	n := c.latest.Head()
	return c.Request == nil && c.ID == "" && n.Up != nil && n.Up.Role == facts.Tool && n.Up.Scope == n.Scope &&
		isInstant(n.Start, n.End) && n.Is(facts.Failed) && n.Up.Is(facts.Failed)
}

// IsSilent reports whether the call has a span that shows neither a result nor a failure.
func (c *Call) IsSilent() bool {
	return len(c.Executions) > 0 && c.Outcome == facts.Executed && !c.Failed && !c.Returned
}

// Reader returns the model call that is given the call's result, or nil.
func (c *Call) Reader() *ModelCall {
	if c.Request == nil {
		return nil
	}
	return c.Request.By.next
}

// EndsUnheard reports whether a silent call's span has its arguments, so that a result would have been recorded too,
// and no model call follows it. A run that stops to ask for approval leaves such a span.
func (c *Call) EndsUnheard() bool {
	return c.IsSilent() && c.Request != nil && c.Reader() == nil && c.latest.arguments != 0
}
