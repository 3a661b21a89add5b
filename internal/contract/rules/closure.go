package rules

import (
	"fmt"
	"math"
	"slices"
	"sort"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
)

// OutlivesAgent finds work that ends after the agent that it belongs to.
var OutlivesAgent = &Rule{
	Name: "outlives_agent", Level: Error,
	When:   "a tool, model call or sub-agent ends after its agent, beyond end_time_tolerance",
	Fix:    "await it before ending the agent, or set action: repair",
	Repair: "optimistic: move the call beside the agent and link to it; containment: extend the agent",
	check:  checkOverruns,
	cured: func(t *model.Trace, _ Contract, f *Finding) bool {
		n := f.Node
		return !t.After(f.Until, n.Agent.Now.End) || n.Moved() ||
			n.Call != nil && (n.Execution.Head().Moved() || n.Call.Added != nil && n.Call.Added.Moved())
	},
}

func checkOverruns(p *pass) {
	if !slices.ContainsFunc(p.Nodes, p.overruns) {
		return
	}
	// offender has, for each node, the finding on it or on a span between it and its agent, from 1.
	offender := make([]int, len(p.Nodes))
	for i, n := range p.Nodes {
		if n.Up != nil && n.Up != n.Agent {
			offender[i] = offender[n.Up.Position()]
		}
		switch {
		case !p.overruns(n):
		case offender[i] != 0:
			f := &p.findings[offender[i]-1]
			f.Until = max(f.Until, n.End)
		default:
			overrun := time.Duration(n.End - n.Agent.End).Round(time.Millisecond)
			p.report(Finding{
				Node: n, Until: n.End,
				Facts:    fmt.Sprintf("%s ended %s after %s", describe(n), overrun, describe(n.Agent)),
				Expected: "an end by " + n.Agent.End.AsTime().Format(time.RFC3339Nano),
				Observed: n.End.AsTime().Format(time.RFC3339Nano),
			})
			offender[i] = len(p.findings)
		}
	}
	p.findOutermost(offender)
}

func (p *pass) overruns(n *model.Node) bool {
	agent := n.Agent
	if agent == nil || !n.IsOperation() || n.Unfinished() || agent.Unfinished() || !p.After(n.End, agent.End) {
		return false
	}
	return !n.Is(facts.Resumed) && (!n.Is(facts.MayResume) || n.Start < agent.End) && !withinDeferredTool(n)
}

// withinDeferredTool reports whether the span is the work of a tool that rejoined its ended agent.
func withinDeferredTool(n *model.Node) bool {
	tool := n.Loop.Owner
	return tool != nil && tool.Is(facts.MayResume) && tool.Start >= n.Agent.End
}

// findOutermost gives each overrun the outermost agent that it outlives.
func (p *pass) findOutermost(offender []int) {
	// agents is the path of agents above the current node; earliest[i] is the earliest end among agents[:i+1].
	var agents []*model.Node
	var earliest []pcommon.Timestamp
	for i, n := range p.Nodes {
		agents, earliest = agents[:n.AgentDepth], earliest[:n.AgentDepth]
		if offender[i] != 0 && p.findings[offender[i]-1].Node == n {
			f := &p.findings[offender[i]-1]
			until := f.Until
			if n.Call != nil {
				until = max(until, n.Call.End)
			}
			f.Outermost = agents[sort.Search(len(agents)-1, func(i int) bool { return p.After(until, earliest[i]) })]
		}
		if n.Role == facts.Agent {
			end := pcommon.Timestamp(math.MaxUint64)
			if !n.Unfinished() {
				end = n.End
			}
			if len(earliest) > 0 {
				end = min(end, earliest[len(earliest)-1])
			}
			agents, earliest = append(agents, n), append(earliest, end)
		}
	}
}

// SpanUnfinished finds spans with no usable end.
var SpanUnfinished = &Rule{
	Name: "span_unfinished", Level: Error, NeedsHistory: true,
	When: "a GenAI span has no end time, or ends before it starts",
	Fix:  "end every span before the final flush, on the clock that started it",
	check: func(p *pass) {
		for _, n := range p.Nodes {
			if !n.IsGenAI() || !n.Unfinished() {
				continue
			}
			observed := "has no end time"
			if n.End != 0 {
				observed = fmt.Sprintf("ends %s before it starts", time.Duration(n.Start-n.End))
			}
			p.report(Finding{Node: n, Facts: describe(n) + " " + observed, Expected: "an end at or after the start", Observed: observed})
		}
	},
}

// ParentMissing finds work whose agent was never exported.
var ParentMissing = &Rule{
	Name: "parent_missing", Level: Warning, Absence: true,
	When: "a tool or model call has no agent because a local ancestor never came",
	Fix:  "end the agent's span on errors too, and flush after it ends",
	check: func(p *pass) {
		var top, reported *model.Node
		for _, n := range p.Nodes {
			if n.Up == nil {
				top = n
			}
			if reported != nil && n.Depth <= reported.Depth {
				reported = nil
			}
			// A span that has left without its agent has been marked as incomplete already.
			if reported == nil && n.IsOperation() && n.LacksAgent() && !n.Released {
				reported = n
				p.report(Finding{
					Node: n, Facts: fmt.Sprintf("%s has no agent: span %s never came", describe(n), top.Parent),
					Expected: "span " + top.Parent.String(), Observed: "none",
				})
			}
		}
	},
}
