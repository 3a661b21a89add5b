package page

import (
	"cmp"
	"slices"
	"strings"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/check"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/render"
)

// Run is one trace at length.
type Run struct {
	*check.Detail
	Cards   []Card
	Notices []Notice
	// Sections are the waterfalls.
	Sections []Waterfall
	Tables   []*Table
}

// Waterfall is the spans of a trace, in groups that are shown or folded.
type Waterfall struct {
	Title, Length string
	Groups        []SpanGroup
}

// SpanGroup is some spans that follow each other.
type SpanGroup struct {
	// Fold says what is folded, if they are.
	Fold   string
	Indent int
	Spans  []Span
}

// Span is one row of a waterfall. Its places are in percent, and its indent in pixels.
type Span struct {
	*check.Row
	Anchor, Duration                 string
	Indent                           int
	X, Width, OverrunX, OverrunWidth string
	Cost                             Cell
}

// SpanAnchor returns the id of a span's row.
func SpanAnchor(traceID, spanID string) string { return "s-" + traceID + "-" + spanID }

func requestAnchor(id string) string { return "r-" + id }

// NewRun lays out a trace.
func NewRun(d *check.Detail) *Run {
	r := &Run{Detail: d, Cards: TotalCards(&d.Total, d.HasPrices, "", ""), Notices: CaveatNotices(d.Caveats, nil)}
	r.Cards = append(r.Cards, Card{Title: "Lasted", Value: check.Duration(d.Length), Notes: []Link{{Text: display.Plural(len(d.Before), "span")}}})
	if len(d.Before) > 0 {
		r.Sections = append(r.Sections, r.waterfall("Spans", d.Before, true))
	}
	if d.After != nil {
		r.Sections = append(r.Sections, r.waterfall("After repair", d.After, false))
	}
	r.Tables = slices.DeleteFunc([]*Table{r.findings(), r.calls(), r.requests()}, func(t *Table) bool { return len(t.Rows) == 0 })
	return r
}

// Heading names the run.
func (r *Run) Heading() string { return cmp.Or(display.Escape(r.Name), "Run") }

// Began says when.
func (r *Run) Began() string { return r.Start.UTC().Format(time.DateTime) + " UTC" }

const (
	indentPixels = 12
	maxDepth     = 16
)

func (r *Run) waterfall(title string, rows []check.Row, hasAnchors bool) Waterfall {
	w, places := Waterfall{Title: title, Length: check.Duration(r.Length)}, Places(r.Requests)
	for len(rows) > 0 {
		folded := check.FoldLength(rows)
		group := SpanGroup{Indent: indentPixels * min(rows[0].Depth, maxDepth)}
		if folded > 0 {
			group.Fold = display.Plural(folded, "span")
		}
		for i := range max(1, folded) {
			group.Spans = append(group.Spans, r.span(&rows[i], hasAnchors, places))
		}
		w.Groups, rows = append(w.Groups, group), rows[len(group.Spans):]
	}
	return w
}

func (r *Run) span(row *check.Row, hasAnchor bool, places int) Span {
	s := Span{
		Row: row, Duration: check.Duration(row.End - row.Start), Indent: indentPixels * min(row.Depth, maxDepth),
		X: Percent(min(row.Start, 0.995*r.Length), r.Length), Width: Percent(max(row.End-row.Start, r.Length/200, 1e-9), max(r.Length, 1e-7)),
	}
	if hasAnchor {
		s.Anchor = SpanAnchor(r.TraceID, row.ID)
	}
	if row.Overrun > 0 {
		s.OverrunX, s.OverrunWidth = Percent(row.End-row.Overrun, r.Length), Percent(row.Overrun, r.Length)
	}
	if request := row.Request; request != nil {
		if s.Cost = Money(request.Cost, places); request.Cost == nil {
			s.Cost = Cell{Text: "no price"}
		}
		s.Cost.Href = "#" + requestAnchor(row.RequestID)
	}
	return s
}

func (r *Run) spanLink(spanID string) string {
	if spanID == "" || len(r.Before) == 0 {
		return ""
	}
	return "#" + SpanAnchor(r.TraceID, spanID)
}

func (r *Run) findings() *Table {
	t := &Table{ID: "findings", Title: "Findings", Columns: []Column{{"Level", ""}, {"Rule", ""}, {"What happened, and the fix", ""}}}
	explained := map[string]bool{}
	for _, f := range r.Findings {
		level, what := Cell{Text: string(f.Level), Class: "tag " + string(f.Level)}, Cell{Text: f.Facts}
		if f.Repaired {
			level = Cell{Text: "repaired", Class: "tag repaired"}
		}
		if rule := rules.Named(f.Rule); rule != nil && !explained[f.Rule] {
			what.Lines, explained[f.Rule] = []string{"Fix: " + rule.Fix}, true
		}
		t.Rows = append(t.Rows, Row{Cells: []Cell{level, Text(f.Rule).To(r.spanLink(f.SpanID)), what}})
	}
	return t
}

func (r *Run) calls() *Table {
	t := &Table{ID: "calls", Title: "Tool calls", Columns: CallColumns}
	for _, c := range r.Calls {
		var href string
		if c.TraceID == r.TraceID {
			href = r.spanLink(c.SpanID)
		}
		t.Rows = append(t.Rows, Row{Cells: CallCells(c, href)})
	}
	return t
}

func (r *Run) requests() *Table {
	t := &Table{ID: "requests", Title: "Requests, and how each cost came about"}
	t.Columns = []Column{{"Time (UTC)", Minor}, {"Model", ""}, {"Priced lines", ""}, {"Cost", Number}}
	places := Places(r.Requests)
	for _, row := range r.Requests {
		model, priced := Text(row.Model).To(r.spanLink(row.SpanID)), Cell{Class: "lines"}
		model.Lines = []string{strings.TrimPrefix(row.Provider+", "+row.Tier, ", ")}
		if row.Doubt != "" {
			model.Lines = append(model.Lines, "in doubt: "+row.Doubt)
		}
		for _, line := range row.Lines {
			priced.Lines = append(priced.Lines, render.LineText(line))
		}
		t.Rows = append(t.Rows, Row{ID: requestAnchor(row.By.Get(query.Request)), Cells: []Cell{Time(row.Time), model, priced, Money(row.Cost, places)}})
	}
	return t
}
