package agenttest

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tracefile"
)

// Spans are spans of any traces, with their resources and scopes.
type Spans []pack.Span

// SpansOf lists the spans of batches, which stay where they are.
func SpansOf(batches ...ptrace.Traces) (spans Spans) {
	for _, td := range batches {
		spans = slices.AppendSeq(spans, pack.All(td))
	}
	return spans
}

// Read returns the spans in files and directories.
func Read(paths ...string) (spans Spans, err error) {
	err = tracefile.Read(paths, tracefile.Options{}, func(td ptrace.Traces) error {
		spans = append(spans, SpansOf(td)...)
		return nil
	})
	return spans, err
}

// Clone returns copies that can be changed.
func (s Spans) Clone() Spans {
	copies := make(Spans, len(s))
	for i, span := range s {
		copies[i] = pack.Span{Span: ptrace.NewSpan(), Origin: span.Origin}
		span.CopyTo(copies[i].Span)
	}
	return copies
}

// Traces copies the spans into one request.
func (s Spans) Traces() ptrace.Traces {
	var batcher pack.Batcher
	for _, span := range s.Clone() {
		batcher.Add(span)
	}
	td := ptrace.NewTraces()
	for _, batch := range batcher.Take() {
		batch.Traces.ResourceSpans().MoveAndAppendTo(td.ResourceSpans())
	}
	return td
}

// ByEnd returns the spans in the order in which an SDK exports them.
func (s Spans) ByEnd() Spans {
	return slices.SortedStableFunc(slices.Values(s), func(a, b pack.Span) int { return cmp.Compare(a.EndTimestamp(), b.EndTimestamp()) })
}

// Shuffled returns the spans in a random order.
func (s Spans) Shuffled(rng *rand.Rand) Spans {
	shuffled := slices.Clone(s)
	rng.Shuffle(len(s), func(i, j int) { shuffled[i], shuffled[j] = shuffled[j], shuffled[i] })
	return shuffled
}

// With returns the spans that have the attribute.
func (s Spans) With(name string) Spans {
	return slices.DeleteFunc(slices.Clone(s), func(span pack.Span) bool { return Value(span.Attributes(), name) == "" })
}

// Named returns the attributes of the first span with the name, or nil.
func (s Spans) Named(name string) Attributes {
	for _, span := range s {
		if span.Name() == name {
			return span.Attributes().AsRaw()
		}
	}
	return nil
}

// Value returns an attribute as text, or nothing.
func Value(attributes pcommon.Map, name string) string {
	if value, present := attributes.Get(name); present {
		return value.AsString()
	}
	return ""
}

// Tokens are input and output tokens.
type Tokens struct{ Input, Output int64 }

// Add adds other tokens.
func (t *Tokens) Add(other Tokens) { t.Input, t.Output = t.Input+other.Input, t.Output+other.Output }

// TokensIn reads two attributes as tokens.
func TokensIn(attributes pcommon.Map, input, output string) (tokens Tokens) {
	if value, present := attributes.Get(input); present {
		tokens.Input = value.Int()
	}
	if value, present := attributes.Get(output); present {
		tokens.Output = value.Int()
	}
	return tokens
}

// Bill sums the billable tokens.
func (s Spans) Bill() (sum Tokens) {
	for _, span := range s {
		sum.Add(TokensIn(span.Attributes(), attr.BillableInput, attr.BillableOutput))
	}
	return sum
}

// PlainSum sums the conventions' usage keys, as a backend does.
func (s Spans) PlainSum() (sum Tokens) {
	for _, span := range s {
		sum.Add(TokensIn(span.Attributes(), attr.Usage[usage.Input], attr.Usage[usage.Output]))
	}
	return sum
}

// Canonical returns each span, whole, as sorted lines that do not depend on batching or the order of attributes.
func (s Spans) Canonical() []string {
	lines := make([]string, len(s))
	for i, span := range s.Clone() {
		attributes := span.Attributes().AsRaw()
		span.Attributes().Clear()
		line, err := (&ptrace.JSONMarshaler{}).MarshalTraces(Spans{span}.Traces())
		if err != nil {
			panic(err)
		}
		lines[i] = fmt.Sprintf("%s %#v", line, attributes)
	}
	slices.Sort(lines)
	return lines
}

// Call is what is said of a tool call.
type Call struct {
	Name, Outcome string
	Failed        bool
	Attempts      int64
}

// Calls returns the calls that the spans tell of and that no later span supersedes, by name.
func (s Spans) Calls() []Call {
	type record struct{ carrier, name string }
	var told []Call
	var records []record
	superseded := map[record]int{}
	for _, span := range s {
		fields := []pcommon.Map{span.Attributes()}
		for _, event := range span.Events().All() {
			fields = append(fields, event.Attributes())
		}
		for _, f := range fields {
			if outcome := Value(f, attr.CallOutcome); outcome != "" {
				name := Value(f, attr.CallName)
				told = append(told, Call{name, outcome, Value(f, attr.CallFailed) == "true", TokensIn(f, attr.CallAttempts, "").Input})
				records = append(records, record{span.SpanID().String(), name})
				superseded[record{Value(f, attr.CallSupersedes), name}]++
			}
		}
	}
	var calls []Call
	for i, call := range told {
		if superseded[records[i]]--; superseded[records[i]] < 0 {
			calls = append(calls, call)
		}
	}
	slices.SortStableFunc(calls, func(a, b Call) int { return cmp.Compare(a.Name, b.Name) })
	return calls
}

// Findings returns the sorted rules of the findings at the level that are not repaired.
func (s Spans) Findings(level string) []string {
	var names []string
	for _, span := range s {
		for _, event := range span.Events().All() {
			if f := event.Attributes(); Value(f, attr.FindingLevel) == level && Value(f, attr.FindingRepaired) == "false" {
				names = append(names, Value(f, attr.FindingRule))
			}
		}
	}
	slices.Sort(names)
	return slices.Compact(names)
}

// ID tells a span from every other.
type ID struct {
	Trace pcommon.TraceID
	Span  pcommon.SpanID
}

// IDs counts the spans with each id.
func (s Spans) IDs() map[ID]int {
	counts := make(map[ID]int, len(s))
	for _, span := range s {
		counts[ID{span.TraceID(), span.SpanID()}]++
	}
	return counts
}

// Distinct returns the first span with each id.
func (s Spans) Distinct() Spans {
	seen := map[ID]int{}
	return slices.DeleteFunc(slices.Clone(s), func(span pack.Span) bool {
		seen[ID{span.TraceID(), span.SpanID()}]++
		return seen[ID{span.TraceID(), span.SpanID()}] > 1
	})
}

// Emitted returns the spans that no repair added.
func (s Spans) Emitted() Spans {
	return slices.DeleteFunc(slices.Clone(s), func(span pack.Span) bool { return Value(span.Attributes(), attr.Synthetic) != "" })
}
