package page

import (
	"cmp"
	"fmt"
	"net/url"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/check"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

// tags gathers a Row's.
type tags []string

func (t *tags) add(name string, values ...string) {
	for _, value := range values {
		tag := name + "=" + display.Escape(value)
		if value != "" && len(*t) < maxTags && !slices.Contains(*t, tag) {
			*t = append(*t, tag)
		}
	}
}

// maxTags bounds the names by which one trace can be found.
const maxTags = 200

func (t *tags) addCall(c *query.Call) {
	t.add("outcome", c.Outcome)
	t.add("rule", c.Findings...)
	t.add("service", c.Service)
	if c.Failed {
		t.add("outcome", "failed")
	}
	t.addDoubts(c.Doubts())
}

func (t *tags) addDoubts(doubts doubt.Set) {
	for reason := range doubts.All() {
		t.add("doubt", "any", reason.String())
	}
}

func (r *Report) linkTo(traceID, spanID string) string {
	if r.drawn[traceID] == nil {
		return ""
	}
	values := url.Values{"trace": {traceID}}
	if spanID != "" {
		values.Set("at", SpanAnchor(traceID, spanID))
	}
	return "#" + values.Encode()
}

func (r *Report) traces(listed []*check.Trace) *Table {
	table := &Table{ID: "traces", Title: "Traces", Empty: "There is no trace."}
	table.Columns = []Column{
		{"Trace", ""}, {"Verdict", ""}, {"Service", Minor}, {"Start (UTC)", Minor}, {"Cost", Number}, {"Tokens", MinorNumber}, {"Calls", MinorNumber}, {"Findings", Minor},
	}
	places := 0
	for _, t := range listed {
		places = max(places, t.Dollars().Places())
	}
	for _, t := range listed {
		name := Text(cmp.Or(t.Name, "logs only")).To(r.linkTo(t.TraceID, ""))
		name.Lines = []string{t.TraceID}
		var broken []string
		for _, f := range t.Findings {
			if !slices.Contains(broken, f.Rule) {
				broken = append(broken, f.Rule)
			}
		}
		table.Rows = append(table.Rows, Row{Tags: r.tagsOf(t, broken), Cells: []Cell{
			name, {Text: verdictText(t.Verdict), Class: "tag " + string(t.Verdict)}, Text(t.Service), Time(t.Start),
			Money(t.Cost, places), Count(t.InputTokens + t.OutputTokens), Count(len(t.Calls)), {Text: strings.Join(broken, ", ")},
		}})
	}
	return table
}

func (r *Report) tagsOf(t *check.Trace, broken []string) string {
	var all tags
	all.add("verdict", verdictText(t.Verdict))
	all.add("service", t.Service)
	all.add("rule", broken...)
	all.addDoubts(t.Doubts | t.AuditDoubts)
	if t.UnpricedRequests > 0 && r.hasPrices {
		all.add("doubt", "unpriced")
	}
	for _, f := range t.Findings {
		all.add("service", f.Service)
	}
	for _, c := range t.Calls {
		all.addCall(c)
	}
	for _, c := range t.Calls {
		all.add("text", c.Name, c.ID)
	}
	if d := r.drawn[t.TraceID]; d != nil {
		for _, span := range d.Before {
			all.add("text", span.Name, span.ID)
		}
	}
	return strings.Join(all, "\n")
}

func (r *Report) calls(of *check.Report) *Table {
	var notable, others []*query.Call
	verdicts := map[*query.Call]string{}
	for _, t := range of.Traces {
		for _, c := range t.Calls {
			list := &others
			if isNotable(c) {
				list = &notable
			}
			if len(*list) < maxCalls {
				*list, verdicts[c] = append(*list, c), verdictText(t.Verdict)
			}
		}
	}
	listed := slices.Concat(notable, others[:min(len(others), maxCalls-len(notable))])
	slices.SortStableFunc(listed, func(a, b *query.Call) int { return a.Time.Compare(b.Time) })
	table := &Table{ID: "calls", Title: "Tool calls", Columns: CallColumns, Empty: "There is no tool call."}
	for _, c := range listed {
		var all tags
		all.addCall(c)
		all.add("verdict", verdicts[c])
		all.add("text", c.ID, c.TraceID, c.AnswerTraceID, c.SpanID)
		table.Rows = append(table.Rows, Row{Tags: strings.Join(all, "\n"), Cells: CallCells(c, r.linkTo(c.TraceID, c.SpanID))})
	}
	return table
}

// filters offers each value that some row has.
func filters(lists []*Table) *Form {
	values := map[string][]string{}
	for _, list := range lists {
		for _, row := range list.Rows {
			for tag := range strings.SplitSeq(row.Tags, "\n") {
				if name, value, _ := strings.Cut(tag, "="); name != "text" && !slices.Contains(values[name], value) {
					values[name] = append(values[name], value)
				}
			}
		}
	}
	form := &Form{Fields: []Field{{Label: "Trace, span or tool", Name: "text", Kind: "search"}}}
	for _, f := range [...]Field{
		{Label: "Service", Name: "service", Kind: "select"},
		{Label: "Rule", Name: "rule", Kind: "select"},
		{Label: "Doubt", Name: "doubt", Kind: "select"},
		{Label: "Verdict", Name: "verdict", Kind: "boxes"},
		{Label: "Call outcome", Name: "outcome", Kind: "boxes"},
	} {
		if f.Choices = Choices(slices.Sorted(slices.Values(values[f.Name])), nil); f.Kind == "select" {
			f.Choices = slices.Insert(f.Choices, 0, Choice{Text: "all"})
		}
		if len(values[f.Name]) > 0 {
			form.Fields = append(form.Fields, f)
		}
	}
	return form
}

var countsColumns = []Column{{"Traces", MinorNumber}, {"Calls", MinorNumber}, {"Errors", Number}, {"Warnings", MinorNumber}}

func countsCells(c *check.Counts) []Cell {
	return []Cell{Count(c.Traces), Count(c.Calls), Trouble(c.Errors, "error", ""), Trouble(c.Warnings, "warning", "")}
}

func noteOnRest(all int) string {
	if all <= maxGroups {
		return ""
	}
	return fmt.Sprintf("These are the first %d of %s; --format json has all.", maxGroups, display.Number(all))
}

func groups(of *check.Report) *Table {
	by := of.Bill.Query.By
	t := &Table{ID: "groups", Title: "By " + strings.Join(by, ", "), Note: noteOnRest(len(of.Groups))}
	for _, key := range by {
		t.Columns = append(t.Columns, Column{Title: key})
	}
	t.Columns = slices.Concat(t.Columns, TotalsColumns, countsColumns)
	places := Places(of.Bill.Rows)
	for _, g := range of.Groups[:min(len(of.Groups), maxGroups)] {
		var cells []Cell
		for _, value := range g.By.Values {
			cells = append(cells, Text(value))
		}
		t.Rows = append(t.Rows, Row{Cells: slices.Concat(cells, TotalsCells(&g.Totals, places, "", ""), countsCells(&g.Counts))})
	}
	return t
}

func services(of *check.Report) *Table {
	t := &Table{ID: "services", Title: "Services", Note: noteOnRest(len(of.Services)), Columns: slices.Concat([]Column{{Title: "Service"}}, TotalsColumns, countsColumns)}
	places := 0
	for _, s := range of.Services {
		places = max(places, s.Dollars().Places())
	}
	for _, s := range of.Services[:min(len(of.Services), maxGroups)] {
		name := Text(s.Name).To(filter("traces", "service", display.Escape(s.Name)))
		t.Rows = append(t.Rows, Row{Cells: slices.Concat([]Cell{name}, TotalsCells(&s.Totals, places, "", ""), countsCells(&s.Counts))})
	}
	return t
}

// RuleCells shows a rule, with when it fires and its fix.
func RuleCells(name string, level rules.Level, href string) []Cell {
	var about Cell
	if rule := rules.Named(name); rule != nil {
		about = Cell{Text: rule.When, Lines: []string{"Fix: " + rule.Fix}}
	}
	return []Cell{{Text: string(level), Class: "tag " + string(level)}, Text(name).To(href), about}
}

// RuleColumns are those of RuleCells.
var RuleColumns = []Column{{"Level", ""}, {"Rule", ""}, {"It fires when", Minor}}

func findings(of *check.Report) *Table {
	t := &Table{ID: "rules", Title: "Findings", Columns: append(slices.Clone(RuleColumns), Column{"Found", Number}, Column{"Repaired", MinorNumber})}
	for _, found := range of.ByRule() {
		cells := RuleCells(found.Rule.Name, found.Rule.Level, filter("traces", "rule", found.Rule.Name))
		t.Rows = append(t.Rows, Row{Cells: append(cells, Count(found.Count), Count(found.Repaired))})
	}
	return t
}

func unread(of *check.Report) *Table {
	t := &Table{
		ID: "unread", Title: "Unread spans", Columns: []Column{{"Scope", ""}, {"Spans", Number}, {"Keys", ""}},
		Note: "They look like model calls or tools, and are in no total. To read them, declare their keys under dialects in --config.",
	}
	for _, u := range of.Unread[:min(len(of.Unread), maxGroups)] {
		t.Rows = append(t.Rows, Row{Cells: []Cell{Text(u.Scope), Count(u.Spans), {Text: strings.Join(u.Keys, ", ")}}})
	}
	return t
}
