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
	w.addMap(span.Attributes(), 0)
	for i := range span.Events().Len() {
		event := span.Events().At(i)
		w.add(eventWeight, len(event.Name()))
		w.addMap(event.Attributes(), 0)
	}
	for i := range span.Links().Len() {
		link := span.Links().At(i)
		w.add(linkWeight, len(link.TraceState().AsRaw()))
		w.addMap(link.Attributes(), 0)
	}
}

func (w *weight) addMap(attributes pcommon.Map, depth int) {
	for name, value := range attributes.All() {
		w.addValue(len(name), value, depth)
	}
}

// maxDepth is within the 30 or so nested maps that pdata reads from protobuf. It reads any depth from JSON.
const maxDepth = 24

// addValue also turns what lies too deep into JSON text, or its whole batch could not be read again, here or downstream.
func (w *weight) addValue(text int, value pcommon.Value, depth int) {
	if depth == maxDepth && (value.Type() == pcommon.ValueTypeMap || value.Type() == pcommon.ValueTypeSlice) {
		value.SetStr(value.AsString())
	}
	switch value.Type() {
	case pcommon.ValueTypeStr:
		text += len(value.Str())
	case pcommon.ValueTypeBytes:
		text += value.Bytes().Len()
	case pcommon.ValueTypeMap:
		w.addMap(value.Map(), depth+1)
	case pcommon.ValueTypeSlice:
		for i := range value.Slice().Len() {
			w.addValue(0, value.Slice().At(i), depth+1)
		}
	}
	w.add(valueWeight, text)
}
