package web

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/page"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/render"
)

func runsPage(r *request, v *settle.View) (*page.Served, error) {
	if id := r.query.Trace; id != "" {
		return nil, redirect(r.toSpan(id, ""))
	}
	if err := r.bound(v); err != nil {
		return nil, err
	}
	q := r.query.Grouped(query.Trace)
	q.Top = maxRows
	bill, err := finished(q.Bill(v))
	if err != nil {
		return nil, err
	}
	p := r.newPeriodPage("Runs", page.Field{Label: "Or open a run by its trace id", Name: "trace", Kind: "search"})
	p.Cards, p.Notices = r.totalCards(bill), r.billNotices(bill)
	t := &page.Table{ID: "runs", Title: "The costliest runs", Empty: "There is no run with requests here. Remove a filter, or choose another period."}
	t.Columns = slices.Concat([]page.Column{{Title: "Run"}, {Title: "Began (UTC)", Class: page.Minor}, {Title: "Whose", Class: page.Minor}}, page.TotalsColumns)
	if bill.OtherRows > 0 {
		t.Note = fmt.Sprintf("These are the first %d of %s. Each shows what it spent within the period and the filters.", maxRows, display.Number(maxRows+bill.OtherRows))
	}
	for _, row := range bill.Rows {
		t.Rows = append(t.Rows, page.Row{Cells: slices.Concat(r.runCells(row), page.TotalsCells(&row.Totals, page.Places(bill.Rows), "", ""))})
	}
	p.Tables = []*page.Table{t}
	return p, nil
}

func (r *request) runCells(row *query.Row) []page.Cell {
	id, first := row.By.Values[0], row.First
	if id == "" {
		return []page.Cell{{Text: "No run", Lines: []string{"only in logs, or past retention"}}, {}, {}}
	}
	name := page.Text(cmp.Or(first.Agent, first.Model, "run")).To(r.toSpan(id, ""))
	name.Lines, name.Value = []string{id}, id
	whose := page.Text(first.Service)
	whose.Lines, whose.Value = []string{display.Escape(render.Dimensions(first.Dimensions.Map()))}, ""
	return []page.Cell{name, page.Time(first.Time.AsTime()), whose}
}

func runPage(r *request, v *settle.View) (*page.Served, error) {
	d, err := r.detail(v, r.http.PathValue("id"), r.values["span"]...)
	if err != nil {
		return nil, err
	}
	run := page.NewRun(d)
	p := r.newPage(run.Heading())
	p.Run = run
	if len(r.query.Scope) > 0 {
		p.Run.Notices = append(p.Run.Notices, page.Say("info", "Your part", "This page has the spans and the costs that your token covers."))
	}
	return p, nil
}
