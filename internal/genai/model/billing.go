package model

import (
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// Sum adds up model calls: the input and output that they bill, and that their spans state.
type Sum struct{ Billed, Stated [2]int64 }

func (s *Sum) add(other Sum) {
	for c := range s.Billed {
		s.Billed[c], s.Stated[c] = s.Billed[c]+other.Billed[c], s.Stated[c]+other.Stated[c]
	}
}

// Range returns the least and the most that a rollup could rightly report for a total.
func (s Sum) Range(total usage.Unit) (least, most int64) { return s.Stated[total], s.Billed[total] }

// Rollup is what the spans beneath an agent or a wrapper explain of its usage.
type Rollup struct {
	// All sums the subtree. Own leaves out sub-agents; Turns also leaves out embeddings and calls made inside tools.
	All, Own, Turns Sum
	// Partial is set if the sums may lack some of the rollup's own model calls.
	Partial bool
	// Adopted is set if the sums include spans that are the rollup's only by their times.
	Adopted bool

	// recorded says which totals its own model calls record, billing or not.
	recorded [2]bool
}

// account is a node's place in the tree along which usage adds up.
type account struct {
	Rollup
	// above is the parent, or the rollup that adopted a span which lost its way.
	above *Node
	// waiting counts the children that are not yet added up.
	waiting int
	// covered is set if a span above holds the only record of the usage here.
	covered bool
}

// bill decides which span bills each token.
func (t *Trace) bill(accounts []account) {
	for _, m := range t.ModelCalls {
		m.bill()
	}
	t.subtractRunningTotals()

	for i, n := range t.Nodes {
		accounts[i].above = n.Up
	}
	t.adoptOrphans(accounts)
	upward := t.upward(accounts)
	for _, n := range upward {
		t.billRollup(n, &accounts[n.order])
		if above := accounts[n.order].above; above != nil {
			above.Subtree.Add(n.Subtree)
			above.Subtree.Add(n.Bill)
			accounts[above.order].receive(n, &accounts[n.order])
		}
	}
	for _, n := range slices.Backward(upward) {
		if a := &accounts[n.order]; a.above != nil {
			a.covered = a.covered || accounts[a.above.order].covered
		}
	}
	for _, m := range t.ModelCalls {
		spent := !m.is(facts.Failed) || m.is(facts.OutputBegan)
		m.UsageMissing = spent && !slices.ContainsFunc(m.Spans, func(n *Node) bool {
			return n.HasUsage() || n.BadCount != "" || n.Unfinished() || accounts[n.order].covered
		})
	}
	t.netOutReleased(accounts)
	t.keepUpstreamBills()
}

// bill merges the call's records, and gives each total to the first span that has it.
func (m *ModelCall) bill() {
	var first *Node
	var merged usage.Record
	for _, n := range m.Spans {
		switch {
		case !n.HasUsage():
		case first == nil:
			first, merged = n, n.Record()
		default:
			var agree bool
			merged, agree = usage.Merge(merged, n.Record())
			// A response may be fetched before it is complete.
			if !agree && !m.is(facts.Poll) && m.dissenter == nil {
				m.biller, m.dissenter = first, n
			}
		}
	}
	m.detail = merged.Detail
	for _, total := range usage.Totals {
		if i := slices.IndexFunc(m.Spans, func(n *Node) bool { return n.Tokens()[total] > 0 }); i >= 0 {
			m.Spans[i].Bill.Take(total, merged.Tokens)
			m.Spans[i].Bill.Clip()
		}
	}
}

// Biller returns the span in whose name the call is billed.
func (m *ModelCall) Biller() *Node {
	return m.Spans[max(0, slices.IndexFunc(m.Spans, func(n *Node) bool { return n.Bill.Any() }))]
}

// Used returns all that is billed in the span's name, in every unit.
func (t *Trace) Used(n *Node) (used usage.Usage) {
	switch m := n.ModelCall; {
	case m != nil && n == m.Biller():
		used.Detail = m.detail
		for _, span := range m.Spans {
			used.Tokens.Add(span.Bill)
		}
	case m == nil && n.Bill.Any():
		used = usage.Usage{Tokens: n.Bill, Detail: n.Detail}
		if n.Detail != "" && n.Loop != nil {
			used = used.Less(t.detailBeneath(n))
		}
	}
	used.Clip()
	return used
}

func (t *Trace) detailBeneath(n *Node) (sum usage.Usage) {
	for _, inner := range t.Nodes[n.order+1 : n.last+1] {
		if m := inner.ModelCall; m != nil && inner == m.Biller() {
			sum.Add(usage.Usage{Detail: m.detail}, 1)
		}
	}
	return sum
}

// subtractRunningTotals leaves each model call its own share, where a framework reports the loop's total so far.
func (t *Trace) subtractRunningTotals() {
	var previous map[string]*Node
	for _, m := range t.ModelCalls {
		if n := m.Spans[0]; n.Is(facts.RunningTotal) && n.Usage.Any() {
			if previous == nil {
				previous = map[string]*Node{}
			}
			if earlier := previous[n.Model]; earlier != nil {
				n.subtract(earlier)
			}
			previous[n.Model] = n
		}
	}
	for _, tool := range t.Nodes {
		if tool.Role != facts.Tool || !tool.Is(facts.RunningTotal) {
			continue
		}
		before := tool.Loop.latest(tool.Start)
		if before == nil || before.next == nil || len(before.next.Spans) > 1 {
			continue
		}
		before.next.Spans[0].subtract(before.Spans[0])
	}
}

// subtract takes an earlier span's usage out of the bill, if the span's own can hold it.
func (n *Node) subtract(earlier *Node) {
	if total, before := n.Tokens(), earlier.Tokens(); total[usage.Input] > before[usage.Input] && total[usage.Output] >= before[usage.Output] {
		n.Bill, n.Rollup = total.Less(before), &Rollup{}
	}
}

// upward lists the nodes with each one before the node above it.
func (t *Trace) upward(accounts []account) []*Node {
	for i := range accounts {
		if above := accounts[i].above; above != nil {
			accounts[above.order].waiting++
		}
	}
	list := make([]*Node, 0, len(t.Nodes))
	for i, n := range t.Nodes {
		if accounts[i].waiting == 0 {
			list = append(list, n)
		}
	}
	for i := 0; i < len(list); i++ {
		if above := accounts[list[i].order].above; above != nil {
			if accounts[above.order].waiting--; accounts[above.order].waiting == 0 {
				list = append(list, above)
			}
		}
	}
	return list
}

// billRollup bills a tool or a rollup, once all beneath it is known.
func (t *Trace) billRollup(n *Node, a *account) {
	if n.Role == facts.Model || !n.Usage.Any() {
		return
	}
	n.Bill = n.Tokens().Less(n.Subtree)
	if n.Role == facts.Tool {
		// What it copies may have left without our knowing.
		if copiesRequester(n) || t.HistoryLost {
			n.Bill = usage.Tokens{}
		}
		a.covered = n.Bill.Any()
		return
	}
	n.Rollup = &a.Rollup
	for _, total := range usage.Totals {
		if a.recorded[total] {
			n.Bill.Take(total, usage.Tokens{})
		}
	}
	a.covered = n.Bill.Any()
	if t.HistoryLost && !n.Is(facts.Remote) || n.Is(facts.CopiesUsage) {
		n.Bill = usage.Tokens{}
	}
}

func copiesRequester(tool *Node) bool {
	requester := tool.Loop.latest(tool.Start)
	if tool.Call.Request != nil {
		requester = tool.Call.Request.By
	}
	if requester == nil {
		return false
	}
	for _, c := range usage.Totals {
		if tool.Usage[c] != 0 && tool.Usage[c] != requester.counts[c] {
			return false
		}
	}
	return true
}

// receive adds a child's subtree to the account.
func (a *account) receive(child *Node, below *account) {
	var self Sum
	for _, c := range usage.Totals {
		self.Billed[c], self.Stated[c] = child.Bill[c], min(child.Bill[c], child.Usage[c])
	}
	a.All.add(below.All)
	a.All.add(self)
	a.Adopted = a.Adopted || below.Adopted
	if child.Role == facts.Agent {
		return
	}
	a.Own.add(below.Own)
	a.Partial = a.Partial || below.Partial
	if child.Role != facts.Tool {
		a.Turns.add(below.Turns)
	}
	for _, c := range usage.Totals {
		a.recorded[c] = a.recorded[c] || below.recorded[c] || child.Role == facts.Model && child.ModelCall.counts[c] > 0
	}
	if child.Role != facts.Model {
		return
	}
	a.Own.add(self)
	if !child.Is(facts.Embedding) {
		a.Turns.add(self)
	}
	m := child.ModelCall
	// A call with no counts, or one that is billed elsewhere, is in the rollup's figure but not in these sums.
	a.Partial = a.Partial || m.counts == [2]int64{} && !m.is(facts.Failed) || child.BadCount != "" || m.Spans[0].Agent != child.Agent
}
