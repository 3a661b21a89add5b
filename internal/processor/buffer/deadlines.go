package buffer

import "time"

// Window says how long a trace waits. The processor's WindowConfig describes each duration.
type Window struct{ GracePeriod, IdleTimeout, MaxAge, NonGenAIWait time.Duration }

// deadline returns when the trace should be looked at.
func (w *Window) deadline(t *Trace) time.Time {
	var at time.Time
	switch {
	case t.Early != 0:
		return at
	case !t.GenAI:
		at = t.first.Add(w.NonGenAIWait)
	case t.Root && !t.awaiting:
		at = t.last.Add(w.GracePeriod)
	default:
		at = t.last.Add(w.IdleTimeout)
	}
	if limit := t.first.Add(w.MaxAge); limit.Before(at) {
		return limit
	}
	return at
}

// deadlines is a heap with the trace that is due first on top.
type deadlines []*Trace

func (d deadlines) Len() int           { return len(d) }
func (d deadlines) Less(i, j int) bool { return d[i].deadline.Before(d[j].deadline) }

func (d deadlines) Swap(i, j int) {
	d[i], d[j] = d[j], d[i]
	d[i].position, d[j].position = i, j
}

func (d *deadlines) Push(trace any) {
	t := trace.(*Trace)
	t.position, *d = len(*d), append(*d, t)
}

func (d *deadlines) Pop() any {
	last := len(*d) - 1
	t := (*d)[last]
	t.position, (*d)[last], *d = -1, nil, (*d)[:last]
	return t
}
