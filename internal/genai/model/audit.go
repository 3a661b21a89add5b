package model

import (
	"cmp"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// hear takes in what a span says became of the request.
func (r *ToolRequest) hear(answer facts.Answer) {
	if answer.IsDecision {
		r.decision = answer
	}
	if r.answer.Outcome == 0 || answer.Outcome != facts.Unresolved && answer.Outcome != 0 {
		r.answer = answer
	}
}

// audit works out who decided on a call that has spans, and whether it ran as was decided and asked.
func (c *Call) audit() {
	var decision, answer facts.Answer
	if c.Request != nil {
		decision, answer = c.Request.decision, c.Request.answer
	}
	denied, declared := decision.Outcome == facts.Rejected, false
	for _, e := range c.Executions {
		for _, run := range e.Runs {
			c.DecidedBy = cmp.Or(run.decidedBy, c.DecidedBy)
			denied = denied || run.denied || run.outcome == facts.Rejected
		}
		declared = e.Runs[0].declared
	}
	c.DecidedBy = cmp.Or(c.DecidedBy, decision.DecidedBy)
	for n := range c.Spans {
		c.MCPServer = cmp.Or(c.MCPServer, n.MCPServer)
	}
	last := c.latest.last
	c.Returned = c.Outcome == facts.Executed && !c.Failed && last.has(facts.HasResult) && !last.tripped
	switch {
	case c.Returned:
		c.RanAfterDenial = denied && c.Conflict == nil
	case declared || c.Outcome != facts.Executed && c.Outcome != facts.Unresolved:
	case answer.Outcome == facts.Rejected || last.denied:
		// Many frameworks make a span for a call that they then refuse. With no result, it may also have run.
		c.Uncertain = c.Outcome == facts.Executed && !c.Failed && !last.has(facts.OddResult) && !answer.InInput && !last.denied
		c.Outcome, c.Failed, c.Attempts = facts.Rejected, false, nil
		c.DecidedBy = cmp.Or(c.DecidedBy, answer.DecidedBy)
	default:
		c.Uncertain = c.Outcome == facts.Executed && (last.has(facts.OddResult) || last.tripped || c.mayBeEvent())
	}
	if c.Outcome == facts.Executed {
		c.compareArguments()
	}
}

// compareArguments takes the word of any span that has the request's arguments, since each layer may wrap them anew.
func (c *Call) compareArguments() {
	if c.Request == nil || !c.certain {
		return
	}
	for _, e := range c.Executions {
		var compared facts.Arguments
		for n := range e.Spans {
			if own := n.compareWith(c.Request); own == facts.Same || compared == 0 {
				compared = own
			}
		}
		c.Arguments = max(c.Arguments, compared)
	}
}

func (n *Node) compareWith(r *ToolRequest) facts.Arguments {
	switch {
	case n.Is(facts.ArgumentsChanged):
		return facts.Changed
	case n.Is(facts.ArgumentsSame):
		return facts.Same
	}
	return facts.Compare(r.Values, n.Values)
}

// Values returns those of the arguments that the call was asked for with or, failing a request, those on its spans.
func (c *Call) Values() (values facts.Values) {
	if c.Request != nil {
		values = c.Request.Values
	}
	for n := range c.Spans {
		values = cmp.Or(values, n.Values)
	}
	return values
}

func (r *Run) has(trait facts.Trait) bool {
	return slices.ContainsFunc(r.Spans, func(n *Node) bool { return n.Is(trait) })
}

// notePrompt takes in a span beneath the tool that asked for permission.
func (r *Run) notePrompt(prompt *Node) {
	r.decidedBy = cmp.Or(r.decidedBy, prompt.DecidedBy)
	r.tripped = r.tripped || prompt.Is(facts.OddResult)
	switch {
	case prompt.Outcome == 0 || prompt.Is(facts.OutcomeDeclared):
	case !r.has(facts.HasResult):
		r.outcome = cmp.Or(r.outcome, prompt.Outcome)
	case prompt.Outcome == facts.Rejected && !prompt.Is(facts.OutcomeGuessed):
		r.denied = true
	}
}

// resolvePauses decides which of the spans that may only await approval did: those after which their agent called no model.
func (t *Trace) resolvePauses() {
	if !slices.ContainsFunc(t.Nodes, func(n *Node) bool { return n.Is(facts.MayAwaitApproval) }) {
		return
	}
	lastModelCall := map[*Node]pcommon.Timestamp{}
	for _, n := range t.Nodes {
		if n.Role == facts.Model {
			lastModelCall[n.Agent] = max(lastModelCall[n.Agent], n.Start)
		}
	}
	for _, n := range t.Nodes {
		if n.Is(facts.MayAwaitApproval) && n.firstChild == nil && lastModelCall[n.Agent] <= n.Start {
			n.Role = facts.Step
		}
	}
}

func (n *Node) awaitsApproval() bool { return n.Is(facts.MayAwaitApproval) && n.Role == facts.Step }

// Follows returns the model call that came before the span in its loop, or nil.
func (n *Node) Follows() *ModelCall { return n.Loop.latest(n.Start) }

// IsAgentic is false for a single-shot client, whose caller runs any tools.
func (l *Loop) IsAgentic() bool { return l.agentic }

// AsksForUnlistedCalls reports whether the model call ended in order to call tools of which none is among Calls,
// and until when they could have run.
func (m *ModelCall) AsksForUnlistedCalls() (until pcommon.Timestamp, unlisted bool) {
	until = m.End
	if m.next != nil {
		until = m.next.Start
	} else if owner := m.Loop().Owner; owner != nil {
		until = max(until, owner.End)
	}
	if m.Loop().agentic || m.is(facts.ForcedTool) {
		return until, m.Unanswered
	}
	needsSpan := func(r *ToolRequest) bool { return r.call == nil && !r.Optional && !r.Ignored }
	return until, m.is(facts.AsksForTools) && (len(m.Requests) == 0 || slices.ContainsFunc(m.Requests, needsSpan))
}
