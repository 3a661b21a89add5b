package rules

import "github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"

// RanAfterDenial finds calls that ran although they were denied.
var RanAfterDenial = &Rule{
	Name: "ran_after_denial", Level: Error, Evidence: true,
	When: "a call was denied, and then ran and returned a result that is not the denial",
	Fix:  "find out what the tool did, and make the agent stop at a denial",
	check: func(p *pass) {
		for _, c := range p.Calls {
			if c.RanAfterDenial {
				p.report(Finding{
					Node: lastHead(c), Call: c,
					Facts:    describeCall(c) + " was denied, and then returned a result",
					Expected: "no run", Observed: "a result",
				})
			}
		}
	},
}

// ArgumentsChanged finds tools that did not run with what the model asked for.
var ArgumentsChanged = &Rule{
	Name: "arguments_changed", Level: Warning,
	When: "a tool ran with another value for an argument than its request had",
	Fix:  "compare the two spans in your backend; if your code rewrites arguments on purpose, set this rule's action to ignore",
	check: func(p *pass) {
		for _, c := range p.Calls {
			if c.Arguments == facts.Changed {
				p.report(Finding{
					Node: lastHead(c), Call: c,
					Facts:    describeCall(c) + " ran with other arguments than span " + c.Request.Span.ID.String() + " asked for",
					Expected: "the arguments of the request", Observed: "another value",
				})
			}
		}
	},
}

// OutcomeUncertain finds calls that may not have gone as they are listed.
var OutcomeUncertain = &Rule{
	Name: "outcome_uncertain", Level: Warning,
	When: "a tool's short result reads like a refusal or an error in words that no dialect knows, a guardrail beneath it was triggered, or a denied call has a span with no result",
	Fix:  "set gen_ai.tool.call.outcome or an error status on the tool's span, or declare the sign under dialects as rejected_when or failed_when",
	check: func(p *pass) {
		for _, c := range p.Calls {
			if !c.Uncertain {
				continue
			}
			observed := "a sign of a refusal or an error"
			if c.Outcome == facts.Rejected {
				observed = "a span that ended normally"
			}
			p.report(Finding{
				Node: lastHead(c), Call: c,
				Facts:    describeCall(c) + " is listed as " + c.Outcome.String() + ", and has " + observed,
				Expected: "a stated outcome", Observed: observed,
			})
		}
	},
}
