package report

import (
	"cmp"
	"iter"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/rules"
)

// Waterfalls show a trace as it was emitted, and as repair would leave it.
type Waterfalls struct {
	// Length is the time, in milliseconds, that both cover.
	Length float64   `json:"length"`
	Before Waterfall `json:"before"`
	// After is nil if repair changes nothing that a waterfall shows.
	After *Waterfall `json:"after,omitempty"`
}

// Waterfall has parents before their children.
type Waterfall struct {
	Rows []Row `json:"rows"`
	// Omitted counts the spans left out of a large trace.
	Omitted int `json:"omitted,omitempty"`
}

// Row is one span. Times are in milliseconds from the trace's start.
type Row struct {
	Name  string  `json:"name"`
	Kind  string  `json:"kind"`
	Depth int     `json:"depth"`
	Start float64 `json:"start"`
	End   float64 `json:"end"`
	// Overrun is how much of the span lies after the end of its agent, where that is a finding.
	Overrun float64 `json:"overrun,omitempty"`
	// Tokens is the usage on the span, as input/output.
	Tokens string `json:"tokens,omitempty"`
	CallID string `json:"call_id,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	Added  bool   `json:"added,omitempty"`
	// Findings are the rules that hold on the span, and Changes what repair did to it.
	Findings []string `json:"findings,omitempty"`
	Changes  []string `json:"changes,omitempty"`

	spanID pcommon.SpanID
}

// maxRows bounds a waterfall. Of a larger trace, the spans at fault are shown first.
const maxRows = 400

// drawWaterfalls repairs the evaluation.
func drawWaterfalls(r *judge.Evaluation) *Waterfalls {
	origin, end := extent(r.Trace)
	w := &Waterfalls{Length: milliseconds(origin, end)}
	w.Before = draw(r, origin, false)
	r.Repair()
	if len(r.Added) > 0 || slices.ContainsFunc(r.Nodes, func(n *model.Node) bool { return n.Now != n.Shape }) {
		after := draw(r, origin, true)
		w.After = &after
	}
	return w
}

// extent leaves out times of zero, which mean that a span has none.
func extent(t *model.Trace) (start, end pcommon.Timestamp) {
	for _, n := range t.Nodes {
		if start == 0 || n.Start != 0 && n.Start < start {
			start = n.Start
		}
		end = max(end, n.Start, n.End)
	}
	return start, end
}

func milliseconds(from, to pcommon.Timestamp) float64 {
	return float64((max(from, to)-from)/1000) / 1000
}

func draw(r *judge.Evaluation, origin pcommon.Timestamp, repaired bool) Waterfall {
	faults := map[*model.Node][]string{}
	for _, f := range r.Findings {
		if (!repaired || !f.Repaired) && !slices.Contains(faults[f.Node], f.Rule.Name) {
			faults[f.Node] = append(faults[f.Node], f.Rule.Name)
		}
	}
	var rows []Row
	for n, depth := range arrange(r.Trace, repaired) {
		shape := &n.Shape
		row := Row{Name: shorten(n.Label), Kind: kindOf(n), Depth: depth, Findings: faults[n], Failed: n.Is(facts.Failed), spanID: n.ID}
		if repaired {
			shape, row.Added, row.Changes = &n.Now, n.Is(facts.Synthetic), changes(n)
		}
		row.Start, row.End, row.CallID = milliseconds(origin, shape.Start), milliseconds(origin, max(shape.Start, shape.End)), shorten(shape.CallID)
		if shape.Usage.Any() {
			row.Tokens = inAndOut(shape.Usage)
		}
		if slices.Contains(row.Findings, rules.OutlivesAgent.Name) {
			row.Overrun = milliseconds(max(n.Agent.End, shape.Start), shape.End)
		}
		rows = append(rows, row)
	}
	return trim(rows)
}

// arrange yields the spans, and their depths, as emitted or as they will leave.
func arrange(t *model.Trace, repaired bool) iter.Seq2[*model.Node, int] {
	return func(yield func(*model.Node, int) bool) {
		nodes := t.Nodes
		if repaired {
			nodes = slices.Concat(t.Nodes, t.Added)
		}
		bare := make([]facts.Span, len(nodes))
		for i, n := range nodes {
			if bare[i] = (facts.Span{ID: n.ID, Shape: n.Shape, Content: n.Content}); repaired {
				bare[i].Shape = n.Now
			}
		}
		for _, placed := range new(model.Builder).Build(t.ID, bare, 0, model.Completeness{}, model.Options{}).Nodes {
			if !yield(nodes[placed.Index], placed.Depth) {
				return
			}
		}
	}
}

func trim(rows []Row) Waterfall {
	total := len(rows)
	if total > maxRows {
		notable := func(row Row) bool { return len(row.Findings) > 0 || len(row.Changes) > 0 || row.Added }
		spare := maxRows
		for _, row := range rows {
			if notable(row) {
				spare--
			}
		}
		rows = slices.DeleteFunc(rows, func(row Row) bool {
			if notable(row) {
				return false
			}
			spare--
			return spare < 0
		})
		rows = slices.Clone(rows[:min(len(rows), maxRows)])
	}
	return Waterfall{Rows: rows, Omitted: total - len(rows)}
}

func kindOf(n *model.Node) string {
	return cmp.Or(map[facts.Role]string{facts.Agent: "agent", facts.Model: "model", facts.Tool: "tool"}[n.Role], "other")
}

func inAndOut(usage facts.Usage) string {
	return number(usage[facts.Input]) + "/" + number(usage[facts.Output])
}

func changes(n *model.Node) (list []string) {
	if n.Is(facts.Synthetic) {
		return nil
	}
	for _, change := range [...]struct {
		made bool
		word string
	}{
		{n.Now.Parent != n.Parent, "moved"},
		{n.Now.Start != n.Start || n.Now.End != n.End, "extended"},
		{n.Now.CallID != n.CallID && n.Now.CallID != "", "id set"},
		{n.Now.CallID != n.CallID && n.Now.CallID == "", "id removed"},
		{n.Now.Usage != n.Usage, "was " + inAndOut(n.Usage)},
	} {
		if change.made {
			list = append(list, change.word)
		}
	}
	return list
}
