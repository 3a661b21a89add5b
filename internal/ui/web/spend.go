package web

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/page"
)

// maxRows bounds a table of a page. Its CSV has all.
const maxRows = 50

// UsualSplit is the dimension that spend is first split by, where it has several values.
const UsualSplit = "team"

// splits are the built-in keys that spend can be split by.
var splits = []string{query.Model, query.Provider, query.Agent, query.Service, query.Tier, query.Doubt, query.UsageMonth}

// spend is the page in the making.
type spend struct {
	*request
	key            string
	shown, earlier period
	// now and before are by the key, for the two periods.
	now, before *query.Bill
	// ofEarlier is by the chart's step too.
	ofEarlier *query.Gathered
}

func spendPage(r *request, v *settle.View) (*page.Served, error) {
	if err := r.bound(v); err != nil {
		return nil, err
	}
	s := spend{request: r, shown: r.period(), earlier: r.period().shifted(-1)}
	if err := s.split(v); err != nil {
		return nil, err
	}
	keys := slices.Concat(s.now.Dimensions, splits)
	if !slices.Contains(keys, s.key) {
		keys = append(keys, s.key)
	}
	p := r.newPeriodPage("Spend", page.Field{Label: "Split by", Name: "by", Kind: "select", Choices: page.Choices(keys, []string{s.key})})
	p.Notices = r.billNotices(s.now)
	if len(s.now.Rows) == 0 {
		p.Notices = append(p.Notices, emptyNotice(r))
		return p, nil
	}
	p.Cards = slices.Insert(r.totalCards(s.now), 1, s.comparison())
	byStep := s.chart(v, p)
	p.Tables = []*page.Table{s.table(), byStep}
	return p, nil
}

func emptyNotice(r *request) page.Notice {
	if len(r.query.Where) > 0 {
		return page.Say("info", "No request meets these filters", "Remove a filter, or choose another period.")
	}
	return page.Say("info", "There are no requests in this period",
		"Choose another period. If the ledger is new, point an agent's OTLP exporter at a gateway that has the agent_ledger connector and the agent_ledger_sql exporter. "+
			"A run shows here some ten seconds after it has ended.")
}

// split makes the bills by the key that is asked for. With none, it takes the team where there are several, and else the model.
func (s *spend) split(v *settle.View) (err error) {
	by := s.query.By
	if len(by) > 1 || len(by) == 1 && slices.Contains([]string{query.Trace, query.Request, query.Unit, query.Day, query.Month}, by[0]) {
		return badRequest("this page is split by one key: a dimension, or one of %q", splits)
	}
	s.key = cmp.Or(s.values.Get("by"), UsualSplit)
	s.now, err = finished(s.query.Grouped(s.key).Bill(v))
	if err == nil && len(by) == 0 && len(s.now.Rows) < 2 {
		s.key = query.Model
		s.now, err = finished(s.query.Grouped(s.key).Bill(v))
	}
	if err != nil {
		return err
	}
	s.ofEarlier = s.earlier.narrow(s.query).Grouped(s.shown.step().key, s.key).Gather(v, map[string][]string{s.key: s.largest(maxRows)})
	s.before, err = finished(s.ofEarlier.Bill(nil, s.key))
	return err
}

// largest returns the values of the first rows.
func (s *spend) largest(count int) (values []string) {
	for _, row := range s.now.Rows[:min(len(s.now.Rows), count)] {
		values = append(values, row.By.Values[0])
	}
	return values
}

// measure is what the chart and the shares show: dollars, or tokens where there are no prices.
func (s *spend) measure(t *query.Totals) float64 {
	if s.now.Total.Cost == nil {
		return float64(t.InputTokens + t.OutputTokens)
	}
	return t.Dollars().Float()
}

func (s *spend) format(t *query.Totals) string {
	if s.now.Total.Cost == nil {
		return display.Plural(t.InputTokens+t.OutputTokens, "token")
	}
	return page.Rounded(t.Dollars())
}

// change is left out while the period is still running, since a part would be held against a whole.
func (s *spend) change(now, before *query.Totals) string {
	if s.measure(before) <= 0 || s.Now().Before(s.shown.to) {
		return ""
	}
	return strings.Replace(fmt.Sprintf("%+.0f%%", 100*(s.measure(now)/s.measure(before)-1)), "-", "−", 1)
}

func (s *spend) comparison() page.Card {
	card := page.Card{Title: "The period before", Value: s.format(&s.before.Total)}
	card.Notes = []page.Link{{Text: s.earlier.String(), Href: s.earlier.on(s.here()).String()}}
	if change := s.change(&s.now.Total, &s.before.Total); change != "" {
		card.Notes = append(card.Notes, page.Link{Text: change + " since then"})
	}
	if count := s.before.Total.UnpricedRequests + s.before.Total.DoubtfulRequests; count > 0 && s.before.HasPrices() {
		card.Notes = append(card.Notes, page.Link{Text: "some of it unpriced or in doubt"})
	}
	return card
}

func (s *spend) table() *page.Table {
	t := &page.Table{ID: "split", Title: "By " + s.key, Links: download(s.to("/api/v1/bill").with("by", s.key).with("format", "csv"))}
	t.Columns = slices.Concat(
		[]page.Column{{Title: s.key}, {Title: "Share", Class: page.Number}}, page.TotalsColumns[:1],
		[]page.Column{{Title: "Period before", Class: page.MinorNumber}}, page.TotalsColumns[1:], []page.Column{{Class: page.Minor}})
	rows := s.now.Rows[:min(len(s.now.Rows), maxRows)]
	if len(rows) < len(s.now.Rows) {
		t.Note = fmt.Sprintf("These are the %d largest of %s. The CSV has all.", maxRows, display.Number(len(s.now.Rows)))
	}
	before := totalsBy(s.before)
	for rank, row := range rows {
		value := row.By.Values[0]
		runs := s.to("/runs").where(s.key, value)
		name := page.Text(value).To(runs.String())
		name.Swatch = page.Swatch(rank)
		part, whole := s.measure(&row.Totals), s.measure(&s.now.Total)
		share := page.Cell{Meter: page.Percent(part, whole)}
		if whole > 0 {
			share.Text = fmt.Sprintf("%.1f%%", 100*part/whole)
		}
		unpriced, doubtful := troubleLinks(runs)
		totals, earlier := page.TotalsCells(&row.Totals, page.Places(rows), unpriced, doubtful), page.Cell{Faint: "–"}
		if then := before[value]; then != nil {
			earlier = page.Cell{Text: s.format(then), Value: then.Dollars().String()}
		}
		only := page.Cell{Text: "Only this", Href: s.to("/").where(s.key, value).String(), Class: "whole"}
		t.Rows = append(t.Rows, page.Row{Cells: slices.Concat([]page.Cell{name, share, totals[0], earlier}, totals[1:], []page.Cell{only})})
	}
	return t
}

// totalsBy has the rows of a bill under their values, which spaces separate.
func totalsBy(b *query.Bill) map[string]*query.Totals {
	totals := map[string]*query.Totals{}
	for _, row := range b.Rows {
		totals[strings.Join(row.By.Values, " ")] = &row.Totals
	}
	return totals
}
