package tracefile

import (
	"encoding/base64"
	"encoding/hex"
	"math"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// respeller writes OTLP JSON in the one spelling that pdata reads. It takes
// base64 ids, former and differently cased keys, nulls, and whole numbers
// written as doubles, and leaves out unknown fields as OTLP requires. Where a
// field is wrong, it says which, as pdata cannot without quoting the input.
type respeller struct {
	fieldReader
	out []byte
}

func (w *respeller) write(parts ...string) {
	for _, part := range parts {
		w.out = append(w.out, part...)
	}
}

// separate writes a comma, unless the next item is the first in its brackets.
func (w *respeller) separate() {
	if last := w.out[len(w.out)-1]; last != '{' && last != '[' {
		w.write(",")
	}
}

func (w *respeller) message(f field, of fieldType) {
	message := schema[of]
	present := make([]string, 0, 16)
	hasUnknown := false

	w.write("{")
	w.eachMember(f, func(key, value gjson.Result) {
		member, known := message.fields[foldKey(key.Str)]
		if !known {
			hasUnknown = true
			return
		}
		present = append(present, member.name)
		if value.Type != gjson.Null {
			w.separate()
			w.write(`"`, member.name, `":`)
			w.member(field{value, member.name}, member)
		}
	})
	w.write("}")

	if !hasUnknown {
		return
	}
	if of == anyValueMessage && len(present) == 0 {
		w.fail(f, "has unknown keys in place of stringValue, intValue or the like")
	}
	for _, name := range message.vital {
		if !slices.Contains(present, name) {
			w.fail(f, "has unknown keys and no "+name)
		}
	}
}

func (w *respeller) member(f field, member fieldSchema) {
	if !member.repeated {
		w.value(f, member.of)
		return
	}
	w.write("[")
	w.eachElement(f, func(element field) {
		w.separate()
		w.value(element, member.of)
	})
	w.write("]")
}

func (w *respeller) value(f field, of fieldType) {
	switch of {
	case stringType:
		if w.text(f) == "" {
			w.write(`""`)
		} else {
			w.write(f.Raw)
		}
	case boolType:
		w.out = strconv.AppendBool(w.out, w.boolean(f))
	case int64Type:
		w.write(`"`, strconv.FormatInt(w.signed(f), 10), `"`)
	case uint32Type:
		w.out = strconv.AppendUint(w.out, w.unsigned(f, math.MaxUint32), 10)
	case uint64Type:
		w.write(`"`, strconv.FormatUint(w.unsigned(f, math.MaxUint64), 10), `"`)
	case doubleType:
		w.write(`"`, strconv.FormatFloat(w.float(f), 'g', -1, 64), `"`)
	case bytesType:
		w.write(`"`, base64.StdEncoding.EncodeToString(w.base64(f)), `"`)
	case traceIDType:
		w.write(`"`, hex.EncodeToString(w.id(f, traceIDBytes)), `"`)
	case spanIDType:
		w.write(`"`, hex.EncodeToString(w.id(f, spanIDBytes)), `"`)
	case spanKindType:
		w.out = strconv.AppendInt(w.out, int64(w.spanKind(f)), 10)
	case statusCodeType:
		w.out = strconv.AppendInt(w.out, int64(w.statusCode(f)), 10)
	default:
		w.message(f, of)
	}
}

var (
	spanKinds = map[string]ptrace.SpanKind{
		"unspecified": ptrace.SpanKindUnspecified,
		"internal":    ptrace.SpanKindInternal,
		"server":      ptrace.SpanKindServer,
		"client":      ptrace.SpanKindClient,
		"producer":    ptrace.SpanKindProducer,
		"consumer":    ptrace.SpanKindConsumer,
	}
	statusCodes = map[string]ptrace.StatusCode{
		"unset": ptrace.StatusCodeUnset,
		"ok":    ptrace.StatusCodeOk,
		"error": ptrace.StatusCodeError,
	}
)

// enumWord reduces SPAN_KIND_CLIENT, SpanKind.CLIENT and client to one word.
func enumWord(name string) string {
	return strings.ToLower(name[strings.LastIndexAny(name, "_.")+1:])
}

func (r *fieldReader) spanKind(f field) ptrace.SpanKind {
	return readEnum(r, f, spanKinds, "a span kind")
}

func (r *fieldReader) statusCode(f field) ptrace.StatusCode {
	return readEnum(r, f, statusCodes, "a status code")
}

func readEnum[E ~int32](r *fieldReader, f field, words map[string]E, description string) E {
	if value, ok := words[enumWord(f.Str)]; ok || f.isAbsent() {
		return value
	}
	number, err := strconv.ParseInt(plainDigits(f.scalar()), 10, 32)
	if err != nil {
		r.fail(f, "must be the name or number of "+description)
	}
	return E(number)
}
