// Package buffer groups waiting spans by tenant and trace id, and says when each
// trace is due. It does no I/O, starts no goroutine and reads no clock.
//
//	Add → waiting → TakeDue → checked out → Remove
//	         ↑                     │
//	         └────── PutBack ──────┘
//
// A trace is checked out while it is judged or compressed. Spans that come meanwhile wait apart.
package buffer

import (
	"container/heap"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
)

// Buffer is not safe for concurrent use.
type Buffer struct {
	window     Window
	isTooLarge func(packedBytes, spans int) bool

	waiting    map[tenant.Trace]*Trace
	checkedOut map[tenant.Trace]*Trace
	deadlines  deadlines
	// dueSoon and dueLater have the traces with uncompressed chunks.
	dueSoon, dueLater queue
	// leaving is the memory of the traces that must leave at once.
	spans, leaving int
	// draining is set once every trace must leave.
	draining bool
}

// New returns an empty buffer. A trace leaves early once it is too large.
func New(window Window, isTooLarge func(packedBytes, spans int) bool) *Buffer {
	return &Buffer{window: window, isTooLarge: isTooLarge, waiting: map[tenant.Trace]*Trace{}, checkedOut: map[tenant.Trace]*Trace{}}
}

// Spans returns how many spans are waiting or checked out.
func (b *Buffer) Spans() int { return b.spans }

// Leaving returns the memory of the traces that are on their way out early.
func (b *Buffer) Leaving() int { return b.leaving }

// Has reports whether any span of the trace is waiting or checked out.
func (b *Buffer) Has(key tenant.Trace) bool { return b.waiting[key] != nil || b.checkedOut[key] != nil }

// Add takes over a part, and returns the memory that the buffer gains.
func (b *Buffer) Add(owner tenant.ID, part *pack.Part, now time.Time) (bytes int) {
	key := tenant.Trace{Tenant: owner, ID: part.ID}
	t := b.waiting[key]
	if t == nil {
		t = &Trace{Key: key, heap: traceOverhead, first: now, position: -1}
		b.waiting[key], bytes = t, traceOverhead
	}
	b.dequeue(t)
	bytes += t.add(part, now)
	if b.spans += part.Spans; t.Early != 0 {
		b.leaving += bytes
	}
	b.schedule(t)
	return bytes
}

// schedule sets the trace's deadline from all that is known of it.
func (b *Buffer) schedule(t *Trace) {
	// Spans that wait apart count too: otherwise other traces would leave early to make room for them.
	if t.Early == 0 && b.isTooLarge(t.size, t.Spans) {
		b.leaveEarly(t, facts.ByMemory)
	}
	if b.checkedOut[t.Key] != nil {
		return
	}
	if t.Early == 0 && b.draining {
		b.leaveEarly(t, facts.ByShutdown)
	}
	if t.deadline = b.window.deadline(t); t.position < 0 {
		heap.Push(&b.deadlines, t)
	} else {
		heap.Fix(&b.deadlines, t.position)
	}
	b.enqueue(t)
}

// NextDue returns the trace that has been due longest, or nil.
func (b *Buffer) NextDue(now time.Time) *Trace {
	if len(b.deadlines) == 0 || b.deadlines[0].deadline.After(now) {
		return nil
	}
	return b.deadlines[0]
}

// TakeDue checks out a trace that is due. It reports whether the trace may go on waiting, should it lack something.
func (b *Buffer) TakeDue(t *Trace, now time.Time) (mayWait bool) {
	b.CheckOut(t)
	if t.Early == 0 && !t.deadline.Before(t.first.Add(b.window.MaxAge)) {
		b.leaveEarly(t, facts.ByMaxAge)
	}
	return t.Early == 0 && now.Before(t.last.Add(b.window.IdleTimeout))
}

// CheckOut takes a waiting trace for the caller's sole use.
func (b *Buffer) CheckOut(t *Trace) {
	heap.Remove(&b.deadlines, t.position)
	b.dequeue(t)
	delete(b.waiting, t.Key)
	b.checkedOut[t.Key] = t
}

// PutBack lets a trace that lacks something wait until idle_timeout.
func (b *Buffer) PutBack(t *Trace) {
	t.awaiting = true
	b.CheckIn(t)
}

// CheckIn lets a trace wait again, together with any spans that came while it was checked out.
func (b *Buffer) CheckIn(t *Trace) {
	delete(b.checkedOut, t.Key)
	if newer := b.waiting[t.Key]; newer != nil {
		if newer.Early != 0 {
			b.leaving -= newer.heap // The whole leaves early in its place.
		}
		t.absorb(newer)
	}
	b.waiting[t.Key] = t
	b.schedule(t)
}

// Remove forgets a trace that was checked out, and returns the memory that the buffer loses.
// Spans that came meanwhile become a trace of their own, to which released is added.
func (b *Buffer) Remove(t *Trace, released facts.Summary) (bytes int) {
	delete(b.checkedOut, t.Key)
	if b.spans -= t.Spans; t.Early != 0 {
		b.leaving -= t.heap
	}
	if newer := b.waiting[t.Key]; newer != nil {
		newer.Add(released)
		b.schedule(newer)
	}
	return t.heap
}
