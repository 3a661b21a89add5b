package model

import (
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// netOutReleased makes late spans bill what the whole trace should, less what
// its released spans have billed. Those bills are final, even where the late
// spans show that another span should have had them.
func (t *Trace) netOutReleased(accounts []account) {
	var excess [2]int64
	for _, n := range t.Nodes {
		if n.Released {
			for _, c := range facts.Totals {
				excess[c] += n.Billed[c] - n.Bill[c]
			}
		}
	}
	if excess != [2]int64{} {
		late := t.lateSpans(accounts)
		for _, n := range late {
			for _, c := range facts.Totals {
				refund := max(0, min(excess[c], n.Bill[c]))
				n.Bill[c], excess[c] = n.Bill[c]-refund, excess[c]-refund
			}
			n.Bill.Clip()
		}
		// What a released span failed to bill can only go on one that has yet to leave.
		for _, c := range facts.Totals {
			if len(late) > 0 && excess[c] < 0 {
				late[0].Bill[c] -= excess[c]
			}
		}
	}
	for _, n := range t.Nodes {
		if n.Released {
			n.Bill = n.Billed
		}
	}
}

// lateSpans lists the GenAI spans that have yet to leave, starting with those
// whose tokens a released span above or beside them has billed.
func (t *Trace) lateSpans(accounts []account) []*Node {
	prepaid := make([]bool, len(t.Nodes))
	for _, m := range t.ModelCalls {
		if slices.ContainsFunc(m.Spans, (*Node).overbilled) {
			for _, n := range m.Spans {
				prepaid[n.order] = true
			}
		}
	}
	var first, rest []*Node
	for i, n := range t.Nodes {
		if above := accounts[i].above; above != nil && (prepaid[above.order] || above.overbilled()) {
			prepaid[i] = true
		}
		switch {
		case n.Released || !n.IsGenAI():
		case prepaid[i]:
			first = append(first, n)
		default:
			rest = append(rest, n)
		}
	}
	return append(first, rest...)
}

func (n *Node) overbilled() bool {
	return n.Released && (n.Billed[facts.Input] > n.Bill[facts.Input] || n.Billed[facts.Output] > n.Bill[facts.Output])
}
