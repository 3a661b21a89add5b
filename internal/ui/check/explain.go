package check

import (
	"cmp"
	"encoding/hex"
	"fmt"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

// Explain writes one trace at length: the one whose id starts with the prefix,
// or with no prefix the first that has the worst verdict. Of a large trace
// it folds what has no bearing on a finding, unless all is set.
func (t *Terminal) Explain(s *Stream, prefix string, all bool) error {
	chosen, err := s.choose(strings.ToLower(prefix))
	if err != nil {
		return err
	}
	trace := s.rule(chosen)
	d := describe(trace)
	t.line("trace %s  %s  %s  %s  %s", t.paint(bold, d.TraceID), t.paint(styleOfVerdict(d.Verdict), string(d.Verdict)),
		display.Plural(d.Spans, "span"), display.Escape(d.Service), d.Start.Format(time.RFC3339))
	if prefix == "" && len(s.traces) > 1 {
		t.line("It is the first with the worst verdict, of %s. Choose another with --trace.", display.Plural(len(s.traces), "trace"))
	}
	if trace.Incomplete != 0 && trace.Partial {
		t.line("A collector cut it short (%s), so it is not blamed for what it lacks.", trace.Incomplete)
	}
	w := drawWaterfalls(trace.Evaluation)
	if w.drawRepair(trace.Evaluation); all {
		unfold(w.Before)
		unfold(w.After)
	}
	folded := foldedSpans(w.Before)
	if len(folded) > 0 {
		t.line("It is large, so spans and calls that lead to no finding are folded. --all shows them.")
	}
	t.waterfall("As emitted", w.Before, w.Length)
	t.lifecycles(trace.Evaluation, folded)
	t.arithmetic(trace.Trace, folded)
	t.repairs(trace.Findings, d.Findings)
	if w.After != nil {
		t.waterfall("After repair", w.After, w.Length)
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
		return nil, fmt.Errorf("--trace %q starts the ids of %d of the input's %s; it must start one", prefix, len(chosen), display.Plural(len(s.traces), "trace"))
	}
	return chosen[0], nil
}

func duration(milliseconds float64) string {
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
	origin, _ := extent(trace.Trace)
	at := func(moment pcommon.Timestamp) string { return duration(milliseconds(origin, moment)) }
	atFault, more := map[*model.Call]bool{}, 0
	for _, f := range trace.Findings {
		atFault[f.Call] = true
	}
	for _, c := range trace.Calls {
		if c.Outcome == facts.Executed && !c.Failed && !atFault[c] && folded[c.Subject().ID.String()] {
			more++
			continue
		}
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
