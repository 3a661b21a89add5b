package judge

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/dialect"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// writer carries an evaluation over to the spans. It is the only code that changes them.
type writer struct {
	*Evaluation
	policy *Policy
	reader *dialect.Reader
	// spans are the input's last: the first released have left.
	spans    []pack.Span
	released int
	// created has the spans that this pass adds.
	created map[*model.Node]pack.Span
	// byResource has, once it is needed, a real span of each resource that leaves now.
	byResource map[uint32]*model.Node
	// host carries what concerns a span that has left.
	host *model.Node
	// withEvents has the spans that this pass has put events on.
	withEvents []*model.Node
	result     Result
}

// release says which of its trace's releases this is.
type release struct {
	// number counts from 1, and late is set if GenAI spans have left before.
	number uint32
	late   bool
	// settings is the digest of the policy.
	settings uint32
}

func write(e *Evaluation, j *Judge, spans []pack.Span, released int, this release) Result {
	w := &writer{Evaluation: e, policy: j.policy, reader: j.reader, spans: spans, released: released}
	w.result = Result{Verdict: e.Verdict, Copies: len(e.Copies), Replaced: len(e.stale) + e.Overflows, Spans: make([]pack.Span, 0, len(spans))}
	w.result.Unread = e.UnreadSpans()
	e.Remove(e.stale)
	for n := range w.leaving {
		span := w.prepare(n)
		w.annotateRelease(n, span.Attributes(), this)
		if w.host == nil || fitnessAsHost(n) > fitnessAsHost(w.host) {
			w.host = n
		}
		if isDropped(n) {
			w.result.Dropped++
			w.result.DroppedTokens.Add(n.Bill)
		} else {
			w.result.Spans = append(w.result.Spans, span)
		}
	}
	if w.host == nil {
		return w.result
	}
	w.annotateVerdict()
	w.annotateUsage()
	w.annotateCalls()
	w.annotateFindings()
	w.annotateFacts(&j.encoder, !this.late)
	w.annotateInherited()
	w.result.DropRules = w.dropRules()
	for _, n := range w.withEvents {
		if !isDropped(n) {
			w.moveOverflow(n)
		}
	}
	return w.result
}

func fitnessAsHost(n *model.Node) int {
	switch {
	case isDropped(n):
		return 0
	case n.IsGenAI() && n.Winner == nil:
		return 2
	}
	return 1
}

// leaving yields the spans that leave now: the real ones, then the added.
func (w *writer) leaving(yield func(*model.Node) bool) {
	for n := range w.All {
		if !n.Released && !yield(n) {
			return
		}
	}
}

func (w *writer) span(n *model.Node) pack.Span {
	if n.Index < 0 {
		return w.created[n]
	}
	return w.spans[n.Index-w.released]
}

// usualAnnotations returns how many attributes a span like the node's gains.
func usualAnnotations(n *model.Node) int {
	switch {
	case n.Bill.Any() || n.Role == facts.Tool:
		return 6
	case n.Role == facts.Agent:
		return 3
	}
	return 0
}

// prepare gives the node a span that has its repairs and none of our annotations.
func (w *writer) prepare(n *model.Node) pack.Span {
	if n.Index < 0 {
		w.create(n)
	}
	span := w.span(n)
	if n.Is(facts.Annotated) {
		span.Attributes().RemoveIf(func(name string, _ pcommon.Value) bool { return isAnnotation(name) })
	}
	// Left to itself, the map would double.
	span.Attributes().EnsureCapacity(span.Attributes().Len() + usualAnnotations(n))
	span.Events().RemoveIf(isOurEvent)
	if n.Is(facts.Synthetic) {
		w.describeAdded(n, span.Span)
	} else {
		w.edit(n, span)
	}
	for _, added := range n.NewLinks {
		link := span.Links().AppendEmpty()
		link.SetTraceID(w.ID)
		link.SetSpanID(added.To)
		link.Attributes().PutStr(attr.Link, added.Kind.String())
	}
	return span
}

// isAnnotation reports whether every pass writes the attribute anew.
func isAnnotation(name string) bool {
	return strings.HasPrefix(name, attr.Prefix) && !strings.HasPrefix(name, attr.Original) && !strings.HasPrefix(name, attr.Inherited) &&
		name != attr.Synthetic && name != attr.Late
}

func isOurEvent(event ptrace.SpanEvent) bool {
	return event.Name() == attr.FindingEvent || event.Name() == attr.CallEvent || event.Name() == attr.Facts
}
