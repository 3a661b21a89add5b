package model

import (
	"cmp"
	"slices"
	"sort"
	"strconv"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// Call is one request by one model call, and what became of it.
type Call struct {
	// ID is empty if no span has it and no request certainly fits.
	ID, Name string
	Outcome  facts.Outcome
	Failed   bool
	// Request is nil if none is visible, as when an approved call resumes in a new trace.
	Request *ToolRequest
	// Executions and Attempts are in order of start.
	Executions []*Execution
	Attempts   []*Run
	// Scattered is set if no one span holds all the attempts.
	Scattered bool
	// End is when the last of the call's spans ended.
	End pcommon.Timestamp
	// Conflict is the span that resolved the call a second time, differently.
	Conflict *Node
	// Paused is set on a call with no span that awaits approval.
	Paused    bool
	DecidedBy facts.Decider
	MCPServer string
	Arguments facts.Arguments
	// Returned is set if its last attempt gave a result that reads as no refusal.
	Returned bool
	// RanAfterDenial is set if it was denied, and then gave such a result.
	RanAfterDenial bool
	// Uncertain is set if something suggests another outcome, and does not prove it.
	Uncertain bool
	// FirstUse counts the earlier attempts and calls that share the id.
	FirstUse int
	// Added is the span that a repair gave the call: a placeholder, or a logical call around its attempts.
	Added *Node

	latest *Execution
	// certain is set if exactly one request fits the call's spans.
	certain bool
}

// LacksSpan reports whether nothing shows what became of the request.
func (c *Call) LacksSpan() bool {
	return len(c.Executions) == 0 && c.Outcome != facts.Rejected && c.Outcome != facts.Cancelled && c.Outcome != facts.Executed
}

// Subject returns the call's first span or, if it has none, the span that requested it.
func (c *Call) Subject() *Node {
	if len(c.Executions) > 0 {
		return c.Executions[0].Head()
	}
	return c.Request.Span
}

// Spans yields the call's real spans.
func (c *Call) Spans(yield func(*Node) bool) {
	for _, e := range c.Executions {
		for n := range e.Spans {
			if !yield(n) {
				return
			}
		}
	}
}

// UniqueID returns the id that keeps an attempt, counted from 0, apart from all other uses of the call's.
func (c *Call) UniqueID(attempt int) string {
	if use := c.FirstUse + attempt + 1; use > 1 && c.ID != "" {
		return c.ID + "#" + strconv.Itoa(use)
	}
	return c.ID
}

// Heads returns the call's topmost spans as they will leave.
func (c *Call) Heads() []*Node {
	if c.Added != nil {
		return []*Node{c.Added}
	}
	heads := make([]*Node, len(c.Executions))
	for i, e := range c.Executions {
		heads[i] = e.Head()
	}
	return heads
}

func (c *Call) join(e *Execution) {
	c.Executions = append(c.Executions, e)
	if c.latest == nil || compareExecutions(c.latest, e) < 0 {
		c.latest = e
	}
	for n := range e.Spans {
		n.Call, n.Execution, c.End = c, e, max(c.End, n.End)
	}
}

func (t *Trace) findCalls() {
	executions := t.findExecutions()
	t.findUnanswered(executions)
	unrequested := t.groupUnrequested(t.matchRequests(slices.Clone(executions)))
	outputTools := t.readAnswers(executions)
	delegationsFound := false
	for _, m := range t.ModelCalls {
		for len(unrequested) > 0 && unrequested[0].Executions[0].Head().Start <= m.Start {
			t.Calls, unrequested = append(t.Calls, unrequested[0]), unrequested[1:]
		}
		for _, r := range m.Requests {
			if r.call == nil && t.expectsSpan(r) {
				if !delegationsFound {
					delegationsFound = true
					t.findDelegations()
				}
				switch call := (&Call{ID: r.ID, Name: r.Name, Request: r, certain: true}); {
				case outputTools[r.Name]:
				case r.answer.Outcome != facts.Rejected && t.Ignores(r.Span, &r.ToolRequest):
					t.resolveWithoutSpan(call)
					t.Ignored = append(t.Ignored, call)
				default:
					r.call = call
				}
			}
			if r.call != nil {
				t.Calls = append(t.Calls, r.call)
			}
		}
	}
	t.Calls = append(t.Calls, unrequested...)

	uses := make(map[string]int, len(t.Calls))
	for _, c := range t.Calls {
		c.identify()
		if len(c.Executions) > 0 {
			c.resolveFromSpans()
			c.audit()
		} else {
			t.resolveWithoutSpan(c)
		}
		if c.ID != "" {
			c.FirstUse = uses[c.ID]
			uses[c.ID] += max(1, len(c.Attempts))
		}
	}
	t.findAddedSpans()
}

func (t *Trace) expectsSpan(r *ToolRequest) bool {
	return r.By.Loop().agentic && !r.Optional && !r.By.is(facts.ForcedTool)
}

// Ignores reports whether a span's request is for one of ignore_tools.
func (t *Trace) Ignores(requester *Node, r *facts.ToolRequest) bool {
	return r.Ignored || t.options.NeedsNoSpan != nil && t.options.NeedsNoSpan(requester, r.Name)
}

// findUnanswered marks the model calls that stopped for tools which they do not
// list, and after which no tool started before the next model call.
func (t *Trace) findUnanswered(executions []*Execution) {
	for _, e := range executions {
		if m := e.Head().Follows(); m != nil {
			m.followedByTool = true
		}
	}
	for _, m := range t.ModelCalls {
		if !m.is(facts.AsksForTools) || len(m.Requests) > 0 || !m.Loop().agentic || m.is(facts.ForcedTool) {
			continue
		}
		i := sort.Search(len(executions), func(i int) bool { return executions[i].Head().Start >= m.Start })
		m.Unanswered = i == len(executions) || m.next != nil && t.After(executions[i].Head().Start, m.next.Start)
	}
}

// readAnswers gives each answer to the latest request before it with its id, or failing an id its name.
// It returns the tools that carry structured output.
func (t *Trace) readAnswers(executions []*Execution) (outputTools map[string]bool) {
	var requests map[facts.ToolRequest][]*ToolRequest
	for _, n := range t.Nodes {
		for _, answer := range n.Answers {
			if requests == nil {
				requests, outputTools = t.indexRequests(), map[string]bool{}
			}
			key, at := facts.ToolRequest{ID: answer.ID}, n.End+1
			if answer.ID == "" {
				key.Name = answer.Name
			}
			if answer.InInput {
				at = n.Start
			}
			same := requests[key]
			i := sort.Search(len(same), func(i int) bool { return same[i].By.Start >= at || answer.InInput && same[i].By == n.ModelCall })
			switch {
			case i == 0:
			case answer.OutputTool:
				outputTools[same[i-1].Name] = true
			default:
				same[i-1].hear(answer)
			}
		}
	}
	for _, e := range executions {
		delete(outputTools, e.name)
	}
	return outputTools
}

// findDelegations answers the requests for a sub-agent that ran under its own name, with no tool span around it.
func (t *Trace) findDelegations() {
	for _, n := range t.Nodes {
		if n.Role != facts.Agent || n.Agent == nil || n.Name == "" {
			continue
		}
		if m := n.Loop.latest(n.Start); m != nil {
			asked := m.Requests[:min(len(m.Requests), maxCandidates)]
			if i := slices.IndexFunc(asked, func(r *ToolRequest) bool { return r.Name == n.Name && r.call == nil && r.answer.Outcome == 0 }); i >= 0 {
				asked[i].answer.Outcome, asked[i].failed = facts.Executed, n.Is(facts.Failed)
			}
		}
	}
}

func (t *Trace) indexRequests() map[facts.ToolRequest][]*ToolRequest {
	requests := map[facts.ToolRequest][]*ToolRequest{}
	for _, m := range t.ModelCalls {
		for _, r := range m.Requests {
			for _, key := range [...]facts.ToolRequest{{ID: r.ID}, {Name: r.Name}} {
				requests[key] = append(requests[key], r)
			}
		}
	}
	return requests
}

func (c *Call) identify() {
	slices.SortFunc(c.Executions, compareExecutions)
	for _, e := range c.Executions {
		c.ID, c.Name = cmp.Or(c.ID, e.id()), cmp.Or(c.Name, e.name)
	}
	if c.Request != nil {
		c.Name = c.Request.Name
		if c.certain {
			c.ID = cmp.Or(c.ID, c.Request.ID)
		}
	}
}

func (c *Call) resolveFromSpans() {
	var resolved facts.Outcome
	for _, e := range c.Executions {
		for _, run := range e.Runs {
			if run.isAttempt() {
				c.Attempts = append(c.Attempts, run)
			}
			// Beneath a span that resolves the call, outcomes are those of its attempts.
			if !run.declared || run.outcome == facts.Unresolved || run != e.Runs[0] && e.Runs[0].declared {
				continue
			}
			if resolved != 0 && resolved != run.outcome && c.Conflict == nil {
				c.Conflict = run.Head()
			}
			resolved = run.outcome
		}
	}
	slices.SortFunc(c.Attempts, func(a, b *Run) int { return compareNodes(a.Head(), b.Head()) })
	if len(c.Attempts) > 0 {
		first, last := c.Attempts[0], c.Attempts[len(c.Attempts)-1]
		c.Failed, c.Scattered = last.Failed, first.Head().Execution != last.Head().Execution
	}
	last := c.latest.last
	if c.Outcome = cmp.Or(c.latest.Runs[0].outcome, last.outcome); c.Outcome == 0 {
		if c.Outcome = facts.Executed; last.paused {
			c.Outcome = facts.Unresolved
		}
	}
}

func (t *Trace) resolveWithoutSpan(c *Call) {
	r := c.Request
	agent := r.By.Loop().Owner
	c.DecidedBy = cmp.Or(r.decision.DecidedBy, r.answer.DecidedBy)
	c.Paused = r.answer.Outcome == facts.Unresolved || r.By.is(facts.Paused)
	switch {
	case r.answer.Outcome == facts.Rejected || r.answer.Outcome == facts.Cancelled || r.answer.Outcome == facts.Executed:
		c.Outcome, c.Paused, c.Failed = r.answer.Outcome, false, r.failed
	case c.Paused:
		c.Outcome = facts.Unresolved
	case agent == nil || agent.Unfinished() || t.Partial:
		// The span may be in another part of the trace. A pass that saw more has the last word.
		if c.Outcome = facts.Unresolved; t.Placeholder(r) != nil {
			c.Outcome = cmp.Or(t.Placeholder(r).Outcome, c.Outcome)
		}
	case agent.Is(facts.Failed):
		c.Outcome = facts.Expired
	case r.By.next != nil:
		c.Outcome = facts.Unknown
	default:
		c.Outcome = facts.Unresolved
	}
}
