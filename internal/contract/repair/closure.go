package repair

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
)

func (m *repairer) closeOverruns() {
	// until has, for each node, the time that it must last to.
	var until []pcommon.Timestamp
	moved := map[*model.Call]bool{}
	m.each(rules.OutlivesAgent, func(f *rules.Finding) {
		switch agent := f.Node.Agent; {
		case f.Cured(m.Trace, m.contract):
		case m.contract.Closure == rules.Optimistic || agent.Released:
			moveBeside(f, moved)
		default:
			if until == nil {
				until = make([]pcommon.Timestamp, len(m.Nodes))
			}
			until[agent.Position()] = max(until[agent.Position()], f.Until)
		}
	})
	for i := range slices.Backward(until) {
		n := m.Nodes[i]
		if until[i] == 0 || n.Released || n.Unfinished() {
			continue
		}
		n.Now.End = max(n.Now.End, until[i])
		// Another service's span ends when that service says so.
		if up := n.Up; up != nil && up.Resource == n.Resource {
			until[up.Position()] = max(until[up.Position()], until[i])
		}
	}
}

// moveBeside makes the whole call a sibling of the outermost agent that it outlives.
// A call has a finding for each attempt, and moved keeps it from being looked at for each.
func moveBeside(f *rules.Finding, moved map[*model.Call]bool) {
	moving := []*model.Node{f.Node}
	if c := f.Node.Call; c != nil && !moved[c] {
		if moved[c] = true; !slices.ContainsFunc(c.Heads(), isReleased) {
			moving = c.Heads()
		}
	}
	for _, n := range moving {
		if !n.Released {
			n.Now.Parent = f.Outermost.Now.Parent
			n.NewLinks = append(n.NewLinks, facts.Link{To: cmp.Or(n.Agent, f.Node.Agent).ID, Kind: facts.ToAgent})
		}
	}
}
