package agentledgerconnector

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// stated has the dimensions that the spans of a batch state. They are read here, and not by the
// processor, so that whatever a redactor between the two has removed never reaches the ledger.
type stated struct {
	resolver record.Resolver
	// spans is empty if no span states any.
	spans []statingSpan
	byID  map[spanKey]int
}

type spanKey struct {
	trace pcommon.TraceID
	span  pcommon.SpanID
}

type statingSpan struct {
	ptrace.Span
	resource pcommon.Resource
	// holds has the span's own values and then its ancestors', once known is set. adds has those that its ancestors in the batch do not give.
	holds, adds []facts.Attribute
	known       bool
}

func statedIn(td ptrace.Traces, resolver record.Resolver) *stated {
	s := &stated{resolver: resolver}
	anyValue := false
	for span := range pack.All(td) {
		for name := range span.Attributes().All() {
			// The processor may be in another collector.
			if key, inherited := strings.CutPrefix(name, attr.Inherited); inherited && !s.resolver.Has(key) && !attr.MayHoldContent(key) {
				s.resolver = s.resolver.With(key)
			}
			anyValue = anyValue || strings.HasPrefix(name, attr.Inherited)
		}
		anyValue = anyValue || len(s.resolver.Own(span.Attributes())) > 0
	}
	if !anyValue {
		return s
	}
	s.byID = make(map[spanKey]int, td.SpanCount())
	for span := range pack.All(td) {
		s.byID[spanKey{span.TraceID(), span.SpanID()}] = len(s.spans)
		s.spans = append(s.spans, statingSpan{Span: span.Span, resource: span.Origin.Resource.Resource()})
	}
	for i := range s.spans {
		s.resolve(i)
	}
	return s
}

// resolve works out what holds for a span, and before that for each of its ancestors.
func (s *stated) resolve(position int) {
	var path []*statingSpan
	var above []facts.Attribute
	for found := true; found; {
		span := &s.spans[position]
		if span.known {
			above = span.holds
			break
		}
		span.known = true
		path = append(path, span)
		position, found = s.byID[spanKey{span.TraceID(), span.ParentSpanID()}]
	}
	for _, span := range slices.Backward(path) {
		span.holds = above
		all := s.on(span.Span)
		for _, pair := range all {
			if pair.Value == valueOf(all, pair.Key) && pair.Value != valueOf(above, pair.Key) && !slices.Contains(span.adds, pair) {
				span.adds = append(span.adds, pair)
			}
		}
		if len(span.adds) > 0 {
			span.holds = record.DimensionsOf(slices.Concat(span.adds, above)).Pairs()
		}
		above = span.holds
	}
}

// on returns the values on a span, its own before those that the processor wrote.
func (s *stated) on(span ptrace.Span) []facts.Attribute {
	return append(s.resolver.Own(span.Attributes()), s.resolver.Inherited(span.Attributes())...)
}

func valueOf(pairs []facts.Attribute, key string) string {
	if i := slices.IndexFunc(pairs, func(pair facts.Attribute) bool { return pair.Key == key }); i >= 0 {
		return pairs[i].Value
	}
	return ""
}

// holdingFor returns the values that the span or its nearest ancestor states.
func (s *stated) holdingFor(span ptrace.Span) []facts.Attribute {
	position, found := s.byID[spanKey{span.TraceID(), span.SpanID()}]
	switch {
	case !found:
		return nil
	case s.spans[position].Span != span:
		// Another span has its id.
		return s.on(span)
	}
	return s.spans[position].holds
}

// addRecords adds one for each span that states something new. Its descendants may come later, or to another gateway.
func (s *stated) addRecords(out *record.Writer) {
	for i := range s.spans {
		span := &s.spans[i]
		if _, added := span.Attributes().Get(attr.Synthetic); added || len(span.adds) == 0 {
			continue
		}
		log := out.Add(span.resource, record.DimensionsEvent, span.adds)
		place(log, span.Span)
		shape := facts.Shape{Parent: span.ParentSpanID(), Start: span.StartTimestamp(), End: span.EndTimestamp()}
		record.PutFacts(log, &facts.Span{ID: span.SpanID(), Shape: shape, Arrived: shape})
		record.PutID(log, identityOf(record.DimensionsEvent, span.Span, 0, out.Tenant))
	}
}
