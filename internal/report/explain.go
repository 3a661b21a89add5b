package report

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"math"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/rules"
)

// Explain writes one trace at length: the one whose id starts with the prefix,
// or with no prefix the first that has the worst verdict.
func (t *Terminal) Explain(s *Stream, prefix string) error {
	chosen, err := s.choose(strings.ToLower(prefix))
	if err != nil {
		return err
	}
	trace := s.rule(chosen)
	d := describe(trace)
	t.line("trace %s  %s  %s  %s  %s", t.paint(bold, d.TraceID), t.paint(styleOfVerdict(d.Verdict), string(d.Verdict)),
		plural(d.Spans, "span"), escape(d.Service), d.Start.Format(time.RFC3339))
	if prefix == "" && len(s.traces) > 1 {
		t.line("It is the first with the worst verdict, of %s. Choose another with --trace.", plural(len(s.traces), "trace"))
	}
	if trace.Incomplete != 0 && trace.Partial {
		t.line("A collector cut it short (%s), so it is not blamed for what it lacks.", trace.Incomplete)
	}
	w := drawWaterfalls(trace.Evaluation)
	t.waterfall("As emitted", w.Before, w.Length)
	t.lifecycles(trace.Trace)
	t.arithmetic(trace.Trace)
	t.repairs(trace.Findings, d.Findings)
	if w.After != nil {
		t.waterfall("After repair", *w.After, w.Length)
	}
	return t.out.Flush()
}

func (s *Stream) choose(prefix string) (*streamed, error) {
	var chosen []*streamed
	if prefix == "" {
		worst := len(verdicts)
		for trace := range s.evaluations {
			if rank := slices.Index(verdicts, cmp.Or(trace.Verdict, noVerdict)); rank < worst {
				worst, chosen = rank, []*streamed{s.traces[trace.ID]}
			}
		}
	} else {
		for id, trace := range s.traces {
			if strings.HasPrefix(hex.EncodeToString(id[:]), prefix) {
				chosen = append(chosen, trace)
			}
		}
	}
	if len(chosen) != 1 {
		return nil, fmt.Errorf("--trace %q starts the ids of %d of the input's %s; it must start one", prefix, len(chosen), plural(len(s.traces), "trace"))
	}
	return chosen[0], nil
}

const (
	barWidth  = 28
	maxIndent = 24
)

func (t *Terminal) waterfall(title string, w Waterfall, length float64) {
	t.heading(title)
	for _, row := range w.Rows {
		notes := []string{strings.Repeat("  ", min(row.Depth, maxIndent)) + escape(row.Name)}
		note := func(s style, text string, present bool) {
			if present {
				notes = append(notes, t.paint(s, text))
			}
		}
		note(dim, "id="+escape(row.CallID), row.CallID != "")
		note(dim, "tokens="+row.Tokens, row.Tokens != "")
		note(yellow, "failed", row.Failed)
		note(green, "+ added", row.Added)
		note(cyan, "~ "+strings.Join(row.Changes, ", "), len(row.Changes) > 0)
		note(red, "! "+strings.Join(row.Findings, ", "), len(row.Findings) > 0)
		t.line("  %s |%s| %8s  %s", t.paint(dim, short(row.spanID)), t.bar(row, length), duration(row.End-row.Start), strings.Join(notes, "  "))
	}
	if w.Omitted > 0 {
		t.line("  and %s", plural(w.Omitted, "more span"))
	}
}

func (t *Terminal) bar(row Row, length float64) string {
	cell := func(at float64) int { return min(barWidth, int(math.Round(at/max(length, 0.001)*barWidth))) }
	from := min(cell(row.Start), barWidth-1)
	to := max(cell(row.End), from+1)
	overrun := 0
	if row.Overrun > 0 {
		overrun = min(to-from, max(1, to-cell(row.End-row.Overrun)))
	}
	colour := map[string]style{"agent": purple, "model": blue, "tool": cyan, "other": dim}[row.Kind]
	return strings.Repeat(" ", from) + t.paint(colour, strings.Repeat("█", to-from-overrun)) +
		t.paint(red, strings.Repeat("▒", overrun)) + strings.Repeat(" ", barWidth-to)
}

func duration(milliseconds float64) string {
	if milliseconds >= 10_000 {
		return fmt.Sprintf("%.1fs", milliseconds/1000)
	}
	return fmt.Sprintf("%.0fms", milliseconds)
}

// short keeps the end of an id, which differs even where ids are counted up.
func short(id pcommon.SpanID) string { return hex.EncodeToString(id[5:]) }

func mention(n *model.Node) string { return escape(n.Label) + " [" + short(n.ID) + "]" }

func (t *Terminal) lifecycles(trace *model.Trace) {
	if len(trace.Calls) == 0 {
		return
	}
	t.heading("Calls")
	origin, _ := extent(trace)
	at := func(moment pcommon.Timestamp) string { return duration(milliseconds(origin, moment)) }
	for _, c := range trace.Calls {
		t.line("  %s  id=%s", t.paint(bold, nameOr(c.Name)), nameOr(c.ID))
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

func (t *Terminal) arithmetic(trace *model.Trace) {
	var reported, billed facts.Usage
	const columns = "  %15s  %15s  %s"
	t.heading("Tokens (input/output)")
	t.line("%s", t.paint(dim, fmt.Sprintf(columns, "reports", "bills", "span")))
	for _, n := range trace.Nodes {
		if m := n.ModelCall; n.Usage.Any() || m != nil && m.UsageMissing && n == m.Spans[0] {
			t.line(columns, inAndOut(n.Usage), inAndOut(n.Bill), mention(n)+": "+whyItBills(trace, n))
			reported.Add(n.Usage)
			billed.Add(n.Bill)
		}
	}
	t.line("%s", t.paint(bold, fmt.Sprintf(columns, inAndOut(reported), inAndOut(billed), "plain sum, and counted once")))
}

func whyItBills(trace *model.Trace, n *model.Node) string {
	switch m := n.ModelCall; {
	case !n.Usage.Any():
		return "no span has its counts"
	case n.Bill[facts.Input] > n.Usage[facts.Input]:
		return "bills, with the tokens that its input leaves out"
	case n.Bill[facts.Output] > n.Usage[facts.Output]:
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

// repairs takes the findings as they are after repair, and as they were in the input.
func (t *Terminal) repairs(after []rules.Finding, before []Finding) {
	t.heading("Findings")
	if len(after) == 0 {
		t.line("  none")
	}
	for i, f := range after {
		t.line("  %s %s on %s", t.paint(styleOfLevel(f.Rule.Level), string(f.Rule.Level)), t.paint(bold, f.Rule.Name), mention(f.Node))
		t.line("    %s", f.Facts)
		t.line("    fix:    %s", f.Rule.Fix)
		switch {
		case before[i].Repaired:
			t.line("    repair: already made")
		case f.Repaired:
			t.line("    repair: %s", f.Rule.Repair)
		case f.Rule.Repair != "":
			t.line("    repair: none for this span under these settings")
		default:
			t.line("    repair: none")
		}
	}
}
