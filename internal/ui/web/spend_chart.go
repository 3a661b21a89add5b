package web

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/page"
)

// chart gives the page its chart, and returns the same figures as a table.
func (s *spend) chart(v *settle.View, p *page.Served) *page.Table {
	by := s.shown.step()
	series := s.largest(page.MaxSeries)
	gathered := s.query.Grouped(by.key, s.key).Gather(v, map[string][]string{s.key: series})
	if len(s.now.Rows) > page.MaxSeries {
		series = append(series, query.Others)
	}
	steps := gathered.Bill(nil, by.key)
	totals, parts := totalsBy(steps), totalsBy(gathered.Bill(nil, by.key, s.key))
	before, earlierSteps := totalsBy(s.ofEarlier.Bill(nil, by.key)), s.earlier.steps(by)

	p.Chart = s.newChart(by, series)
	for i, step := range s.shown.steps(by) {
		name, runs := step.from.Format(by.layout), step.on(s.to("/runs"))
		bar := page.Bar{Label: step.from.Format(by.label), Href: runs.String(), IsClosed: query.Timestamp(step.from) < v.ClosedUntil}
		bar.Title = step.String() + ": " + s.format(cmp.Or(totals[name], &query.Totals{}))
		for rank, value := range series {
			if t := parts[name+" "+value]; t != nil {
				part := page.Part{Swatch: page.Swatch(rank), Value: s.measure(t), Href: bar.Href, Title: step.String() + ", " + seriesName(value) + ": " + s.format(t)}
				if value != query.Others {
					part.Href = runs.where(s.key, value).String()
				}
				bar.Parts = append(bar.Parts, part)
			}
		}
		if i < len(earlierSteps) && len(before) > 0 {
			bar.Before = new(s.measure(cmp.Or(before[earlierSteps[i].from.Format(by.layout)], &query.Totals{})))
		}
		p.Chart.Bars = append(p.Chart.Bars, bar)
	}
	return s.stepTable(by, steps, v)
}

func seriesName(value string) string {
	if value == query.Others {
		return "all others"
	}
	return display.Name(value)
}

func (s *spend) newChart(by step, series []string) *page.Chart {
	c := &page.Chart{Title: "Cost by " + by.key, Format: axisDollars}
	if s.now.Total.Cost == nil {
		c.Title, c.Format = "Tokens by "+by.key, page.Compact
	}
	for rank, value := range series {
		c.Legend = append(c.Legend, page.Cell{Text: seriesName(value), Swatch: page.Swatch(rank)})
	}
	if len(s.now.Closed) > 0 {
		c.Legend = append(c.Legend, page.Cell{Text: "closed", Swatch: "closed"})
	}
	if len(s.before.Rows) > 0 {
		c.Before = s.earlier.String()
	}
	return c
}

func (s *spend) stepTable(by step, steps *query.Bill, v *settle.View) *page.Table {
	t := &page.Table{
		ID: "steps", Title: "By " + by.key, IsFolded: true, Columns: slices.Concat([]page.Column{{Title: by.key}}, page.TotalsColumns),
		Links: download(s.to("/api/v1/bill").with("by", by.key, s.key).with("format", "csv")),
	}
	totals := totalsBy(steps)
	for _, step := range s.shown.steps(by) {
		name, runs := step.from.Format(by.layout), step.on(s.to("/runs"))
		if totals[name] == nil {
			continue
		}
		cell := page.Text(name).To(runs.String())
		if query.Timestamp(step.from) < v.ClosedUntil {
			cell.Faint = " closed"
		}
		unpriced, doubtful := troubleLinks(runs)
		t.Rows = append(t.Rows, page.Row{Cells: slices.Concat([]page.Cell{cell}, page.TotalsCells(totals[name], page.Places(steps.Rows), unpriced, doubtful))})
	}
	return t
}

// axisDollars writes $1.50, and not $1.5.
func axisDollars(value float64) string {
	text := page.Compact(value)
	if _, cents, _ := strings.Cut(text, "."); len(cents) == 1 {
		text += "0"
	}
	return "$" + text
}
