package web

import (
	"fmt"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/page"
)

const callsPerPage = 100

func callsPage(r *request, v *settle.View) (*page.Served, error) {
	if err := r.bound(v); err != nil {
		return nil, err
	}
	q := r.query
	audit := q.Audit(v)
	calls, next, err := audit.Page(r.values.Get("page"), callsPerPage)
	if err != nil {
		return nil, badRequest("%v", err)
	}
	p := r.newPeriodPage("Tool calls",
		page.Field{Label: "Tool", Name: "tool", Kind: "search", Value: r.values.Get("tool")},
		page.Field{Label: "Outcome", Name: "outcome", Kind: "boxes", Choices: page.Choices(query.Outcomes, q.Outcomes)},
		page.Field{Label: "Decided by", Name: "decided-by", Kind: "boxes", Choices: page.Choices(query.Deciders, q.Deciders)},
		page.Field{Label: "Finding", Name: "finding", Kind: "boxes", Choices: page.Choices(query.CallFindings, q.Findings)})
	p.Notices = page.CaveatNotices(audit.Caveats, func(reason string) string { return r.to("/calls").where(query.Doubt, reason).String() })
	t := &page.Table{ID: "calls", Title: "In order of request", Columns: page.CallColumns, Empty: "There is no such call in this period."}
	t.Links = download(address{"/api/v1/calls", r.here().values}.with("format", "csv"))
	for _, c := range calls {
		t.Rows = append(t.Rows, page.Row{Cells: page.CallCells(c, r.toSpan(c.TraceID, c.SpanID))})
	}
	if next != "" {
		t.More = r.here().with("page", next).String()
	}
	p.Tables = []*page.Table{t}
	if unlisted := r.unlisted(audit); len(unlisted.Rows) > 0 {
		p.Tables = append(p.Tables, unlisted)
	}
	return p, nil
}

// unlisted has the first runs that show signs of calls which the list lacks.
func (r *request) unlisted(audit *query.Audit) *page.Table {
	t := &page.Table{ID: "unlisted", Title: "Runs whose calls may be missing", Columns: []page.Column{{Title: "Run"}, {Title: "Time (UTC)"}, {Title: "Service"}, {Title: "Doubt"}}}
	for d := range audit.Doubtful {
		if len(t.Rows) == maxRows {
			t.Note = fmt.Sprintf("These are the first %d.", maxRows)
			break
		}
		if !d.IsOfCall {
			t.Rows = append(t.Rows, page.Row{Cells: []page.Cell{page.Text(d.TraceID).To(r.toSpan(d.TraceID, d.SpanID)), page.Time(d.Time), page.Text(d.Service), page.Text(d.Doubts.String())}})
		}
	}
	return t
}
