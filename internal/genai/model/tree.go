package model

import (
	"bytes"
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

func compareNodes(a, b *Node) int {
	if a.Start != b.Start {
		return cmp.Compare(a.Start, b.Start)
	}
	return cmp.Or(
		bytes.Compare(a.ID[:], b.ID[:]),
		cmp.Compare(a.End, b.End),
		bytes.Compare(a.Parent[:], b.Parent[:]),
		cmp.Compare(a.Content, b.Content),
	)
}

// admit sets aside copies and added spans, and returns the rest in order of start.
func (t *Trace) admit(nodes []Node, spans []facts.Span, released int) []*Node {
	var clashes map[pcommon.SpanID][]*Node
	for i := range spans {
		n, span := &nodes[i], &spans[i]
		n.Span, n.Role, n.Index = span, span.Role, i
		n.Released, n.Now = i < released, span.Arrived
		switch first := t.byID[n.ID]; {
		case n.isOverflow() || n.ID.IsEmpty():
		case first == nil:
			t.byID[n.ID] = n
		case clashes == nil:
			clashes = map[pcommon.SpanID][]*Node{n.ID: {first, n}}
		case clashes[n.ID] == nil:
			clashes[n.ID] = []*Node{first, n}
		default:
			clashes[n.ID] = append(clashes[n.ID], n)
		}
	}
	t.addUpstream(nodes)
	t.resolveClashes(clashes)
	kept := make([]*Node, 0, len(spans))
	for i := range nodes {
		n := &nodes[i]
		t.HasGenAI = t.HasGenAI || n.ShowsGenAI()
		switch {
		case n.isOverflow():
			if !n.Released {
				t.Overflows++
			}
		case n.Winner != nil:
		case n.Is(facts.Synthetic):
			t.Added = append(t.Added, n)
		default:
			kept = append(kept, n)
		}
	}
	slices.SortFunc(t.Added, compareNodes)
	slices.SortFunc(kept, compareNodes)
	return kept
}

func (n *Node) isOverflow() bool { return n.Is(facts.Overflow) && n.Is(facts.Synthetic) }

// growTree links spans to their parents, and lists them in Nodes.
func (t *Trace) growTree(sorted []*Node) {
	for _, n := range sorted {
		if parent := t.parentOf(n); parent != nil && !parent.Is(facts.Synthetic) {
			n.Up = parent
		}
	}
	breakCycles(sorted)
	var firstTop *Node
	for _, n := range slices.Backward(sorted) {
		if n.Up != nil {
			n.nextSibling, n.Up.firstChild = n.Up.firstChild, n
			continue
		}
		n.nextSibling, firstTop = firstTop, n
		n.Orphan = !n.Parent.IsEmpty() && !n.Is(facts.Entry)
		t.hasRoot = t.hasRoot || !n.Orphan
		t.missesParent = t.missesParent || n.Orphan
	}

	t.Nodes = sorted[:0]
	for n := firstTop; n != nil; {
		n.order = len(t.Nodes)
		t.Nodes = append(t.Nodes, n)
		if n.Up != nil {
			n.Depth, n.Orphan = n.Up.Depth+1, n.Up.Orphan
		}
		next := n.firstChild
		for ; next == nil && n != nil; n = n.Up {
			n.last, next = len(t.Nodes)-1, n.nextSibling
		}
		n = next
	}
}

// breakCycles detaches one span of each cycle of parents.
func breakCycles(sorted []*Node) {
	// Until the tree is listed, order holds the number of the walk that first reached a node.
	for i, start := range sorted {
		n := start
		for n != nil && n.order == 0 {
			n.order = i + 1
			n = n.Up
		}
		if n != nil && n.order == i+1 {
			n.Up = nil
		}
	}
}

// resolveRoles decides the roles that depend on a span's neighbours.
func (t *Trace) resolveRoles() {
	t.resolveUsageOnly()
	for _, n := range t.Nodes {
		up := n.Up
		if up != nil {
			n.Agent, n.AgentDepth, n.outer = up.Agent, up.AgentDepth, up.outer
			if up.Role == facts.Agent {
				n.Agent, n.AgentDepth = up, up.AgentDepth+1
			}
			if up.IsOperation() {
				n.outer = up
			}
		}
		if n.Role != facts.Chain {
			continue
		}
		// A chain whose parent never came may well be inside another.
		outermost := n.outer == nil && (up != nil && up.Span.Role != facts.Chain || !n.Orphan)
		if n.Role = facts.Step; outermost || n.outer != nil && n.outer.Role == facts.Tool {
			n.Role = facts.Agent
		}
	}
}

func (t *Trace) resolveUsageOnly() {
	if !slices.ContainsFunc(t.Nodes, func(n *Node) bool { return n.Role == facts.UsageOnly }) {
		return
	}
	wraps := make([]struct{ usage, agent bool }, len(t.Nodes))
	for i, n := range slices.Backward(t.Nodes) {
		if n.Role == facts.UsageOnly {
			if n.Role = facts.Model; wraps[i].agent || wraps[i].usage && n.Model == "" {
				n.Role = facts.Step
			}
		}
		if n.Up != nil {
			up := &wraps[n.Up.order]
			up.usage = up.usage || wraps[i].usage || n.Usage.Any() || n.Role == facts.Model
			up.agent = up.agent || n.Role == facts.Agent || wraps[i].agent && n.Role != facts.Tool
		}
	}
}

func (t *Trace) findLoops() {
	ownerless := &Loop{}
	for _, n := range t.Nodes {
		switch up := n.Up; {
		case up == nil && n.Orphan:
			n.Loop = ownerless
		case up == nil:
			n.Loop = &Loop{Owner: n}
		case up.Role == facts.Agent || up.Role == facts.Tool:
			n.Loop = up.innerLoop()
		default:
			n.Loop = up.Loop
		}
		// Under optimistic closure an agent's work sits beside it, and links to it.
		for _, link := range n.Links {
			agent := t.byID[link.To]
			if link.Kind == facts.Emitted && n.Role == facts.Tool && agent != nil && agent.Role == facts.Agent &&
				!agent.Is(facts.Synthetic) && !n.contains(agent) && !agent.contains(n) {
				n.Loop = agent.innerLoop()
			}
		}
		if n.Role == facts.Tool || n.Role == facts.Step {
			n.Loop.agentic = true
		}
	}
}

func (n *Node) innerLoop() *Loop {
	if n.inner == nil {
		n.inner = &Loop{Owner: n, agentic: n.Role == facts.Agent}
	}
	return n.inner
}
