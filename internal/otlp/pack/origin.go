package pack

import (
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// Origin is the resource and scope that spans come from. It is read-only.
type Origin struct {
	// Resource and Scope may or may not hold spans.
	Resource ptrace.ResourceSpans
	Scope    ptrace.ScopeSpans
	// ResourceDigest is equal for equal resources.
	ResourceDigest uint32
	// encoded is set by originCache, which every span in a chunk has been through.
	encoded string
}

// NewOrigin describes a resource and one of its scopes.
func NewOrigin(resource ptrace.ResourceSpans, scope ptrace.ScopeSpans) *Origin {
	origin := &Origin{Resource: resource, Scope: scope}
	for name, value := range resource.Resource().Attributes().All() {
		origin.ResourceDigest += facts.Digest(name) * (facts.Digest(value.AsString()) | 1)
	}
	return origin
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

// maxCachedOrigins bounds, in encoded bytes, the origins that a cache keeps.
const maxCachedOrigins = 64 << 10

// originCache gives a service's spans one origin, whichever request they came in. They then leave under one resource.
type originCache struct {
	byEncoding map[string]*Origin
	bytes      int
}

// of returns an origin that shares no memory with the resource and the scope.
func (c *originCache) of(resource ptrace.ResourceSpans, scope ptrace.ScopeSpans) *Origin {
	td := ptrace.NewTraces()
	bareResource := td.ResourceSpans().AppendEmpty()
	bareScope := bareResource.ScopeSpans().AppendEmpty()
	bareResource.SetSchemaUrl(resource.SchemaUrl())
	bareScope.SetSchemaUrl(scope.SchemaUrl())
	// Borrowing them spares a copy.
	resource.Resource().MoveTo(bareResource.Resource())
	scope.Scope().MoveTo(bareScope.Scope())
	encoded := Marshal(td)
	bareResource.Resource().MoveTo(resource.Resource())
	bareScope.Scope().MoveTo(scope.Scope())

	if origin := c.byEncoding[string(encoded)]; origin != nil {
		return origin
	}
	detached := ptrace.NewResourceSpans()
	return c.add(encoded, NewOrigin(detached, copyOrigin(resource, scope, detached)))
}

func (c *originCache) decode(encoded []byte) (*Origin, error) {
	if origin := c.byEncoding[string(encoded)]; origin != nil {
		return origin, nil
	}
	resource, scope, err := decodeOne(encoded)
	if err != nil {
		return nil, err
	}
	return c.add(encoded, NewOrigin(resource, scope)), nil
}

func (c *originCache) add(encoded []byte, origin *Origin) *Origin {
	if c.bytes += len(encoded); c.byEncoding == nil || c.bytes > maxCachedOrigins {
		c.byEncoding, c.bytes = map[string]*Origin{}, len(encoded)
	}
	origin.encoded = string(encoded)
	c.byEncoding[origin.encoded] = origin
	return origin
}
