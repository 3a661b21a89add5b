package reduce

import (
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// A processor that writes no facts leaves only usage and call records, and so does a filter that removes the facts.

func field(r *record.Record, name string) gjson.Result {
	return gjson.Get(r.Attributes, gjson.Escape(strings.TrimPrefix(name, attr.Prefix)))
}

// bareUsage returns a model span that bills what the record does. Its parent is unknown, so an agent's total may adopt it.
func bareUsage(r *record.Record, position int) facts.Span {
	s := facts.Span{
		ID: r.SpanID, Role: facts.Model, Provider: field(r, attr.UsageProvider).Str, Model: field(r, attr.UsageModel).Str,
		Name: field(r, attr.UsageAgent).Str, ResponseID: field(r, attr.UsageResponseID).Str,
	}
	// Equal counts at equal times would read as one request.
	s.Parent, s.Start, s.End = pcommon.SpanID{0: 0xff}, r.Time, r.Time+pcommon.Timestamp(position)
	for c, name := range attr.Billable {
		s.Usage[c] = max(0, field(r, name).Int())
	}
	s.Arrived = s.Shape
	return s
}

// bareCalls returns the calls of the records that no other supersedes.
func bareCalls(records []*record.Record) (calls []*Call) {
	type place struct{ span, name, id string }
	superseded, seen := map[place]int{}, map[string]bool{}
	var distinct []*record.Record
	for _, r := range records {
		if !seen[r.ID] {
			seen[r.ID], distinct = true, append(distinct, r)
			if span := field(r, attr.CallSupersedes).Str; span != "" {
				superseded[place{span, field(r, attr.CallName).Str, field(r, attr.CallID).Str}]++
			}
		}
	}
	for _, r := range distinct {
		c := &Call{
			Origin: originOf(r), ID: field(r, attr.CallID).Str, Name: field(r, attr.CallName).Str,
			Outcome: facts.ParseOutcome(field(r, attr.CallOutcome).Str), Failed: field(r, attr.CallFailed).Bool(),
			Attempts: int(field(r, attr.CallAttempts).Int()), requested: field(r, attr.CallRequestedBy).Exists(),
		}
		// The later record lacks the id if several requests fit its span.
		at := place{r.SpanID.String(), c.Name, c.ID}
		if superseded[at] == 0 {
			at.id = ""
		}
		if superseded[at] > 0 {
			superseded[at]--
			continue
		}
		c.setTimes(r.Time, r.Time)
		c.witnesses, c.open = spanWitness, c.Outcome == facts.Unresolved
		calls = append(calls, c)
	}
	return calls
}
