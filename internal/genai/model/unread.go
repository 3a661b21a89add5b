package model

import (
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

const looksLikeGenAI = facts.LooksLikeModel | facts.LooksLikeTool

// findUnread lists the spans that look like a model call or a tool and were not read.
// One that wraps such a span that was read, or lies right inside it, is taken to repeat it.
func (t *Trace) findUnread() {
	if !slices.ContainsFunc(t.Nodes, func(n *Node) bool { return n.Is(looksLikeGenAI) }) {
		return
	}
	readAs := func(n *Node) facts.Trait {
		switch n.Role {
		case facts.Model:
			return facts.LooksLikeModel
		case facts.Tool:
			return facts.LooksLikeTool
		}
		return 0
	}
	around := make([]facts.Trait, len(t.Nodes))
	for i, n := range t.Nodes {
		switch {
		case n.Up == nil:
		case n.Up.IsOperation():
			around[i] = readAs(n.Up)
		case n.Up.Is(facts.LooksLikeTool):
			// A model call that a tool makes is not the one that asked for the tool.
			around[i] = around[n.Up.order] &^ facts.LooksLikeModel
		default:
			around[i] = around[n.Up.order]
		}
	}
	beneath := make([]facts.Trait, len(t.Nodes))
	followed := make([]bool, len(t.Nodes))
	for i, n := range slices.Backward(t.Nodes) {
		isRepeat := n.Is(beneath[i] | around[i])
		// A model span records one request, so only one of the spans side by side in it can repeat it.
		if isRepeat && !n.Is(beneath[i]|facts.Failed) && n.Is(facts.LooksLikeModel) && !n.isFaint() {
			isRepeat = !followed[n.Up.order]
			followed[n.Up.order] = true
		}
		if n.Is(looksLikeGenAI) && !isRepeat {
			t.Unread = append(t.Unread, n)
		}
		// What a tool does is not what a wrapper of that tool repeats, and nor are the tools of an agent that it runs.
		switch {
		case n.Up == nil:
		case n.Role == facts.Tool:
			beneath[n.Up.order] |= facts.LooksLikeTool
		case n.Role == facts.Agent:
			beneath[n.Up.order] |= beneath[i] &^ facts.LooksLikeTool
		default:
			beneath[n.Up.order] |= beneath[i] | readAs(n)
		}
	}
	slices.Reverse(t.Unread)
	t.dropFaintSigns()
}

// dropFaintSigns keeps the outermost, and only where nothing else shows what they do.
func (t *Trace) dropFaintSigns() {
	hasBetter := slices.ContainsFunc(t.Unread, func(n *Node) bool { return n.Is(facts.LooksLikeModel) && !n.isFaint() })
	t.Unread = slices.DeleteFunc(t.Unread, func(n *Node) bool {
		if !n.isFaint() {
			return false
		}
		return len(t.ModelCalls) > 0 || !n.Is(facts.AsksForTools) && (hasBetter || n.Up != nil && n.Up.isFaint())
	})
}

func (n *Node) isFaint() bool { return n.Is(facts.FaintlyModel) }
