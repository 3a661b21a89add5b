package agentcontractprocessor

import (
	"container/list"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/judge"
)

// rememberedOverhead is the memory that a remembered trace takes beside its facts.
const rememberedOverhead = 240

// memories keeps what is known of released traces. traceBuffer.mu guards it.
type memories struct {
	byKey map[traceKey]*remembered
	// Traces with no GenAI span so far are foreign, and the first to go.
	whole, shrunk, foreign shelf
}

// shelf lists remembered traces, the oldest first.
type shelf struct {
	list.List
	bytes int
}

func (s *shelf) oldest() *remembered { return s.Front().Value.(*remembered) }

type remembered struct {
	key traceKey
	judge.Memory
	expires time.Time
	entry   *list.Element
}

func (r *remembered) heap() int { return rememberedOverhead + cap(r.Facts) }

func (m *memories) bytes() int { return m.whole.bytes + m.shrunk.bytes + m.foreign.bytes }

func (m *memories) shelfOf(r *remembered) *shelf {
	switch {
	case !r.GenAI:
		return &m.foreign
	case r.Facts == nil:
		return &m.shrunk
	}
	return &m.whole
}

// recall returns the zero memory for a trace that is not remembered.
func (m *memories) recall(key traceKey) judge.Memory {
	if r := m.byKey[key]; r != nil {
		return r.Memory
	}
	return judge.Memory{}
}

func (m *memories) put(key traceKey, memory judge.Memory, expires time.Time) {
	if earlier := m.byKey[key]; earlier != nil {
		m.forget(earlier)
	}
	r := &remembered{key: key, Memory: memory, expires: expires}
	s := m.shelfOf(r)
	m.byKey[key], r.entry, s.bytes = r, s.PushBack(r), s.bytes+r.heap()
}

func (m *memories) forget(r *remembered) {
	s := m.shelfOf(r)
	s.Remove(r.entry)
	s.bytes -= r.heap()
	delete(m.byKey, r.key)
}

func (m *memories) expire(now time.Time) {
	for _, s := range [...]*shelf{&m.whole, &m.shrunk, &m.foreign} {
		for s.Len() > 0 && !s.oldest().expires.After(now) {
			m.forget(s.oldest())
		}
	}
}

func (m *memories) shedForeign(target int) {
	for m.foreign.bytes > max(0, target) {
		m.forget(m.foreign.oldest())
	}
}

// shed brings memories down to the target. The oldest are shrunk to their ids,
// and ids are forgotten once they take more than half of it.
func (m *memories) shed(target int) {
	m.shedForeign(target - m.whole.bytes - m.shrunk.bytes)
	for m.bytes() > target {
		if m.shrunk.bytes > target/2 {
			m.forget(m.shrunk.oldest())
		} else {
			r := m.whole.oldest()
			m.put(r.key, r.Shrunk(), r.expires)
		}
	}
}
