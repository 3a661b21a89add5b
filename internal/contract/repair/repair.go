// Package repair mends a trace's model. It changes only Node.Now, Node.NewLinks
// and Trace.Added, never a released span, and doing it twice changes nothing.
package repair

import (
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
)

// Wanted reports whether a rule's action, for a span, is repair.
type Wanted func(*rules.Rule, *model.Node) bool

type repairer struct {
	*model.Trace
	contract rules.Contract
	findings []rules.Finding
	wanted   Wanted
}

// Apply makes the wanted repairs. It returns the spans that an earlier pass
// added and that real spans have since made wrong.
func Apply(t *model.Trace, findings []rules.Finding, contract rules.Contract, wanted Wanted) (stale []*model.Node) {
	m := &repairer{Trace: t, contract: contract, findings: findings, wanted: wanted}
	m.each(rules.CallIDMissing, m.bindID)
	m.each(rules.CallWithoutSpan, m.addPlaceholder)
	m.each(rules.CallUnresolved, m.addPlaceholder)
	m.each(rules.CallIDReused, m.separateAttempts)
	// Closure wins over the anchor, so it goes first: a call that it moves keeps its times.
	m.closeOverruns()
	m.each(rules.CallUnanchored, m.anchor)
	m.linkRequests()
	m.each(rules.UsageOnTool, m.takeUsageOffTool)
	m.each(rules.UsageDuplicated, zeroDuplicate)
	m.each(rules.AgentUsageLow, m.reconcile)
	m.each(rules.AgentUsageHigh, func(f *rules.Finding) { keepOnlyBill(f.Node) })
	m.moveRollups()
	return m.refreshAdded()
}

func (m *repairer) each(rule *rules.Rule, mend func(*rules.Finding)) {
	for i := range m.findings {
		if f := &m.findings[i]; f.Rule == rule && m.wanted(rule, f.Node) {
			mend(f)
		}
	}
}

func link(from, to *model.Node, kind facts.LinkKind) {
	if !from.Released && !from.LinksTo(to) {
		from.NewLinks = append(from.NewLinks, facts.Link{To: to.ID, Kind: kind})
	}
}

// refreshAdded brings added spans in line with the real ones, and returns those with no purpose left.
func (m *repairer) refreshAdded() (stale []*model.Node) {
	if len(m.Added) == 0 {
		return nil
	}
	for _, c := range m.Calls {
		if placeholder := m.Placeholder(c.Request); len(c.Executions) > 0 && placeholder != nil && !placeholder.Released {
			stale = append(stale, placeholder)
		}
		if c.Added != nil && !c.Added.Released {
			fit(c)
		}
	}
	for _, n := range m.Nodes {
		if holder := m.Holder(n); holder != nil && !holder.Released && !n.Released {
			if holder.Now.Usage = n.Bill; !n.Bill.Any() {
				stale = append(stale, holder)
			}
		}
	}
	return stale
}
