package check

import (
	"bytes"
	"cmp"
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// Stream gathers the facts of spans by trace. It keeps no content.
type Stream struct {
	// Prices, if set, give the report its costs.
	Prices *price.Table

	policy  *judge.Policy
	judge   *judge.Judge
	by      grouping
	traces  map[pcommon.TraceID]*streamed
	scratch []facts.Span
}

type streamed struct {
	id    pcommon.TraceID
	start pcommon.Timestamp
	facts []byte
}

// NewStream returns a stream whose totals are grouped by the attributes, if there are any.
func NewStream(policy *judge.Policy, by ...string) *Stream {
	return &Stream{policy: policy, judge: judge.New(policy), by: newGrouping(by), traces: map[pcommon.TraceID]*streamed{}}
}

// Add reads a batch of spans.
func (s *Stream) Add(td ptrace.Traces) {
	s.policy.RemoveUntrusted(td)
	var read facts.Span
	for span := range pack.All(td) {
		s.judge.Read(span, &read)
		read.Label = span.Name()
		if service, named := span.Origin.Resource.Resource().Attributes().Get("service.name"); named {
			read.Service = service.AsString()
		}
		read.Group = s.by.read(span)
		t := s.traces[span.TraceID()]
		if t == nil {
			t = &streamed{id: span.TraceID(), start: read.Start}
			s.traces[t.id] = t
		}
		t.start, t.facts = min(t.start, read.Start), facts.Append(t.facts, &read)
	}
}

// judged is a trace's evaluation and all its spans, redelivered copies included.
type judged struct {
	*judge.Evaluation
	spans []facts.Span
	// quotes are set only if isPriced.
	quotes   []quoted
	isPriced bool
}

// evaluations yields the traces in order of start. Each is valid until the next.
func (s *Stream) evaluations(yield func(judged) bool) {
	sorted := slices.SortedFunc(maps.Values(s.traces), func(a, b *streamed) int {
		return cmp.Or(cmp.Compare(a.start, b.start), bytes.Compare(a.id[:], b.id[:]))
	})
	for _, t := range sorted {
		if !yield(s.rule(t)) {
			return
		}
	}
}

func (s *Stream) rule(t *streamed) judged {
	s.scratch, _ = facts.Decode(s.scratch[:0], t.facts) // The bytes are our own.
	j := judged{Evaluation: s.policy.Check(t.id, s.scratch), spans: s.scratch, isPriced: s.Prices != nil}
	if j.isPriced {
		j.quotes = quoteAll(s.Prices, j.Trace)
	}
	return j
}
