package tracefile

// fieldType is the type of a field in OTLP JSON: a scalar or a message.
type fieldType int

const (
	stringType fieldType = iota
	boolType
	int64Type
	uint32Type
	uint64Type
	doubleType
	bytesType
	traceIDType
	spanIDType
	spanKindType
	statusCodeType

	resourceSpansMessage
	resourceMessage
	entityRefMessage
	scopeSpansMessage
	scopeMessage
	spanMessage
	eventMessage
	linkMessage
	statusMessage
	keyValueMessage
	anyValueMessage
	arrayValueMessage
	keyValueListMessage
)

type fieldSchema struct {
	name     string
	of       fieldType
	repeated bool
	// vital fields must be there when their message has unknown keys, one of
	// which may be the same data under another name.
	vital bool
	// formerName is the name before OTLP 0.15, which Tempo's exports still use.
	formerName string
}

type messageSchema struct {
	fields map[string]fieldSchema // by folded key
	vital  []string
}

func newMessageSchema(fields ...fieldSchema) messageSchema {
	message := messageSchema{fields: map[string]fieldSchema{}}
	for _, f := range fields {
		message.fields[foldKey(f.name)] = f
		if f.formerName != "" {
			message.fields[foldKey(f.formerName)] = f
		}
		if f.vital {
			message.vital = append(message.vital, f.name)
		}
	}
	return message
}

var (
	attributesField        = fieldSchema{name: "attributes", of: keyValueMessage, repeated: true}
	droppedAttributesField = fieldSchema{name: "droppedAttributesCount", of: uint32Type}
	nameField              = fieldSchema{name: "name", of: stringType}
	schemaURLField         = fieldSchema{name: "schemaUrl", of: stringType}
	traceIDField           = fieldSchema{name: "traceId", of: traceIDType, vital: true}
	spanIDField            = fieldSchema{name: "spanId", of: spanIDType, vital: true}
	traceStateField        = fieldSchema{name: "traceState", of: stringType}
	flagsField             = fieldSchema{name: "flags", of: uint32Type}
)

// schema describes the messages of OTLP traces.
var schema = map[fieldType]messageSchema{
	resourceSpansMessage: newMessageSchema(
		fieldSchema{name: "resource", of: resourceMessage},
		fieldSchema{name: "scopeSpans", of: scopeSpansMessage, repeated: true, vital: true, formerName: "instrumentationLibrarySpans"},
		schemaURLField,
	),
	resourceMessage: newMessageSchema(
		attributesField, droppedAttributesField,
		fieldSchema{name: "entityRefs", of: entityRefMessage, repeated: true},
	),
	entityRefMessage: newMessageSchema(
		schemaURLField,
		fieldSchema{name: "type", of: stringType},
		fieldSchema{name: "idKeys", of: stringType, repeated: true},
		fieldSchema{name: "descriptionKeys", of: stringType, repeated: true},
	),
	scopeSpansMessage: newMessageSchema(
		fieldSchema{name: "scope", of: scopeMessage, formerName: "instrumentationLibrary"},
		fieldSchema{name: "spans", of: spanMessage, repeated: true, vital: true},
		schemaURLField,
	),
	scopeMessage: newMessageSchema(
		nameField, attributesField, droppedAttributesField,
		fieldSchema{name: "version", of: stringType},
	),
	spanMessage: newMessageSchema(
		traceIDField, spanIDField, traceStateField, flagsField, nameField, attributesField, droppedAttributesField,
		fieldSchema{name: "parentSpanId", of: spanIDType},
		fieldSchema{name: "kind", of: spanKindType},
		fieldSchema{name: "startTimeUnixNano", of: uint64Type, vital: true},
		fieldSchema{name: "endTimeUnixNano", of: uint64Type},
		fieldSchema{name: "events", of: eventMessage, repeated: true},
		fieldSchema{name: "droppedEventsCount", of: uint32Type},
		fieldSchema{name: "links", of: linkMessage, repeated: true},
		fieldSchema{name: "droppedLinksCount", of: uint32Type},
		fieldSchema{name: "status", of: statusMessage},
	),
	eventMessage: newMessageSchema(
		nameField, attributesField, droppedAttributesField,
		fieldSchema{name: "timeUnixNano", of: uint64Type},
	),
	linkMessage: newMessageSchema(
		traceIDField, spanIDField, traceStateField, flagsField, attributesField, droppedAttributesField,
	),
	statusMessage: newMessageSchema(
		fieldSchema{name: "code", of: statusCodeType},
		fieldSchema{name: "message", of: stringType},
	),
	keyValueMessage: newMessageSchema(
		fieldSchema{name: "key", of: stringType, vital: true},
		fieldSchema{name: "value", of: anyValueMessage, vital: true},
	),
	anyValueMessage: newMessageSchema(
		fieldSchema{name: "stringValue", of: stringType},
		fieldSchema{name: "boolValue", of: boolType},
		fieldSchema{name: "intValue", of: int64Type},
		fieldSchema{name: "doubleValue", of: doubleType},
		fieldSchema{name: "bytesValue", of: bytesType},
		fieldSchema{name: "arrayValue", of: arrayValueMessage},
		fieldSchema{name: "kvlistValue", of: keyValueListMessage},
	),
	arrayValueMessage:   newMessageSchema(fieldSchema{name: "values", of: anyValueMessage, repeated: true, vital: true}),
	keyValueListMessage: newMessageSchema(fieldSchema{name: "values", of: keyValueMessage, repeated: true, vital: true}),
}
