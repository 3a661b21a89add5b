package query

import (
	"cmp"
	"encoding/csv"
	"encoding/json"
	"fmt"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

// WriteJSON writes the bill as one object.
func (b *Bill) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(b)
}

func (t *Totals) counts() []int64 {
	return []int64{t.Requests, t.InputTokens, t.OutputTokens, t.CacheReadTokens, t.CacheWriteTokens, t.ReasoningTokens}
}

// WriteCSV writes one line for each row and none for the total, so that a column's sum is right. With no key, the total is the row.
func (b *Bill) WriteCSV(w io.Writer) error {
	out, rows := csv.NewWriter(w), b.Rows
	if len(b.by) == 0 {
		rows = []*Row{{Totals: b.Total}}
	}
	lines := [][]string{append(cells(b.by...), "requests", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens",
		"reasoning_tokens", "cost", "unpriced_requests", "doubtful_requests")}
	for _, row := range rows {
		line := cells(b.valuesOf(row)...)
		for _, count := range row.counts() {
			line = append(line, strconv.FormatInt(count, 10))
		}
		lines = append(lines, append(line, *cmp.Or(row.Cost, new("")), strconv.FormatInt(row.UnpricedRequests, 10), strconv.FormatInt(row.DoubtfulRequests, 10)))
	}
	return out.WriteAll(lines)
}

func (b *Bill) valuesOf(row *Row) []string {
	values := make([]string, len(b.by))
	for i, key := range b.by {
		values[i] = row.By[key]
	}
	return values
}

func cells(texts ...string) []string {
	safe := make([]string, len(texts))
	for i := range texts {
		safe[i] = display.Cell(texts[i])
	}
	return safe
}

// maxUnpricedShown bounds the text. The JSON names all.
const maxUnpricedShown = 10

// WriteText writes a table for a person to read.
func (b *Bill) WriteText(w io.Writer) error {
	if b.Total.Requests == 0 {
		_, err := fmt.Fprintln(w, "No request to a model was found.")
		return err
	}
	names := shown(b.by)
	if len(names) == 0 {
		names = []string{""}
	}
	header := append(slices.Clone(names), "requests", "input", "output", "cache read", "cache write", "reasoning", "doubtful")
	if b.isPriced {
		header = append(header, "unpriced", "cost (USD)")
	}
	table := [][]string{header}
	decimals := b.decimals()
	add := func(values []string, t *Totals) {
		for _, count := range append(t.counts(), t.DoubtfulRequests) {
			values = append(values, display.Number(count))
		}
		if b.isPriced {
			values = append(values, display.Number(t.UnpricedRequests), padded(t.Cost, decimals))
		}
		table = append(table, values)
	}
	for _, row := range b.Rows {
		add(shown(b.valuesOf(row)), &row.Totals)
	}
	add(append([]string{"total"}, make([]string, len(names)-1)...), &b.Total)
	_, err := fmt.Fprintln(w, strings.Join(slices.Concat(display.Table(table, len(names)), []string{""}, b.notes()), "\n"))
	return err
}

func shown(values []string) []string {
	safe := make([]string, len(values))
	for i, value := range values {
		safe[i] = cmp.Or(display.Escape(value), "(none)")
	}
	return safe
}

// decimals returns how many it takes to show every cost exactly.
func (b *Bill) decimals() int {
	most := 2
	for _, row := range append(slices.Clone(b.Rows), &Row{Totals: b.Total}) {
		_, fraction, _ := strings.Cut(*cmp.Or(row.Cost, new("")), ".")
		most = max(most, len(fraction))
	}
	return most
}

func padded(cost *string, decimals int) string {
	if cost == nil {
		return "-"
	}
	whole, fraction, _ := strings.Cut(*cost, ".")
	return whole + "." + fraction + strings.Repeat("0", decimals-len(fraction))
}

func (b *Bill) notes() []string {
	notes := []string{"Input includes the cache, and output the reasoning."}
	if b.period.From != 0 {
		notes = append(notes, "Requests count from "+b.period.From.AsTime().Format(time.DateTime)+" UTC.")
	}
	if b.period.To != 0 {
		notes = append(notes, "Requests count until just before "+b.period.To.AsTime().Format(time.DateTime)+" UTC.")
	}
	if b.OtherRows > 0 {
		notes = append(notes, fmt.Sprintf("The total includes %s that --top leaves out.", display.Plural(b.OtherRows, "row")))
	}
	if b.Total.DoubtfulRequests > 0 {
		notes = append(notes, "The tokens of a doubtful request are missing or may be wrong. Add --by service.name or --by trace to find it.")
	}
	if !b.isPriced {
		notes = append(notes, "For costs, add --prices FILE.")
	}
	if len(b.Unpriced) > 0 {
		notes = append(notes, "The cost leaves out:")
	}
	for _, u := range b.Unpriced[:min(len(b.Unpriced), maxUnpricedShown)] {
		names := shown([]string{u.Provider, u.Model})
		notes = append(notes, fmt.Sprintf("  provider %s, model %s, %s: %s", names[0], names[1], display.Plural(u.Requests, "request"), display.Escape(u.Reason)))
	}
	if more := len(b.Unpriced) - maxUnpricedShown; more > 0 {
		notes = append(notes, fmt.Sprintf("  and %s; --format json lists all", display.Plural(more, "more model")))
	}
	return notes
}
