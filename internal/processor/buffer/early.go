package buffer

import (
	"cmp"
	"maps"
	"slices"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
)

func (b *Buffer) leaveEarly(t *Trace, why facts.Incomplete) {
	t.Early, b.leaving = why, b.leaving+t.heap
}

// Drain makes every trace due, now and from now on.
func (b *Buffer) Drain(now time.Time) {
	b.draining = true
	for _, t := range b.waiting {
		if t.position >= 0 && t.deadline.After(now) {
			b.schedule(t)
		}
	}
}

// ReleaseLargest makes the largest traces of the largest tenants due, until so many bytes
// are leaving. It passes over the tenants whose release would free nothing.
func (b *Buffer) ReleaseLargest(bytes int, isBehind func(tenant.ID) bool) {
	candidates := map[tenant.ID][]*Trace{}
	held := map[tenant.ID]int{}
	for _, t := range b.deadlines {
		if owner := t.Key.Tenant; t.Early == 0 && !isBehind(owner) {
			candidates[owner] = append(candidates[owner], t)
			held[owner] += t.heap
		}
	}
	for _, traces := range candidates {
		slices.SortFunc(traces, func(x, y *Trace) int { return cmp.Or(cmp.Compare(y.size, x.size), x.first.Compare(y.first)) })
	}
	owners := slices.Collect(maps.Keys(candidates))
	for bytes > 0 && len(owners) > 0 {
		owner := slices.MaxFunc(owners, func(x, y tenant.ID) int { return cmp.Compare(held[x], held[y]) })
		t := candidates[owner][0]
		if candidates[owner] = candidates[owner][1:]; len(candidates[owner]) == 0 {
			owners = slices.DeleteFunc(owners, func(other tenant.ID) bool { return other == owner })
		}
		held[owner], bytes = held[owner]-t.heap, bytes-t.heap
		b.leaveEarly(t, facts.ByMemory)
		b.schedule(t)
	}
}
