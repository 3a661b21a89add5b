package pack

import (
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
)

// weight estimates pdata: size is about its length as protobuf, and heap the memory that it takes.
type weight struct{ size, heap int }

// What each thing takes beside its text, with the slack of the slices that hold it.
var (
	spanWeight  = weight{64, 336}
	eventWeight = weight{16, 96}
	linkWeight  = weight{32, 112}
	valueWeight = weight{8, 72}
)

func (w *weight) add(thing weight, text int) {
	// The allocator rounds each string up.
	w.size, w.heap = w.size+thing.size+text, w.heap+thing.heap+text+text/8
}

func (w *weight) addSpan(span ptrace.Span) {
	w.add(spanWeight, len(span.Name())+len(span.Status().Message())+len(span.TraceState().AsRaw()))
	w.addMap(span.Attributes())
	for i := range span.Events().Len() {
		event := span.Events().At(i)
		w.add(eventWeight, len(event.Name()))
		w.addMap(event.Attributes())
	}
	for i := range span.Links().Len() {
		link := span.Links().At(i)
		w.add(linkWeight, len(link.TraceState().AsRaw()))
		w.addMap(link.Attributes())
	}
}

func (w *weight) addMap(attributes pcommon.Map) {
	for name, value := range attributes.All() {
		w.addValue(len(name), value)
	}
}

func (w *weight) addValue(text int, value pcommon.Value) {
	switch value.Type() {
	case pcommon.ValueTypeStr:
		text += len(value.Str())
	case pcommon.ValueTypeBytes:
		text += value.Bytes().Len()
	case pcommon.ValueTypeMap:
		w.addMap(value.Map())
	case pcommon.ValueTypeSlice:
		for i := range value.Slice().Len() {
			w.addValue(0, value.Slice().At(i))
		}
	}
	w.add(valueWeight, text)
}
