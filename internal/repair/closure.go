package repair

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/rules"
)

func (m *repairer) closeOverruns() {
	// until has, for each node, the time that it must last to.
	var until []pcommon.Timestamp
	m.each(rules.OutlivesAgent, func(f *rules.Finding) {
		switch agent := f.Node.Agent; {
		case f.Cured(m.Trace, m.contract):
		case m.contract.Closure == rules.Optimistic || agent.Released:
			moveBeside(f)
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
func moveBeside(f *rules.Finding) {
	moving := []*model.Node{f.Node}
	if c := f.Node.Call; c != nil {
		if heads := c.Heads(); !slices.ContainsFunc(heads, isReleased) {
			moving = heads
		}
	}
	for _, n := range moving {
		if !n.Released {
			n.Now.Parent = f.Outermost.Now.Parent
			n.NewLinks = append(n.NewLinks, facts.Link{To: f.Node.Agent.ID, Kind: facts.ToAgent})
		}
	}
}
