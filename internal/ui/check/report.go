// Package check says what a stream of traces holds: as JSON, as text, as a
// page, or for one trace at length.
package check

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/hex"
	"encoding/json"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// Report is the result of a check. Its JSON names are API.
type Report struct {
	Summary  Summary  `json:"summary"`
	Services []*Group `json:"services"`
	// By names the attributes that Groups are values of, joined with commas.
	By     string   `json:"by,omitempty"`
	Groups []*Group `json:"groups,omitempty"`
	// Unread lists what looks like GenAI work and is in no total.
	Unread []*Unread `json:"unread"`
	// Unpriced lists what is in no cost. It is nil without prices.
	Unpriced []Unpriced `json:"unpriced,omitzero"`
	Traces   []Trace    `json:"traces"`

	by grouping
}

// Totals add up some spans.
type Totals struct {
	Traces int `json:"traces"`
	Spans  int `json:"spans"`
	Calls  int `json:"calls"`
	// The tokens counted once. The last three are subsets.
	InputTokens      int64 `json:"input_tokens"`
	OutputTokens     int64 `json:"output_tokens"`
	CacheReadTokens  int64 `json:"cache_read_tokens"`
	CacheWriteTokens int64 `json:"cache_write_tokens"`
	ReasoningTokens  int64 `json:"reasoning_tokens"`
	// The tokens that a sum over all spans gives.
	PlainInputTokens  int64 `json:"plain_input_tokens"`
	PlainOutputTokens int64 `json:"plain_output_tokens"`
	// UsageMissing counts the model calls, and the runs without any, whose tokens nothing records.
	UsageMissing int `json:"usage_missing"`
	// UsageUncertain counts the bills that may be wrong.
	UsageUncertain int `json:"usage_uncertain"`
	// Errors and Warnings count the findings that remain.
	Errors   int `json:"errors"`
	Warnings int `json:"warnings"`
	*Costs
}

// Summary adds up the whole stream.
type Summary struct {
	Totals
	RedeliveredSpans int `json:"redelivered_spans"`
	// RepeatedRequests counts the model calls that bill in one trace and, as far as their counts, ids and times show, in another too.
	RepeatedRequests int                   `json:"repeated_requests"`
	Verdicts         map[judge.Verdict]int `json:"verdicts"`
}

// Group adds up the spans of one service, or with the same values of some attributes.
type Group struct {
	// Name is Values, joined with commas. It is empty for spans without a service.
	Name string `json:"name"`
	// Values has a value for each attribute, which is empty for spans without one.
	Values []string `json:"values,omitempty"`
	Totals
	lastTrace int
}

// Trace is one trace's result.
type Trace struct {
	TraceID      string        `json:"trace_id"`
	Verdict      judge.Verdict `json:"verdict"`
	Name         string        `json:"name"`
	Service      string        `json:"service"`
	Start        time.Time     `json:"start"`
	Spans        int           `json:"spans"`
	InputTokens  int64         `json:"input_tokens"`
	OutputTokens int64         `json:"output_tokens"`
	Calls        []Call        `json:"calls"`
	Findings     []Finding     `json:"findings"`
	// RepeatedRequests and UnreadSpans are this trace's share of the report's.
	RepeatedRequests int `json:"repeated_requests,omitempty"`
	UnreadSpans      int `json:"unread_spans,omitempty"`
	*Costs

	// detail is set if the page lists the trace.
	detail *detail
}

// Call is one tool call.
type Call struct {
	ID          string `json:"id"`
	Name        string `json:"name"`
	Outcome     string `json:"outcome"`
	Failed      bool   `json:"failed"`
	Attempts    int    `json:"attempts"`
	RequestedBy string `json:"requested_by,omitempty"`
}

// Finding is one fault.
type Finding struct {
	Rule     string      `json:"rule"`
	Level    rules.Level `json:"level"`
	Repaired bool        `json:"repaired"`
	SpanID   string      `json:"span_id"`
	Service  string      `json:"service"`
	Message  string      `json:"message"`
}

// noVerdict is the verdict of a trace with no GenAI span.
const noVerdict judge.Verdict = "none"

// verdicts are in the order in which reports list them, the worst first.
var verdicts = []judge.Verdict{judge.Violated, judge.Repaired, judge.Undecided, judge.Warned, judge.Clean, noVerdict}

// Check judges every trace. With forPage, it also keeps what WriteHTML needs.
func (s *Stream) Check(forPage bool) *Report {
	r := &Report{By: strings.Join(s.by, ","), by: s.by, Summary: Summary{Verdicts: map[judge.Verdict]int{}}, Traces: make([]Trace, 0, len(s.traces))}
	all, services, groups := tally{}, tally{}, tally{}
	unread, unpriced, billed := unreadByScope{}, unpricedModels{}, billedCalls{}
	page := detailer{by: s.by, spareRows: maxPageRows}
	for t := range s.evaluations {
		number := len(r.Traces) + 1
		billed.add(t.Trace, len(r.Traces))
		all.add(t, number, func(*facts.Span) string { return "" })
		services.add(t, number, func(span *facts.Span) string { return span.Service })
		if len(s.by) > 0 {
			s.by.inherit(t.Nodes)
			groups.add(t, number, func(span *facts.Span) string { return span.Group })
		}
		described, unreadSpans := describe(t), t.UnreadSpans()
		described.UnreadSpans = len(unreadSpans)
		unread.add(unreadSpans)
		unpriced.add(t.quotes)
		if r.Summary.Verdicts[described.Verdict]++; t.HasGenAI {
			r.Summary.RedeliveredSpans += len(t.Copies)
		}
		if forPage && (t.HasGenAI || len(unreadSpans) > 0) {
			described.detail = page.detail(t)
		}
		r.Traces = append(r.Traces, described)
	}
	s.by.name(groups)
	r.Summary.Totals, r.Services, r.Groups = all.group("", 0).Totals, services.sorted(), groups.sorted()
	r.Summary.RepeatedRequests = billed.markRepeated(r.Traces)
	r.Unread = unread.sorted()
	if s.Prices != nil {
		r.Unpriced, r.Summary.Costs = unpriced.sorted(), cmp.Or(r.Summary.Costs, &Costs{})
	}
	return r
}

func describe(t judged) Trace {
	first := &t.spans[0]
	if len(t.Nodes) > 0 {
		first = t.Nodes[max(0, slices.IndexFunc(t.Nodes, (*model.Node).IsGenAI))].Span
	}
	d := Trace{
		TraceID: hex.EncodeToString(t.ID[:]), Verdict: cmp.Or(t.Verdict, noVerdict), Name: first.Label, Service: first.Service,
		Spans: len(t.Nodes) + len(t.Added), Calls: make([]Call, len(t.Calls)), Findings: make([]Finding, len(t.Findings)),
	}
	start := first.Start
	for _, n := range t.Nodes {
		start, d.InputTokens, d.OutputTokens = min(start, n.Start), d.InputTokens+n.Bill[usage.Input], d.OutputTokens+n.Bill[usage.Output]
	}
	if d.Start = start.AsTime(); t.isPriced {
		d.Costs = &Costs{}
	}
	for _, q := range t.quotes {
		d.addQuote(q)
	}
	for i, c := range t.Calls {
		d.Calls[i] = Call{ID: c.ID, Name: c.Name, Outcome: c.Outcome.String(), Failed: c.Failed, Attempts: len(c.Attempts)}
		if c.Request != nil {
			d.Calls[i].RequestedBy = c.Request.Span.ID.String()
		}
	}
	for i, f := range t.Findings {
		d.Findings[i] = Finding{f.Rule.Name, f.Rule.Level, f.Repaired, f.Node.ID.String(), f.Node.Service, f.Message()}
	}
	return d
}

// WriteJSON writes the report with one trace on each line, so that a large one is never held twice.
func (r *Report) WriteJSON(w io.Writer) error {
	head := *r
	head.Traces = []Trace{}
	encoded, err := json.MarshalIndent(head, "", "  ")
	if err != nil {
		return err
	}
	out := bufio.NewWriter(w)
	out.Write(bytes.TrimSuffix(encoded, []byte("]\n}")))
	separator := "\n    "
	for i := range r.Traces {
		if encoded, err = json.Marshal(&r.Traces[i]); err != nil {
			return err
		}
		out.WriteString(separator)
		out.Write(encoded)
		separator = ",\n    "
	}
	out.WriteString("\n  ]\n}\n")
	return out.Flush()
}
