package main

import (
	"bytes"
	"fmt"
	"os"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// split divides what run recorded among the takes, by when each trace began.
func split(path string, takes []*take) ([]ptrace.Traces, error) {
	all, err := readRecorded(path)
	if err != nil {
		return nil, err
	}
	owners := map[pcommon.TraceID]int{}
	for span := range pack.All(all) {
		owner := takeAt(takes, span.StartTimestamp().AsTime())
		if other, seen := owners[span.TraceID()]; seen && other != owner {
			return nil, fmt.Errorf("trace %s has spans of both %s and %s", span.TraceID(), takes[other].name, takes[owner].name)
		}
		owners[span.TraceID()] = owner
	}
	parts := make([]ptrace.Traces, len(takes))
	for i := range parts {
		parts[i] = ptrace.NewTraces()
	}
	for _, resource := range all.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				span.CopyTo(groupIn(parts[owners[span.TraceID()]], resource, scope).AppendEmpty())
			}
		}
	}
	return parts, nil
}

func takeAt(takes []*take, moment time.Time) int {
	i := len(takes) - 1
	for i > 0 && moment.Before(takes[i].began) {
		i--
	}
	return i
}

// readRecorded reads the lines that hold spans. Others hold logs.
func readRecorded(path string) (ptrace.Traces, error) {
	all := ptrace.NewTraces()
	text, err := os.ReadFile(path)
	if err != nil {
		return all, err
	}
	for line := range bytes.Lines(text) {
		td, err := (&ptrace.JSONUnmarshaler{}).UnmarshalTraces(line)
		if err != nil {
			return all, fmt.Errorf("%s: %w", path, err)
		}
		td.ResourceSpans().MoveAndAppendTo(all.ResourceSpans())
	}
	return all, nil
}

// groupIn returns td's spans of a resource and scope, so that a recording has each of these once.
func groupIn(td ptrace.Traces, resource ptrace.ResourceSpans, scope ptrace.ScopeSpans) ptrace.SpanSlice {
	scopes := resourceIn(td, resource).ScopeSpans()
	for _, other := range scopes.All() {
		if a, b := other.Scope(), scope.Scope(); a.Name() == b.Name() && a.Version() == b.Version() && a.Attributes().Equal(b.Attributes()) {
			return other.Spans()
		}
	}
	added := scopes.AppendEmpty()
	scope.Scope().CopyTo(added.Scope())
	added.SetSchemaUrl(scope.SchemaUrl())
	return added.Spans()
}

func resourceIn(td ptrace.Traces, resource ptrace.ResourceSpans) ptrace.ResourceSpans {
	for _, other := range td.ResourceSpans().All() {
		if other.Resource().Attributes().Equal(resource.Resource().Attributes()) {
			return other
		}
	}
	added := td.ResourceSpans().AppendEmpty()
	resource.Resource().CopyTo(added.Resource())
	added.SetSchemaUrl(resource.SchemaUrl())
	return added
}
