package model

import (
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// Inherited returns, for each of Nodes, the attributes that hold for it: its own, then those of its nearest ancestors.
func (t *Trace) Inherited() [][]facts.Attribute {
	all := make([][]facts.Attribute, len(t.Nodes))
	for i, n := range t.Nodes {
		var above []facts.Attribute
		if n.Up != nil {
			above = all[n.Up.order]
		}
		if all[i] = above; len(n.Inherited) == 0 {
			continue
		}
		all[i] = slices.Clone(n.Inherited)
		for _, a := range above {
			if !slices.ContainsFunc(n.Inherited, func(own facts.Attribute) bool { return own.Key == a.Key }) {
				all[i] = append(all[i], a)
			}
		}
	}
	return all
}
