package page

import (
	"bufio"
	"cmp"
	"fmt"
	"html/template"
	"io"
	"net/url"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/check"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

// These bound a report, whatever its input. Its totals count everything.
const (
	maxTraces = 1000
	maxCalls  = 2000
	maxGroups = 500
	maxSpans  = 10_000
)

// Report is one file that needs no network. Its script only hides, shows and sorts what is there.
type Report struct {
	Subtitle string
	Cards    []Card
	Notices  []Notice
	Form     *Form
	// Lists can be filtered. Tables are about the whole input.
	Lists, Tables []*Table
	Runs          []*Run

	drawn     map[string]*check.Detail
	hasPrices bool
}

// NewReport lays out a report, with the traces and the calls that matter most.
func NewReport(checker *check.Checker, of *check.Report) *Report {
	listed := slices.DeleteFunc(slices.Clone(of.Traces), func(t *check.Trace) bool { return t.TraceID == "" })
	slices.SortStableFunc(listed, compareTraces)
	allTraces := len(listed)
	listed = listed[:min(allTraces, maxTraces)]
	room := maxSpans
	r := &Report{hasPrices: of.Bill.HasPrices()}
	r.drawn = checker.Details(slices.DeleteFunc(slices.Clone(listed), func(t *check.Trace) bool {
		size := t.Spans + len(t.Findings)
		if size > room {
			return true
		}
		room -= size
		return false
	}))
	for _, t := range listed {
		if d := r.drawn[t.TraceID]; d != nil {
			r.Runs = append(r.Runs, NewRun(d))
		}
	}
	calls := r.calls(of)
	r.Lists = []*Table{r.traces(listed), calls}
	r.Tables = slices.DeleteFunc([]*Table{groups(of), services(of), findings(of), unread(of)}, func(t *Table) bool { return len(t.Rows) == 0 })
	r.summarize(of)
	if len(r.drawn) < len(listed) || len(listed) < allTraces || len(calls.Rows) < of.Summary.Calls {
		r.Notices = append(r.Notices, Say("info", "This is a large input", fmt.Sprintf(
			"The totals count everything. The lists have the %s of %s traces and the %s of %s calls that matter most, and %s traces can be opened. "+
				"For all of them, run `agentcontract serve` on the same input, or `agentcontract explain --trace ID`.",
			display.Number(len(listed)), display.Number(allTraces), display.Number(len(calls.Rows)), display.Number(of.Summary.Calls), display.Number(len(r.drawn)))))
	}
	r.Form = filters(r.Lists)
	return r
}

// compareTraces puts the worst first, then those with doubts or calls that did not succeed, then the costliest.
func compareTraces(a, b *check.Trace) int {
	rank := func(t *check.Trace) int {
		rank := 2 * slices.Index(check.Verdicts, t.Verdict)
		if t.DoubtfulRequests == 0 && t.UnreadSpans == 0 && !slices.ContainsFunc(t.Calls, isNotable) {
			rank++
		}
		return rank
	}
	return cmp.Or(rank(a)-rank(b), b.Dollars().Cmp(a.Dollars()), cmp.Compare(b.InputTokens+b.OutputTokens, a.InputTokens+a.OutputTokens))
}

func isNotable(c *query.Call) bool {
	return c.Outcome != "executed" || c.Failed || c.Doubtful || len(c.Findings) > 0
}

// filter returns the link to a list with one value chosen.
func filter(list, name, value string) string {
	return "#" + url.Values{"list": {list}, name: {value}}.Encode()
}

func (r *Report) summarize(of *check.Report) {
	s := &of.Summary
	r.Subtitle = display.Plural(s.Traces, "trace") + ", " + display.Plural(s.Spans, "span")
	r.Cards = TotalCards(&s.Totals, of.Bill.HasPrices(), filter("traces", "doubt", "unpriced"), filter("traces", "doubt", "any"))
	r.Cards[2].Notes = append(r.Cards[2].Notes, Link{Text: "a plain sum gives " + display.Number(s.PlainInputTokens+s.PlainOutputTokens)})
	if !of.Bill.HasPrices() {
		r.Cards[0].Notes = []Link{{Text: "add --prices FILE"}}
	}
	traces := Card{Title: "Traces", Value: display.Number(s.Traces)}
	for _, verdict := range check.Verdicts {
		if count := s.Verdicts[verdict]; count > 0 {
			traces.Notes = append(traces.Notes, Link{Text: display.Number(count) + " " + verdictText(verdict), Href: filter("traces", "verdict", verdictText(verdict))})
		}
	}
	calls := Card{Title: "Tool calls", Value: display.Number(s.Calls)}
	for _, outcome := range query.Outcomes {
		if count := of.Outcomes[outcome]; count > 0 {
			calls.Notes = append(calls.Notes, Link{Text: display.Number(count) + " " + outcome, Href: filter("calls", "outcome", outcome)})
		}
	}
	r.Cards = append(r.Cards, traces, calls)
	if !of.IsChecked {
		r.Notices = append(r.Notices, Say("warning", "Nothing was checked",
			"No span is an agent, a model call or a tool in a known dialect, so this is not a pass. See that the agent's GenAI instrumentation is on.",
			"To fail a build on such input, add `--fail-on unchecked`."))
	}
	r.Notices = slices.Concat(r.Notices,
		CaveatNotices(of.Caveats, func(reason string) string { return filter("traces", "doubt", reason) }),
		UnpricedNotices(of.Unpriced, func(query.Unpriced) string { return filter("traces", "doubt", "unpriced") }))
}

func verdictText(verdict judge.Verdict) string {
	if verdict == check.NoVerdict {
		return "not checked"
	}
	return string(verdict)
}

// Policy returns the file's content security policy.
func (*Report) Policy() string { return Policy + "; form-action 'none'; script-src " + hashOf(script) }

// Style returns the style sheet.
func (*Report) Style() template.CSS { return template.CSS(style) }

// Script returns the script.
func (*Report) Script() template.JS { return template.JS(script) }

// Write writes the report, with what a gate has decided.
func (r *Report) Write(w io.Writer, decided []string) error {
	if len(decided) > 0 {
		r.Notices = slices.Insert(r.Notices, 0, Say("info", "The gate", decided...))
	}
	out := bufio.NewWriter(w)
	return cmp.Or(templates.ExecuteTemplate(out, "report.html", r), out.Flush())
}
