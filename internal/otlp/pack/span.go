package pack

import (
	"iter"

	"go.opentelemetry.io/collector/pdata/ptrace"
)

// Span is a span and where it comes from.
type Span struct {
	ptrace.Span
	Origin *Origin
}

// All yields the spans of td, which stay where they are.
func All(td ptrace.Traces) iter.Seq[Span] {
	return func(yield func(Span) bool) {
		for _, resource := range td.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				origin := NewOrigin(resource, scope)
				for _, span := range scope.Spans().All() {
					if !yield(Span{span, origin}) {
						return
					}
				}
			}
		}
	}
}
