package reduce

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
)

// Call is one tool call, with its last outcome.
type Call struct {
	Origin
	ID, Name string
	Outcome  facts.Outcome
	Failed   bool
	Attempts int
	// AnswerTraceID is the trace that shows the outcome, if that is not the request's.
	AnswerTraceID pcommon.TraceID
	// Doubtful is set if the outcome fits another waiting call as well.
	Doubtful bool

	// position orders the calls of one model call.
	position uint64
	// requested is set if its trace shows the request, open while its spans or its outcome may yet come,
	// and paused if it is known to await approval.
	requested, open, paused bool
	// resumed marks a span before any model call of its trace. resultIDs are those of the results that follow it.
	resumed   bool
	resultIDs []string
	// isResult marks an entry that is no call, and only says what a later model call was told of one.
	isResult, ignored bool
}

// spanWitness stands for all spans. The model has joined those of one trace, whatever their instrumentation.
var spanWitness = []uint32{0}

func (call *Call) fields(c *codec) {
	ordered(c, &call.Time)
	ordered(c, &call.position)
	call.Origin.fields(c)
	c.bytes(call.AnswerTraceID[:])
	c.texts(&call.ID, &call.Name)
	number(c, &call.Outcome)
	number(c, &call.Attempts)
	c.flags(&call.Failed, &call.Doubtful, &call.requested, &call.open, &call.paused, &call.resumed, &call.isResult, &call.ignored)
	for i := range list(c, &call.resultIDs) {
		c.texts(&call.resultIDs[i])
	}
}

// callFinder finds the calls, and the answers to calls, in traces and log events.
type callFinder func(*Call)

func (found callFinder) event(e *facts.Span, origin Origin) {
	if e.Role != facts.Tool {
		return
	}
	c := &Call{Origin: origin, ID: e.CallID, Name: e.Name, Outcome: cmp.Or(e.Outcome, facts.Executed), open: e.Outcome == facts.Unresolved}
	if c.Outcome == facts.Executed {
		c.Attempts, c.Failed = 1, e.Is(facts.Failed)
	}
	found(c)
}

func (found callFinder) trace(t *trace) {
	results := t.results()
	for i, c := range slices.Concat(t.Calls, t.Ignored) {
		call := t.call(c)
		call.position, call.ignored = uint64(i), i >= len(t.Calls)
		if c.ID == "" && c.Request == nil {
			for _, result := range results[:min(len(results), maxNeighbours)] {
				call.resultIDs = append(call.resultIDs, result.ID)
			}
		}
		found(call)
	}
	for i, call := range slices.Concat(bareCalls(t.bareCalls), results) {
		call.position = uint64(len(t.Calls) + len(t.Ignored) + i)
		found(call)
	}
}

func (t *trace) call(c *model.Call) *Call {
	call := &Call{
		Origin: t.origin(c.Subject()), ID: c.ID, Name: c.Name, Outcome: c.Outcome, Failed: c.Failed, Attempts: len(c.Attempts),
		open: c.LacksSpan() || c.Outcome == facts.Unresolved, paused: c.Paused || len(c.Executions) > 0 && c.Outcome == facts.Unresolved,
	}
	if call.witnesses = spanWitness; c.Request == nil {
		call.setTimes(call.Time, c.End)
		call.resumed = len(t.ModelCalls) == 0 || t.ModelCalls[0].Start >= call.Time
		return call
	}
	by := c.Request.By
	call.setTimes(by.Start, max(by.End, c.End))
	call.requested = !by.Spans[0].Is(facts.Replay)
	return call
}

// results returns what the trace's model calls were told of calls that may have begun in another.
func (t *trace) results() (results []*Call) {
	var seen map[string]bool
	add := func(n *model.Node, id string, outcome facts.Outcome) {
		if seen == nil {
			seen = map[string]bool{"": true}
		}
		if !seen[id] {
			result := &Call{Origin: t.origin(n), ID: id, Outcome: outcome, isResult: true}
			result.setTimes(cmp.Or(n.End, n.Start), 0) // By then, any span of the call has begun.
			seen[id], results = true, append(results, result)
		}
	}
	for _, n := range t.Nodes {
		for _, answer := range n.Answers {
			if answer.Outcome == facts.Rejected || answer.Outcome == facts.Cancelled {
				add(n, answer.ID, answer.Outcome)
			}
		}
	}
	for _, m := range t.ModelCalls {
		for _, n := range m.Spans {
			for _, result := range n.Results {
				// A gateway that saw only part of the loop took a later model call for its first.
				if m.Opens() {
					add(n, result.ID, result.Outcome)
				}
			}
		}
	}
	return results
}
