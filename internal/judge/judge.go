// Package judge takes one trace from spans to spans: read, check, repair,
// annotate. It has no clock and does no I/O. The processor and the command
// line both run it.
package judge

import (
	"bytes"
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/dialect"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/rules"
)

// Memory is what is kept of a trace that has left. It holds no content.
type Memory struct {
	// Facts encodes the released spans. It is nil once the memory has been shrunk.
	Facts      []byte
	Incomplete facts.Incomplete
	// GenAI is false if only spans that are none of our business have left.
	GenAI, Dropped bool
}

// Shrunk returns the least that can be remembered: that the trace left, and so is now cut short.
func (m Memory) Shrunk() Memory {
	return Memory{Incomplete: cmp.Or(m.Incomplete, facts.ByMemory), GenAI: m.GenAI, Dropped: m.Dropped}
}

// Judge reads and rules on traces. It keeps scratch space, so each goroutine needs its own.
type Judge struct {
	policy  *Policy
	reader  dialect.Reader
	builder model.Builder
	facts   []facts.Span
	encoded []byte
}

// maxScratchSpans bounds the scratch space that outlasts a trace.
const maxScratchSpans = 1024

// New returns a judge that applies the policy.
func New(policy *Policy) *Judge { return &Judge{policy: policy} }

// Read sets into to all that Policy.Check and a report need of a span.
func (j *Judge) Read(span pack.Span, into *facts.Span) {
	j.read(span, into)
	j.reader.ReadAnswers(span.Span, into)
	into.Label = span.Name()
	if service, named := span.Origin.Resource.Resource().Attributes().Get("service.name"); named {
		into.Service = service.AsString()
	}
}

func (j *Judge) read(span pack.Span, into *facts.Span) {
	j.reader.Read(span.Span, span.Origin.Scope.Scope().Name(), into)
	into.Resource, into.Override = span.Origin.ResourceDigest, j.policy.match(span)
}

// Hearing is a trace that has been read and may be released.
type Hearing struct {
	judge *Judge
	trace *model.Trace
	// facts has the released spans, then those of spans.
	facts  []facts.Span
	spans  []pack.Span
	memory Memory
}

// Open reads a trace's spans beside the memory of those that have left.
// The hearing is valid until the judge opens another.
func (j *Judge) Open(id pcommon.TraceID, spans []pack.Span, memory Memory, cut facts.Incomplete) *Hearing {
	clear(j.facts)
	all, err := facts.Decode(j.facts[:0], memory.Facts)
	if err != nil {
		memory = memory.Shrunk()
	}
	released := len(all)
	all = slices.Grow(all, len(spans))[:released+len(spans)]
	for i, span := range spans {
		j.read(span, &all[released+i])
	}
	if j.facts = all; cap(all) > maxScratchSpans {
		j.facts = nil
	}
	cut = cmp.Or(memory.Incomplete, cut)
	t := j.builder.Build(id, all, released, cut, j.policy.options)
	if slices.ContainsFunc(t.Calls, (*model.Call).LacksSpan) {
		answered := false
		for i, span := range spans {
			j.reader.ReadAnswers(span.Span, &all[released+i])
			answered = answered || len(all[released+i].Answers) > 0
		}
		if answered {
			t = j.builder.Build(id, all, released, cut, j.policy.options)
		}
	}
	return &Hearing{judge: j, trace: t, facts: all, spans: spans, memory: memory}
}

// HasGenAI reports whether the trace is any of our business.
func (h *Hearing) HasGenAI() bool { return h.trace.HasGenAI }

// Awaits reports whether the trace lacks a root, a parent or a requested call.
func (h *Hearing) Awaits() bool { return h.trace.Awaits() }

// Result is what became of the spans of a hearing.
// The spans that came, plus Added, equal Spans plus Copies, Replaced and Dropped.
type Result struct {
	Spans   []pack.Span
	Verdict Verdict
	// Findings has the rule of each finding that no earlier release reported.
	Findings []*rules.Rule
	// Copies were redelivered, and Replaced are added spans that real ones have made wrong.
	Added, Copies, Replaced, Dropped, Late int
	DroppedTokens                          facts.Usage
	Memory                                 Memory
}

// Release repairs and annotates the spans in place. It drops them only if mayDrop is set.
func (h *Hearing) Release(mayDrop bool) Result {
	t := h.trace
	result := Result{Spans: h.spans, Memory: h.memory}
	if t.HasGenAI {
		evaluation := h.judge.policy.rule(t)
		evaluation.Repair()
		result = write(evaluation, h.spans, len(h.facts)-len(h.spans), h.memory.GenAI)
		result.Memory = Memory{Incomplete: t.Incomplete, GenAI: true, Dropped: h.memory.Dropped || mayDrop && !h.memory.GenAI && evaluation.drops()}
	}
	if result.Memory.Dropped {
		for _, n := range t.Nodes {
			if !n.Released {
				result.DroppedTokens.Add(n.Bill)
			}
		}
		result.Dropped, result.Spans = len(result.Spans), nil
	}
	result.Memory.Facts = h.remember()
	return result
}

// remember encodes the trace as it now stands downstream.
func (h *Hearing) remember() []byte {
	t := h.trace
	spans := make([]*facts.Span, 0, len(t.Nodes)+len(t.Added))
	for _, list := range [...][]*model.Node{t.Nodes, t.Added} {
		for _, n := range list {
			n.Arrived, n.Billed, n.Links = n.Now, n.Bill, append(n.Links, n.NewLinks...)
			if n.Label = ""; n.Is(facts.Synthetic) {
				n.Shape = n.Now
			}
			spans = append(spans, n.Span)
		}
	}
	encoded := facts.Append(h.judge.encoded[:0], spans...)
	if len(spans) <= maxScratchSpans {
		h.judge.encoded = encoded
	}
	return bytes.Clone(encoded)
}
