package agentcontractprocessor

import (
	"container/list"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/store"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/tenant"
)

type traceKey struct {
	tenant tenant.ID
	id     pcommon.TraceID
}

// Estimates of memory, in bytes, which TestBudgetFollowsRealHeap holds against the real heap.
const (
	traceOverhead = 384
	chunkOverhead = 96
	// While a trace is judged, it takes decodedPerByte for each packed byte and decodedPerSpan for each span.
	decodedPerByte = 3
	decodedPerSpan = 1536
	// decodedPerFactByte is the same for the encoded facts of spans that have left.
	decodedPerFactByte = 24
)

// heldTrace is the spans of one trace that wait in the buffer.
type heldTrace struct {
	key traceKey
	pack.Outline
	// chunks hold the spans. The first packed of them are compressed, and the rest are as they came.
	chunks []pack.Chunk
	packed int
	stored []store.Serial
	// size is the length of the spans when packed, heap the memory that the trace takes, and uncompressed the part that is not compressed.
	size, heap, uncompressed int

	// first and last are when spans came.
	first, last time.Time
	// awaiting is set if the trace was found to lack something, and no span has come since.
	awaiting bool
	// cut is set once the trace must leave at once.
	cut facts.Incomplete

	deadline time.Time
	// position is the index in the buffer's deadlines, or -1 while the trace, or an earlier part of it, is checked out.
	position int
	// queue and entry are the trace's place among those with uncompressed chunks.
	queue *looseQueue
	entry *list.Element
}

func (t *heldTrace) decodedCost() int { return t.size*decodedPerByte + t.Spans*decodedPerSpan }

// shareOfRound counts a packed trace several times, because unpacking it takes memory that a uncompressed one has already.
func (t *heldTrace) shareOfRound() int {
	if t.packed > 0 {
		return t.size * (1 + decodedPerByte)
	}
	return t.size
}

// due returns when the trace should be looked at.
func (t *heldTrace) due(window *WindowConfig) time.Time {
	var at time.Time
	switch {
	case t.cut != 0:
		return at
	case !t.GenAI:
		at = t.first.Add(window.NonGenAIWait)
	case t.Root && !t.awaiting:
		at = t.last.Add(window.GracePeriod)
	default:
		at = t.last.Add(window.IdleTimeout)
	}
	if limit := t.first.Add(window.MaxAge); limit.Before(at) {
		return limit
	}
	return at
}

// dueTrace is a trace that a worker has taken from the buffer.
type dueTrace struct {
	*heldTrace
	memory judge.Memory
	// inherited is set if an earlier run may have released part of the trace.
	inherited facts.Incomplete
	// mayWait is set until the trace has been quiet for idle_timeout.
	mayWait bool
}

// deadlines is a heap with the trace that is due first on top.
type deadlines []*heldTrace

func (d deadlines) Len() int           { return len(d) }
func (d deadlines) Less(i, j int) bool { return d[i].deadline.Before(d[j].deadline) }

func (d deadlines) Swap(i, j int) {
	d[i], d[j] = d[j], d[i]
	d[i].position, d[j].position = i, j
}

func (d *deadlines) Push(trace any) {
	t := trace.(*heldTrace)
	t.position, *d = len(*d), append(*d, t)
}

func (d *deadlines) Pop() any {
	last := len(*d) - 1
	t := (*d)[last]
	t.position, (*d)[last], *d = -1, nil, (*d)[:last]
	return t
}
