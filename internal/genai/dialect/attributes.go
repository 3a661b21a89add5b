package dialect

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// attributes indexes one span's attributes. A span is asked for dozens of keys, and pcommon.Map would search for each.
type attributes struct {
	entries []entry
	// heads has the latest entry of each bucket, from 1.
	heads [128]int32
	// asArrived hides the originals that an earlier repair kept, which otherwise stand for the values that it wrote.
	asArrived bool
}

type entry struct {
	name     string
	hash     uint64
	value    pcommon.Value
	next     int32
	hints    hint
	original bool
	// inContent marks a value that was found inside a payload, where no repair can edit it.
	inContent bool
	// unit is what the name counts, if isUnit is set.
	unit   usage.Unit
	isUnit bool
}

func bucketOf(name string) uint { return quickHash(name) % uint(len(attributes{}.heads)) }

// maxKeptEntries bounds the scratch space that outlasts a span.
const maxKeptEntries = 1024

func (a *attributes) reset() {
	if clear(a.entries); cap(a.entries) > maxKeptEntries {
		a.entries = nil
	}
	*a = attributes{entries: a.entries[:0]}
}

func (a *attributes) add(e entry) {
	head := &a.heads[bucketOf(e.name)]
	e.next = *head
	a.entries = append(a.entries, e)
	*head = int32(len(a.entries))
}

// find returns nil if the span has no such attribute.
func (a *attributes) find(name string) *entry {
	for at := a.heads[bucketOf(name)]; at != 0; at = a.entries[at-1].next {
		if e := &a.entries[at-1]; e.name == name && (!e.original || !a.asArrived) {
			return e
		}
	}
	return nil
}

// get takes an empty value for none.
func (a *attributes) get(name string) (pcommon.Value, bool) {
	e := a.find(name)
	if e == nil {
		return pcommon.Value{}, false
	}
	kind := e.value.Type()
	return e.value, kind != pcommon.ValueTypeEmpty && (kind != pcommon.ValueTypeStr || e.value.Str() != "")
}

func (a *attributes) has(name string) bool {
	_, present := a.get(name)
	return present
}

// str returns the first of the attributes that is present, with structured values as JSON.
func (a *attributes) str(names ...string) string {
	for _, name := range names {
		if value, present := a.get(name); present {
			return value.AsString()
		}
	}
	return ""
}

// fill sets a fact from the first of the attributes that is present.
func (a *attributes) fill(fact *string, names ...string) {
	if value := a.str(names...); value != "" {
		*fact = value
	}
}

// contains reports whether the attribute, or an element of it, contains any of the words.
func (a *attributes) contains(name string, words ...string) bool {
	value, present := a.get(name)
	if !present {
		return false
	}
	if value.Type() != pcommon.ValueTypeSlice {
		return containsAny(value.AsString(), words...)
	}
	for _, element := range value.Slice().All() {
		if containsAny(element.AsString(), words...) {
			return true
		}
	}
	return false
}

// holds reports whether any of the conditions does.
func (a *attributes) holds(conditions []condition) bool {
	for _, c := range conditions {
		if value, present := a.get(c.key); present && (c.value == "" || fits(c.value, value.AsString())) {
			return true
		}
	}
	return false
}

func containsAny(text string, words ...string) bool {
	for _, word := range words {
		if strings.Contains(text, word) {
			return true
		}
	}
	return false
}

func eventText(event ptrace.SpanEvent, name string) string {
	if value, present := event.Attributes().Get(name); present {
		return value.AsString()
	}
	return ""
}
