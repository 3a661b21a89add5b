// Package judge takes one trace from spans to spans: read, check, repair,
// annotate. It has no clock and does no I/O. The processor and the command
// line both run it.
package judge

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/history"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/dialect"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// Judge reads spans and evaluates traces. It keeps scratch space, so each goroutine needs its own.
type Judge struct {
	policy  *Policy
	reader  *dialect.Reader
	builder model.Builder
	encoder facts.Encoder
	current facts.Span
	facts   []facts.Span
}

// maxScratchSpans bounds the scratch space that outlasts a trace.
const maxScratchSpans = 1024

// New returns a judge that applies the policy.
func New(policy *Policy) *Judge {
	return &Judge{policy: policy, reader: dialect.NewReader(policy.dialects)}
}

// MayBeGenAI is a quick test that holds for every span to which reading gives a role, or that it finds unread.
func (j *Judge) MayBeGenAI(span ptrace.Span, scope pcommon.InstrumentationScope) bool {
	return j.reader.MayBeGenAI(span, scope)
}

// Read sets into to the facts of a span.
func (j *Judge) Read(span pack.Span, into *facts.Span) {
	j.reader.Read(span.Span, span.Origin.Scope.Scope(), into)
	into.Resource, into.Override = span.Origin.ResourceDigest, j.policy.match(span)
	into.Inherited = Inheritable(span.Attributes(), j.policy.inherit)
}

// ReadAll returns the encoded facts of spans, and their summary.
func (j *Judge) ReadAll(spans []pack.Span) (encoded []byte, summary facts.Summary) {
	// After a panic too, the encoder must be left empty.
	defer func() { encoded = j.encoder.Take() }()
	for _, span := range spans {
		j.Read(span, &j.current)
		j.encoder.Add(&j.current)
		summary.Add(j.current.Summary())
	}
	return nil, summary
}

// Input is some spans of one trace, and all else that their result depends on.
type Input struct {
	ID pcommon.TraceID
	// Facts is what ReadAll gave for the spans, and GenAI and Unread are from its summary.
	Facts         []byte
	GenAI, Unread bool
	History       history.History
	// Early is why the spans leave before their window has ended, if they do.
	Early facts.Incomplete
	// Divided is ByRestart or ByRebalance if an earlier run of the processor, or another collector,
	// may have released spans that History lacks.
	Divided facts.Incomplete
}

func (in *Input) completeness() model.Completeness {
	lost := in.History.Lost || in.Divided != 0
	return model.Completeness{
		Incomplete:  cmp.Or(in.History.Incomplete, in.Early, in.Divided),
		HistoryLost: lost,
		Partial:     lost || in.Early != 0,
	}
}

// Trace is an input that has been rebuilt, and may be released.
type Trace struct {
	judge *Judge
	input Input
	// model is nil for a trace with no GenAI span.
	model *model.Trace
	// facts has the released spans, then the input's.
	facts    []facts.Span
	released int
}

// Open rebuilds a trace from its facts. It is valid until the judge opens another.
func (j *Judge) Open(in Input) *Trace {
	if !in.GenAI && !in.History.GenAI {
		return &Trace{judge: j, input: in}
	}
	if in.History.Compacted != nil {
		if t := j.build(in, in.History.Compacted); !t.model.NeedsCompacted() {
			return t
		}
	}
	return j.build(in, nil)
}

// build reads the whole history, unless compacted stands in for its blocks.
func (j *Judge) build(in Input, compacted *model.Compacted) *Trace {
	t, released := &Trace{judge: j, input: in}, in.History.Facts
	if compacted == nil {
		released = in.History.Joined().Facts
	}
	clear(j.facts)
	earlier, err := facts.Decode(j.facts[:0], released)
	if err != nil {
		t.input.History = in.History.Shrunk()
	}
	t.released = len(earlier)
	t.facts, _ = facts.Decode(earlier, in.Facts) // The bytes never left memory.
	if j.facts = t.facts; cap(t.facts) > maxScratchSpans {
		j.facts = nil
	}
	known := t.input.completeness()
	known.Compacted = compacted
	if rebuilt := j.builder.Build(in.ID, t.facts, t.released, known, j.policy.options); rebuilt.HasGenAI {
		t.model = rebuilt
	}
	return t
}

// HasGenAI reports whether the trace is any of our business.
func (t *Trace) HasGenAI() bool { return t.model != nil }

// Awaits reports whether a GenAI trace lacks a root, a parent, a requested call or the end of a span.
func (t *Trace) Awaits() bool { return t.model.Awaits() }

// Release repairs and annotates the input's spans in place. It drops them only if mayDrop is set.
func (t *Trace) Release(spans []pack.Span, mayDrop bool) Result {
	if t.input.GenAI && len(spans) != len(t.facts)-t.released {
		panic("the spans are not those that were read")
	}
	if parts := t.upstreamParts(spans); parts != nil {
		return t.releaseAgain(parts, mayDrop)
	}
	return t.release(spans, mayDrop)
}

func (t *Trace) release(spans []pack.Span, mayDrop bool) Result {
	before := t.input.History
	if t.model == nil {
		if before.Parts++; before.Facts == nil {
			before.Facts = t.input.Facts
		} else {
			before.Facts = slices.Concat(before.Facts, t.input.Facts)
		}
		if before.Parts > 1 && len(before.Facts) > maxRecentBytes {
			before.Blocks, before.Facts = history.NewBlock(before.Blocks, before.Facts), nil
		}
		result := Result{Spans: spans, History: before}
		if t.input.Unread {
			result.Unread = unreadIn(t.input.Facts)
		}
		return result
	}
	evaluation := t.judge.policy.evaluate(t.model)
	evaluation.Repair()
	if mayDrop && evaluation.mayDrop() {
		// What became of a run's earlier spans decides what becomes of the rest.
		if t.model.Compacted != nil {
			return t.judge.build(t.input, nil).release(spans, mayDrop)
		}
		evaluation.markDropped()
	}
	result := write(evaluation, t.judge, spans, t.released, release{number: before.Parts + 1, late: before.GenAI, settings: t.judge.policy.digest})
	result.History = history.History{
		Facts: t.encodeHistory(), Parts: before.Parts + 1, GenAI: true, Incomplete: t.model.Incomplete, Lost: t.model.HistoryLost,
	}
	if t.model.Compacted != nil {
		result.History.Blocks, result.History.Compacted = before.Blocks, before.Compacted
	}
	if t.shouldCompact() {
		result.History = t.judge.compact(t.input.ID, result.History)
	}
	return result
}

// encodeHistory encodes the trace as it now stands downstream.
func (t *Trace) encodeHistory() (encoded []byte) {
	defer func() { encoded = t.judge.encoder.Take() }()
	for n := range t.model.All {
		n.Arrived, n.Billed, n.Links = n.Now, n.Bill, append(n.Links, n.NewLinks...)
		if n.Label, n.Part, n.Settings = "", 0, 0; n.Is(facts.Synthetic) {
			n.Shape = n.Now
		}
		t.judge.encoder.Add(n.Span)
	}
	return nil
}
