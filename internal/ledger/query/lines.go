package query

import (
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
)

// Line is what was used of one unit at one rate, less what the lines of the units inside it have. Its JSON names are API.
type Line struct {
	Unit string `json:"unit"`
	// Quantity is a decimal number.
	Quantity Quantity `json:"quantity"`
	// Rate is the price of Per of the unit. It is nil if the use is unpriced, or its cost is a gateway's own charge.
	Rate *price.Amount `json:"rate"`
	Per  int64         `json:"per"`
	Cost *price.Amount `json:"cost"`
	// Source names the price file and the entry, or says why there is no rate.
	Source string `json:"source"`
}

// Quantity is a count of some unit.
type Quantity struct {
	Unit  usage.Unit
	Count int64
}

func (q Quantity) String() string { return q.Unit.Format(q.Count) }

// MarshalJSON writes a number.
func (q Quantity) MarshalJSON() ([]byte, error) { return []byte(q.String()), nil }

// part is some use of one class, and its cost. It is all of the use, or one line's share.
type part struct {
	class *settle.Class
	price.Use
	cost price.Amount
	line *Line
}

func wholePart(class *settle.Class, use price.Use) part {
	return part{class: class, Use: use, cost: class.Tariff.Cost(use)}
}

// lineParts divides some use among its lines, so that their counts add up to it.
func lineParts(class *settle.Class, use price.Use) []part {
	tariff := class.Tariff
	switch {
	case class.OnlyDoubt:
		return []part{{class: class, Use: use, line: &Line{}}}
	case tariff.IsCharge:
		whole := wholePart(class, use)
		whole.line = &Line{Unit: usage.Requests.String(), Quantity: Quantity{usage.Requests, use.Requests}, Per: 1, Cost: &whole.cost, Source: "the gateway's own charge"}
		return []part{whole}
	case !tariff.IsPriced():
		tariff = &price.Tariff{Rates: unpricedRates(use, tariff.Unpriced)}
	}
	lines := tariff.Lines(nil, use)
	shares, rest := make([]usage.Counts, len(lines)), use.Counts()
	for i, line := range lines {
		for unit := range usage.Units {
			if line.Unit.IsIn(unit) && rest[unit] != 0 {
				shares[i][unit] += line.Quantity
				rest[unit] -= line.Quantity
			}
		}
	}
	// A unit with no rate of its own goes with the innermost one that pays for it.
	for unit, count := range rest {
		if count != 0 {
			shares[max(0, slices.IndexFunc(lines, func(line price.Line) bool { return usage.Unit(unit).IsIn(line.Unit) }))][unit] += count
		}
	}
	counted := slices.IndexFunc(lines, func(line price.Line) bool { return line.Unit == usage.Input })
	var parts []part
	for i, line := range lines {
		p := part{class: class, Use: price.Use{Usage: shares[i].Usage()}, cost: line.Cost()}
		if i == max(0, counted) {
			p.Requests = use.Requests
		}
		p.line = &Line{Unit: line.Unit.String(), Quantity: Quantity{line.Unit, line.Quantity}, Per: line.Unit.Per(), Source: line.Source}
		if class.Tariff.IsPriced() {
			p.line.Rate, p.line.Cost = new(line.Price), new(p.cost)
		}
		if line.Quantity != 0 || p.Requests != 0 || p.Any() {
			parts = append(parts, p)
		}
	}
	return parts
}

// unpricedRates has a line for the input, the output and the cache, and for each unit that counts no tokens.
func unpricedRates(use price.Use, why string) (rates []price.Rate) {
	for _, unit := range usage.InnermostFirst {
		if unit < usage.Reasoning || !unit.IsToken() && use.Count(unit) != 0 {
			rates = append(rates, price.Rate{Unit: unit, Source: why})
		}
	}
	return rates
}

func (l *Line) rateText() string {
	if l.Rate == nil {
		return ""
	}
	return l.Rate.String()
}

// addLine adds a line to the one with its unit and rate.
func addLine(lines []*Line, line *Line) []*Line {
	i := slices.IndexFunc(lines, func(l *Line) bool {
		return l.Unit == line.Unit && l.rateText() == line.rateText() && (l.Cost == nil) == (line.Cost == nil)
	})
	if i < 0 {
		return append(lines, new(*line))
	}
	sum := lines[i]
	sum.Quantity.Count += line.Quantity.Count
	if sum.Cost != nil {
		sum.Cost = new(sum.Cost.Add(*line.Cost))
	}
	sum.Source = withSource(sum.Source, line.Source)
	return lines
}

// withSource adds one to the sources of a rate, which several entries may have.
func withSource(sources, source string) string {
	const separator = " | "
	list := append(strings.Split(sources, separator), source)
	slices.Sort(list)
	return strings.Join(slices.Compact(list), separator)
}
