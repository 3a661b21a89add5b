// Package check says what is wrong with traces: in a report on all of them, or for one at length.
// Its totals and its calls are those of the query.
package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
)

// Report is the result of a check. Its JSON names are API.
type Report struct {
	Summary  Summary    `json:"summary"`
	Services []*Service `json:"services"`
	// Groups are the rows of the bill.
	Groups []*Group `json:"groups,omitzero"`
	// Unread lists what looks like GenAI work and is in no total.
	Unread        []*Unread        `json:"unread"`
	Unpriced      []query.Unpriced `json:"unpriced"`
	query.Caveats `json:",inline"`

	// Traces are in order of start. They are written one at a time.
	Traces []*Trace    `json:"-"`
	Bill   *query.Bill `json:"-"`
	// Outcomes counts the calls that have each.
	Outcomes map[string]int `json:"-"`
	// IsChecked is false if no span is an agent, a model call or a tool in a known dialect.
	IsChecked bool `json:"-"`
}

// Counts are what judging some spans has found.
type Counts struct {
	Traces int `json:"traces"`
	Spans  int `json:"spans"`
	Calls  int `json:"calls"`
	// The tokens that a sum over all spans gives.
	PlainInputTokens  int64 `json:"plain_input_tokens"`
	PlainOutputTokens int64 `json:"plain_output_tokens"`
	// Errors and Warnings count the findings that remain.
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`

	// lastRun is the number of the last trace that was counted.
	lastRun int
}

// Summary is about all that was selected.
type Summary struct {
	query.Totals     `json:",inline"`
	Counts           `json:",inline"`
	RedeliveredSpans int                   `json:"redelivered_spans"`
	Verdicts         map[judge.Verdict]int `json:"verdicts"`
}

// Service is about one service. Its name is empty for spans that have none.
type Service struct {
	Name         string `json:"name"`
	query.Totals `json:",inline"`
	Counts       `json:",inline"`
}

// Group is a row of the bill, with the counts of the spans that have its values.
type Group struct {
	*query.Row `json:",inline"`
	Counts     `json:",inline"`
}

// Trace is one trace's result. The one with no id has the requests and calls that only logs show.
type Trace struct {
	TraceID      string        `json:"trace_id"`
	Verdict      judge.Verdict `json:"verdict"`
	Name         string        `json:"name"`
	Service      string        `json:"service"`
	Start        time.Time     `json:"start"`
	Spans        int           `json:"spans"`
	query.Totals `json:",inline"`
	Calls        []*query.Call `json:"calls"`
	Findings     []Finding     `json:"findings"`
	UnreadSpans  int           `json:"unread_spans,omitzero"`
	// AuditDoubts are those about its calls, and about calls that it does not list.
	AuditDoubts doubt.Set `json:"-"`
}

// Finding is one fault.
type Finding struct {
	Rule     string      `json:"rule"`
	Level    rules.Level `json:"level"`
	Repaired bool        `json:"repaired"`
	SpanID   string      `json:"span_id"`
	Service  string      `json:"service"`
	Message  string      `json:"message"`
	// Facts is the message without the fix.
	Facts string `json:"-"`
}

// NoVerdict is the verdict of a trace with no GenAI span.
const NoVerdict judge.Verdict = "none"

// Verdicts are in the order in which reports list them, the worst first.
var Verdicts = []judge.Verdict{judge.Violated, judge.Repaired, judge.Undecided, judge.Warned, judge.Clean, NoVerdict}

// reporter makes a report.
type reporter struct {
	*Checker
	Report
	services map[string]*Service
	groups   map[string]*Counts
	traces   map[string]*Trace
	unread   unreadByScope
}

// Check judges every trace that the query selects.
func (c *Checker) Check() *Report {
	r := reporter{Checker: c, services: map[string]*Service{}, groups: map[string]*Counts{}, traces: map[string]*Trace{}, unread: unreadByScope{}}
	r.Summary.Verdicts, r.Outcomes = map[judge.Verdict]int{}, map[string]int{}
	for run := range c.runs(c.Query.Selection()) {
		r.addRun(run)
	}
	r.addCalls()
	r.addBills()
	r.Unread = r.unread.sorted()
	r.Services = slices.SortedFunc(maps.Values(r.services), func(a, b *Service) int {
		return cmp.Or(cmp.Compare(b.Errors, a.Errors), cmp.Compare(b.InputTokens+b.OutputTokens, a.InputTokens+a.OutputTokens), cmp.Compare(a.Name, b.Name))
	})
	slices.SortStableFunc(r.Traces, func(a, b *Trace) int { return cmp.Or(a.Start.Compare(b.Start), cmp.Compare(a.TraceID, b.TraceID)) })
	return new(r.Report)
}

func (r *reporter) service(name string) *Service {
	if r.services[name] == nil {
		r.services[name] = &Service{Name: name}
	}
	return r.services[name]
}

func (r *reporter) group(values []string) *Counts {
	key := strings.Join(values, "\x00")
	if r.groups[key] == nil {
		r.groups[key] = &Counts{}
	}
	return r.groups[key]
}

// trace returns the entry for a request or a call, which needs one even if no span of its trace is there.
func (r *reporter) trace(id, service string, at time.Time) *Trace {
	if r.traces[id] == nil {
		r.traces[id] = &Trace{TraceID: id, Verdict: NoVerdict, Service: service, Start: at}
		r.Traces = append(r.Traces, r.traces[id])
	}
	return r.traces[id]
}

func (r *reporter) addRun(run *run) {
	includes := func(s *facts.Span) bool { return !r.Query.IsNarrowed() || r.Query.Selects(run.origin(s)) }
	t := run.describe(includes)
	if t == nil {
		return
	}
	r.Traces, r.traces[t.TraceID] = append(r.Traces, t), cmp.Or(r.traces[t.TraceID], t)
	r.Summary.Verdicts[t.Verdict]++
	r.IsChecked = r.IsChecked || run.isRead()

	count := func(s *facts.Span, add func(*Counts)) {
		if !includes(s) {
			return
		}
		all := []*Counts{&r.Summary.Counts, &r.service(s.Service).Counts}
		if len(r.Query.By) > 0 {
			all = append(all, r.group(r.Query.ValuesOf(run.origin(s))))
		}
		for _, c := range all {
			if add(c); c.lastRun != len(r.Traces) {
				c.lastRun, c.Traces = len(r.Traces), c.Traces+1
			}
		}
	}
	for i := range run.spans {
		s := &run.spans[i]
		count(s, func(c *Counts) {
			c.Spans++
			c.PlainInputTokens += s.Arrived.Usage[usage.Input]
			c.PlainOutputTokens += s.Arrived.Usage[usage.Output]
		})
	}
	for _, i := range run.Copies {
		if run.HasGenAI && includes(&run.spans[i]) {
			r.Summary.RedeliveredSpans++
			count(&run.spans[i], func(c *Counts) { c.Spans-- })
		}
	}
	for _, f := range run.Findings {
		count(f.Node.Span, func(c *Counts) { c.addFinding(&f) })
	}
	for _, n := range run.Unread {
		if includes(n.Span) {
			r.unread.add(n.Span)
		}
	}
}

func (c *Counts) addFinding(f *rules.Finding) {
	switch {
	case f.Repaired:
	case f.Rule.Level == rules.Error:
		c.Errors++
	default:
		c.Warnings++
	}
}

func (r *reporter) addCalls() {
	audit := r.Query.Audit(r.View)
	r.Caveats = audit.Caveats
	for call := range audit.Calls {
		t := r.trace(call.TraceID, call.Service, call.Time)
		t.Calls = append(t.Calls, call)
		r.Summary.Calls++
		r.service(call.Service).Calls++
		r.group(call.Values(r.Query.By)).Calls++
		r.Outcomes[call.Outcome]++
	}
	for d := range audit.Doubtful {
		if t := r.traces[d.TraceID]; t != nil {
			t.AuditDoubts |= d.Doubts
		}
	}
}

func (r *reporter) addBills() {
	for _, row := range r.Query.Grouped(query.Trace).Bill(r.View).Rows {
		r.trace(row.By.Values[0], row.First.Service, row.First.Time.AsTime()).Totals = row.Totals
	}
	for _, row := range r.Query.Grouped(query.Service).Bill(r.View).Rows {
		r.service(row.By.Values[0]).Totals = row.Totals
	}
	r.Bill = r.Query.Bill(r.View)
	r.Summary.Totals, r.Unpriced, r.Caveats = r.Bill.Total, r.Bill.Unpriced, r.Bill.With(r.Caveats)
	for _, row := range r.Bill.Rows {
		r.Groups = append(r.Groups, &Group{row, *r.group(row.By.Values)})
	}
}
