package query

import (
	"cmp"
	"iter"
	"maps"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
)

// sum is a bill in the making.
type sum struct {
	*Query
	total, adjustments Totals
	rows               map[string]*Row
	doubts             DoubtCounts
	whole              estimate
	unpriced           map[Unpriced]int64
}

func (s *sum) wantsUnit(unit string) bool {
	return !slices.ContainsFunc(s.conditions(), func(c facts.Attribute) bool { return c.Key == Unit && c.Value != unit })
}

func (s *sum) add(c *cell, p *part) {
	s.total.add(p)
	s.doubts.Add(c.class.AllDoubts(), p.Requests)
	s.whole.add(p)
	if c.class.UsageMonth != "" {
		s.adjustments.add(p)
	}
	if tariff := c.class.Tariff; !tariff.IsPriced() && !c.class.OnlyDoubt {
		s.unpriced[Unpriced{Provider: c.provider, Model: c.model, Reason: tariff.Unpriced}] += p.Requests
	}
	if len(s.By) == 0 {
		return
	}
	row := s.row(c, p.line)
	row.add(p)
	if c.first.Time < row.First.Time {
		row.First = c.first
	}
	if row.UnitRow != nil {
		row.Quantity.Count += p.line.Quantity.Count
		row.Source = withSource(row.Source, p.line.Source)
	}
	if row.RequestRow != nil {
		row.describe(c, p)
	}
}

// row returns that of a cell, or of one of its lines.
func (s *sum) row(c *cell, line *Line) *Row {
	key, unitAt := c.values, slices.Index(s.By, Unit)
	if unitAt >= 0 {
		key += line.Unit + " " + line.rateText()
	}
	if s.rows[key] != nil {
		return s.rows[key]
	}
	row := &Row{By: Values{s.By, strings.Split(c.values, "\x00")[:len(s.By)]}, First: c.first}
	if unitAt >= 0 {
		row.By.Values[unitAt] = line.Unit
		row.UnitRow = &UnitRow{Quantity: Quantity{Unit: line.Quantity.Unit}, Rate: line.Rate, Per: line.Per, Source: line.Source}
	}
	if slices.Contains(s.By, Request) && row.By.Get(Request) != "" {
		row.RequestRow = &RequestRow{}
	}
	s.rows[key] = row
	return row
}

// describe takes in one revision of the row's request.
func (row *Row) describe(c *cell, p *part) {
	if r := c.first.request; c.Requests > 0 || row.Time.IsZero() {
		row.Time, row.TraceID, row.SpanID, row.ResponseID = r.UsedAt.AsTime(), r.TraceID().String(), r.SpanID.String(), r.ResponseID
		row.Provider, row.Model = c.first.Provider, c.first.Model
		row.Tier, row.Doubt = c.class.Terms.Service(), c.class.AllDoubts().String()
	}
	parts := []part{*p}
	if p.line == nil {
		parts = lineParts(c.class, c.Use)
	}
	for _, line := range parts {
		row.Lines = addLine(row.Lines, line.line)
	}
	row.Lines = slices.DeleteFunc(row.Lines, func(l *Line) bool { return l.Quantity.Count == 0 })
	slices.SortStableFunc(row.Lines, func(a, b *Line) int { return cmp.Compare(a.Quantity.Unit, b.Quantity.Unit) })
}

// sorted returns the rows, the costliest first, or in order of time if the first key is one and all are wanted.
func (s *sum) sorted() []*Row {
	rows := slices.DeleteFunc(slices.Collect(maps.Values(s.rows)), func(row *Row) bool { return row.isZero() })
	byTime := s.Top == 0 && len(s.By) > 0 && slices.Contains([]string{Day, Month, UsageMonth}, s.By[0])
	slices.SortFunc(rows, func(a, b *Row) int {
		if byTime && a.By.Values[0] != b.By.Values[0] {
			return cmp.Compare(a.By.Values[0], b.By.Values[0])
		}
		if order := cmp.Or(compareSpend(&a.Totals, &b.Totals), slices.Compare(a.By.Values, b.By.Values)); order != 0 {
			return order
		}
		return cmp.Compare(a.Source, b.Source) // Only rows of one unit have the same values.
	})
	return rows
}

// addUp takes cells whose values are those of the query's keys.
func (q *Query) addUp(cells iter.Seq[*cell]) *sum {
	s := &sum{Query: q, rows: map[string]*Row{}, doubts: DoubtCounts{}, unpriced: map[Unpriced]int64{}}
	byUnit := slices.Contains(q.keys(), Unit)
	for c := range cells {
		switch {
		case c.Use == price.Use{}:
		case byUnit:
			for _, p := range lineParts(c.class, c.Use) {
				if s.wantsUnit(p.line.Unit) {
					s.add(c, &p)
				}
			}
		default:
			s.add(c, new(wholePart(c.class, c.Use)))
		}
	}
	return s
}

func (s *sum) bill(v *settle.View) *Bill {
	b := &Bill{Total: s.total, Rows: s.sorted(), Query: s.Query, Prices: v.Prices.Digest(), Closed: s.closed(v)}
	if s.adjustments != (Totals{}) {
		b.Adjustments = new(s.adjustments)
	}
	b.Warnings, b.Whole = v.Warnings, v.BillDoubts(s.Selection())
	b.Doubts = s.doubts.Reasons(b.Whole)
	b.Whole |= b.Total.Doubts & doubt.RecordDamaged // What is missing may belong in any row.
	for i := range b.Doubts {
		if b.Doubts[i].set == doubt.Sampled {
			b.Doubts[i].Message += " " + s.whole.String()
		}
	}
	for model, requests := range s.unpriced {
		if model.Requests = requests; requests > 0 && b.HasPrices() {
			b.Unpriced = append(b.Unpriced, model)
		}
	}
	slices.SortFunc(b.Unpriced, func(x, y Unpriced) int {
		return cmp.Or(cmp.Compare(y.Requests, x.Requests), cmp.Compare(x.Provider, y.Provider), cmp.Compare(x.Model, y.Model), cmp.Compare(x.Reason, y.Reason))
	})
	return b
}
