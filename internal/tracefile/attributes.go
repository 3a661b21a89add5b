package tracefile

import (
	"strconv"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
)

// attributeWriter builds attribute maps for the formats that are not OTLP.
// It writes OTLP JSON for pdata to decode, since that is the only way to fill
// a map both in order and in linear time: each Put searches the whole map.
type attributeWriter struct {
	respeller
	otlp otlpDecoder
}

// fill replaces dest with the attributes that put adds.
func (w *attributeWriter) fill(dest pcommon.Map, put func()) {
	w.out = append(w.out[:0], `{"resource":{"attributes":[`...)
	put()
	w.write("]}}")
	if w.err != nil {
		return
	}
	batch, err := w.otlp.unmarshal(w.out)
	if err != nil {
		w.err = err
		return
	}
	batch.ResourceSpans().At(0).Resource().Attributes().MoveTo(dest)
}

// scalarKeys names the member of an OTLP value that holds each type.
var scalarKeys = map[fieldType]string{
	stringType: "stringValue",
	boolType:   "boolValue",
	int64Type:  "intValue",
	doubleType: "doubleValue",
	bytesType:  "bytesValue",
}

// putTyped adds an attribute whose type the file states.
func (w *attributeWriter) putTyped(quotedKey string, value field, of fieldType) {
	w.separate()
	w.write(`{"key":`, quotedKey, `,"value":`)
	w.typed(value, of)
	w.write("}")
}

// putPlain adds an attribute whose type follows from its JSON.
func (w *attributeWriter) putPlain(quotedKey string, value field) {
	w.separate()
	w.write(`{"key":`, quotedKey, `,"value":`)
	w.plain(value)
	w.write("}")
}

// putMembers adds each member of an object.
func (w *attributeWriter) putMembers(f field) {
	w.eachMember(f, func(key, value gjson.Result) { w.putPlain(key.Raw, field{value, "an attribute"}) })
}

func (w *attributeWriter) typed(f field, of fieldType) {
	w.write(`{"`, scalarKeys[of], `":`)
	w.value(f, of)
	w.write("}")
}

func (w *attributeWriter) plain(f field) {
	switch {
	case f.isAbsent():
		w.write("{}")
	case f.Type == gjson.String:
		w.typed(f, stringType)
	case f.IsBool():
		w.typed(f, boolType)
	case f.IsArray():
		w.write(`{"arrayValue":{"values":[`)
		w.eachElement(f, func(element field) {
			w.separate()
			w.plain(field{element.Result, f.name})
		})
		w.write("]}}")
	case f.IsObject():
		w.write(`{"kvlistValue":{"values":[`)
		w.putMembers(f)
		w.write("]}}")
	default:
		if _, err := strconv.ParseInt(f.Raw, 10, 64); err == nil {
			w.typed(f, int64Type)
		} else {
			w.typed(f, doubleType)
		}
	}
}
