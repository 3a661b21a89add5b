package judge

import (
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// traceFlags masks the W3C flags. The bits above describe a span's own parent.
const traceFlags = 0xff

// create makes the span of a node that a repair added, in the resource and scope that it derives from.
func (w *writer) create(n *model.Node) {
	from := n.From
	if from.Released {
		from = w.leavingIn(n.Resource)
	}
	if w.created == nil {
		w.created = map[*model.Node]pack.Span{}
	}
	w.created[n] = w.newSpan(n.ID, n.Label, w.span(from))
}

func (w *writer) newSpan(id pcommon.SpanID, name string, source pack.Span) pack.Span {
	span := ptrace.NewSpan()
	span.SetTraceID(w.ID)
	span.SetSpanID(id)
	span.SetKind(ptrace.SpanKindInternal)
	span.SetFlags(source.Flags() & traceFlags)
	source.TraceState().CopyTo(span.TraceState())
	span.SetName(name)
	span.Attributes().PutBool(attr.Synthetic, true)
	w.result.Added++
	return pack.Span{Span: span, Origin: source.Origin}
}

// leavingIn returns a real span of the resource that has yet to leave. Evaluation.Repair adds no span without one.
func (w *writer) leavingIn(resource uint32) *model.Node {
	if w.byResource == nil {
		w.byResource = map[uint32]*model.Node{}
		for _, n := range slices.Backward(w.Nodes) {
			if !n.Released {
				w.byResource[n.Resource] = n
			}
		}
	}
	return w.byResource[resource]
}

// describeAdded brings an added span, new or from an earlier pass, in line with its node.
func (w *writer) describeAdded(n *model.Node, span ptrace.Span) {
	span.SetParentSpanID(n.Now.Parent)
	span.SetStartTimestamp(n.Now.Start)
	span.SetEndTimestamp(n.Now.End)
	attributes := span.Attributes()
	switch {
	case n.Call != nil:
		attributes.PutStr(attr.Operation, "execute_tool")
		putKnown(attributes, attr.ToolName, n.Name)
		putKnown(attributes, attr.ToolCallID, n.Now.CallID)
		attributes.PutStr(attr.ToolOutcome, n.Outcome.String())
		w.copyStatus(n.Call, span.Status())
	case n.Role == facts.Model && (n.Index < 0 || n.Now.Usage != n.Arrived.Usage):
		attributes.PutStr(attr.Operation, "chat")
		putKnown(attributes, attr.Provider, n.Provider)
		putKnown(attributes, attr.Model, n.Model)
		for c, count := range n.Now.Usage {
			if attributes.Remove(attr.Usage[c]); count > 0 {
				attributes.PutInt(attr.Usage[c], count)
			}
		}
	}
}

// copyStatus gives a logical call the status of its last attempt.
func (w *writer) copyStatus(c *model.Call, status ptrace.Status) {
	if len(c.Attempts) == 0 {
		return
	}
	if last := c.Attempts[len(c.Attempts)-1].Head(); !last.Released {
		status.SetCode(w.span(last).Status().Code())
		status.SetMessage(facts.Clip(w.span(last).Status().Message()))
	}
}

func putKnown(attributes pcommon.Map, name, value string) {
	if value != "" {
		attributes.PutStr(name, value)
	}
}
