package check

import (
	"cmp"
	"encoding/hex"
	"iter"
	"slices"
	"strings"
	"sync"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// run is one trace, judged.
type run struct {
	*judge.Evaluation
	// spans includes redelivered copies.
	spans []facts.Span
	// rebuilt returns the trace as the ledger sees it.
	rebuilt func() *reduce.Trace
	// isRecorded is set if the findings are those that a processor wrote in the ledger.
	isRecorded bool
}

// Checker judges the traces of a view, and sets beside each what the query answers. Each goroutine needs its own.
type Checker struct {
	View   *settle.View
	Query  *query.Query
	Policy *judge.Policy

	rebuilder reduce.Rebuilder
}

// runs yields the traces that may be in the selection. Each is valid until the next.
func (c *Checker) runs(sel sqlstore.Selection) iter.Seq[*run] {
	return func(yield func(*run) bool) {
		for records := range c.View.Traces(sel) {
			for r := range c.runsOf(records) {
				if !yield(r) {
					return
				}
			}
		}
	}
}

// runsOf judges the spans of trace files. For those that only a ledger has, the processor has done that.
func (c *Checker) runsOf(records []*record.Record) iter.Seq[*run] {
	return func(yield func(*run) bool) {
		if spans := reduce.FileSpans(records); len(spans) > 0 {
			yield(&run{Evaluation: c.Policy.Check(records[0].TraceID, spans), spans: spans, rebuilt: sync.OnceValue(func() *reduce.Trace {
				for t := range c.rebuilder.Traces(records) {
					return t
				}
				return nil
			})})
			return
		}
		if !slices.ContainsFunc(records, func(r *record.Record) bool { return !r.IsLogEvent() && r.Event != record.DimensionsEvent }) {
			return
		}
		for t := range c.rebuilder.Traces(records) {
			if len(t.Nodes) > 0 && !yield(recorded(t)) {
				return
			}
		}
	}
}

func recorded(t *reduce.Trace) *run {
	var findings []rules.Finding
	for _, f := range t.Findings() {
		// The rule may be one of a later release.
		rule := cmp.Or(rules.Named(f.Rule), &rules.Rule{Name: f.Rule, Level: rules.Level(f.Level)})
		n := cmp.Or(t.FindAt(f.SpanID, f.Time), t.Nodes[0])
		findings = append(findings, rules.Finding{Rule: rule, Node: n, Facts: strings.TrimSuffix(f.Message, "; "+rule.Fix), Repaired: f.Repaired})
	}
	slices.SortStableFunc(findings, func(a, b rules.Finding) int {
		return cmp.Or(slices.Index(rules.All, a.Rule)-slices.Index(rules.All, b.Rule), a.Node.Position()-b.Node.Position())
	})
	for _, n := range t.Nodes {
		n.Label = labelOf(n)
	}
	return &run{Evaluation: judge.Recorded(t.Trace, findings), spans: t.Spans(), rebuilt: func() *reduce.Trace { return t }, isRecorded: true}
}

// labelOf stands in for a span's name, which the ledger does not keep, since it may quote a prompt.
func labelOf(n *model.Node) string {
	switch n.Role {
	case facts.Model:
		return strings.TrimSpace("model " + n.Attribution().Model)
	case facts.Agent, facts.Tool:
		return strings.TrimSpace(kindOf(n) + " " + n.Name)
	case facts.Other:
		return strings.TrimSpace("span " + n.Service)
	}
	return "step"
}

func (r *run) origin(s *facts.Span) *reduce.Origin { return new(r.rebuilt().OriginOf(s)) }

// isRead reports whether any span is an agent, a model call or a tool in a known dialect.
func (r *run) isRead() bool { return slices.ContainsFunc(r.Nodes, (*model.Node).IsGenAI) }

// describe leaves out the totals and the calls, which the query gives.
func (r *run) describe(includes func(*facts.Span) bool) *Trace {
	t := &Trace{TraceID: hex.EncodeToString(r.ID[:]), Verdict: cmp.Or(r.Verdict, NoVerdict)}
	var first *model.Node
	for n := range r.All {
		if !includes(n.Span) {
			continue
		}
		if t.Spans++; first == nil || n.Start.AsTime().Before(t.Start) {
			t.Start = n.Start.AsTime()
		}
		if first == nil || !first.IsGenAI() && n.IsGenAI() {
			first = n
		}
	}
	if first == nil {
		return nil
	}
	t.Name, t.Service = first.Label, first.Service
	for _, f := range r.Findings {
		if includes(f.Node.Span) {
			t.Findings = append(t.Findings, Finding{f.Rule.Name, f.Rule.Level, f.Repaired, f.Node.ID.String(), f.Node.Service, f.Message(), f.Facts})
		}
	}
	for _, n := range r.Unread {
		if includes(n.Span) {
			t.UnreadSpans++
		}
	}
	return t
}
