package check

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/render"
)

// maxServicesPerRule bounds the text report. The JSON has every finding.
const maxServicesPerRule = 10

// Report writes the totals, then the findings by rule and service.
func (t *Terminal) Report(r *Report) error {
	s := &r.Summary
	var counts []string
	for _, verdict := range Verdicts {
		if n := s.Verdicts[verdict]; n > 0 {
			word := strings.Replace(string(verdict), string(NoVerdict), "without a GenAI span", 1)
			counts = append(counts, t.paint(styleOfVerdict(verdict), display.Number(n)+" "+word))
		}
	}
	t.line("%s", strings.TrimSuffix(fmt.Sprintf("%s, %s, %s: %s",
		display.Plural(s.Traces, "trace"), display.Plural(s.Spans, "span"), display.Plural(s.Calls, "tool call"), strings.Join(counts, ", ")), ": "))
	if !r.IsChecked {
		t.line("Nothing was checked: no span is an agent, a model call or a tool in a dialect that we know.")
	}
	if r.IsChecked || s.Units.Any() {
		t.totals(r)
	}
	if caveats := render.Caveats(r.Caveats); len(caveats) > 0 {
		t.line("")
		t.lines("", caveats)
	}
	t.unread(r.Unread)
	if r.IsChecked {
		t.findings(r)
	}
	return t.out.Flush()
}

func (t *Terminal) totals(r *Report) {
	s := &r.Summary
	t.heading("Tokens")
	t.table(1, [][]string{
		{"", "plain sum", "counted once", "plain ÷ once"},
		{"input", display.Number(s.PlainInputTokens), display.Number(s.InputTokens), ratio(s.PlainInputTokens, s.InputTokens)},
		{"output", display.Number(s.PlainOutputTokens), display.Number(s.OutputTokens), ratio(s.PlainOutputTokens, s.OutputTokens)},
	})
	if others := render.OtherUnits(&s.Totals); others != "" {
		t.line("  Also used: %s.", others)
	}
	if s.RedeliveredSpans > 0 {
		t.line("  The plain sum includes %s.", display.Plural(s.RedeliveredSpans, "redelivered span"))
	}
	if r.Bill.HasPrices() {
		t.heading("Cost")
		t.line("  %s", cmp.Or(strings.TrimPrefix(costSuffix(s.Cost), ", "), "Nothing was priced."))
		t.lines("  ", render.Unpriced(r.Unpriced))
	}
	switch {
	case len(r.Groups) > 0:
		t.groups(r.Bill.Query.By, r.Groups, r.Bill.HasPrices())
	case len(r.Services) > 1:
		var groups []*Group
		for _, service := range r.Services {
			groups = append(groups, &Group{&query.Row{By: query.Values{Values: []string{service.Name}}, Totals: service.Totals}, service.Counts})
		}
		t.groups([]string{"service"}, groups, r.Bill.HasPrices())
	}
}

func ratio(sum, once int64) string {
	if once == 0 {
		return "-"
	}
	return fmt.Sprintf("%.2f", float64(sum)/float64(once))
}

func (t *Terminal) groups(keys []string, groups []*Group, hasPrices bool) {
	header := render.Names(keys)
	if t.heading("By " + strings.Join(header, ", ")); len(keys) == 1 {
		header = []string{""}
	}
	rows := [][]string{append(header, "traces", "calls", "input", "output", "plain input", "errors", "warnings")}
	if hasPrices {
		rows[0] = append(rows[0], "cost (USD)", "unpriced")
	}
	places := 2
	for _, g := range groups {
		places = max(places, g.Dollars().Places())
	}
	for _, g := range groups {
		row := append(render.Names(g.By.Values),
			display.Number(g.Traces), display.Number(g.Calls), display.Number(g.InputTokens), display.Number(g.OutputTokens),
			display.Number(g.PlainInputTokens), display.Number(g.Errors), display.Number(g.Warnings),
		)
		if hasPrices {
			row = append(row, render.Padded(g.Cost, places), display.Number(g.UnpricedRequests))
		}
		rows = append(rows, row)
	}
	t.table(len(keys), rows)
}

func (t *Terminal) findings(r *Report) {
	all := r.ByRule()
	for _, found := range all {
		t.occurrences(found)
	}
	if len(all) == 0 {
		t.line("\nNo findings.")
		return
	}
	t.line("\nRemaining: %s, %s. For one trace in full: agentcontract explain --trace ID FILE...",
		display.Plural(r.Summary.Errors, "error"), display.Plural(r.Summary.Warnings, "warning"))
}

func (t *Terminal) occurrences(found *RuleFindings) {
	rule := found.Rule
	t.line("\n%s %s", t.paint(styleOfLevel(rule.Level), string(rule.Level)), t.paint(bold, rule.Name))
	for _, s := range found.services[:min(len(found.services), maxServicesPerRule)] {
		count := display.Plural(s.count, "finding")
		if s.repaired > 0 {
			count += ", " + t.paint(cyan, display.Number(s.repaired)+" repaired")
		}
		t.line("  %s: %s", display.Name(s.service), count)
		t.line("    %s %s", display.Plain(s.facts), t.paint(dim, "(trace "+s.traceID+")"))
	}
	if more := len(found.services) - maxServicesPerRule; more > 0 {
		t.line("  and %s; --format json lists all", display.Plural(more, "more service"))
	}
	t.line("  fix: %s", rule.Fix)
}

// Rules lists the rules.
func (t *Terminal) Rules() error {
	for i, rule := range rules.All {
		if i > 0 {
			t.line("")
		}
		t.line("%s  %s", t.paint(bold, rule.Name), t.paint(styleOfLevel(rule.Level), string(rule.Level)))
		t.line("  when:   %s", rule.When)
		if rule.Absence {
			t.line("          never on a trace that was cut short")
		}
		if rule.NeedsHistory {
			t.line("          never on a trace that has lost its history")
		}
		t.line("  fix:    %s", rule.Fix)
		t.line("  repair: %s", cmp.Or(rule.Repair, "none"))
	}
	return t.out.Flush()
}
