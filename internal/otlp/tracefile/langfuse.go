package tracefile

import (
	"cmp"
	"crypto/sha256"
	"encoding/hex"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/xpdata"
)

func isLangfuseObservation(f field) bool {
	// The Python client writes its keys in snake case.
	return f.has("id", "traceId", "type", "startTime") || f.has("id", "trace_id", "type", "start_time")
}

// isLangfuseTrace matches the UI's download and the API's trace. A download
// may list the observations again in its member trace, with less in them.
func isLangfuseTrace(f field) bool { return isLangfuseObservation(f.get("observations").index(0)) }

func (c *converter) langfuseTrace(trace field) {
	for observation := range c.list(trace, "observations") {
		c.langfuseObservation(observation)
	}
}

func (c *converter) langfuseObservation(source field) {
	metadata := embedded(source.get("metadata"))
	scope := embedded(metadata.get("scope"))
	scopeName := cmp.Or(scope.get("name").text, metadata.get("scope.name").text)
	resource, spans := c.addScope(scopeName, cmp.Or(scope.get("version").text, metadata.get("scope.version").text))
	span := spans.AppendEmpty()
	c.langfusePart(metadata, "resourceAttributes", resource.Resource().Attributes())
	c.langfusePart(metadata, "attributes", span.Attributes())

	span.SetTraceID(pcommon.TraceID(langfuseID(c.text(c.required(source.get("traceId", "trace_id"))), 16)))
	span.SetSpanID(pcommon.SpanID(langfuseID(c.text(c.required(source.get("id"))), 8)))
	span.SetParentSpanID(pcommon.SpanID(langfuseID(c.text(source.get("parentObservationId", "parent_observation_id")), 8)))
	span.SetName(c.text(source.get("name")))
	span.SetStartTimestamp(c.time(c.required(source.get("startTime", "start_time"))))
	span.SetEndTimestamp(c.time(source.get("endTime", "end_time")))
	if source.get("type").text == "EVENT" {
		span.SetEndTimestamp(span.StartTimestamp())
	}
	if source.get("level").text == "ERROR" {
		span.Status().SetCode(ptrace.StatusCodeError)
		span.Status().SetMessage(c.text(source.get("statusMessage", "status_message")))
	}
	c.langfuseColumns(source, span.Attributes(), span.Attributes().Len() == 0 || scopeName == "langfuse-sdk")
}

// langfusePart reads what Langfuse kept of the OTLP span: an object in the metadata, or keys with its name before them.
func (c *converter) langfusePart(metadata field, part string, dest pcommon.Map) {
	if nested := embedded(metadata.get(part)); nested.kind == '{' {
		c.plainMap(nested, dest)
		return
	}
	var built xpdata.MapBuilder
	for i := 0; metadata.kind == '{' && i < len(metadata.items); i++ {
		if name, found := strings.CutPrefix(metadata.items[i].key.written, part+"."); found {
			c.plainValue(field{node: &metadata.items[i]}, built.AppendEmpty(name))
		}
	}
	built.UnsafeIntoMap(dest)
}

// langfuseColumns restores the attributes that Langfuse moved to columns. Its own
// reading of another emitter's span is used only if that span has no counts left.
func (c *converter) langfuseColumns(source field, dest pcommon.Map, fromItsSDK bool) {
	put := func(name string, f field) {
		if _, present := dest.Get(name); !present && !f.isAbsent() {
			value := dest.PutEmpty(name)
			c.plainValue(f, value)
			value.SetStr(value.AsString())
		}
	}
	for _, side := range [...]string{"input", "output"} {
		if content := source.get(side); embedded(content).index(0).has("parts") {
			put("gen_ai."+side+".messages", content)
		} else if _, isOpenInference := dest.Get("openinference.span.kind"); isOpenInference {
			put(side+".value", content)
		} else {
			put("langfuse.observation."+side, content)
		}
	}
	put("session.id", source.get("sessionId", "session_id"))
	put("user.id", source.get("userId", "user_id"))

	usage, hasCounts := source.get("usageDetails", "usage_details"), false
	if provided := source.get("providedUsageDetails", "provided_usage_details"); len(provided.items) > 0 {
		usage = provided
	} else if former := source.get("usage"); usage.isAbsent() && former.get("unit").text == "TOKENS" {
		usage = former
	}
	for name := range dest.All() {
		hasCounts = hasCounts || strings.Contains(name, ".usage.") || strings.Contains(name, ".token_count.")
	}
	if fromItsSDK || len(usage.items) > 0 && !hasCounts {
		dest.PutStr("langfuse.observation.type", strings.ToLower(c.text(source.get("type"))))
		put("langfuse.observation.model.name", source.get("model", "providedModelName", "provided_model_name"))
		if len(usage.items) > 0 {
			put("langfuse.observation.usage_details", usage)
		}
	}
}

// langfuseID keeps an id that is hex or a UUID of the right size. Langfuse takes any text as an id, and that is hashed.
func langfuseID(text string, size int) []byte {
	if id, err := hex.DecodeString(strings.ReplaceAll(text, "-", "")); err == nil && len(id) == size {
		return id
	}
	if text == "" {
		return make([]byte, size)
	}
	sum := sha256.Sum256([]byte(text))
	return sum[:size]
}
