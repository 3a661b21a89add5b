package render

import (
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

// BillCSV writes one line for each row and none for the total, so that a column's sum is right. With no key, the total is the row.
func BillCSV(w io.Writer, b *query.Bill) error {
	rows, by := b.Rows, b.Query.By
	if len(by) == 0 {
		rows = []*query.Row{{Totals: b.Total}}
	}
	header := append(cells(by...), "requests", "input_tokens", "output_tokens", "cache_read_tokens", "cache_write_tokens",
		"reasoning_tokens", "cost", "unpriced_requests", "doubtful_requests", "doubts")
	byUnit, byRequest := slices.Contains(by, query.Unit), slices.Contains(by, query.Request)
	if byUnit {
		header = append(header, "quantity", "rate", "per", "source")
	}
	if byRequest {
		header = append(header, "time", "trace_id", "response_id")
	}
	units := otherUnitsIn(rows)
	for _, unit := range units {
		header = append(header, unit.String())
	}
	out := csv.NewWriter(w)
	_ = out.Write(header) // Error has the first failure.
	for _, row := range rows {
		line := cells(row.By.Values...)
		for _, count := range counts(&row.Totals) {
			line = append(line, strconv.FormatInt(count, 10))
		}
		line = append(line, Exact(row.Cost), strconv.FormatInt(row.UnpricedRequests, 10), strconv.FormatInt(row.DoubtfulRequests, 10), reasons(row.Doubts, b.Whole))
		if byUnit {
			line = append(line, row.Quantity.String(), Exact(row.Rate), strconv.FormatInt(row.Per, 10), display.Cell(row.Source))
		}
		if byRequest {
			line = append(line, requestCells(row.RequestRow)...)
		}
		for _, unit := range units {
			line = append(line, unit.Format(row.Units.Count(unit)))
		}
		_ = out.Write(line)
	}
	out.Flush()
	return out.Error()
}

func requestCells(r *query.RequestRow) []string {
	if r == nil {
		return make([]string, 3)
	}
	return cells(r.Time.Format(time.RFC3339), r.TraceID, r.ResponseID)
}

func otherUnitsIn(rows []*query.Row) (units []usage.Unit) {
	for _, row := range rows {
		for unit := range row.Units.Detail.All() {
			if !slices.Contains(units, unit) {
				units = append(units, unit)
			}
		}
	}
	slices.Sort(units)
	return units
}

// Exact writes an amount in full, or nothing.
func Exact(amount *price.Amount) string {
	if amount == nil {
		return ""
	}
	return amount.String()
}
