package judge

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
)

// writtenCall is the record of a call that a released span carried.
type writtenCall struct {
	by *model.Node
	*facts.CallRecord
}

func (w *writer) annotateCalls() {
	var written map[pcommon.SpanID]writtenCall
	if w.released > 0 {
		written = w.writtenCalls()
	}
	for _, c := range w.Calls {
		for i, attempt := range c.Attempts {
			if n := attempt.Head(); len(c.Attempts) > 1 && !n.Released {
				w.span(n).Attributes().PutInt(attr.CallAttempt, int64(i+1))
			}
		}
		state := stateOf(c)
		earlier := w.lastWritten(c, written)
		if earlier.by != nil && earlier.State == state {
			continue
		}
		carrier, attributes := w.carrier(c)
		putKnown(attributes, attr.CallID, c.ID)
		putKnown(attributes, attr.CallName, c.Name)
		attributes.PutStr(attr.CallOutcome, c.Outcome.String())
		attributes.PutBool(attr.CallFailed, c.Failed)
		attributes.PutInt(attr.CallAttempts, int64(len(c.Attempts)))
		putKnown(attributes, attr.CallDecidedBy, c.DecidedBy.String())
		putKnown(attributes, attr.CallMCPServer, c.MCPServer)
		if c.Request != nil {
			attributes.PutStr(attr.CallRequestedBy, c.Request.Span.ID.String())
		}
		if earlier.by != nil {
			attributes.PutStr(attr.CallSupersedes, earlier.by.ID.String())
			delete(written, earlier.Call)
			*earlier.CallRecord = facts.CallRecord{}
		}
		carrier.CallRecords = append(carrier.CallRecords, facts.CallRecord{Call: w.keyOf(c), State: state})
	}
}

// stateOf packs what a call's record says. It is never zero.
func stateOf(c *model.Call) uint32 {
	state := uint32(len(c.Attempts))<<4 | uint32(c.Outcome)<<1
	if c.Failed {
		state++
	}
	return state
}

// keyOf names a call by something that it keeps as more of its trace comes.
func (w *writer) keyOf(c *model.Call) pcommon.SpanID {
	if len(c.Executions) > 0 {
		return w.Key(c.Executions[0].Head())
	}
	return w.PlaceholderID(c.Request)
}

func (e *Evaluation) writtenCalls() map[pcommon.SpanID]writtenCall {
	written := map[pcommon.SpanID]writtenCall{}
	for n := range e.All {
		for i := range n.CallRecords {
			if n.CallRecords[i].State != 0 {
				written[n.CallRecords[i].Call] = writtenCall{n, &n.CallRecords[i]}
			}
		}
	}
	return written
}

func (e *Evaluation) lastWritten(c *model.Call, written map[pcommon.SpanID]writtenCall) (last writtenCall) {
	if len(written) == 0 {
		return last
	}
	for n := range c.Spans {
		last = cmp.Or(written[e.Key(n)], last)
	}
	if last.by == nil && c.Request != nil {
		for id := range e.PlaceholderIDs(c.Request) {
			last = cmp.Or(last, written[id])
		}
	}
	return last
}

// carrier returns the one span that carries the record of a call, and the attributes to write it in.
func (w *writer) carrier(c *model.Call) (*model.Node, pcommon.Map) {
	if c.Added != nil && !c.Added.Released {
		return c.Added, w.span(c.Added).Attributes()
	}
	for _, e := range slices.Backward(c.Executions) {
		for n := range e.Spans {
			if !n.Released {
				return n, w.span(n).Attributes()
			}
		}
	}
	n := w.host
	if c.Request != nil && !c.Request.Span.Released {
		n = c.Request.Span
	}
	return n, w.addEvent(n, attr.CallEvent)
}
