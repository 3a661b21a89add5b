package model

import (
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// habit is one instrumentation's way, for one model, of leaving a part out of a total.
type habit struct {
	scope           uint32
	provider, model string
	total           usage.Unit
}

// habitOf says whether a span's counts prove that it leaves a part out of the total, or were only taken to include it.
func habitOf(n *Node, total usage.Unit) (h habit, proved, assumed bool) {
	part, isAdded := n.Usage.Cached(), n.Is(facts.ExcludesCache)
	if total == usage.Output {
		part, isAdded = n.Usage[usage.Reasoning], n.Extra[usage.Output] > 0
	}
	proved = part > n.Usage[total] && n.Usage[total] > 0
	assumed = part > 0 && part <= n.Usage[total] && !isAdded
	return habit{n.Scope, n.Provider, n.Model, total}, proved, assumed
}

// AgainstHabit yields each model call whose total was taken to include its cache or its reasoning,
// although another call that was recorded in the same way has a part that is larger than that total.
func (t *Trace) AgainstHabit(yield func(m *ModelCall, total usage.Unit) bool) {
	var habits map[habit]bool
	for _, m := range t.ModelCalls {
		for _, total := range usage.Totals {
			if h, proved, _ := habitOf(m.Spans[0], total); proved {
				if habits == nil {
					habits = map[habit]bool{}
				}
				habits[h] = true
			}
		}
	}
	if habits == nil {
		return
	}
	for _, m := range t.ModelCalls {
		for _, total := range usage.Totals {
			// With a second span, the two are compared instead.
			if h, _, assumed := habitOf(m.Spans[0], total); assumed && len(m.Spans) == 1 && habits[h] && !yield(m, total) {
				return
			}
		}
	}
}
