package render

import (
	"encoding/csv"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reconcile"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

// maxGapsShown and maxIDsShown bound the text. JSON and CSV have all.
const (
	maxGapsShown = 8
	maxIDsShown  = 5
)

// ReconciliationText says where the gap is, the largest first.
func ReconciliationText(w io.Writer, a *reconcile.Answer) error {
	lines := []string{fmt.Sprintf("The reports cover %s to just before %s UTC. A gap is the report less the ledger.", a.From.Format(time.DateTime), a.To.Format(time.DateTime)), ""}
	totals := [][]string{{"unit", "ledger", "report", "gap", ""}}
	for _, t := range a.Totals {
		totals = append(totals, append(figureCells(t.Figures), map[bool]string{true: "over the tolerance"}[t.IsOver]))
	}
	lines = append(lines, display.Table(totals, 1)...)
	if len(a.Rows) == 0 {
		lines = append(lines, "", "There is no gap.")
	}
	for _, t := range a.Totals {
		lines = append(lines, gapLines(a.Rows, t.Unit)...)
	}
	return writeLines(w, lines, idLines("Only in the report", a.OnlyInReport), idLines("Only in the ledger", a.OnlyInLedger), []string{""}, Caveats(a.Caveats))
}

func figureCells(f reconcile.Figures) []string {
	return []string{f.Unit, figure(f.Unit, f.Ledger), figure(f.Unit, f.Report), figure(f.Unit, f.Gap)}
}

func figure(unit string, amount price.Amount) string {
	if unit == reconcile.Cost {
		return strings.Replace("$"+display.Decimal(amount.Padded(2)), "$-", "-$", 1)
	}
	return display.Decimal(amount.String())
}

func gapLines(rows []*reconcile.Row, unit string) (lines []string) {
	rows = slices.DeleteFunc(slices.Clone(rows), func(row *reconcile.Row) bool { return row.Unit != unit })
	if len(rows) == 0 {
		return nil
	}
	lines = []string{"", "Gaps in " + unit}
	for _, row := range rows[:min(len(rows), maxGapsShown)] {
		lines = append(lines,
			fmt.Sprintf("  %s  %s %s: %s (ledger %s, report %s)", row.Day, display.Name(row.Provider), display.Name(row.Model),
				figure(unit, row.Gap), figure(unit, row.Ledger), figure(unit, row.Report)),
			"    likely cause: "+row.Cause)
	}
	if more := len(rows) - maxGapsShown; more > 0 {
		lines = append(lines, fmt.Sprintf("  and %s; --format csv lists all", display.Plural(more, "smaller gap")))
	}
	return lines
}

func idLines(title string, ids []string) []string {
	if len(ids) == 0 {
		return nil
	}
	line := fmt.Sprintf("%s, %s: %s", title, display.Plural(len(ids), "request"), strings.Join(Names(ids[:min(len(ids), maxIDsShown)]), ", "))
	if len(ids) > maxIDsShown {
		line += ", …; --format json lists all"
	}
	return []string{"", line}
}

// ReconciliationCSV writes a line for each gap.
func ReconciliationCSV(w io.Writer, a *reconcile.Answer) error {
	lines := [][]string{{"day", "provider", "model", "unit", "ledger", "report", "gap", "cause"}}
	for _, row := range a.Rows {
		lines = append(lines, append(cells(row.Day, row.Provider, row.Model, row.Unit), row.Ledger.String(), row.Report.String(), row.Gap.String(), row.Cause))
	}
	return csv.NewWriter(w).WriteAll(lines)
}
