package tracefile

import (
	"errors"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// otlpDecoder converts entries of resourceSpans.
type otlpDecoder struct {
	request []byte // reused between entries
}

// convert gives an entry to pdata as it is, which is quick and nearly always
// enough. What pdata does not fully understand is respelled and given again.
func (d *otlpDecoder) convert(entry []byte) (ptrace.Traces, error) {
	batch, err := d.unmarshal(entry)
	if err != nil {
		var w respeller
		w.message(field{gjson.ParseBytes(entry), "an entry of resourceSpans"}, resourceSpansMessage)
		if w.err != nil {
			return ptrace.Traces{}, w.err
		}
		if batch, err = d.unmarshal(w.out); err != nil {
			return ptrace.Traces{}, err
		}
	}
	return batch, requireSpans(batch)
}

// convertTempoBatch converts an entry of batches, a key that other JSON has too.
func (d *otlpDecoder) convertTempoBatch(entry []byte) (ptrace.Traces, error) {
	isOTLP := false
	gjson.ParseBytes(entry).ForEach(func(key, _ gjson.Result) bool {
		_, isOTLP = schema[resourceSpansMessage].fields[foldKey(key.Str)]
		return !isOTLP
	})
	if !isOTLP {
		return ptrace.Traces{}, errOtherJSON
	}
	return d.convert(entry)
}

// unmarshal decodes an entry strictly. By default pdata passes over keys that
// it does not know, and with them any spans below.
func (d *otlpDecoder) unmarshal(entry []byte) (ptrace.Traces, error) {
	d.request = append(d.request[:0], `{"resourceSpans":[`...)
	d.request = append(d.request, entry...)
	d.request = append(d.request, "]}"...)
	batch, err := (&ptrace.JSONUnmarshaler{DisallowUnknownFields: true}).UnmarshalTraces(d.request)
	if err != nil {
		// pdata's message quotes the text around the fault.
		return ptrace.Traces{}, errors.New("not valid OTLP JSON")
	}
	return batch, nil
}

// requireSpans rejects records that decode as spans only because every field
// of a span is optional. A span that just lacks its id is kept.
func requireSpans(batch ptrace.Traces) error {
	for _, resource := range batch.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				if span.SpanID().IsEmpty() && span.StartTimestamp() == 0 && span.EndTimestamp() == 0 {
					return errors.New("a span has neither an id nor a time")
				}
			}
		}
	}
	return nil
}
