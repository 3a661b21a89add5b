package judge

import (
	"cmp"
	"slices"
	"sort"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
)

// group is spans that are dropped together or not at all: a top-level
// agent's run, or the spans of one tree that are in no run.
type group struct {
	top *model.Node
	// faulty is set if a finding whose action is drop remains on it.
	faulty bool
	// delivered and wasDropped say what became of its released spans.
	delivered, wasDropped bool
	// runs are those that spans outside any run hold or, failing that, began during.
	runs []*group
	drop bool
}

func (e *Evaluation) demandsDrop(f rules.Finding) bool {
	return !f.Repaired && e.action(f.Rule, f.Node) == Drop
}

// mayDrop reports whether any run is to be dropped, or has been.
func (e *Evaluation) mayDrop() bool {
	return slices.ContainsFunc(e.Findings, e.demandsDrop) || slices.ContainsFunc(e.Nodes, isDropped)
}

// markDropped gives the trait Dropped to the spans that must not leave.
func (e *Evaluation) markDropped() {
	groupOf, runs, others := e.groups()
	for _, f := range e.Findings {
		g := groupOf[f.Node.Position()]
		g.faulty = g.faulty || e.demandsDrop(f) && !e.Partial && !f.Node.LacksAgent()
	}
	for _, g := range others {
		// Some frameworks put an agent's work beside it.
		if g.faulty && !g.delivered && len(g.runs) == 1 {
			g.runs[0].faulty = true
		}
	}
	// An agent whose parent never came may be part of a run whose other spans are delivered.
	someLackAgent := slices.ContainsFunc(e.Nodes, lacksAgent)
	for _, g := range runs {
		g.drop = !g.delivered && (g.wasDropped || g.faulty && (!g.top.Orphan || !someLackAgent))
	}
	for _, g := range others {
		if g.drop = g.faulty || g.wasDropped; len(g.runs) > 0 {
			g.drop = !slices.ContainsFunc(g.runs, func(run *group) bool { return !run.drop })
		}
		g.drop = g.drop && !g.delivered
	}
	for n := range e.All {
		if emitted := e.realSpanOf(n); !n.Released && emitted != nil {
			n.Mark(facts.Dropped, groupOf[emitted.Position()].drop)
		}
	}
}

// dropRules names the rules whose findings had spans dropped.
func (w *writer) dropRules() (names []string) {
	if w.result.Dropped == 0 {
		return nil
	}
	for _, f := range w.Findings {
		if !f.Repaired && w.action(f.Rule, f.Node) == Drop && isDropped(f.Node) {
			names = append(names, f.Rule.Name)
		}
	}
	return slices.Compact(names)
}

func isDropped(n *model.Node) bool { return n.Is(facts.Dropped) }

// groups returns the group of each of Nodes, the runs in order of start, and the other groups.
func (e *Evaluation) groups() (groupOf, runs, others []*group) {
	groupOf = make([]*group, len(e.Nodes))
	byTop := map[*model.Node]*group{}
	var tree *group
	for i, run := range e.Runs() {
		n := e.Nodes[i]
		if n.Up == nil {
			tree = &group{top: n}
			others = append(others, tree)
		}
		if groupOf[i] = tree; run != nil {
			if byTop[run] == nil {
				byTop[run] = &group{top: run}
				runs = append(runs, byTop[run])
			}
			if groupOf[i] = byTop[run]; n == run {
				tree.runs = append(tree.runs, byTop[run])
			}
		}
		// Other work around a run may have left long before there was anything to judge.
		if g := groupOf[i]; n.Released && (run != nil || n.IsGenAI()) {
			g.delivered, g.wasDropped = g.delivered || !isDropped(n), g.wasDropped || isDropped(n)
		}
	}
	slices.SortStableFunc(runs, func(a, b *group) int { return cmp.Compare(a.top.Start, b.top.Start) })
	for _, g := range others {
		after := sort.Search(len(runs), func(i int) bool { return runs[i].top.Start > g.top.Start })
		if len(g.runs) == 0 && after > 0 && g.top.Start <= runs[after-1].top.End {
			g.runs = runs[after-1 : after]
		}
	}
	return groupOf, runs, others
}

// realSpanOf returns the one of Nodes that a span goes with, or nil.
func (e *Evaluation) realSpanOf(n *model.Node) *model.Node {
	switch {
	case n.From != nil:
		return n.From
	case n.Winner != nil:
		n = n.Winner
	}
	if n.Is(facts.Synthetic) && n.Call != nil {
		return n.Call.Subject()
	}
	if n.Is(facts.Synthetic) {
		n = e.Find(n.Parent)
	}
	if n == nil || n.Is(facts.Synthetic) {
		return nil
	}
	return n
}
