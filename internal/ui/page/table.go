package page

import (
	"cmp"
	"encoding/csv"
	"io"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/render"
)

// Table is the one form that any list takes.
type Table struct {
	ID, Title, Note string
	Columns         []Column
	Rows            []Row
	// Empty is shown in place of no rows.
	Empty string
	// Links follow the title, as that to the table's CSV does. More leads to the next rows.
	Links []Link
	More  string
	// IsFolded hides the rows until they are asked for.
	IsFolded bool
}

// Column has a title, and one of the classes below, or none.
type Column struct{ Title, Class string }

// The classes of columns.
const (
	Number = "number"
	// Minor is left out where there is little room.
	Minor       = "minor"
	MinorNumber = "minor number"
)

// Row is a line of a table.
type Row struct {
	ID    string
	Cells []Cell
	// Tags are what the report's filters look in: lines of NAME=VALUE.
	Tags string
}

// Cell is a text. Faint follows it, and Lines lie beneath it.
type Cell struct {
	Text, Faint, Href, Class string
	Lines                    []string
	// Value is what a spreadsheet gets, and what rows are sorted by, if that is not the text.
	Value string
	// Meter, if not empty, is the width of a bar, in percent. Swatch is the class of a chart's series.
	Meter, Swatch string
}

// Text is a cell for a name that may be missing.
func Text(text string) Cell {
	if text == "" {
		return Cell{Faint: "(none)"}
	}
	return Cell{Text: display.Escape(text), Value: display.Plain(text)}
}

// To makes the cell a link.
func (c Cell) To(href string) Cell {
	c.Href = href
	return c
}

// As gives the cell a class.
func (c Cell) As(class string) Cell {
	c.Class = class
	return c
}

// Count is a cell for a whole number.
func Count[T int | int64](n T) Cell {
	return Cell{Text: display.Number(n), Value: strconv.FormatInt(int64(n), 10)}
}

// Trouble is Count for something of which there should be none.
func Trouble[T int | int64](n T, class, href string) Cell {
	if n == 0 {
		return Cell{Faint: "0", Value: "0"}
	}
	return Count(n).As(class).To(href)
}

// Time is a cell for a moment, in UTC.
func Time(t time.Time) Cell {
	return Cell{Text: t.UTC().Format(time.DateTime), Class: "whole", Value: t.UTC().Format(time.RFC3339Nano)}
}

// Money shows an amount exactly, to at least so many places. What is less than a cent is faint, unless that is all there is.
func Money(amount *price.Amount, places int) Cell {
	if amount == nil {
		return Cell{Faint: "–"}
	}
	text := Dollars(*amount, places)
	cents := strings.IndexByte(text, '.') + 3
	if amount.Abs().Cmp(price.NewAmount(1, 0)) < 0 {
		cents = max(cents, len(strings.TrimRight(text, "0")))
	}
	return Cell{Text: text[:cents], Faint: text[cents:], Value: amount.String()}
}

// Dollars writes an amount exactly, to at least so many places and to the cent.
func Dollars(amount price.Amount, places int) string {
	text := "$" + display.Decimal(amount.Abs().Padded(max(2, places)))
	if amount.Sign() < 0 {
		return "−" + text
	}
	return text
}

// Places returns how many it takes to show the cost of each row exactly.
func Places(rows []*query.Row) (places int) {
	for _, row := range rows {
		places = max(places, row.Dollars().Places())
	}
	return places
}

// Percent returns a share of a whole for a Meter, or for a place in a drawing.
func Percent(part, whole float64) string {
	if whole <= 0 {
		return "0%"
	}
	return strconv.FormatFloat(min(100, max(0, 100*part/whole)), 'f', 2, 64) + "%"
}

// TotalsColumns are those of TotalsCells.
var TotalsColumns = []Column{
	{"Cost", Number}, {"Requests", Number}, {"Input tokens", MinorNumber}, {"Output tokens", MinorNumber}, {"Unpriced", MinorNumber}, {"Doubtful", MinorNumber},
}

// TotalsCells shows some totals. The two links, which may be empty, lead to the runs of the unpriced and the doubtful requests.
func TotalsCells(t *query.Totals, places int, unpriced, doubtful string) []Cell {
	return []Cell{
		Money(t.Cost, places), Count(t.Requests), Count(t.InputTokens), Count(t.OutputTokens),
		Trouble(t.UnpricedRequests, "warning", unpriced), Trouble(t.DoubtfulRequests, "warning", doubtful),
	}
}

// WriteCSV writes the table for a spreadsheet.
func (t *Table) WriteCSV(w io.Writer) error {
	lines := [][]string{nil}
	for _, column := range t.Columns {
		lines[0] = append(lines[0], display.Cell(column.Title))
	}
	for _, row := range t.Rows {
		line := make([]string, len(row.Cells))
		for i, c := range row.Cells {
			if line[i] = c.Value; !strings.Contains(t.Columns[i].Class, Number) {
				line[i] = display.Cell(cmp.Or(c.Value, strings.TrimSpace(c.Text+" "+strings.Join(c.Lines, " | "))))
			}
		}
		lines = append(lines, line)
	}
	return csv.NewWriter(w).WriteAll(lines)
}

// CallColumns are those of CallCells.
var CallColumns = []Column{
	{"Time (UTC)", ""}, {"Tool", ""}, {"Outcome", ""}, {"Decided by", Minor}, {"Findings", ""}, {"Attempts", MinorNumber}, {"Service", Minor}, {"Dimensions", Minor},
}

// CallCells shows a call. Its tool leads to its span.
func CallCells(c *query.Call, href string) []Cell {
	outcome := Cell{Text: c.Outcome, Class: "tag " + c.Outcome}
	if c.Failed {
		outcome = Cell{Text: c.Outcome + ", failed", Class: "tag warning"}
	}
	notes := slices.Clone(c.Findings)
	if c.Doubtful {
		notes = append(notes, "in doubt: "+c.Doubt)
	}
	return []Cell{
		Time(c.Time), Text(render.Tool(c)).To(href), outcome, {Text: c.DecidedBy}, {Text: strings.Join(notes, ", "), Class: "warning"},
		Count(c.Attempts), Text(c.Service), {Text: display.Escape(render.Dimensions(c.Dimensions))},
	}
}
