package check

import (
	"fmt"
	"math"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

const (
	barWidth  = 28
	maxIndent = 24
)

func (t *Terminal) waterfall(title string, rows []Row, length float64) {
	t.heading(title)
	for len(rows) > 0 {
		n := FoldLength(rows)
		if n > 0 {
			t.line("  %*s |%*s| %8s  %s", shortDigits, "", barWidth, "", "", indent(rows[0].Depth)+t.paint(dim, "… "+display.Plural(n, "span")))
		} else {
			t.row(&rows[0], length)
		}
		rows = rows[max(n, 1):]
	}
}

// indent gives the depth in figures where there is no room to show it.
func indent(depth int) string {
	if depth > maxIndent {
		return strings.Repeat("  ", maxIndent) + fmt.Sprintf("[depth %d] ", depth)
	}
	return strings.Repeat("  ", depth)
}

func (t *Terminal) row(row *Row, length float64) {
	notes := []string{indent(row.Depth) + display.Escape(row.Name)}
	note := func(s style, text string, present bool) {
		if present {
			notes = append(notes, t.paint(s, text))
		}
	}
	note(dim, "id="+display.Escape(row.CallID), row.CallID != "")
	note(dim, "tokens="+row.Tokens, row.Tokens != "")
	note(yellow, "failed", row.Failed)
	note(green, "+ added", row.Added)
	note(cyan, "~ "+strings.Join(row.Changes, ", "), len(row.Changes) > 0)
	note(red, "! "+strings.Join(row.Findings, ", "), len(row.Findings) > 0)
	t.line("  %s |%s| %8s  %s", t.paint(dim, short(row.ID)), t.bar(row, length), Duration(row.End-row.Start), strings.Join(notes, "  "))
}

func (t *Terminal) bar(row *Row, length float64) string {
	cell := func(at float64) int { return min(barWidth, int(math.Round(at/max(length, 0.001)*barWidth))) }
	from := min(cell(row.Start), barWidth-1)
	to := max(cell(row.End), from+1)
	overrun := 0
	if row.Overrun > 0 {
		overrun = min(to-from, max(1, to-cell(row.End-row.Overrun)))
	}
	colour := map[string]style{"agent": purple, "model": blue, "tool": cyan, "other": dim}[row.Kind]
	return strings.Repeat(" ", from) + t.paint(colour, strings.Repeat("█", to-from-overrun)) +
		t.paint(red, strings.Repeat("▒", overrun)) + strings.Repeat(" ", barWidth-to)
}
