package judge

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/pack"
)

// writer carries an evaluation over to the spans. It is the only code that changes them.
type writer struct {
	*Evaluation
	// spans are the input's last: the first released have left.
	spans    []pack.Span
	released int
	// created has the spans that this pass adds.
	created map[*model.Node]pack.Span
	// byResource has, once it is needed, a real span of each resource that leaves now.
	byResource map[uint32]*model.Node
	// host carries what concerns a span that has left.
	host   *model.Node
	result Result
}

func write(r *Evaluation, spans []pack.Span, released int, late bool) Result {
	w := &writer{Evaluation: r, spans: spans, released: released}
	w.result = Result{Verdict: r.Verdict, Copies: len(r.Copies), Replaced: len(r.stale), Spans: make([]pack.Span, 0, len(spans))}
	r.Remove(r.stale)
	for n := range w.leaving {
		span := w.prepare(n)
		if late && n.Index >= 0 {
			span.Attributes().PutBool(attr.Late, true)
			w.result.Late++
		}
		if w.host == nil || !w.host.IsGenAI() && n.IsGenAI() {
			w.host = n
		}
		w.result.Spans = append(w.result.Spans, span)
	}
	if w.host != nil {
		w.annotateVerdict()
		w.annotateUsage()
		w.annotateCalls()
		w.annotateFindings()
	}
	return w.result
}

// leaving yields the spans that leave now: the real ones, then the added.
func (w *writer) leaving(yield func(*model.Node) bool) {
	for _, list := range [...][]*model.Node{w.Nodes, w.Added} {
		for _, n := range list {
			if !n.Released && !yield(n) {
				return
			}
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
	span.Events().RemoveIf(func(event ptrace.SpanEvent) bool {
		return event.Name() == attr.FindingEvent || event.Name() == attr.CallEvent
	})
	if n.Is(facts.Synthetic) {
		w.describeAdded(n, span.Span)
	} else {
		edit(n, span.Span)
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
	return strings.HasPrefix(name, attr.Prefix) && !strings.HasPrefix(name, attr.Original) && name != attr.Synthetic && name != attr.Late
}
