package tracefile

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/xpdata"
)

// isClickHouseRow matches a row of otel_traces, the table of the Collector's ClickHouse exporter.
func isClickHouseRow(f field) bool { return f.has("TraceId", "SpanId", "SpanName") }

func (c *converter) clickHouseRow(row field) {
	resource, spans := c.addScope(c.text(row.get("ScopeName")), c.text(row.get("ScopeVersion")))
	span := spans.AppendEmpty()
	c.flatMap(row.get("ResourceAttributes"), resource.Resource().Attributes())
	if service := c.text(row.get("ServiceName")); service != "" {
		resource.Resource().Attributes().PutStr("service.name", service)
	}
	span.SetTraceID(c.traceID(row.get("TraceId")))
	span.SetSpanID(c.spanID(row.get("SpanId")))
	span.SetParentSpanID(c.spanID(c.required(row.get("ParentSpanId"))))
	span.TraceState().FromRaw(c.text(row.get("TraceState")))
	span.SetName(c.text(row.get("SpanName")))
	span.SetKind(c.spanKind(row.get("SpanKind")))
	span.SetStartTimestamp(c.clickHouseTime(c.required(row.get("Timestamp"))))
	span.SetEndTimestamp(span.StartTimestamp() + c.nanoseconds(c.required(row.get("Duration"))))
	c.status(row.get("StatusCode"), row.get("StatusMessage"), span.Status())
	c.flatMap(c.required(row.get("SpanAttributes")), span.Attributes())

	for i := 0; !nestedCell(row, "Events", "Name", i).isAbsent(); i++ {
		event := span.Events().AppendEmpty()
		event.SetName(c.text(nestedCell(row, "Events", "Name", i)))
		event.SetTimestamp(c.clickHouseTime(nestedCell(row, "Events", "Timestamp", i)))
		c.flatMap(nestedCell(row, "Events", "Attributes", i), event.Attributes())
	}
	for i := 0; !nestedCell(row, "Links", "SpanId", i).isAbsent(); i++ {
		link := span.Links().AppendEmpty()
		link.SetTraceID(c.traceID(nestedCell(row, "Links", "TraceId", i)))
		link.SetSpanID(c.spanID(nestedCell(row, "Links", "SpanId", i)))
		link.TraceState().FromRaw(c.text(nestedCell(row, "Links", "TraceState", i)))
		c.flatMap(nestedCell(row, "Links", "Attributes", i), link.Attributes())
	}
}

// nestedCell reads a Nested column, which comes as an array of objects or as an array for each of its parts.
func nestedCell(row field, column, part string, i int) field {
	if row.has(column) {
		return row.get(column).index(i).get(part)
	}
	return row.get(column+"."+part, column+part).index(i)
}

// flatMap reads a Map column, or a JSON column, which nests at each dot.
func (c *converter) flatMap(f field, dest pcommon.Map) {
	var built xpdata.MapBuilder
	for i, member := range c.members(f) {
		c.flatten(member.key.written, field{&f.items[i], f.name}, &built)
	}
	built.UnsafeIntoMap(dest)
}

// clickHouseTime takes a time without a zone, which is how ClickHouse writes them by default, as UTC.
func (c *converter) clickHouseTime(f field) pcommon.Timestamp {
	if !strings.ContainsAny(f.text[min(len(f.text), len("2006-01-02")):], "Z+-") {
		f = f.respelled(f.text + "Z")
	}
	return c.time(f)
}
