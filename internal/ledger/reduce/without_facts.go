package reduce

import (
	"math"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// A span's facts may be missing: a filter removed them, or a transform cut them short.
// Its usage and call records are then all that is known of it.

// readSummary takes a usage or call record. The first of spans are those that have facts.
func (t *Trace) readSummary(r *record.Record, withFacts int) {
	found := false
	for _, i := range t.find(r.SpanID, r.Time) {
		if s := &t.spans[i]; i < withFacts && s.Start <= r.Time+clockNoise && r.Time <= max(s.Start, s.End)+nearWindow || i < withFacts && !record.IsRealTime(s.End) {
			source := *t.sources[i]
			source.Dimensions = r.Dimensions
			t.sources[i], found = &source, true
		}
	}
	switch {
	case found || withFacts > 0 && r.Attribute(attr.Synthetic).Bool():
	case r.Event == record.CallEvent:
		t.unrebuilt = append(t.unrebuilt, r)
	default:
		t.addUsage(r)
	}
}

// addUsage adds a model span that bills what the record does. Its parent is unknown, so an agent's total may adopt it.
func (t *Trace) addUsage(r *record.Record) {
	s := facts.Span{
		ID: r.SpanID, Role: facts.Model,
		Provider: r.Attribute(attr.UsageProvider).Str, Model: r.Attribute(attr.UsageModel).Str,
		Name: r.Attribute(attr.UsageAgent).Str, ResponseID: r.Attribute(attr.UsageResponseID).Str,
	}
	// Equal counts at equal times would read as one request.
	s.Parent, s.Start = pcommon.SpanID{0: 0xff}, r.Time-min(r.Time, pcommon.Timestamp(time.Millisecond))
	s.End = r.Time + pcommon.Timestamp(len(t.spans))
	var counts usage.Counts
	for unit := range usage.Units {
		name := attr.BillableUnit + unit.String()
		if unit <= usage.Reasoning {
			name = attr.Billable[unit]
		}
		if count := r.Attribute(name).Float() * float64(unit.Scale()); count >= 0 && count <= usage.MaxCount {
			counts[unit] = int64(math.Round(count))
		} else {
			s.BadCount = name
		}
	}
	used := counts.Usage()
	s.Usage, s.Detail = used.Tokens, used.Detail
	s.Arrived = s.Shape
	// A span that only stated dimensions is this one.
	for _, i := range t.find(r.SpanID, r.Time) {
		if stating := &t.spans[i]; t.sources[i].Event == record.DimensionsEvent {
			s.Inherited = stating.Inherited
			*stating, t.sources[i] = s, r
			return
		}
	}
	t.add(s, r)
}

// unrebuiltCalls returns the calls of the records that no other supersedes.
func (t *Trace) unrebuiltCalls() (calls []*Call) {
	type place struct{ span, name, id string }
	superseded := map[place]int{}
	distinct := slices.CompactFunc(t.unrebuilt, func(a, b *record.Record) bool { return a.ID == b.ID })
	for _, r := range distinct {
		if span := r.Attribute(attr.CallSupersedes).Str; span != "" {
			superseded[place{span, r.Attribute(attr.CallName).Str, r.Attribute(attr.CallID).Str}]++
		}
	}
	for _, r := range distinct {
		c := &Call{
			Origin: t.recordOrigin(r), CallID: r.Attribute(attr.CallID).Str, Name: r.Attribute(attr.CallName).Str,
			Outcome: facts.ParseOutcome(r.Attribute(attr.CallOutcome).Str), Failed: r.Attribute(attr.CallFailed).Bool(),
			Attempts: int(r.Attribute(attr.CallAttempts).Int()), requested: r.Attribute(attr.CallRequestedBy).Exists(),
			DecidedBy: facts.ParseDecider(r.Attribute(attr.CallDecidedBy).Str), MCPServer: r.Attribute(attr.CallMCPServer).Str,
		}
		// The later record lacks the id if several requests fit its span.
		at := place{r.SpanID.String(), c.Name, c.CallID}
		if superseded[at] == 0 {
			at.id = ""
		}
		if superseded[at] > 0 {
			superseded[at]--
			continue
		}
		c.ID, c.sources = idOf(c.ID, r.ID), spanSources
		c.open = c.Outcome == facts.Unresolved
		calls = append(calls, c)
	}
	return calls
}
