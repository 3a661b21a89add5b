package tracefile

import (
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// isMLflowTrace matches Trace.to_json, the REST API's answer, and a trace's artifact.
func isMLflowTrace(f field) bool {
	first := f.inside("data").get("spans").index(0)
	return first.get("attributes").has("mlflow.traceRequestId") || !f.get("info", "trace_info").isAbsent() && first.has("name", "attributes")
}

func (c *converter) mlflowTrace(trace field) {
	info := trace.get("info", "trace_info")
	resource, spans := c.addScope("", "")
	if service := info.get("tags").get("service.name"); !service.isAbsent() {
		resource.Resource().Attributes().PutStr("service.name", c.text(service))
	}
	for source := range c.list(trace.inside("data"), "spans") {
		for link := range c.list(source, "links") {
			id := link.get("trace_id")
			id.text = id.text[strings.LastIndexAny(id.text, "-/")+1:] // After tr-, or after a location.
		}
		span, encoded := spans.AppendEmpty(), source.get("attributes").kind == '{'
		switch {
		case source.has("context"): // MLflow 2
			c.pythonSpan(source, span, c.nanoseconds)
			c.plainMap(source.get("attributes"), span.Attributes())
		case encoded:
			c.otlpSpan(source, span, c.plainMap)
		default:
			c.otlpSpan(source, span, c.keyValues)
		}
		c.mlflowValues(span.Attributes(), encoded)
	}
	stats := embedded(info.get("trace_metadata", "request_metadata").get("mlflow.trace.sizeStats"))
	if total, _ := strconv.Atoi(stats.get("num_spans").text); total > spans.Len() {
		c.warning = truncatedTo(spans.Len(), total)
	}
}

// mlflowValues restores the values as they were emitted: MLflow's own as JSON
// text, and others' scalars as themselves. A file encodes them all, and the API none.
func (c *converter) mlflowValues(attributes pcommon.Map, encoded bool) {
	for name, value := range attributes.All() {
		own, text := strings.HasPrefix(name, "mlflow."), value.AsString()
		if own {
			value.SetStr(text)
		} else if encoded && !strings.HasPrefix(text, "{") && !strings.HasPrefix(text, "[") {
			c.plainValue(embedded(field{node: &node{kind: '"', text: text}}), value)
		}
	}
}
