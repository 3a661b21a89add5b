package check

import (
	"maps"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

// detail is what the page knows of a trace beyond the JSON report. It is no API.
type detail struct {
	// Shares divide the trace's totals by service and group, so that the page can add up what a filter leaves.
	Shares   []share       `json:"shares"`
	Calls    []pageCall    `json:"calls"`
	Findings []pageFinding `json:"findings"`
	// Incomplete is what makes a trace undecided, which an error would hide.
	Incomplete bool `json:"incomplete,omitempty"`
	// A trace that is not drawn has SpanNames, to be found by.
	Waterfalls *Waterfalls `json:"waterfalls,omitempty"`
	SpanNames  []string    `json:"span_names,omitempty"`
}

type share struct {
	Service string   `json:"service"`
	Values  []string `json:"values,omitempty"`
	Totals
}

type pageCall struct {
	Name     string `json:"name"`
	ID       string `json:"id"`
	Outcome  string `json:"outcome"`
	Failed   bool   `json:"failed,omitempty"`
	Attempts int    `json:"attempts"`
	// SpanID is the call's first span or, if it has none, the one that requested it. Start is that span's, in Unix milliseconds.
	SpanID string `json:"span_id"`
	Start  int64  `json:"start"`
	Share  int    `json:"share"`
}

type pageFinding struct {
	Rule     string      `json:"rule"`
	Level    rules.Level `json:"level"`
	Repaired bool        `json:"repaired,omitempty"`
	Facts    string      `json:"facts"`
	SpanID   string      `json:"span_id"`
	Share    int         `json:"share"`
}

// maxPageRows bounds the spans that are drawn of traces without findings, which would else make up most of a large page.
const maxPageRows = 200_000

type detailer struct {
	by        grouping
	spareRows int
}

// detail repairs the evaluation.
func (p *detailer) detail(t judged) *detail {
	d := &detail{Calls: make([]pageCall, len(t.Calls)), Findings: make([]pageFinding, len(t.Findings))}
	d.Incomplete = t.Incomplete != 0 || t.Partial || slices.ContainsFunc(t.Nodes, func(n *model.Node) bool { return n.IsGenAI() && n.LacksAgent() })
	var shareOf func(*facts.Span) int
	d.Shares, shareOf = p.divide(t)
	for i, c := range t.Calls {
		n := c.Subject()
		d.Calls[i] = pageCall{c.Name, c.ID, c.Outcome.String(), c.Failed, len(c.Attempts), n.ID.String(), n.Start.AsTime().UnixMilli(), shareOf(n.Span)}
	}
	for i, f := range t.Findings {
		d.Findings[i] = pageFinding{f.Rule.Name, f.Rule.Level, f.Repaired, f.Facts, f.Node.ID.String(), shareOf(f.Node.Span)}
	}
	switch {
	case len(t.Findings) > 0:
		d.Waterfalls = drawWaterfalls(t.Evaluation)
		d.Waterfalls.drawRepair(t.Evaluation)
	case len(t.Nodes) <= p.spareRows:
		d.Waterfalls, p.spareRows = drawWaterfalls(t.Evaluation), p.spareRows-len(t.Nodes)
	default:
		for _, n := range t.Nodes {
			d.SpanNames = append(d.SpanNames, display.Shorten(n.Label))
		}
		slices.Sort(d.SpanNames)
		d.SpanNames = slices.Compact(d.SpanNames)
	}
	return d
}

// divide returns the trace's shares, and a function that says which of them a span is in.
func (p *detailer) divide(t judged) ([]share, func(*facts.Span) int) {
	keyOf := func(span *facts.Span) string { return string(appendValue(nil, span.Service)) + span.Group }
	totals := tally{}
	totals.add(t, 1, keyOf)
	keys := slices.Sorted(maps.Keys(totals))
	shares := make([]share, len(keys))
	for i, key := range keys {
		service, group := cutValue(key)
		shares[i] = share{service, p.by.values(group), totals[key].Totals}
	}
	return shares, func(span *facts.Span) int {
		i, _ := slices.BinarySearch(keys, keyOf(span))
		return i
	}
}
