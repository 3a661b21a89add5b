package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
)

func hasPlaceholder(_ *model.Trace, _ Contract, f *Finding) bool {
	return f.Call != nil && f.Call.Added != nil
}

// CallWithoutSpan finds requests that vanished.
var CallWithoutSpan = &Rule{
	Name: "call_without_span", Level: Error, Absence: true,
	When:   "a requested call has no span, and its agent failed or went on to another model call",
	Fix:    "the instrumentation's author must give every requested call a span, refused ones too; meanwhile set action: repair, or list a tool that never has one in ignore_tools",
	Repair: "add a span with the outcome unknown or expired",
	check: func(p *pass) {
		for _, c := range p.Calls {
			if !c.LacksSpan() || c.Outcome == facts.Unresolved {
				continue
			}
			then := "its agent went on to another model call"
			if c.Outcome == facts.Expired {
				then = "its agent failed"
			}
			p.report(Finding{
				Node: c.Request.Span, Call: c, Facts: describeCall(c) + " has no span, and " + then,
				Expected: "a tool span", Observed: "none",
			})
		}
	},
	cured: hasPlaceholder,
}

// CallUnresolved finds requests that were still open when the agent ended.
var CallUnresolved = &Rule{
	Name: "call_unresolved", Level: Warning, Absence: true,
	When:   "the agent ended normally on a request with no span, or only a finish reason shows a request",
	Fix:    "nothing, if it awaits approval or your own code runs it: agentcontract calls joins it with its later answer; otherwise find out why the agent stopped",
	Repair: "add a span with the outcome unresolved, where the request is visible",
	check: func(p *pass) {
		for _, c := range p.Calls {
			if !c.LacksSpan() || c.Outcome != facts.Unresolved || !agentEnded(c.Request.By) {
				continue
			}
			then := "its agent ended"
			if c.Paused {
				then = "its agent paused for approval"
			}
			p.report(Finding{
				Node: c.Request.Span, Call: c, Facts: describeCall(c) + " had no span when " + then,
				Expected: "a tool span", Observed: "none",
			})
		}
		for _, m := range p.ModelCalls {
			if n := m.Spans[0]; m.Unanswered && agentEnded(m) {
				p.report(Finding{
					Node: n, Facts: describe(n) + " stopped to call tools, and no tool span follows",
					Expected: "a tool span", Observed: "none",
				})
			}
		}
	},
	cured: hasPlaceholder,
}

func agentEnded(m *model.ModelCall) bool {
	return m.Loop().Owner != nil && !m.Loop().Owner.Unfinished()
}

func lastHead(c *model.Call) *model.Node { return c.Executions[len(c.Executions)-1].Head() }

// CallIDMissing finds tool spans that cannot be joined to their request by id.
var CallIDMissing = &Rule{
	Name: "call_id_missing", Level: Warning, Harmless: true,
	When:   "a call's span has no id",
	Fix:    "only the instrumentation's author can add gen_ai.tool.call.id; meanwhile action: repair adds it where one request fits",
	Repair: "bind the id where exactly one request fits",
	check: func(p *pass) {
		for _, c := range p.Calls {
			if len(c.Executions) > 0 && !spanHasID(c) {
				n := lastHead(c)
				p.report(Finding{Node: n, Call: c, Facts: describe(n) + " has no call id", Expected: cmp.Or(c.ID, "an id"), Observed: "none"})
			}
		}
	},
	cured: func(_ *model.Trace, _ Contract, f *Finding) bool {
		return f.Node.Now.CallID != "" || f.Call.Added != nil && f.Call.Added.Now.CallID != ""
	},
}

func spanHasID(c *model.Call) bool {
	return slices.ContainsFunc(c.Executions, func(e *model.Execution) bool { return e.ID != "" })
}

// CallIDReused finds retries that a backend would count as calls, or calls that it would count as one.
var CallIDReused = &Rule{
	Name: "call_id_reused", Level: Error, NeedsHistory: true,
	When:   "a call has several attempts in a form that tool_retries does not allow; under unique_ids, also when two calls share an id",
	Fix:    "set action: repair; only the instrumentation's author can change how retries are recorded",
	Repair: "logical_call: add one span that holds the id, with the attempts as children; unique_ids: number the ids and link the attempts",
	check: func(p *pass) {
		unique := p.contract.ToolRetries == UniqueIDs
		for _, c := range p.Calls {
			f := Finding{Call: c}
			switch attempts := len(c.Attempts); {
			case !unique && c.Scattered:
				f.Expected, f.Observed = "one span with the attempts as children", fmt.Sprintf("%d separate attempts", attempts)
			case unique && attempts > 1 && !attemptsHaveOwnIDs(c):
				f.Expected, f.Observed = "an id for each attempt", fmt.Sprintf("%d attempts without ids of their own", attempts)
			case unique && c.FirstUse > 0 && spanHasID(c):
				f.Expected, f.Observed = "an id of its own", "the id of an earlier call"
			default:
				continue
			}
			f.Node, f.Facts = lastHead(c), describeCall(c)+" has "+f.Observed
			p.report(f)
		}
	},
	cured: func(_ *model.Trace, contract Contract, f *Finding) bool {
		c := f.Call
		if contract.ToolRetries == UniqueIDs {
			return idsNowUnique(c)
		}
		return c.Added != nil && !slices.ContainsFunc(c.Executions, func(e *model.Execution) bool { return e.Head().Now.Parent != c.Added.ID })
	},
}

func attemptsHaveOwnIDs(c *model.Call) bool {
	taken := map[string]bool{"": true}
	for _, attempt := range c.Attempts {
		if taken[attempt.Head().CallID] {
			return false
		}
		taken[attempt.Head().CallID] = true
	}
	return true
}

func idsNowUnique(c *model.Call) bool {
	for n := range c.Spans {
		if c.FirstUse > 0 && n.Now.CallID == c.ID {
			return false
		}
	}
	for i := 1; i < len(c.Attempts); i++ {
		n, previous := c.Attempts[i].Head(), c.Attempts[i-1].Head()
		if !n.LinksTo(previous) || c.ID != "" && (n.Now.CallID == "" || n.Now.CallID == c.ID) {
			return false
		}
	}
	return true
}

// CallUnanchored finds calls that do not hang from their request.
var CallUnanchored = &Rule{
	Name: "call_unanchored", Level: Error, NeedsHistory: true,
	When:   "under tool_anchor: definition, a call's span is not a child of the model call that requested it",
	Fix:    "set action: repair, or tool_anchor: executor; only the instrumentation's author can open the span beneath the model call",
	Repair: "re-parent it, starting no later than the model call's end",
	check: func(p *pass) {
		if p.contract.ToolAnchor != Definition {
			return
		}
		for _, c := range p.Calls {
			if c.Request == nil {
				continue
			}
			i := slices.IndexFunc(c.Executions, func(e *model.Execution) bool {
				n := e.Head()
				return !anchored(c, n.Up, n.EmittedLinkTo)
			})
			if i >= 0 {
				n := c.Executions[i].Head()
				p.report(Finding{
					Node: n, Call: c, Facts: describe(n) + " is not a child of the model call that requested it",
					Expected: "parent " + c.Request.Span.ID.String(), Observed: "parent " + cmp.Or(n.Parent.String(), "none"),
				})
			}
		}
	},
	cured: func(t *model.Trace, _ Contract, f *Finding) bool {
		return !slices.ContainsFunc(f.Call.Heads(), func(n *model.Node) bool { return !anchored(f.Call, t.Find(n.Now.Parent), n.LinksTo) })
	},
}

// anchored reports whether a span of the call hangs from its request. One that
// sits beside its agent, and links to it, need only link to the request.
func anchored(c *model.Call, parent *model.Node, linksTo func(*model.Node) bool) bool {
	m := c.Request.By
	return parent != nil && parent.ModelCall == m || LeftItsAgent(c, linksTo) && slices.ContainsFunc(m.Spans, linksTo)
}

// LeftItsAgent reports whether a span of the call links to the call's agent, as under optimistic closure.
func LeftItsAgent(c *model.Call, linksTo func(*model.Node) bool) bool {
	for _, agent := range [...]*model.Node{c.Request.Span.Agent, lastHead(c).Agent} {
		if agent != nil && linksTo(agent) {
			return true
		}
	}
	return false
}

// OutcomeInvalid finds outcomes that an audit cannot use.
var OutcomeInvalid = &Rule{
	Name: "outcome_invalid", Level: Error,
	When: "an outcome is none of the six, or a call is resolved twice in conflict",
	Fix:  "where your code sets gen_ai.tool.call.outcome, set it once, to executed, rejected, cancelled, expired, unresolved or unknown; if a library sets it, tell its author",
	check: func(p *pass) {
		for _, c := range p.Calls {
			for n := range c.Spans {
				if n.BadOutcome != "" {
					p.report(Finding{
						Node: n, Call: c, Facts: describe(n) + " has the outcome " + quote(n.BadOutcome),
						Expected: "one of the six outcomes", Observed: quote(n.BadOutcome),
					})
				}
			}
			if c.Conflict != nil {
				p.report(Finding{
					Node: c.Conflict, Call: c, Facts: describeCall(c) + " was resolved twice, with different outcomes",
					Expected: "one outcome", Observed: "two",
				})
			}
		}
	},
}
