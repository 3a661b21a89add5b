package tracefile

import (
	"regexp"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// isConsoleSpan matches what Python's ConsoleSpanExporter prints, and Monocle's files.
func isConsoleSpan(f field) bool { return f.get("context").has("span_id") }

func (c *converter) consoleSpan(source field) {
	// The exporter prints no scope, but a custom formatter may add it.
	scope := source.get("instrumentation_scope")
	resource, spans := c.addScope(c.text(scope.get("name")), c.text(scope.get("version")))
	span := spans.AppendEmpty()
	resource.SetSchemaUrl(c.text(source.get("resource").get("schema_url")))
	c.plainMap(source.get("resource").inside("attributes"), resource.Resource().Attributes()) // Older SDKs print them bare.
	c.pythonSpan(source, span, c.time)
	c.plainMap(source.get("attributes"), span.Attributes())
}

// pythonSpan reads all but the attributes of a span in the Python SDK's shape, which Phoenix and MLflow 2 have taken up.
func (c *converter) pythonSpan(source field, span ptrace.Span, time func(field) pcommon.Timestamp) {
	c.pythonContext(source, span)
	if parent := source.get("parent_id"); parent.text != "None" { // Monocle's word for no parent.
		span.SetParentSpanID(c.spanID(parent))
	}
	span.SetName(c.text(source.get("name")))
	span.SetKind(c.spanKind(source.get("kind")))
	span.SetStartTimestamp(time(c.required(source.get("start_time"))))
	span.SetEndTimestamp(time(source.get("end_time")))
	status := source.inside("status")
	c.status(status.get("status_code"), status.get("description", "status_message"), span.Status())

	for f := range c.list(source, "events") {
		event := span.Events().AppendEmpty()
		event.SetName(c.text(f.get("name")))
		event.SetTimestamp(time(f.get("timestamp")))
		c.plainMap(f.get("attributes"), event.Attributes())
	}
	for f := range c.list(source, "links") {
		link := span.Links().AppendEmpty()
		c.pythonContext(f, link)
		c.plainMap(f.get("attributes"), link.Attributes())
	}
}

// traceStateEntry matches one entry in Python's repr of a trace state: ['{key=vendor, value=x}'].
var traceStateEntry = regexp.MustCompile(`\{key=([^,=]+), value=([^,=]*)\}`)

// pythonContext reads the member context, or the columns that a table has for it.
func (c *converter) pythonContext(source field, dest spanContext) {
	source = source.inside("context")
	dest.SetTraceID(c.traceID(c.required(source.get("trace_id", "context.trace_id"))))
	dest.SetSpanID(c.spanID(c.required(source.get("span_id", "context.span_id"))))
	var entries []string
	for _, match := range traceStateEntry.FindAllStringSubmatch(source.get("trace_state").text, -1) {
		entries = append(entries, match[1]+"="+match[2])
	}
	dest.TraceState().FromRaw(strings.Join(entries, ","))
}
