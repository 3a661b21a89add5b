package tracefile

import (
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/xpdata"
)

// isPhoenixSpan matches a span of Phoenix's REST API, or a row of its dataframe.
func isPhoenixSpan(f field) bool {
	return f.has("span_kind", "status_code") && (isConsoleSpan(f) || f.has("context.span_id"))
}

func (c *converter) phoenixSpan(source field) {
	_, spans := c.addScope("", "")
	span := spans.AppendEmpty()
	c.pythonSpan(source, span, func(f field) pcommon.Timestamp {
		if f.kind == '0' { // pandas writes milliseconds by default.
			return c.ticks(f, time.Millisecond)
		}
		return c.time(f)
	})
	var built xpdata.MapBuilder
	for i, member := range c.members(source) {
		if name, found := strings.CutPrefix(member.key.written+".", "attributes."); found {
			c.flatten(strings.TrimSuffix(name, "."), field{&source.items[i], "an attribute"}, &built)
		}
	}
	built.UnsafeIntoMap(span.Attributes())
	// The API moves this attribute to span_kind.
	if kind := c.text(source.get("span_kind")); kind != "UNKNOWN" {
		span.Attributes().PutStr("openinference.span.kind", kind)
	}
}

// isBareOTLPSpan matches a span of Phoenix's spans/otlpv1, which has no resource around it.
func isBareOTLPSpan(f field) bool {
	return f.has("trace_id", "span_id", "start_time_unix_nano") && f.get("attributes").kind == '['
}

func (c *converter) bareOTLPSpan(source field) {
	_, spans := c.addScope("", "")
	c.otlpSpan(source, spans.AppendEmpty(), c.keyValues)
}
