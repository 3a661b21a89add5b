package repair

import (
	"cmp"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

func editable(n *model.Node) bool { return !n.Released && !n.Is(facts.UsageInContent) }

func (m *repairer) takeUsageOffTool(f *rules.Finding) {
	tool := f.Node
	if !editable(tool) {
		return
	}
	tool.Now.Usage = usage.Tokens{}
	if tool.Bill.Any() && m.Holder(tool) == nil {
		holder := &facts.Span{ID: m.HolderID(tool), Role: facts.Model, Provider: tool.Provider, Model: tool.Model}
		holder.Shape = facts.Shape{Parent: tool.ID, Start: tool.Start, End: max(tool.Start, tool.End), Usage: tool.Bill}
		m.Add(holder, tool)
	}
}

func zeroDuplicate(f *rules.Finding) {
	n := cmp.Or(f.Copy, f.Node)
	if isOnlyPlainRecord(n) {
		return
	}
	for _, total := range usage.Totals {
		if editable(n) && rules.Repeats(n, n.Now.Usage, total) {
			n.Now.Usage.Take(total, usage.Tokens{})
		}
	}
}

// isOnlyPlainRecord reports whether a duplicate must keep its counts, because the
// span that bills has its own in a payload, where most backends do not look.
func isOnlyPlainRecord(n *model.Node) bool {
	if n.ModelCall == nil {
		return false
	}
	spans := n.ModelCall.Spans
	first := slices.IndexFunc(spans, func(other *model.Node) bool { return other.Usage.Any() && !other.Is(facts.UsageInContent) })
	return first > 0 && spans[first] == n && spans[0].Is(facts.UsageInContent)
}

func (m *repairer) reconcile(f *rules.Finding) {
	n := f.Node
	for _, total := range usage.Totals {
		if m.contract.UsageRollup == rules.Reconcile && editable(n) && rules.Understates(m.Trace, n, n.Now.Usage, total) {
			n.Now.Usage[total] = n.Subtree[total]
		}
	}
}

// moveRollups makes a plain sum over all spans come to the true cost.
func (m *repairer) moveRollups() {
	if m.contract.UsageRollup != rules.Move {
		return
	}
	for _, n := range m.Nodes {
		if n.Rollup != nil && m.wanted(rules.AgentUsageLow, n) {
			keepOnlyBill(n)
		}
	}
}

func keepOnlyBill(n *model.Node) {
	if !editable(n) {
		return
	}
	for _, total := range usage.Totals {
		if n.Bill[total] >= n.Tokens()[total] {
			continue
		}
		for c, billed := range n.Bill {
			if usage.Unit(c).Total() == total {
				n.Now.Usage[c] = min(n.Now.Usage[c], billed)
			}
		}
	}
}
