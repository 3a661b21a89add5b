package judge

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// The room for our events on one span. It has the most, as far as the span then still fits a batch, and never less than the least.
const (
	mostEventBytes  = 64 << 10
	leastEventBytes = 4 << 10
)

// overflowAttributes are what a filter, the ledger or a later pass must find on an overflow span as on its parent.
var overflowAttributes = [...]string{attr.Verdict, attr.Incomplete, attr.Late, attr.Part, attr.Settings}

// moveOverflow moves the events that a span has no room for to spans beneath it.
// A next hop refuses a span that is too large for good, and its bill with it.
func (w *writer) moveOverflow(n *model.Node) {
	span, ours := w.span(n), 0
	for _, event := range span.Events().All() {
		ours += sizeIfOurs(event)
	}
	if ours <= leastEventBytes {
		return
	}
	others := (&ptrace.ProtoMarshaler{}).SpanSize(span.Span) - ours
	room, moved := max(leastEventBytes, min(mostEventBytes, pack.MaxBatchBytes-others)), 0
	var overflow ptrace.Span
	span.Events().RemoveIf(func(event ptrace.SpanEvent) bool {
		size := sizeIfOurs(event)
		if room -= size; size == 0 || room >= 0 && moved == 0 {
			return false
		}
		if room < 0 {
			overflow, room = w.addOverflowSpan(n, moved), mostEventBytes-size
		}
		event.MoveTo(overflow.Events().AppendEmpty())
		moved++
		return true
	})
	if moved > 0 {
		span.Attributes().PutInt(attr.OverflowEvents, int64(moved))
	}
}

// sizeIfOurs returns a little more than the size of one of our events as protobuf, or 0 for any other.
func sizeIfOurs(event ptrace.SpanEvent) int {
	if !isOurEvent(event) {
		return 0
	}
	const framing = 16
	size := framing + len(event.Name())
	for name, value := range event.Attributes().All() {
		size += framing + len(name) + len(value.Str())
	}
	return size
}

func (w *writer) addOverflowSpan(n *model.Node, firstEvent int) ptrace.Span {
	parent := w.span(n)
	span := w.newSpan(w.OverflowID(n, firstEvent), attr.Overflow, parent)
	span.SetParentSpanID(n.ID)
	span.SetStartTimestamp(max(n.Now.Start, n.Now.End))
	span.SetEndTimestamp(span.StartTimestamp())
	span.Attributes().PutBool(attr.Overflow, true)
	for name, value := range parent.Attributes().All() {
		if slices.Contains(overflowAttributes[:], name) || strings.HasPrefix(name, attr.Inherited) {
			value.CopyTo(span.Attributes().PutEmpty(name))
		}
	}
	w.result.Spans = append(w.result.Spans, span)
	return span.Span
}
