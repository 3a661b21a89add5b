package web

import (
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/page"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/render"
)

func findingsPage(r *request, v *settle.View) (*page.Served, error) {
	if err := r.bound(v); err != nil {
		return nil, err
	}
	p := r.newPeriodPage("Findings")
	p.Notices = page.CaveatNotices(r.query.FindingCaveats(v), nil)
	if rule := r.values.Get("rule"); rule != "" {
		p.Tables = append(p.Tables, r.latestFindings(v, rule))
	}
	t := &page.Table{ID: "findings", Title: "By service and rule", Note: "The services with most errors come first.", Empty: "No rule fired in this period."}
	t.Columns = slices.Concat([]page.Column{{Title: "Service"}}, page.RuleColumns, []page.Column{{Title: "Found", Class: page.Number}, {Title: "Repaired", Class: page.MinorNumber}})
	for _, c := range r.query.FindingCounts(v) {
		runs := r.to("/findings").where(query.Service, c.Service).with("rule", c.Rule)
		cells := slices.Concat([]page.Cell{page.Text(c.Service)}, page.RuleCells(c.Rule, c.Level, runs.String()))
		t.Rows = append(t.Rows, page.Row{Cells: append(cells, page.Count(c.Count), page.Count(c.Repaired))})
	}
	p.Tables = append(p.Tables, t)
	return p, nil
}

func (r *request) latestFindings(v *settle.View, rule string) *page.Table {
	t := &page.Table{ID: "latest", Title: "The latest runs with " + display.Escape(rule), Empty: "There is none in this period."}
	t.Columns = []page.Column{{Title: "Run"}, {Title: "Time (UTC)"}, {Title: "Agent", Class: page.Minor}, {Title: "Dimensions", Class: page.Minor}}
	listed := map[string]bool{}
	for _, f := range r.query.LatestFindings(v, rule, 4*maxRows) {
		if id := f.Trace.Key.String(); !listed[id] && len(listed) < maxRows {
			listed[id] = true
			t.Rows = append(t.Rows, page.Row{Cells: []page.Cell{
				page.Text(id).To(r.toSpan(id, "")), page.Time(f.Time.AsTime()), page.Text(f.Group.Agent), {Text: display.Escape(render.Dimensions(f.Group.Dimensions.Map()))},
			}})
		}
	}
	return t
}
