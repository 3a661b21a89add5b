package model

import (
	"cmp"
	"slices"
	"sort"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// adoptOrphans puts usage that lost its place in the tree beneath the rollup
// that it belongs to by time, so that the two do not both bill it. An orphan is
// a subtree whose parent never came, or a model call beside its agent.
func (t *Trace) adoptOrphans(accounts []account) {
	var rollups []*Node
	for _, n := range t.Nodes {
		if n.Role != facts.Model && n.Usage.Any() {
			rollups = append(rollups, n)
		}
	}
	if len(rollups) == 0 {
		return
	}
	slices.SortFunc(rollups, compareOutermostFirst)
	forest := newForest(t)
	beside := map[*Node][]*Node{}
	for _, n := range t.Nodes {
		orphan := n.Up == nil && n.Orphan
		if !orphan && n.Role == facts.Agent {
			t.adoptLaunched(n, rollups, accounts)
		}
		if !orphan && (n.Role != facts.Model || n != n.ModelCall.Spans[0]) {
			continue
		}
		if !orphan {
			n = n.outermostOfStack()
		}
		end := sort.Search(len(rollups), func(i int) bool { return t.After(rollups[i].Start, n.Start) })
		for _, rollup := range slices.Backward(rollups[max(0, end-maxCandidates):end]) {
			if orphan && couldHold(rollup, n) && forest.graft(n, rollup) {
				accounts[n.order].above, accounts[rollup.order].Adopted = rollup, true
				break
			}
			if !orphan && t.isBeside(n, rollup) {
				beside[rollup] = append(beside[rollup], n)
			}
		}
	}
	for _, rollup := range slices.Backward(rollups) {
		t.adoptBeside(rollup, beside[rollup], accounts)
	}
}

// adoptLaunched keeps the agent that launched a run in another process from billing that run again.
func (t *Trace) adoptLaunched(run *Node, rollups []*Node, accounts []account) {
	end := sort.Search(len(rollups), func(i int) bool { return t.After(rollups[i].Start, run.Start) })
	for _, launcher := range slices.Backward(rollups[max(0, end-maxCandidates):end]) {
		if launcher.Is(facts.Launches) && !run.Is(facts.Launches) && run.Scope != launcher.Scope && t.isBeside(run, launcher) {
			// Launchers that overlap in time may each have launched it. None of them bills it again.
			accounts[launcher.order].Adopted, accounts[launcher.order].recorded = true, [2]bool{true, true}
		}
	}
}

func compareOutermostFirst(a, b *Node) int {
	return cmp.Or(cmp.Compare(a.Start, b.Start), cmp.Compare(b.End, a.End), cmp.Compare(a.order, b.order))
}

func (n *Node) outermostOfStack() *Node {
	for n.outer != nil && n.outer.ModelCall == n.ModelCall {
		n = n.outer
	}
	return n
}

// couldHold reports whether the orphan began during the rollup. It may well have outlived it.
func couldHold(rollup, orphan *Node) bool {
	// Clock noise must not put an outer rollup beneath one that it holds.
	holdsRollup := orphan.Role != facts.Model && compareOutermostFirst(orphan, rollup) < 0 && orphan.End >= rollup.End
	return !holdsRollup && orphan.Start <= rollup.End
}

// isBeside reports whether a model call is within a rollup's times, and at its level of the tree.
func (t *Trace) isBeside(call, rollup *Node) bool {
	return rollup.Role != facts.Tool && call.outer == rollup.outer && !t.After(call.End, rollup.End) &&
		call.Start <= rollup.End && !rollup.contains(call) && !call.contains(rollup)
}

// adoptBeside takes the model calls beside a rollup as its own. Where another
// agent holds them, or the rollup is remote, that takes proof: they add up to it.
func (t *Trace) adoptBeside(rollup *Node, calls []*Node, accounts []account) {
	if len(calls) == 0 {
		return
	}
	var sum [2]int64
	for _, n := range calls {
		sum[0], sum[1] = sum[0]+n.ModelCall.counts[0], sum[1]+n.ModelCall.counts[1]
	}
	proved := sum == [2]int64{rollup.Usage[usage.Input], rollup.Usage[usage.Output]}
	// A step with nothing beneath it can have no other usage than theirs.
	isSummary := rollup.Role == facts.Step && rollup.firstChild == nil
	if !proved && !isSummary && (rollup.Agent != nil || rollup.Is(facts.Remote)) {
		return
	}
	a := &accounts[rollup.order]
	a.Adopted = true
	for _, n := range calls {
		if accounts[n.order].above == n.Up {
			accounts[n.order].above = rollup
		}
		// Rollups that overlap in time may each hold the call. None of them bills it again.
		for _, c := range usage.Totals {
			a.recorded[c] = a.recorded[c] || n.ModelCall.counts[c] > 0
		}
	}
}

// forest is a union-find over a trace's trees, which keeps grafting from making a cycle.
type forest []int

func newForest(t *Trace) forest {
	if !t.missesParent {
		return nil
	}
	f := make(forest, len(t.Nodes))
	for i, n := range t.Nodes {
		if f[i] = i; n.Up != nil {
			f[i] = f[n.Up.order]
		}
	}
	return f
}

func (f forest) find(i int) int {
	for f[i] != i {
		f[i] = f[f[i]]
		i = f[i]
	}
	return i
}

func (f forest) graft(top, onto *Node) bool {
	from, to := f.find(top.order), f.find(onto.order)
	f[from] = to
	return from != to
}
