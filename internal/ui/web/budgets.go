package web

import (
	"cmp"
	"fmt"
	"maps"
	"net/url"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/budget"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/page"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/render"
)

// warnAt is the share of a budget from which it is marked, as the alert rules do.
const warnAt = 0.8

func budgetsPage(r *request, v *settle.View) (*page.Served, error) {
	p, month := r.newPage("Budgets"), monthOf(r.Now())
	p.Subtitle = month.String()
	t := &page.Table{
		ID: "budgets", Title: "This month", Note: "A forecast is what the month comes to if the rest of it goes like the last week.",
		Empty: "There is no budget to show. Start this server with --budgets FILE, in which each line is like: - {name: payments, where: {team: payments}, monthly_usd: 500}",
		Columns: []page.Column{
			{Title: "Budget"}, {Title: "State"}, {Title: "Used", Class: page.Number}, {Title: "Spent", Class: page.Number},
			{Title: "Limit", Class: page.MinorNumber}, {Title: "Forecast", Class: page.MinorNumber}, {Title: "Unpriced", Class: page.MinorNumber}, {Title: "Doubtful", Class: page.MinorNumber},
		},
	}
	standings, places := r.standings(v), 0
	for _, s := range standings {
		places = max(places, s.Spent.Places())
	}
	for _, s := range standings {
		runs := month.on(address{"/runs", url.Values{}})
		for _, key := range slices.Sorted(maps.Keys(s.Where)) {
			runs = runs.where(key, s.Where[key])
		}
		name := page.Text(s.Name).To(address{"/", runs.values}.String())
		name.Lines = slices.Concat([]string{cmp.Or(render.Dimensions(s.Where), "everything")}, s.Warnings)
		state, class := stateOf(&s)
		share := s.Spent.Float() / s.Limit.Float()
		unpriced, doubtful := troubleLinks(runs)
		t.Rows = append(t.Rows, page.Row{Cells: []page.Cell{
			name, {Text: state, Class: "tag " + class}, {Text: fmt.Sprintf("%.0f%%", 100*share), Value: fmt.Sprintf("%.4f", share), Meter: page.Percent(share, 1), Class: class},
			page.Money(&s.Spent, places), page.Money(&s.Limit, 2), {Text: page.Rounded(s.Forecast), Value: s.Forecast.String()},
			page.Trouble(s.UnpricedRequests, "warning", unpriced), page.Trouble(s.DoubtfulRequests, "warning", doubtful),
		}})
	}
	p.Tables = []*page.Table{t}
	return p, nil
}

func stateOf(s *budget.Standing) (state, class string) {
	switch {
	case s.Spent.Cmp(s.Limit) >= 0:
		return "used up", "error"
	case s.Forecast.Cmp(s.Limit) > 0:
		return "heading over", "warning"
	case s.Spent.Float() >= warnAt*s.Limit.Float():
		return "nearly used", "warning"
	case s.UnpricedRequests > 0:
		return "partly unpriced", "warning"
	}
	return "on track", "clean"
}
