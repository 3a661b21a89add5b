package pack

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// Part is one trace's share of a request.
type Part struct {
	ID pcommon.TraceID
	// Chunk is set by Splitter.Take.
	Chunk
	// Summary and Facts are set when the spans are read. Before that, a survey sets Spans and GenAI.
	facts.Summary
	Facts []byte
	// Serial names the part's record in storage, if there is one.
	Serial uint64
}

// Splitter divides requests by trace. It keeps scratch space, so each goroutine needs its own.
type Splitter struct {
	parts []Part
	byID  map[pcommon.TraceID]int
	// partOf has each span's index in parts.
	partOf  []int
	origins originCache
}

// Survey returns the parts of a request, which are valid until the next survey. isGenAI may be nil.
func (s *Splitter) Survey(td ptrace.Traces, isGenAI func(span ptrace.Span, scope pcommon.InstrumentationScope) bool) []Part {
	if s.byID == nil {
		s.byID = map[pcommon.TraceID]int{}
	}
	clear(s.byID)
	clear(s.parts)
	s.parts, s.partOf = s.parts[:0], s.partOf[:0]
	current := -1
	for _, resource := range td.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				if id := span.TraceID(); current < 0 || s.parts[current].ID != id {
					current = s.partFor(id)
				}
				part := &s.parts[current]
				part.Spans, part.GenAI = part.Spans+1, part.GenAI || isGenAI != nil && isGenAI(span, scope.Scope())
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

// Take moves spans out of the surveyed request, and returns their parts.
// It takes the wanted ones, or all if wanted is nil.
func (s *Splitter) Take(td ptrace.Traces, wanted []bool) []Part {
	next := 0
	td.ResourceSpans().RemoveIf(func(resource ptrace.ResourceSpans) bool {
		resource.ScopeSpans().RemoveIf(func(scope ptrace.ScopeSpans) bool {
			partOf := s.partOf[next:][:scope.Spans().Len()]
			next += len(partOf)
			if wanted == nil || slices.ContainsFunc(partOf, func(part int) bool { return wanted[part] }) {
				s.takeScope(resource, scope, partOf, wanted)
			}
			return scope.Spans().Len() == 0
		})
		return resource.ScopeSpans().Len() == 0
	})
	s.parts = slices.DeleteFunc(s.parts, func(part Part) bool { return part.uncompressed == nil })
	return s.parts
}

func (s *Splitter) takeScope(resource ptrace.ResourceSpans, scope ptrace.ScopeSpans, partOf []int, wanted []bool) {
	shared := spanWeight
	shared.addMap(resource.Resource().Attributes(), 0)
	shared.addMap(scope.Scope().Attributes(), 0)
	// A request may be freed once it is acknowledged, so nothing may point into it.
	origin := s.origins.of(resource, scope)
	take := func(span ptrace.Span, index int) {
		part := &s.parts[index]
		part.uncompressed = append(slices.Grow(part.uncompressed, part.Spans-len(part.uncompressed)), Span{span, origin})
		part.addSpan(span)
		part.heap += shared.heap / len(partOf)
	}

	taken := ptrace.NewSpanSlice()
	if wanted == nil || !slices.ContainsFunc(partOf, func(part int) bool { return !wanted[part] }) {
		scope.Spans().MoveAndAppendTo(taken)
		for i, span := range taken.All() {
			take(span, partOf[i])
		}
		return
	}
	i := -1
	scope.Spans().RemoveIf(func(span ptrace.Span) bool {
		if i++; wanted[partOf[i]] {
			take(moveInto(taken, span), partOf[i])
		}
		return wanted[partOf[i]]
	})
}

// GiveBack returns the spans that were taken to their request.
func (s *Splitter) GiveBack(td ptrace.Traces) {
	var batcher Batcher
	for _, part := range s.parts {
		for _, span := range part.uncompressed {
			batcher.Add(span)
		}
	}
	for _, batch := range batcher.Take() {
		batch.Traces.ResourceSpans().MoveAndAppendTo(td.ResourceSpans())
	}
}
