package check

import (
	"cmp"
	"iter"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

// Waterfalls show a trace as it was emitted, and as repair would leave it.
type Waterfalls struct {
	// Length is the time, in milliseconds, that both cover.
	Length float64 `json:"length"`
	Before []Row   `json:"before"`
	// After is nil if repair changes nothing that a waterfall shows.
	After []Row `json:"after,omitempty"`
}

// Row is one span, and follows its parent. Times are in milliseconds from the trace's start.
type Row struct {
	ID    string  `json:"id"`
	Name  string  `json:"name"`
	Kind  string  `json:"kind"`
	Depth int     `json:"depth"`
	Start float64 `json:"start"`
	End   float64 `json:"end"`
	// Overrun is how much of the span lies after the end of its agent, where that is a finding.
	Overrun float64 `json:"overrun,omitempty"`
	// Tokens is the usage on the span, as input/output. Billed is what it bills, if that differs.
	Tokens string `json:"tokens,omitempty"`
	Billed string `json:"billed,omitempty"`
	CallID string `json:"call_id,omitempty"`
	Failed bool   `json:"failed,omitempty"`
	Added  bool   `json:"added,omitempty"`
	// Findings are the rules that hold on the span, and Changes what repair did to it.
	Findings []string `json:"findings,omitempty"`
	Changes  []string `json:"changes,omitempty"`
	// Folded is set on the spans of a large trace that are not shown at first.
	Folded bool `json:"folded,omitempty"`
}

// drawWaterfalls draws the trace as it was emitted.
func drawWaterfalls(r *judge.Evaluation) *Waterfalls {
	origin, end := extent(r.Trace)
	return &Waterfalls{Length: milliseconds(origin, end), Before: draw(r, origin, false)}
}

// drawRepair repairs the evaluation, and draws it again.
func (w *Waterfalls) drawRepair(r *judge.Evaluation) {
	origin, _ := extent(r.Trace)
	r.Repair()
	if len(r.Added) > 0 || slices.ContainsFunc(r.Nodes, func(n *model.Node) bool { return n.Now != n.Shape }) {
		w.After = draw(r, origin, true)
	}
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

func draw(r *judge.Evaluation, origin pcommon.Timestamp, repaired bool) []Row {
	faults, atFault := map[*model.Node][]string{}, map[*model.Node]bool{}
	if !r.HasGenAI {
		// Such a trace has no findings, and yet its unread spans are why it is shown.
		for _, n := range r.Unread {
			faults[n], atFault[n] = []string{rules.SpanUnread.Name}, true
		}
	}
	for _, f := range r.Findings {
		atFault[f.Node] = true
		if (!repaired || !f.Repaired) && !slices.Contains(faults[f.Node], f.Rule.Name) {
			faults[f.Node] = append(faults[f.Node], f.Rule.Name)
		}
	}
	rows := make([]Row, 0, len(r.Nodes))
	var wanted []bool
	for n, depth := range arrange(r.Trace, repaired) {
		shape := &n.Shape
		row := Row{ID: n.ID.String(), Name: display.Shorten(n.Label), Kind: kindOf(n), Depth: depth, Findings: faults[n], Failed: n.Is(facts.Failed)}
		if repaired {
			shape, row.Added, row.Changes = &n.Now, n.Is(facts.Synthetic), changes(n)
		}
		row.Start, row.End, row.CallID = milliseconds(origin, shape.Start), milliseconds(origin, max(shape.Start, shape.End)), display.Shorten(shape.CallID)
		if shape.Usage.Any() {
			row.Tokens = inAndOut(shape.Usage)
		}
		if billed := inAndOut(n.Bill); !repaired && billed != inAndOut(shape.Usage) {
			row.Billed = billed
		}
		if slices.Contains(row.Findings, rules.OutlivesAgent.Name) {
			row.Overrun = milliseconds(max(n.Agent.End, shape.Start), shape.End)
		}
		rows, wanted = append(rows, row), append(wanted, atFault[n] || row.Added || len(row.Changes) > 0)
	}
	fold(rows, wanted)
	return rows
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

var kinds = map[facts.Role]string{facts.Agent: "agent", facts.Model: "model", facts.Tool: "tool"}

func kindOf(n *model.Node) string { return cmp.Or(kinds[n.Role], "other") }

func inAndOut(tokens usage.Tokens) string {
	return display.Number(tokens[usage.Input]) + "/" + display.Number(tokens[usage.Output])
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
