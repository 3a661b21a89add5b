package tracefile

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/xpdata/entity"
)

// message lists the fields of one OTLP message. pdata's own decoder takes fewer
// spellings than files have, and its errors quote the input.
type message struct {
	keys []*key
	// vital fields must be there when the message has unknown keys, one of
	// which may be the same data under another name.
	vital []string
}

// newMessage takes lists of names. After an = comes a name from before OTLP 0.15, which Tempo's exports still use.
func newMessage(vital, others string) *message {
	m := &message{vital: strings.Fields(strings.Split(vital, "=")[0])}
	for spellings := range strings.FieldsSeq(vital + " " + others) {
		for spelling := range strings.SplitSeq(strings.ToLower(spellings), "=") {
			m.keys = append(m.keys, &key{strings.Split(spellings, "=")[0], spelling})
		}
	}
	return m
}

func (m *message) find(name *key) int {
	return slices.IndexFunc(m.keys, func(known *key) bool { return known.folded == name.folded })
}

var (
	resourceSpansMessage = newMessage("scopeSpans=instrumentationLibrarySpans", "resource schemaUrl")
	resourceMessage      = newMessage("", "attributes droppedAttributesCount entityRefs")
	entityRefMessage     = newMessage("", "schemaUrl type idKeys descriptionKeys")
	scopeSpansMessage    = newMessage("spans", "scope=instrumentationLibrary schemaUrl")
	scopeMessage         = newMessage("", "name version attributes droppedAttributesCount")
	spanMessage          = newMessage("traceId spanId startTimeUnixNano", `endTimeUnixNano parentSpanId name kind traceState flags
		attributes droppedAttributesCount events droppedEventsCount links droppedLinksCount status`)
	eventMessage    = newMessage("", "name timeUnixNano attributes droppedAttributesCount")
	linkMessage     = newMessage("traceId spanId", "traceState flags attributes droppedAttributesCount")
	statusMessage   = newMessage("", "code message")
	keyValueMessage = newMessage("key value", "")
	valueMessage    = newMessage("", "stringValue intValue boolValue doubleValue bytesValue arrayValue kvlistValue")
	listMessage     = newMessage("values", "")
)

// message returns an object with only the message's fields, under their names in the specification.
func (c *converter) message(f field, of *message) field {
	unknown := false
	for i := range c.members(f) {
		if known := of.find(f.items[i].key); known < 0 {
			unknown = true
		} else if of.keys[known].written != f.items[i].key.written {
			f.items[i].key = of.keys[known]
		}
	}
	if !unknown {
		return f
	}
	f.items = slices.DeleteFunc(f.items, func(member node) bool { return of.find(member.key) < 0 })
	if of == valueMessage && len(f.items) == 0 {
		c.fail(f, "has unknown keys in place of stringValue, intValue or the like")
	}
	for _, name := range of.vital {
		if !slices.ContainsFunc(f.items, func(member node) bool { return member.key.written == name }) {
			c.fail(f, "has unknown keys and no "+name)
		}
	}
	return f
}

// isResourceSpans tells an entry of Tempo's batches from other JSON under that key.
func isResourceSpans(f field) bool {
	return f.kind == '{' && slices.ContainsFunc(f.items, func(member node) bool { return resourceSpansMessage.find(member.key) >= 0 })
}

func (c *converter) resourceSpans(entry field) {
	entry, dest := c.message(entry, resourceSpansMessage), c.batch.ResourceSpans().AppendEmpty()
	dest.SetSchemaUrl(c.text(entry.get("schemaUrl")))
	resource := c.message(entry.get("resource"), resourceMessage)
	c.attributes(resource, dest.Resource(), c.keyValues)
	for f := range c.list(resource, "entityRefs") {
		f, ref := c.message(f, entityRefMessage), entity.ResourceEntityRefs(dest.Resource()).AppendEmpty()
		ref.SetSchemaUrl(c.text(f.get("schemaUrl")))
		ref.SetType(c.text(f.get("type")))
		for name := range c.list(f, "idKeys") {
			ref.IdKeys().Append(c.text(name))
		}
		for name := range c.list(f, "descriptionKeys") {
			ref.DescriptionKeys().Append(c.text(name))
		}
	}
	for f := range c.list(entry, "scopeSpans") {
		f, dest := c.message(f, scopeSpansMessage), dest.ScopeSpans().AppendEmpty()
		dest.SetSchemaUrl(c.text(f.get("schemaUrl")))
		scope := c.message(f.get("scope"), scopeMessage)
		dest.Scope().SetName(c.text(scope.get("name")))
		dest.Scope().SetVersion(c.text(scope.get("version")))
		c.attributes(scope, dest.Scope(), c.keyValues)
		for span := range c.list(f, "spans") {
			c.otlpSpan(span, dest.Spans().AppendEmpty(), c.keyValues)
		}
	}
}

// mapReader reads attributes in one of their forms.
type mapReader func(field, pcommon.Map)

type attributed interface {
	Attributes() pcommon.Map
	SetDroppedAttributesCount(uint32)
}

func (c *converter) attributes(f field, dest attributed, read mapReader) {
	read(f.get("attributes"), dest.Attributes())
	dest.SetDroppedAttributesCount(c.count(f.get("droppedAttributesCount")))
}

// spanContext is what a span and a link have in common.
type spanContext interface {
	attributed
	SetTraceID(pcommon.TraceID)
	SetSpanID(pcommon.SpanID)
	SetFlags(uint32)
	TraceState() pcommon.TraceState
}

func (c *converter) otlpContext(f field, dest spanContext, read mapReader) {
	dest.SetTraceID(c.traceID(f.get("traceId")))
	dest.SetSpanID(c.spanID(f.get("spanId")))
	dest.TraceState().FromRaw(c.text(f.get("traceState")))
	dest.SetFlags(c.count(f.get("flags")))
	c.attributes(f, dest, read)
}

func (c *converter) otlpSpan(source field, dest ptrace.Span, read mapReader) {
	source = c.message(field{source.node, "a span"}, spanMessage)
	c.otlpContext(source, dest, read)
	dest.SetParentSpanID(c.spanID(source.get("parentSpanId")))
	dest.SetName(c.text(source.get("name")))
	dest.SetKind(c.spanKind(source.get("kind")))
	dest.SetStartTimestamp(c.nanoseconds(source.get("startTimeUnixNano")))
	dest.SetEndTimestamp(c.nanoseconds(source.get("endTimeUnixNano")))
	dest.SetDroppedEventsCount(c.count(source.get("droppedEventsCount")))
	dest.SetDroppedLinksCount(c.count(source.get("droppedLinksCount")))
	status := c.message(source.get("status"), statusMessage)
	c.status(status.get("code"), status.get("message"), dest.Status())
	for f := range c.list(source, "events") {
		f, event := c.message(f, eventMessage), dest.Events().AppendEmpty()
		event.SetName(c.text(f.get("name")))
		event.SetTimestamp(c.nanoseconds(f.get("timeUnixNano")))
		c.attributes(f, event, read)
	}
	for f := range c.list(source, "links") {
		c.otlpContext(c.message(f, linkMessage), dest.Links().AppendEmpty(), read)
	}
	if isBlank(dest) {
		c.fail(source, "has neither an id nor a time")
	}
}

// isBlank finds records that decode as spans only because every field of a span is optional.
func isBlank(span ptrace.Span) bool {
	return span.SpanID().IsEmpty() && span.StartTimestamp() == 0 && span.EndTimestamp() == 0
}
