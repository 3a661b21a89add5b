package render

import (
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

// BillText writes a table for a person to read.
func BillText(w io.Writer, b *query.Bill) error {
	if b.Total == (query.Totals{}) && len(b.Rows) == 0 {
		return writeLines(w, []string{"No request to a model was found."}, periodNotes(b), Caveats(b.Caveats))
	}
	keys := Names(b.Query.By)
	if len(keys) == 0 {
		keys = []string{""}
	}
	byUnit, places := slices.Contains(b.Query.By, query.Unit), costPlaces(b)
	header := append(slices.Clone(keys), "requests", "input", "output", "cache read", "cache write", "reasoning", "doubtful")
	if byUnit {
		header = append(slices.Clone(keys), "source", "quantity", "rate (USD)", "per", "doubtful")
	}
	if b.HasPrices() {
		header = append(header, "unpriced", "cost (USD)")
	}
	table := [][]string{header}
	add := func(line []string, t *query.Totals, unit *query.UnitRow) {
		if line = append(line, figures(t, unit, byUnit)...); b.HasPrices() {
			line = append(line, display.Number(t.UnpricedRequests), Padded(t.Cost, places))
		}
		table = append(table, line)
	}
	for _, row := range b.Rows {
		add(Names(row.By.Values), &row.Totals, row.UnitRow)
		if row.RequestRow != nil && !byUnit {
			table = append(table, lineRows(row.Lines, len(header), b.HasPrices(), places)...)
		}
	}
	add(append([]string{"total"}, make([]string, len(keys)-1)...), &b.Total, nil)
	left := len(keys)
	if byUnit {
		left++
	}
	return writeLines(w, display.Table(table, left), []string{""}, billNotes(b), Unpriced(b.Unpriced), Caveats(b.Caveats))
}

func figures(t *query.Totals, unit *query.UnitRow, byUnit bool) (line []string) {
	switch {
	case unit != nil:
		line = []string{display.Escape(unit.Source), display.Decimal(unit.Quantity.String()), Padded(unit.Rate, 2), display.Number(unit.Per)}
	case byUnit:
		line = make([]string, 4)
	default:
		for _, count := range counts(t) {
			line = append(line, display.Number(count))
		}
	}
	return append(line, display.Number(t.DoubtfulRequests))
}

// lineRows has a request's priced lines, each under it in the first column.
func lineRows(lines []*query.Line, width int, hasPrices bool, places int) (rows [][]string) {
	for _, line := range lines {
		if !hasPrices {
			break
		}
		row := make([]string, width)
		row[0], row[width-1] = "  "+LineText(line), Padded(line.Cost, places)
		rows = append(rows, row)
	}
	return rows
}

// LineText says how a line's cost came about. It is safe to print.
func LineText(line *query.Line) string {
	text := display.Decimal(line.Quantity.String()) + " " + line.Unit
	if line.Rate != nil {
		text += " at $" + line.Rate.Padded(2) + " per " + display.Number(line.Per) + " = $" + line.Cost.Padded(2)
	}
	return text + " (" + display.Escape(line.Source) + ")"
}

func counts(t *query.Totals) []int64 {
	return []int64{t.Requests, t.InputTokens, t.OutputTokens, t.CacheReadTokens, t.CacheWriteTokens, t.ReasoningTokens}
}

// Names makes values safe to print, and shows those that are empty.
func Names(values []string) []string {
	safe := make([]string, len(values))
	for i, value := range values {
		safe[i] = display.Name(value)
	}
	return safe
}

// costPlaces returns how many decimal places it takes to show every cost exactly.
func costPlaces(b *query.Bill) int {
	most := max(2, b.Total.Dollars().Places())
	for _, row := range b.Rows {
		most = max(most, row.Dollars().Places())
	}
	return most
}

// Padded writes an amount with at least so many decimal places, or a dash for none.
func Padded(amount *price.Amount, places int) string {
	if amount == nil {
		return "-"
	}
	return amount.Padded(places)
}

func periodNotes(b *query.Bill) (notes []string) {
	if from := b.Query.From; from != 0 {
		notes = append(notes, "Requests count from "+from.AsTime().Format(time.DateTime)+" UTC.")
	}
	if to := b.Query.To; to != 0 {
		notes = append(notes, "Requests count until just before "+to.AsTime().Format(time.DateTime)+" UTC.")
	}
	for _, c := range b.Closed {
		notes = append(notes, Closed(c))
	}
	return notes
}

// Closed says which months were closed, and when.
func Closed(c settle.Closed) string {
	return fmt.Sprintf("The months through %s were closed on %s UTC, and will not change.", c.Through, c.At.Format(time.DateTime))
}

func billNotes(b *query.Bill) []string {
	notes := []string{"Input includes the cache, and output the reasoning."}
	if slices.Contains(b.Query.By, query.Unit) {
		notes[0] = "Each quantity leaves out what another line has."
	} else if others := OtherUnits(&b.Total); others != "" {
		notes = append(notes, "Also used: "+others+". --by unit has the rates.")
	}
	notes = append(notes, periodNotes(b)...)
	if a := b.Adjustments; a != nil {
		notes = append(notes, fmt.Sprintf("The total includes adjustments to closed months: %s, cost %s. --by usage_month shows them.",
			display.Plural(a.Requests, "request"), Padded(a.Cost, 2)))
	}
	if b.OtherRows > 0 {
		notes = append(notes, fmt.Sprintf("The total includes %s that --top leaves out.", display.Plural(b.OtherRows, "row")))
	}
	if !b.HasPrices() {
		notes = append(notes, "For costs, add --prices FILE.")
	}
	if b.Total.DoubtfulRequests > 0 {
		notes = append(notes, "To find the doubtful requests, add --by doubt --by trace.")
	}
	return notes
}

// OtherUnits lists the counts beyond the five that have a column.
func OtherUnits(t *query.Totals) string {
	var list []string
	for unit, count := range t.Units.Detail.All() {
		list = append(list, display.Decimal(unit.Format(count))+" "+unit.String())
	}
	return strings.Join(list, ", ")
}
