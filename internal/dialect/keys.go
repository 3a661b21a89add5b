package dialect

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// key stands for an attribute that some dialect reads. Dialects declare their
// keys up front so that a span's attributes are walked once, not once per key.
type key uint8

type keyInfo struct {
	name string
	// marks is set if the key alone makes a span a GenAI span.
	marks bool
	// counts is set on usage keys.
	counts bool
	count  facts.Count
}

const maxKeys = 1 << 8

var (
	keys []keyInfo
	// buckets find a key by a few of its bytes. Every attribute of every span
	// is looked up, and this takes half the time that a map does.
	buckets [1 << 11][]key
)

func bucketOf(name string) *[]key {
	return &buckets[(len(name)*67+int(name[len(name)-1])*31+int(name[len(name)/2]))%len(buckets)]
}

func declare(info keyInfo) key {
	if _, taken := lookup(info.name); taken || len(keys) == maxKeys {
		panic("cannot declare key " + info.name)
	}
	k, bucket := key(len(keys)), bucketOf(info.name)
	keys, *bucket = append(keys, info), append(*bucket, k)
	return k
}

// field declares a key.
func field(name string) key { return declare(keyInfo{name: name}) }

// marker declares a key that only GenAI spans have.
func marker(name string) key { return declare(keyInfo{name: name, marks: true}) }

func lookup(name string) (key, bool) {
	if name == "" {
		return 0, false
	}
	for _, k := range *bucketOf(name) {
		if keys[k].name == name {
			return k, true
		}
	}
	return 0, false
}

// span is a span being read: its known attributes, and the facts so far.
type span struct {
	*facts.Span
	source ptrace.Span
	instrumentation

	// values[k] is meaningful only if present[k].
	values  [maxKeys]pcommon.Value
	present [maxKeys]bool
	// counted lists the usage keys that were seen.
	counted []key
	// marked: a marker is present. ours: an attribute of the processor is.
	marked, ours bool
}

// instrumentation is worked out once for each run of spans that share a scope.
type instrumentation struct {
	scope, scopeInLowerCase string
	scopeDigest             uint32
}

func (s *span) load(source ptrace.Span, scope string, into *facts.Span) {
	if s.Span, s.source = into, source; scope != s.scope || scope == "" {
		s.instrumentation = instrumentation{scope, strings.ToLower(scope), facts.Digest(scope)}
	}
	s.present, s.counted, s.marked, s.ours = [maxKeys]bool{}, s.counted[:0], false, false
	for name, value := range source.Attributes().All() {
		if k, known := lookup(name); known {
			s.set(k, value)
		} else if strings.HasPrefix(name, attr.Prefix) {
			s.ours = true
		}
	}
}

func (s *span) set(k key, value pcommon.Value) {
	s.values[k], s.present[k] = value, !isBlank(value)
	s.marked = s.marked || keys[k].marks
	if keys[k].counts {
		s.counted = append(s.counted, k)
	}
}

func isBlank(value pcommon.Value) bool {
	kind := value.Type()
	return kind == pcommon.ValueTypeEmpty || kind == pcommon.ValueTypeStr && value.Str() == ""
}

func (s *span) has(k key) bool { return s.present[k] }

// str returns the first of the attributes that is present, with structured values as JSON.
func (s *span) str(candidates ...key) string {
	for _, k := range candidates {
		if s.present[k] {
			return s.values[k].AsString()
		}
	}
	return ""
}

// fill sets a fact from the first of the attributes that is present.
func (s *span) fill(fact *string, candidates ...key) {
	if value := s.str(candidates...); value != "" {
		*fact = value
	}
}

// contains reports whether the attribute, or an element of it, contains any of the words.
func (s *span) contains(k key, words ...string) bool {
	if !s.present[k] {
		return false
	}
	if s.values[k].Type() != pcommon.ValueTypeSlice {
		return containsAny(s.values[k].AsString(), words...)
	}
	for _, element := range s.values[k].Slice().All() {
		if containsAny(element.AsString(), words...) {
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

// raised reports whether the span's status or an exception event names any of the words.
func (s *span) raised(words ...string) bool {
	if containsAny(s.source.Status().Message(), words...) {
		return true
	}
	for _, event := range s.source.Events().All() {
		if event.Name() == "exception" &&
			(containsAny(eventText(event, "exception.type"), words...) || containsAny(eventText(event, "exception.message"), words...)) {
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

// conclude records a framework's own sign of a call's outcome. A declared outcome stands.
func (s *span) conclude(outcome facts.Outcome, condition bool) {
	if condition && !s.Is(facts.OutcomeDeclared) {
		s.Outcome = outcome
	}
}
