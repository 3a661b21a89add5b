package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strconv"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

func tokens(counts usage.Tokens) string {
	return fmt.Sprintf("%d input and %d output tokens", counts[usage.Input], counts[usage.Output])
}

// UsageOnTool finds tokens on spans that spend none.
var UsageOnTool = &Rule{
	Name: "usage_on_tool", Level: Error,
	When:   "a tool span carries usage",
	Fix:    "set action: repair, or if your own code writes these counts, put them on a model span beneath the tool",
	Repair: "take it off; where it bills, add a nested model span that holds it",
	check: func(p *pass) {
		for _, n := range p.Nodes {
			if n.Role == facts.Tool && n.Usage.Any() {
				p.report(Finding{Node: n, Facts: describe(n) + " carries " + tokens(n.Usage), Expected: "no usage", Observed: tokens(n.Usage)})
			}
		}
	},
	cured: func(_ *model.Trace, _ Contract, f *Finding) bool { return !f.Node.Now.Usage.Any() },
}

// UsageDuplicated finds requests that two instrumentations both recorded.
var UsageDuplicated = &Rule{
	Name: "usage_duplicated", Level: Warning,
	When:   "two model spans record one request",
	Fix:    "turn one of the two instrumentations off, or set action: repair; the bill counts the request once either way",
	Repair: "take the counts off the span that does not bill",
	check: func(p *pass) {
		for _, n := range p.Superseded {
			if n.Usage.Any() && !n.Released {
				p.report(Finding{
					Node: n.Winner, Copy: n, Facts: describe(n.Winner) + " shares its span id with another span that has usage",
					Expected: "one record", Observed: tokens(n.Usage) + " again",
				})
			}
		}
		for _, m := range p.ModelCalls {
			for i, n := range m.Spans {
				if len(m.Spans) == 1 || !Repeats(n, n.Usage, usage.Input) && !Repeats(n, n.Usage, usage.Output) {
					continue
				}
				other := m.Spans[0]
				if i == 0 {
					other = m.Spans[1]
				}
				p.report(Finding{
					Node: n, Facts: fmt.Sprintf("%s repeats the usage of span %s", describe(n), other.ID),
					Expected: "one record", Observed: tokens(n.Usage) + " again",
				})
			}
		}
	},
	cured: func(_ *model.Trace, _ Contract, f *Finding) bool {
		n := cmp.Or(f.Copy, f.Node)
		return !Repeats(n, n.Now.Usage, usage.Input) && !Repeats(n, n.Now.Usage, usage.Output)
	},
}

// Repeats reports whether the usage records a total that the span does not bill.
func Repeats(n *model.Node, counts usage.Tokens, total usage.Unit) bool {
	return counts[total] > 0 && n.Bill[total] == 0
}

// UsageExcludesCache finds input counts that understate the prompt.
var UsageExcludesCache = &Rule{
	Name: "usage_excludes_cache", Level: Warning,
	When: "the input count leaves out cached tokens",
	Fix:  "only the instrumentation's author can add them to the count; the bill has them, so in dashboards sum agent_contract.billable.input_tokens",
	check: func(p *pass) {
		for _, n := range p.Nodes {
			if n.Bill[usage.Input] > 0 && n.OmitsCache() {
				p.report(Finding{
					Node:     n,
					Facts:    fmt.Sprintf("%s reports %d input tokens, without its %d cached ones", describe(n), n.Usage[usage.Input], n.Usage.Cached()),
					Expected: strconv.FormatInt(n.Tokens()[usage.Input], 10), Observed: strconv.FormatInt(n.Usage[usage.Input], 10),
				})
			}
		}
	},
}

// UsageMissing finds model calls that nothing bills.
var UsageMissing = &Rule{
	Name: "usage_missing", Level: Warning, Absence: true,
	When: "a model call succeeded, or failed after its output had begun, and no span has any of its counts, or a top-level agent succeeded and no span of its trace has any",
	Fix:  "ask the provider for usage on streams (stream_options.include_usage) and upgrade the instrumentation; until then totals are a lower bound",
	check: func(p *pass) {
		for _, m := range p.ModelCalls {
			if n := m.Spans[0]; m.UsageMissing {
				p.report(Finding{Node: n, Facts: describe(n) + " has no token counts", Expected: "token counts", Observed: "none"})
			}
		}
		p.checkUncountedRuns()
	},
}

// UsageInvalid finds counts that cannot be billed.
var UsageInvalid = &Rule{
	Name: "usage_invalid", Level: Error,
	When: "a count is negative or no whole number",
	Fix:  "whoever writes the count must make it an integer from zero up; meanwhile name a sound key under dialects, since this one bills nothing",
	check: func(p *pass) {
		for _, n := range p.Nodes {
			if n.BadCount != "" {
				p.report(Finding{Node: n, Facts: describe(n) + " has no valid count in " + n.BadCount, Expected: "a count", Observed: "an invalid " + n.BadCount})
			}
		}
	},
}

// AgentUsageLow finds agents whose totals omit work.
var AgentUsageLow = &Rule{
	Name: "agent_usage_low", Level: Error,
	When:   "an agent reports less than its subtree used, and not its own calls' sum",
	Fix:    "set action: repair; only the framework's author can correct the agent's total, and the bill does not use it",
	Repair: "move: leave on every rollup only what it bills; reconcile: set it to the subtree's sum",
	check:  func(p *pass) { p.checkRollups(Understates, "less") },
	cured: func(t *model.Trace, _ Contract, f *Finding) bool {
		return !anyTotal(t, f.Node, f.Node.Now.Usage, Understates)
	},
}

// AgentUsageHigh finds agents that report tokens which no span explains.
var AgentUsageHigh = &Rule{
	Name: "agent_usage_high", Level: Warning, Absence: true,
	When:   "an agent whose own model calls record a count reports more of it than its subtree bills",
	Fix:    "check that no model span is lost or filtered out; if the framework adds in earlier runs, only its author can change that, and action: repair takes them off",
	Repair: "move only: leave on the agent only what it bills",
	check:  func(p *pass) { p.checkRollups(overstates, "more") },
	cured: func(t *model.Trace, _ Contract, f *Finding) bool {
		return !anyTotal(t, f.Node, f.Node.Now.Usage, overstates)
	},
}

type misreport func(t *model.Trace, agent *model.Node, reported usage.Tokens, total usage.Unit) bool

func anyTotal(t *model.Trace, agent *model.Node, reported usage.Tokens, wrong misreport) bool {
	return wrong(t, agent, reported, usage.Input) || wrong(t, agent, reported, usage.Output)
}

func (p *pass) checkRollups(wrong misreport, comparison string) {
	for _, n := range p.Nodes {
		if n.Role == facts.Agent && n.Rollup != nil && !n.Is(facts.CopiesUsage) && anyTotal(p.Trace, n, n.Usage, wrong) {
			p.report(Finding{
				Node:     n,
				Facts:    fmt.Sprintf("%s reports %s, %s than the %s beneath it", describe(n), tokens(n.Usage), comparison, tokens(n.Subtree)),
				Expected: tokens(n.Subtree), Observed: tokens(n.Usage),
			})
		}
	}
}

// Understates reports whether an agent's total is neither its subtree's nor its own calls'.
func Understates(t *model.Trace, agent *model.Node, reported usage.Tokens, total usage.Unit) bool {
	raw, withCache := reported[total], reported[total]+agent.Extra[total]
	if total == usage.Input && agent.OmitsCache() {
		withCache += reported.Cached()
	}
	r := agent.Rollup
	floor, _ := r.All.Range(total)
	if t.Partial || r.Partial || agent.Is(facts.LifetimeTotal) {
		// Any figure from its own calls' sum up may be right.
		floor, _ = r.Turns.Range(total)
	}
	if raw == 0 || withCache >= floor || r.Adopted || agent.Doubt == facts.MayOmitCache {
		return false
	}
	return !slices.ContainsFunc([]model.Sum{r.Own, r.Turns}, func(sum model.Sum) bool {
		least, most := sum.Range(total)
		return raw == least || raw == most || withCache == most
	})
}

func overstates(_ *model.Trace, agent *model.Node, reported usage.Tokens, total usage.Unit) bool {
	_, own := agent.Rollup.Own.Range(total)
	return own > 0 && reported[total] > agent.Subtree[total]
}
