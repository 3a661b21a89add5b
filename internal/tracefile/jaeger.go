package tracefile

import (
	"math"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// jaegerConverter reads one trace of Jaeger's UI model, undoing the mapping
// by which Jaeger stored the OTLP span.
type jaegerConverter struct {
	attributeWriter
	batch     ptrace.Traces
	processes object
	resources map[string]ptrace.ResourceSpans // by process
	scopes    map[jaegerScope]ptrace.SpanSlice
}

type jaegerScope struct {
	process, name, version string
}

func convertJaegerTrace(text []byte) (ptrace.Traces, error) {
	c := jaegerConverter{
		batch:     ptrace.NewTraces(),
		resources: map[string]ptrace.ResourceSpans{},
		scopes:    map[jaegerScope]ptrace.SpanSlice{},
	}
	trace := c.object(field{gjson.ParseBytes(text), "a trace"})
	if !trace.has("spans") || !trace.has("traceID") && !trace.has("processes") {
		return ptrace.Traces{}, errOtherJSON
	}
	c.processes = c.object(trace.get("processes"))
	c.eachElement(trace.get("spans"), func(f field) { c.span(c.object(f)) })
	return c.batch, c.err
}

func (c *jaegerConverter) span(source object) {
	span := ptrace.NewSpan()
	span.SetTraceID(pcommon.TraceID(c.paddedID(source.get("traceID"), traceIDBytes)))
	span.SetSpanID(pcommon.SpanID(c.paddedID(source.get("spanID"), spanIDBytes)))
	span.SetName(c.text(source.get("operationName")))
	const sampled = 1 // Jaeger's other flags mean something else in OTLP.
	span.SetFlags(uint32(c.unsigned(source.get("flags"), math.MaxUint32) & sampled))
	span.SetStartTimestamp(c.microseconds(c.required(source.get("startTime"))))
	span.SetEndTimestamp(span.StartTimestamp() + c.microseconds(source.get("duration")))
	c.references(source, span)
	c.eachElement(source.get("logs"), func(f field) { c.event(c.object(f), span.Events().AppendEmpty()) })

	var scope jaegerScope
	c.fill(span.Attributes(), func() {
		c.putTags(source.get("tags"), func(key string, value field) bool { return takeSpanTag(key, value, span, &scope) })
	})
	span.MoveTo(c.spansOf(source, scope).AppendEmpty())
}

// takeSpanTag moves a tag that stands for a field of the span or its scope to
// that field, and reports whether it did.
func takeSpanTag(key string, value field, span ptrace.Span, scope *jaegerScope) bool {
	switch key {
	case "otel.scope.name", "otel.library.name":
		scope.name = value.scalar()
	case "otel.scope.version", "otel.library.version":
		scope.version = value.scalar()
	case "w3c.tracestate":
		span.TraceState().FromRaw(value.scalar())
	case "otel.status_description":
		span.Status().SetMessage(value.scalar())
	case "span.kind":
		kind, known := spanKinds[strings.ToLower(value.Str)]
		if !known {
			return false
		}
		span.SetKind(kind)
	case "otel.status_code":
		code, known := statusCodes[strings.ToLower(value.Str)]
		if !known {
			return false
		}
		if span.Status().Code() != ptrace.StatusCodeError {
			span.Status().SetCode(code)
		}
	case "error":
		if value.scalar() != "true" {
			return false
		}
		span.Status().SetCode(ptrace.StatusCodeError)
	default:
		return false
	}
	return true
}

// references makes the first CHILD_OF in the same trace the parent, and the
// rest links.
func (c *jaegerConverter) references(source object, span ptrace.Span) {
	if parent := source.get("parentSpanID"); parent.scalar() != "" && !parent.isAbsent() {
		span.SetParentSpanID(pcommon.SpanID(c.paddedID(parent, spanIDBytes)))
	}
	c.eachElement(source.get("references"), func(f field) {
		reference := c.object(f)
		traceID := pcommon.TraceID(c.paddedID(reference.get("traceID"), traceIDBytes))
		spanID := pcommon.SpanID(c.paddedID(reference.get("spanID"), spanIDBytes))
		mayBeParent := span.ParentSpanID().IsEmpty() || span.ParentSpanID() == spanID
		if c.text(c.required(reference.get("refType"))) == "CHILD_OF" && traceID == span.TraceID() && mayBeParent {
			span.SetParentSpanID(spanID)
			return
		}
		link := span.Links().AppendEmpty()
		link.SetTraceID(traceID)
		link.SetSpanID(spanID)
	})
}

func (c *jaegerConverter) event(source object, event ptrace.SpanEvent) {
	event.SetTimestamp(c.microseconds(source.get("timestamp")))
	c.fill(event.Attributes(), func() {
		c.putTags(source.get("fields"), func(key string, value field) bool {
			isName := key == "event" && event.Name() == ""
			if isName {
				event.SetName(value.scalar())
			}
			return isName
		})
	})
}

// spansOf returns the list for spans of the same process and scope.
func (c *jaegerConverter) spansOf(span object, scope jaegerScope) ptrace.SpanSlice {
	// A span names one of the trace's processes, or carries its own.
	scope.process = c.text(span.get("processID"))
	process := field{c.processes.get(scope.process).Result, "a process"}
	if process.isAbsent() {
		process = span.get("process")
		scope.process = process.Raw
	}
	if process.isAbsent() {
		c.fail(span.get("processID"), "must name one of the trace's processes")
		return ptrace.NewSpanSlice()
	}

	resource, ok := c.resources[scope.process]
	if !ok {
		resource = c.batch.ResourceSpans().AppendEmpty()
		c.resources[scope.process] = resource
		c.process(c.object(process), resource.Resource())
	}
	spans, ok := c.scopes[scope]
	if !ok {
		added := resource.ScopeSpans().AppendEmpty()
		added.Scope().SetName(scope.name)
		added.Scope().SetVersion(scope.version)
		spans = added.Spans()
		c.scopes[scope] = spans
	}
	return spans
}

func (c *jaegerConverter) process(source object, resource pcommon.Resource) {
	c.fill(resource.Attributes(), func() {
		named := source.has("serviceName")
		if named {
			c.putTyped(`"service.name"`, source.get("serviceName"), stringType)
		}
		c.putTags(source.get("tags"), func(key string, _ field) bool { return named && key == "service.name" })
	})
}

var jaegerTagTypes = map[string]fieldType{
	"string":  stringType,
	"bool":    boolType,
	"int64":   int64Type,
	"float64": doubleType,
	"binary":  bytesType,
}

// putTags adds as attributes the tags that take does not claim.
func (c *jaegerConverter) putTags(tags field, take func(key string, value field) bool) {
	c.eachElement(tags, func(f field) {
		tag := c.object(f)
		key, value := c.required(tag.get("key")), tag.get("value")
		if take(c.text(key), value) {
			return
		}
		of, known := jaegerTagTypes[strings.ToLower(c.text(tag.get("type")))]
		if known && of != stringType && !value.isAbsent() {
			c.putTyped(key.Raw, value, of)
		} else {
			c.putPlain(key.Raw, value)
		}
	})
}

// paddedID reads an id from which Jaeger may have dropped leading zeros.
func (c *jaegerConverter) paddedID(f field, size int) []byte {
	if missing := 2*size - len(c.text(c.required(f))); missing > 0 && !strings.HasSuffix(f.Str, "=") {
		f.Str = strings.Repeat("0", missing) + f.Str
	}
	return c.id(f, size)
}

func (c *jaegerConverter) microseconds(f field) pcommon.Timestamp {
	const nanoseconds = 1000
	return pcommon.Timestamp(c.unsigned(f, math.MaxInt64/nanoseconds) * nanoseconds)
}
