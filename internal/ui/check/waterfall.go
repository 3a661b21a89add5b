package check

import (
	"cmp"
	"iter"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

// Waterfalls show a trace as it was emitted, and as repair would leave it.
type Waterfalls struct {
	// Length is the time, in milliseconds, that both cover.
	Length float64 `json:"length"`
	Before []Row   `json:"spans"`
	// After is nil if repair changes nothing that a waterfall shows, and for a trace that only a ledger has.
	After []Row `json:"repaired_spans,omitzero"`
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
	Overrun float64 `json:"overrun,omitzero"`
	// Tokens is the usage on the span, as input/output.
	Tokens string `json:"tokens,omitzero"`
	// Request is the one that the span bills, and RequestID its id.
	Request   *query.Row `json:"-"`
	RequestID string     `json:"request,omitzero"`
	CallID    string     `json:"call_id,omitzero"`
	Failed    bool       `json:"failed,omitzero"`
	Added     bool       `json:"added,omitzero"`
	// Findings are the rules that hold on the span, and Changes what repair did to it.
	Findings []string `json:"findings,omitzero"`
	Changes  []string `json:"changes,omitzero"`
	// Folded is set on the spans of a large trace that are not shown at first.
	Folded bool `json:"-"`
}

// artist draws the visible spans of a run.
type artist struct {
	*run
	visible func(*facts.Span) bool
	// isWhole is false if some are not visible. A total on a span may then count theirs.
	isWhole    bool
	start, end pcommon.Timestamp
	requests   map[string]*query.Row
	sought     map[string]bool
}

// maxSought bounds the spans of a large trace that are unfolded for one reason, such as one rule.
const maxSought = 20

func newArtist(r *run, visible func(*facts.Span) bool, isWhole bool, d *Detail, sought []string) *artist {
	a := &artist{run: r, visible: visible, isWhole: isWhole, requests: map[string]*query.Row{}, sought: map[string]bool{}}
	a.start, a.end = extent(r.Nodes, visible)
	for _, row := range d.Requests {
		a.requests[row.SpanID] = row
	}
	for _, id := range sought {
		a.sought[id] = true
	}
	counts := map[string]int{}
	seek := func(reason, id string) {
		if counts[reason]++; counts[reason] <= maxSought && id != "" {
			a.sought[id] = true
		}
	}
	for _, f := range d.Findings {
		seek(f.Rule, f.SpanID)
	}
	for _, call := range d.Calls {
		if call.Outcome != facts.Executed.String() || call.Failed {
			seek(call.Outcome, call.SpanID)
		}
	}
	return a
}

// extent leaves out times of zero, which mean that a span has none.
func extent(nodes []*model.Node, visible func(*facts.Span) bool) (start, end pcommon.Timestamp) {
	for _, n := range nodes {
		if !visible(n.Span) {
			continue
		}
		if start == 0 || n.Start != 0 && n.Start < start {
			start = n.Start
		}
		end = max(end, n.Start, n.End)
	}
	return start, end
}

func (a *artist) length() float64 { return milliseconds(a.start, a.end) }

func milliseconds(from, to pcommon.Timestamp) float64 {
	return float64((max(from, to)-from)/1000) / 1000
}

// faults returns the rules that hold on each span.
func (a *artist) faults(repaired bool) map[*model.Node][]string {
	faults := map[*model.Node][]string{}
	if !a.HasGenAI {
		// Such a trace has no findings, and yet its unread spans are why it is shown.
		for _, n := range a.Unread {
			faults[n] = []string{rules.SpanUnread.Name}
		}
	}
	for _, f := range a.Findings {
		if (!repaired || !f.Repaired) && !slices.Contains(faults[f.Node], f.Rule.Name) {
			faults[f.Node] = append(faults[f.Node], f.Rule.Name)
		}
	}
	return faults
}

func (a *artist) draw(repaired bool) (rows []Row) {
	faults, changed := a.faults(repaired), 0
	var wanted []bool
	for n, depth := range a.arrange(repaired) {
		row := a.row(n, repaired, faults[n])
		row.Depth = depth
		isChanged := row.Added || len(row.Changes) > 0
		if isChanged {
			changed++
		}
		rows, wanted = append(rows, row), append(wanted, a.sought[row.ID] || isChanged && changed <= maxSought)
	}
	fold(rows, wanted)
	return rows
}

func (a *artist) row(n *model.Node, repaired bool, findings []string) Row {
	shape := &n.Shape
	row := Row{ID: n.ID.String(), Name: display.Escape(n.Label), Kind: kindOf(n), Findings: findings, Failed: n.Is(facts.Failed)}
	if repaired {
		shape, row.Added, row.Changes = &n.Now, n.Is(facts.Synthetic), changes(n)
	} else if request := a.requests[row.ID]; request != nil {
		row.Request, row.RequestID = request, request.By.Get(query.Request)
	}
	row.Start, row.End = milliseconds(a.start, shape.Start), milliseconds(a.start, max(shape.Start, shape.End))
	row.CallID = display.Shorten(shape.CallID)
	if shape.Usage.Any() && (a.isWhole || n.Role == facts.Model) {
		row.Tokens = inAndOut(shape.Usage)
	}
	if slices.Contains(findings, rules.OutlivesAgent.Name) && n.Agent != nil && a.visible(n.Agent.Span) {
		row.Overrun = milliseconds(max(n.Agent.End, shape.Start), shape.End)
	}
	return row
}

// arrange yields the visible spans, and their depths, as emitted or as they will leave.
func (a *artist) arrange(repaired bool) iter.Seq2[*model.Node, int] {
	return func(yield func(*model.Node, int) bool) {
		nodes := slices.Clone(a.Nodes)
		if repaired {
			nodes = append(nodes, a.Added...)
		}
		nodes = slices.DeleteFunc(nodes, func(n *model.Node) bool { return !a.visible(n.Span) })
		bare := make([]facts.Span, len(nodes))
		for i, n := range nodes {
			if bare[i] = (facts.Span{ID: n.ID, Shape: n.Shape, Content: n.Content}); repaired {
				bare[i].Shape = n.Now
			}
		}
		for _, placed := range new(model.Builder).Build(a.ID, bare, 0, model.Completeness{}, model.Options{}).Nodes {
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
