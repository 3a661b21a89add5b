package model

import (
	"cmp"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// balance is what released spans with one attribution billed beyond what the
// whole trace gives them, by class of token. It is negative where they billed too little.
type balance struct {
	excess usage.Tokens
	// short is a span that billed too little, and carrier a late one with the same attribution.
	short, carrier *Node
}

// trueUp evens out balances on the late spans. All its counts are disjoint classes.
type trueUp struct {
	total         usage.Tokens
	balances      []*balance
	byAttribution map[Attribution]*balance
}

// netOutReleased makes late spans bill what the whole trace should, less what
// its released spans have billed. Those bills are final, even where the late
// spans show that another span should have had them.
func (t *Trace) netOutReleased(accounts []account) {
	var s trueUp
	for n := range t.All {
		if n.Released && n.Billed != n.Bill {
			if t.excess == nil {
				t.excess = map[*Node]usage.Tokens{}
			}
			t.excess[n] = s.note(n)
		}
	}
	if t.netted = s.total.Any(); t.netted {
		s.apply(t.lateSpans(accounts))
	}
	for n := range t.All {
		if n.Released {
			n.Bill = n.Billed
		}
	}
}

func attributionKey(n *Node) Attribution {
	key := cmp.Or(n.Winner, n).Attribution()
	key.ResponseID = ""
	return key
}

// note returns what the span billed beyond its due.
func (s *trueUp) note(released *Node) (excess usage.Tokens) {
	key := attributionKey(released)
	b := s.byAttribution[key]
	if b == nil {
		if b = (&balance{}); s.byAttribution == nil {
			s.byAttribution = map[Attribution]*balance{}
		}
		s.byAttribution[key], s.balances = b, append(s.balances, b)
	}
	billed, due := released.Billed.Disjoint(), released.Bill.Disjoint()
	for c := range billed {
		if excess[c] = billed[c] - due[c]; excess[c] < 0 {
			b.short = released
		}
	}
	b.excess.Add(excess)
	s.total.Add(excess)
	return excess
}

// apply keeps the model, the agent and the class of each token where it can, and the totals always.
func (s *trueUp) apply(late []*Node) {
	if len(late) == 0 {
		return
	}
	for _, n := range late {
		n.Bill = n.Bill.Disjoint()
		if b := s.byAttribution[attributionKey(n)]; b != nil {
			s.refundOwn(n, b)
		}
	}
	s.refund(late, func(billed, excess usage.Unit) bool { return billed == excess })
	s.chargeShortfalls(late)
	s.refund(late, func(billed, excess usage.Unit) bool { return billed.Total() == excess.Total() })
	for _, n := range late {
		n.Bill = n.Bill.Nested()
	}
}

func (s *trueUp) refundOwn(n *Node, b *balance) {
	for c := range n.Bill {
		refund := max(0, min(b.excess[c], s.total[c], n.Bill[c]))
		n.Bill[c], b.excess[c], s.total[c] = n.Bill[c]-refund, b.excess[c]-refund, s.total[c]-refund
	}
	if b.carrier == nil || b.short != nil && n.ModelCall != nil && n.ModelCall == b.short.ModelCall {
		b.carrier = n
	}
}

func (s *trueUp) refund(late []*Node, fits func(billed, excess usage.Unit) bool) {
	for excess := range usage.Unit(len(s.total)) {
		for _, n := range late {
			for billed := range usage.Unit(len(n.Bill)) {
				if refund := min(s.total[excess], n.Bill[billed]); refund > 0 && fits(billed, excess) {
					n.Bill[billed], s.total[excess] = n.Bill[billed]-refund, s.total[excess]-refund
				}
			}
		}
	}
}

// chargeShortfalls puts what released spans failed to bill on spans that have yet to leave.
func (s *trueUp) chargeShortfalls(late []*Node) {
	spare := late
	for _, b := range s.balances {
		var owed usage.Tokens
		for c := range owed {
			owed[c] = max(0, min(-b.excess[c], -s.total[c]))
		}
		if !owed.Any() {
			continue
		}
		// A span that bills nothing of its own can bill in another's name.
		for ; b.carrier == nil && len(spare) > 0; spare = spare[1:] {
			if n := spare[0]; n.Role != facts.Model && !n.Bill.Any() && s.byAttribution[attributionKey(n)] == nil {
				b.carrier, n.BillsFor = n, b.short
			}
		}
		cmp.Or(b.carrier, late[0]).Bill.Add(owed)
		s.total.Add(owed)
	}
}

// lateSpans lists the spans that have yet to leave. It starts with those whose tokens
// a released span above or beside them has billed, and ends with those that are not GenAI.
func (t *Trace) lateSpans(accounts []account) []*Node {
	prepaid := make([]bool, len(t.Nodes))
	for _, m := range t.ModelCalls {
		if slices.ContainsFunc(m.Spans, (*Node).overbilled) {
			for _, n := range m.Spans {
				prepaid[n.order] = true
			}
		}
	}
	for _, n := range t.Superseded {
		prepaid[n.Winner.order] = prepaid[n.Winner.order] || n.overbilled()
	}
	var first, rest, others []*Node
	for i, n := range t.Nodes {
		if above := accounts[i].above; above != nil && (prepaid[above.order] || above.overbilled()) {
			prepaid[i] = true
		}
		switch {
		case n.Released:
		case !n.IsGenAI():
			others = append(others, n)
		case prepaid[i]:
			first = append(first, n)
		default:
			rest = append(rest, n)
		}
	}
	return slices.Concat(first, rest, others)
}

func (n *Node) overbilled() bool {
	return n.Released && (n.Billed[usage.Input] > n.Bill[usage.Input] || n.Billed[usage.Output] > n.Bill[usage.Output])
}
