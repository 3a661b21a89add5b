package pack

import (
	"iter"
	"sync"

	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// Origin is the resource and scope that spans come from. It is read-only.
type Origin struct {
	// Resource and Scope may or may not hold spans.
	Resource ptrace.ResourceSpans
	Scope    ptrace.ScopeSpans
	// ResourceDigest is equal for equal resources.
	ResourceDigest uint32

	once    sync.Once
	encoded []byte
}

// NewOrigin describes a resource and one of its scopes.
func NewOrigin(resource ptrace.ResourceSpans, scope ptrace.ScopeSpans) *Origin {
	origin := &Origin{Resource: resource, Scope: scope}
	for name, value := range resource.Resource().Attributes().All() {
		origin.ResourceDigest += facts.Digest(name) * (facts.Digest(value.AsString()) | 1)
	}
	return origin
}

func (o *Origin) packed() []byte {
	o.once.Do(func() {
		td := ptrace.NewTraces()
		copyOrigin(o.Resource, o.Scope, td.ResourceSpans().AppendEmpty())
		o.encoded = Marshal(td)
	})
	return o.encoded
}

// copyOrigin gives dst the resource and the scope, and returns the scope.
func copyOrigin(resource ptrace.ResourceSpans, scope ptrace.ScopeSpans, dst ptrace.ResourceSpans) ptrace.ScopeSpans {
	resource.Resource().CopyTo(dst.Resource())
	dst.SetSchemaUrl(resource.SchemaUrl())
	copied := dst.ScopeSpans().AppendEmpty()
	scope.Scope().CopyTo(copied.Scope())
	copied.SetSchemaUrl(scope.SchemaUrl())
	return copied
}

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
