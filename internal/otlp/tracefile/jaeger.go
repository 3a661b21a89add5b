package tracefile

import (
	"cmp"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/xpdata"
)

func isJaegerTrace(f field) bool { return f.has("spans", "traceID") || f.has("spans", "processes") }

// jaegerConverter reads one trace of Jaeger's UI model, undoing the mapping
// by which Jaeger stored the OTLP span.
type jaegerConverter struct {
	*converter
	processes map[string]*node
	scopes    map[jaegerScope]ptrace.SpanSlice
}

type jaegerScope struct {
	process       *node
	name, version string
}

func (c *converter) jaegerTrace(trace field) {
	j := jaegerConverter{c, map[string]*node{}, map[jaegerScope]ptrace.SpanSlice{}}
	for _, process := range c.members(trace.get("processes")) {
		j.processes[process.key.written] = &process
	}
	for span := range c.list(trace, "spans") {
		j.span(span)
	}
}

func (c *jaegerConverter) span(source field) {
	span := ptrace.NewSpan()
	span.SetTraceID(c.traceID(c.padded(source.get("traceID"), 32)))
	span.SetSpanID(c.spanID(c.padded(source.get("spanID"), 16)))
	span.SetName(c.text(source.get("operationName")))
	const sampled = 1 // Jaeger's other flags mean something else in OTLP.
	span.SetFlags(c.count(source.get("flags")) & sampled)
	span.SetStartTimestamp(c.ticks(c.required(source.get("startTime")), time.Microsecond))
	span.SetEndTimestamp(span.StartTimestamp() + c.ticks(source.get("duration"), time.Microsecond))
	c.references(source, span)
	for log := range c.list(source, "logs") {
		event := span.Events().AppendEmpty()
		event.SetTimestamp(c.ticks(log.get("timestamp"), time.Microsecond))
		c.tags(log, "fields", event.Attributes(), func(key string, value field) bool {
			isName := key == "event" && event.Name() == ""
			if isName {
				event.SetName(value.text)
			}
			return isName
		})
	}
	var scope jaegerScope
	c.tags(source, "tags", span.Attributes(), func(key string, value field) bool { return takeSpanTag(key, value, span, &scope) })
	span.MoveTo(c.spansOf(source, scope).AppendEmpty())
}

// takeSpanTag moves a tag that stands for a field of the span or its scope to
// that field, and reports whether it did.
func takeSpanTag(key string, value field, span ptrace.Span, scope *jaegerScope) bool {
	switch key {
	case "otel.scope.name", "otel.library.name":
		scope.name = value.text
	case "otel.scope.version", "otel.library.version":
		scope.version = value.text
	case "w3c.tracestate":
		span.TraceState().FromRaw(value.text)
	case "otel.status_description":
		span.Status().SetMessage(value.text)
	case "span.kind":
		kind, known := spanKinds[strings.ToLower(value.text)]
		span.SetKind(cmp.Or(kind, span.Kind()))
		return known
	case "otel.status_code":
		code, known := statusCodes[strings.ToLower(value.text)]
		span.Status().SetCode(max(code, span.Status().Code())) // An error outranks OK.
		return known
	case "error":
		if value.text != "true" {
			return false
		}
		span.Status().SetCode(ptrace.StatusCodeError)
	default:
		return false
	}
	return true
}

// references makes the first CHILD_OF in the same trace the parent, and the rest links.
func (c *jaegerConverter) references(source field, span ptrace.Span) {
	if parent := source.get("parentSpanID"); parent.text != "" {
		span.SetParentSpanID(c.spanID(c.padded(parent, 16)))
	}
	for reference := range c.list(source, "references") {
		traceID, spanID := c.traceID(c.padded(reference.get("traceID"), 32)), c.spanID(c.padded(reference.get("spanID"), 16))
		mayBeParent := span.ParentSpanID().IsEmpty() || span.ParentSpanID() == spanID
		if c.text(c.required(reference.get("refType"))) == "CHILD_OF" && traceID == span.TraceID() && mayBeParent {
			span.SetParentSpanID(spanID)
			continue
		}
		link := span.Links().AppendEmpty()
		link.SetTraceID(traceID)
		link.SetSpanID(spanID)
	}
}

// spansOf returns the list for spans of the same process and scope.
func (c *jaegerConverter) spansOf(span field, scope jaegerScope) ptrace.SpanSlice {
	// A span names one of the trace's processes, or carries its own.
	if scope.process = cmp.Or(c.processes[c.text(span.get("processID"))], span.get("process").node); scope.process.kind == 0 {
		c.fail(span.get("processID"), "must name one of the trace's processes")
	}
	if _, known := c.scopes[scope]; !known {
		resource, spans := c.addScope(scope.name, scope.version)
		process, attributes := field{scope.process, "a process"}, resource.Resource().Attributes()
		if process.has("serviceName") {
			attributes.PutStr("service.name", c.text(process.get("serviceName")))
		}
		c.tags(process, "tags", attributes, func(key string, _ field) bool { return key == "service.name" && process.has("serviceName") })
		c.scopes[scope] = spans
	}
	return c.scopes[scope]
}

var jaegerTagTypes = map[string]string{"bool": "boolValue", "int64": "intValue", "float64": "doubleValue", "binary": "bytesValue"}

// tags adds as attributes the tags that take does not claim.
func (c *jaegerConverter) tags(source field, name string, dest pcommon.Map, take func(key string, value field) bool) {
	var built xpdata.MapBuilder
	for key, value := range dest.All() {
		value.CopyTo(built.AppendEmpty(key))
	}
	for tag := range c.list(source, name) {
		key, value := c.text(c.required(tag.get("key"))), tag.get("value")
		switch of := jaegerTagTypes[strings.ToLower(c.text(tag.get("type")))]; {
		case take(key, value):
		case of != "" && !value.isAbsent():
			c.typedValue(of, value, built.AppendEmpty(key))
		default:
			c.plainValue(value, built.AppendEmpty(key))
		}
	}
	built.UnsafeIntoMap(dest)
}

// padded restores the leading zeros that Jaeger may have dropped from an id.
func (c *jaegerConverter) padded(f field, digits int) field {
	if missing := digits - len(c.required(f).text); missing > 0 && !strings.HasSuffix(f.text, "=") {
		return f.respelled(strings.Repeat("0", missing) + f.text)
	}
	return f
}
