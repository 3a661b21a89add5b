package check

import (
	"cmp"
	"errors"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/render"
)

// Explain writes one trace at length: the one whose id starts with the prefix, or with no prefix the first
// of the query's that has the worst verdict. Of a large trace it folds what has no bearing on a finding, unless all is set.
func (t *Terminal) Explain(c *Checker, prefix string, all bool) error {
	var choice string
	if prefix == "" {
		traces := slices.DeleteFunc(c.Check().Traces, func(trace *Trace) bool { return trace.TraceID == "" })
		if len(traces) == 0 {
			return errors.New("there is no trace to explain")
		}
		prefix = slices.MinFunc(traces, func(a, b *Trace) int { return slices.Index(Verdicts, a.Verdict) - slices.Index(Verdicts, b.Verdict) }).TraceID
		if len(traces) > 1 {
			choice = fmt.Sprintf("It is the first with the worst verdict, of %s. Choose another with --trace.", display.Plural(len(traces), "trace"))
		}
	}
	if err := c.withRun(prefix, func(r *run) { t.explain(r, c.detail(r, nil), choice, all) }); err != nil {
		return fmt.Errorf("--trace %q: %w", prefix, err)
	}
	return t.out.Flush()
}

func (t *Terminal) explain(r *run, d *Detail, choice string, all bool) {
	t.line("trace %s  %s  %s  %s  %s", t.paint(bold, d.TraceID), t.paint(styleOfVerdict(d.Verdict), string(d.Verdict)),
		display.Plural(len(d.Before), "span"), display.Escape(d.Service), d.Start.Format(time.RFC3339))
	if choice != "" {
		t.line("%s", choice)
	}
	if r.Incomplete != 0 && r.Partial {
		t.line("A collector cut it short (%s), so it is not blamed for what it lacks.", r.Incomplete)
	}
	if all {
		unfold(d.Before)
		unfold(d.After)
	}
	folded := foldedSpans(d.Before)
	if len(folded) > 0 {
		t.line("It is large, so spans and calls that lead to none of the first findings are folded. --all shows them.")
	}
	t.waterfall("As emitted", d.Before, d.Length)
	t.lifecycles(r.Evaluation, folded)
	t.laterOutcomes(r, d.Calls)
	t.arithmetic(r.Trace, folded)
	t.billed(d, folded)
	t.repairs(r, d.Findings)
	if d.After != nil {
		t.waterfall("After repair", d.After, d.Length)
	}
}

// laterOutcomes lists the calls of which another trace, or a log, says more than the trace does.
func (t *Terminal) laterOutcomes(r *run, calls []*query.Call) {
	type own struct{ span, outcome string }
	known := map[own]bool{}
	for _, c := range r.Calls {
		known[own{c.Subject().ID.String(), c.Outcome.String()}] = true
	}
	calls = slices.DeleteFunc(slices.Clone(calls), func(c *query.Call) bool {
		return known[own{c.SpanID, c.Outcome}] && c.AnswerTraceID == "" && c.DecidedBy == ""
	})
	if len(calls) > 0 {
		t.heading("Calls, with other traces and logs")
	}
	for _, c := range calls {
		where := ""
		if c.AnswerTraceID != "" {
			where = fmt.Sprintf(" (requested in trace %s, answered in %s)", c.TraceID, c.AnswerTraceID)
		}
		t.line("  %s  id=%s  %s%s", t.paint(bold, display.Name(render.Tool(c))), display.Name(c.ID), render.Outcome(c), where)
	}
}

// billed gives the trace's part of the bill, which other traces and logs may bear on.
func (t *Terminal) billed(d *Detail, folded map[string]bool) {
	t.heading("Billed, with other traces and logs")
	t.line("  %s, %s input and %s output tokens%s", display.Plural(d.Total.Requests, "request"),
		display.Number(d.Total.InputTokens), display.Number(d.Total.OutputTokens), costSuffix(d.Total.Cost))
	for _, row := range d.Requests {
		if !d.HasPrices || folded[row.SpanID] {
			continue
		}
		t.line("  %s [%s]%s", display.Name(row.Model), short(row.SpanID), costSuffix(row.Cost))
		for _, line := range row.Lines {
			t.line("    %s", render.LineText(line))
		}
	}
	t.lines("  ", render.Caveats(d.Caveats))
}

func costSuffix(cost *price.Amount) string {
	if cost == nil {
		return ""
	}
	return ", $" + cost.Padded(2)
}

// Duration writes a number of milliseconds.
func Duration(milliseconds float64) string {
	if milliseconds >= 10_000 {
		return fmt.Sprintf("%.1fs", milliseconds/1000)
	}
	return fmt.Sprintf("%.0fms", milliseconds)
}

const shortDigits = 6

// short keeps the end of an id, which differs even where ids are counted up.
func short(id string) string {
	return cmp.Or(id[max(0, len(id)-shortDigits):], strings.Repeat("0", shortDigits))
}

func mention(n *model.Node) string {
	return display.Escape(n.Label) + " [" + short(n.ID.String()) + "]"
}

func (t *Terminal) lifecycles(trace *judge.Evaluation, folded map[string]bool) {
	if len(trace.Calls) == 0 {
		return
	}
	t.heading("Calls")
	origin, _ := extent(trace.Nodes, func(*facts.Span) bool { return true })
	at := func(moment pcommon.Timestamp) string { return Duration(milliseconds(origin, moment)) }
	atFault, more := map[*model.Call]bool{}, 0
	for _, f := range trace.Findings {
		atFault[f.Call] = true
	}
	for _, c := range trace.Calls {
		if c.Outcome == facts.Executed && !c.Failed && !atFault[c] && folded[c.Subject().ID.String()] {
			more++
			continue
		}
		t.line("  %s  id=%s", t.paint(bold, display.Name(c.Name)), display.Name(c.ID))
		if c.Request != nil {
			t.line("    requested  by %s", mention(c.Request.Span))
		} else {
			t.line("    requested  by no model call that is visible here")
		}
		for i, attempt := range c.Attempts {
			n, result := attempt.Head(), "succeeded"
			if attempt.Failed {
				result = "failed"
			}
			t.line("    attempt %d  %s from %s to %s, %s", i+1, mention(n), at(n.Start), at(n.End), result)
		}
		t.line("    outcome    %s%s", c.Outcome, evidence(c))
	}
	if more > 0 {
		t.line("  … %s that succeeded", display.Plural(more, "more call"))
	}
}

func evidence(c *model.Call) string {
	switch {
	case c.Failed:
		return ", and its last attempt failed"
	case len(c.Executions) > 0:
		return ""
	case c.Outcome == facts.Executed:
		return ": no tool span, but its result or its sub-agent is in the trace"
	case c.Paused:
		return ": no span, and it awaits approval"
	case c.Outcome == facts.Expired:
		return ": no span, and its agent failed"
	case c.Outcome == facts.Unknown:
		return ": no span, and its agent went on to another model call"
	case c.Outcome == facts.Unresolved:
		return ": no span, and nothing shows what became of it"
	}
	return ": no span, but the framework says so"
}

func (t *Terminal) arithmetic(trace *model.Trace, folded map[string]bool) {
	var reported, billed, moreReported, moreBilled usage.Tokens
	more := 0
	const columns = "  %15s  %15s  %s"
	t.heading("Tokens (input/output)")
	t.line("%s", t.paint(dim, fmt.Sprintf(columns, "reports", "bills", "span")))
	for _, n := range trace.Nodes {
		if m := n.ModelCall; n.Usage.Any() || m != nil && m.UsageMissing && n == m.Spans[0] {
			reported.Add(n.Usage)
			billed.Add(n.Bill)
			if !folded[n.ID.String()] {
				t.line(columns, inAndOut(n.Usage), inAndOut(n.Bill), mention(n)+": "+whyItBills(trace, n))
				continue
			}
			more++
			moreReported.Add(n.Usage)
			moreBilled.Add(n.Bill)
		}
	}
	if more > 0 {
		t.line(columns, inAndOut(moreReported), inAndOut(moreBilled), "… "+display.Plural(more, "more span"))
	}
	t.line("%s", t.paint(bold, fmt.Sprintf(columns, inAndOut(reported), inAndOut(billed), "plain sum, and counted once")))
}

func whyItBills(trace *model.Trace, n *model.Node) string {
	switch m := n.ModelCall; {
	case !n.Usage.Any():
		return "no span has its counts"
	case n.Bill[usage.Input] > n.Usage[usage.Input]:
		return "bills, with the tokens that its input leaves out"
	case n.Bill[usage.Output] > n.Usage[usage.Output]:
		return "bills, with the tokens that its output leaves out"
	case m != nil && n.Rollup != nil:
		return "reports a running total, and bills its own share"
	case m != nil && n.Bill.Any():
		return "is the model call"
	case m != nil:
		biller := m.Spans[max(0, slices.IndexFunc(m.Spans, func(other *model.Node) bool { return other.Bill.Any() }))]
		return "records the same request as " + mention(biller)
	case n.Bill.Any() && n.Subtree.Any():
		return "bills what the " + inAndOut(n.Subtree) + " beneath it do not explain"
	case n.Bill.Any():
		return "is the only record of these tokens"
	case n.Role == facts.Tool:
		return "copies the usage of a model call"
	case trace.Partial && !n.Subtree.Any():
		return "is a total in a trace cut short, whose model calls may have billed already"
	}
	return "is a total; the spans that it covers bill " + inAndOut(n.Subtree)
}

// repairs takes the run as it is after repair, and the findings as they were in the input.
func (t *Terminal) repairs(r *run, before []Finding) {
	after := r.Findings
	t.heading("Findings")
	if len(after) == 0 {
		t.line("  none")
	}
	for i, f := range after {
		t.line("  %s %s on %s", t.paint(styleOfLevel(f.Rule.Level), string(f.Rule.Level)), t.paint(bold, f.Rule.Name), mention(f.Node))
		t.line("    %s", display.Plain(f.Facts))
		t.line("    fix:    %s", f.Rule.Fix)
		switch {
		case before[i].Repaired:
			t.line("    repair: already made")
		case f.Repaired, r.isRecorded && f.Rule.Repair != "":
			t.line("    repair: %s", f.Rule.Repair)
		case f.Rule.Repair != "":
			t.line("    repair: none for this span under these settings")
		default:
			t.line("    repair: none")
		}
	}
}
