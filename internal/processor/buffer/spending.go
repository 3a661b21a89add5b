package buffer

import (
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
)

// Snapshot is a trace's spans so far. Facts are only ever appended to, so it stays valid.
type Snapshot struct {
	Facts  []byte
	AtMost facts.Spending
}

// Costliest returns up to so many traces, starting with the one whose spans state the most tokens.
func (b *Buffer) Costliest(count int) (top []Snapshot) {
	for _, traces := range [...]map[tenant.Trace]*Trace{b.waiting, b.checkedOut} {
		for _, t := range traces {
			at := len(top)
			for at > 0 && top[at-1].AtMost.Tokens < t.AtMost.Tokens {
				at--
			}
			if at < count && t.AtMost.Tokens > 0 {
				top = slices.Insert(top[:min(len(top), count-1)], at, Snapshot{t.Facts, t.AtMost})
			}
		}
	}
	return top
}

// TakeSuspect returns a waiting trace that may have passed the limit. It does so once, unless the trace is then cleared.
func (b *Buffer) TakeSuspect(key tenant.Trace, limit facts.Spending) (suspect Snapshot, found bool) {
	t := b.waiting[key]
	if t == nil || t.suspected || b.checkedOut[key] != nil || !t.AtMost.Minus(t.overstated).Exceeds(limit) {
		return suspect, false
	}
	t.suspected = true
	return Snapshot{t.Facts, t.AtMost}, true
}

// Clear notes by how much a suspect's spans overstate what it has spent.
func (b *Buffer) Clear(key tenant.Trace, overstated facts.Spending) {
	for _, t := range [...]*Trace{b.waiting[key], b.checkedOut[key]} {
		if t != nil && t.suspected {
			t.suspected, t.overstated = false, overstated
		}
	}
}
