package pack

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/dialect"
)

// Outline is what can be told of some spans of one trace without reading them closely.
type Outline struct {
	Spans int
	// Root and GenAI are set if any of the spans may be one.
	Root, GenAI bool
	// Start is the earliest start and End the latest end.
	Start, End pcommon.Timestamp
}

// Add widens the outline to cover more spans.
func (o *Outline) Add(more Outline) {
	if o.Spans == 0 || more.Start < o.Start {
		o.Start = more.Start
	}
	o.Spans, o.End = o.Spans+more.Spans, max(o.End, more.End)
	o.Root, o.GenAI = o.Root || more.Root, o.GenAI || more.GenAI
}

// Part is one trace's share of a request.
type Part struct {
	ID pcommon.TraceID
	Outline
	// Packed is set by Splitter.Pack.
	Packed []byte
}

// Survey returns the parts of a request, which are valid until the next survey.
func (s *Splitter) Survey(td ptrace.Traces) []Part {
	if s.byID == nil {
		s.byID = map[pcommon.TraceID]int{}
	}
	clear(s.byID)
	clear(s.parts)
	s.parts, s.partOf = s.parts[:0], s.partOf[:0]
	current := -1
	for _, resource := range td.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			scopeName := scope.Scope().Name()
			for _, span := range scope.Spans().All() {
				if id := span.TraceID(); current < 0 || s.parts[current].ID != id {
					current = s.partFor(id)
				}
				part := &s.parts[current]
				part.Add(Outline{
					Spans: 1, Start: span.StartTimestamp(), End: span.EndTimestamp(),
					Root: dialect.MayBeRoot(span), GenAI: part.GenAI || dialect.MayBeGenAI(span, scopeName),
				})
				s.partOf = append(s.partOf, current)
			}
		}
	}
	return s.parts
}

func (s *Splitter) partFor(id pcommon.TraceID) int {
	index, known := s.byID[id]
	if !known {
		index = len(s.parts)
		s.byID[id], s.parts = index, append(s.parts, Part{ID: id})
	}
	return index
}

// Extract moves the spans of the wanted parts out of the surveyed request.
func (s *Splitter) Extract(td ptrace.Traces, wanted []bool) ptrace.Traces {
	extracted := ptrace.NewTraces()
	next := 0
	td.ResourceSpans().RemoveIf(func(resource ptrace.ResourceSpans) bool {
		resource.ScopeSpans().RemoveIf(func(scope ptrace.ScopeSpans) bool {
			var into ptrace.SpanSlice
			moved := false
			scope.Spans().RemoveIf(func(span ptrace.Span) bool {
				if next++; !wanted[s.partOf[next-1]] {
					return false
				}
				if !moved {
					into, moved = copyOrigin(resource, scope, extracted.ResourceSpans().AppendEmpty()), true
				}
				span.MoveTo(into.AppendEmpty())
				return true
			})
			return scope.Spans().Len() == 0
		})
		return resource.ScopeSpans().Len() == 0
	})
	return extracted
}

// copyOrigin gives dst the resource and the scope, and returns the place for their spans.
func copyOrigin(resource ptrace.ResourceSpans, scope ptrace.ScopeSpans, dst ptrace.ResourceSpans) ptrace.SpanSlice {
	resource.Resource().CopyTo(dst.Resource())
	dst.SetSchemaUrl(resource.SchemaUrl())
	copied := dst.ScopeSpans().AppendEmpty()
	scope.Scope().CopyTo(copied.Scope())
	copied.SetSchemaUrl(scope.SchemaUrl())
	return copied.Spans()
}
