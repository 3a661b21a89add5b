package tracefile

import (
	"math"
	"regexp"
	"strings"
	"time"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// consoleConverter reads what Python's ConsoleSpanExporter prints.
type consoleConverter struct {
	attributeWriter
}

func convertConsoleSpan(text []byte) (ptrace.Traces, error) {
	var c consoleConverter
	source := c.object(field{gjson.ParseBytes(text), "a span"})
	if !source.get("context").Get("span_id").Exists() {
		return ptrace.Traces{}, errOtherJSON
	}

	batch := ptrace.NewTraces()
	resource := batch.ResourceSpans().AppendEmpty()
	c.resource(source.get("resource"), resource)
	scope := resource.ScopeSpans().AppendEmpty()
	// The exporter prints no scope, but a custom formatter may add it.
	sourceScope := c.object(source.get("instrumentation_scope"))
	scope.Scope().SetName(c.text(sourceScope.get("name")))
	scope.Scope().SetVersion(c.text(sourceScope.get("version")))
	c.span(source, scope.Spans().AppendEmpty())
	return batch, c.err
}

func (c *consoleConverter) resource(f field, dest ptrace.ResourceSpans) {
	// Older SDKs print the attributes with nothing around them.
	if source := c.object(f); source.get("attributes").IsObject() {
		dest.SetSchemaUrl(c.text(source.get("schema_url")))
		f = source.get("attributes")
	}
	c.attributes(f, dest.Resource().Attributes())
}

func (c *consoleConverter) span(source object, span ptrace.Span) {
	c.context(source.get("context"), span)
	span.SetParentSpanID(pcommon.SpanID(c.id(source.get("parent_id"), spanIDBytes)))
	span.SetName(c.text(source.get("name")))
	span.SetKind(c.spanKind(source.get("kind")))
	span.SetStartTimestamp(c.timestamp(c.required(source.get("start_time"))))
	span.SetEndTimestamp(c.timestamp(source.get("end_time")))
	c.attributes(source.get("attributes"), span.Attributes())

	status := c.object(source.get("status"))
	span.Status().SetCode(c.statusCode(status.get("status_code")))
	span.Status().SetMessage(c.text(status.get("description")))

	c.eachElement(source.get("events"), func(f field) {
		source, event := c.object(f), span.Events().AppendEmpty()
		event.SetName(c.text(source.get("name")))
		event.SetTimestamp(c.timestamp(source.get("timestamp")))
		c.attributes(source.get("attributes"), event.Attributes())
	})
	c.eachElement(source.get("links"), func(f field) {
		source, link := c.object(f), span.Links().AppendEmpty()
		c.context(source.get("context"), link)
		c.attributes(source.get("attributes"), link.Attributes())
	})
}

func (c *consoleConverter) attributes(f field, dest pcommon.Map) {
	c.fill(dest, func() { c.putMembers(f) })
}

// spanContext is what a span and a link have in common.
type spanContext interface {
	SetTraceID(pcommon.TraceID)
	SetSpanID(pcommon.SpanID)
	TraceState() pcommon.TraceState
}

// traceStateEntry matches one entry in Python's repr of a trace state:
// ['{key=vendor, value=x}'].
var traceStateEntry = regexp.MustCompile(`\{key=([^,=]+), value=([^,=]*)\}`)

func (c *consoleConverter) context(f field, dest spanContext) {
	source := c.object(f)
	dest.SetTraceID(pcommon.TraceID(c.id(c.required(source.get("trace_id")), traceIDBytes)))
	dest.SetSpanID(pcommon.SpanID(c.id(c.required(source.get("span_id")), spanIDBytes)))

	var entries []string
	for _, match := range traceStateEntry.FindAllStringSubmatch(source.get("trace_state").Str, -1) {
		entries = append(entries, match[1]+"="+match[2])
	}
	dest.TraceState().FromRaw(strings.Join(entries, ","))
}

func (c *consoleConverter) timestamp(f field) pcommon.Timestamp {
	if f.isAbsent() {
		return 0
	}
	// Python writes a space for the T when a time goes through str.
	t, err := time.Parse(time.RFC3339Nano, strings.Replace(f.Str, " ", "T", 1))
	if err != nil || t.Before(time.Unix(0, 0)) || t.After(time.Unix(0, math.MaxInt64)) {
		c.fail(f, "must be a time with a zone, such as 2025-01-31T12:00:00.000000Z")
	}
	return pcommon.NewTimestampFromTime(t)
}
