package rules

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// UsageUncertain finds bills that may be wrong.
var UsageUncertain = &Rule{
	Name: "usage_uncertain", Level: Warning,
	When: "two records of one request disagree, a span's counts fit no reading, or the only record is from an emitter known to leave tokens out",
	Fix:  "compare with the provider's own usage, and upgrade the instrumentation or declare its habits under dialects",
	check: func(p *pass) {
		for _, m := range p.ModelCalls {
			if biller, other := m.Disagreement(); other != nil {
				p.reportDisagreement(biller, other)
			}
		}
		for _, n := range p.Superseded {
			if n.Usage.Any() && n.Tokens() != n.Winner.Tokens() {
				p.reportDisagreement(n.Winner, n)
			}
		}
		for _, n := range p.Nodes {
			if n.Ambiguous && n.Bill.Any() {
				p.reportDoubt(n, "another span with its id ran at the same time, and may be a copy of it")
			}
			if n.Doubt != 0 && n.Doubt != facts.HasUnreadCounts && n.Bill.Any() && !n.IsConfirmed() && (n.Doubt != facts.LacksTotal || !hasTotalElsewhere(n)) {
				p.reportDoubt(n, describeDoubt(n))
			}
		}
		for m, total := range p.AgainstHabit {
			if n := m.Spans[0]; n.Bill.Any() && n.Doubt == 0 {
				p.reportDoubt(n, "another span of its emitter and model leaves "+partOf[total])
			}
		}
		p.checkUnclearSums()
	},
}

var partOf = [...]string{usage.Input: "cached tokens out of its input", usage.Output: "reasoning tokens out of its output"}

func (p *pass) reportDoubt(n *model.Node, observed string) {
	p.report(Finding{Node: n, Facts: fmt.Sprintf("%s bills %s, but %s", describe(n), tokens(n.Bill), observed), Expected: "a complete count", Observed: observed})
}

// hasTotalElsewhere reports whether another span of the same request, or its agent, has the total that a span lacks.
func hasTotalElsewhere(n *model.Node) bool {
	lacking := usage.Output
	if n.Usage[usage.Input] == 0 {
		lacking = usage.Input
	}
	has := func(other *model.Node) bool { return other != nil && other.Usage[lacking] > 0 }
	return has(n.Agent) || n.ModelCall != nil && slices.ContainsFunc(n.ModelCall.Spans, has)
}

// checkUnclearSums finds spans that may be either a model call or a sum of others.
func (p *pass) checkUnclearSums() {
	var whole usage.Tokens
	for _, n := range p.Nodes {
		whole.Add(n.Bill)
	}
	for _, n := range p.Nodes {
		own := n.Tokens()
		switch {
		case n.Span.Role == facts.Model && n.Role == facts.Step && own[usage.Input] > n.Subtree[usage.Input]+n.Bill[usage.Input] &&
			own[usage.Output] > n.Subtree[usage.Output]+n.Bill[usage.Output] && !p.Partial:
			p.reportDoubt(n, fmt.Sprintf("it has %s, and the model calls beneath it only %s", tokens(own), tokens(n.Subtree)))
		case n.Span.Role == facts.UsageOnly && n.Model == "" && n.Bill[usage.Output] > 0 && len(p.ModelCalls) > 2 &&
			2*n.Bill[usage.Input] == whole[usage.Input] && 2*n.Bill[usage.Output] == whole[usage.Output]:
			p.reportDoubt(n, "it names no model, and that is the sum of all the others")
		}
	}
}

func (p *pass) reportDisagreement(biller, other *model.Node) {
	p.report(Finding{
		Node:     biller,
		Facts:    fmt.Sprintf("%s has %s, and span %s has %s for the same request; the larger counts bill", describe(biller), tokens(biller.Tokens()), other.ID, tokens(other.Tokens())),
		Expected: tokens(biller.Tokens()), Observed: tokens(other.Tokens()),
	})
}

func describeDoubt(n *model.Node) string {
	switch n.Doubt {
	case facts.TotalDiffers:
		return fmt.Sprintf("its own total is %d", n.Total)
	case facts.HabitUnknown:
		return "older releases of its emitter leave cached tokens out, and its scope has no version"
	case facts.OverlapUnknown:
		return "it does not say how much of its audio was cached"
	case facts.LacksTotal:
		return "it has only one of the input and output counts"
	case facts.MayHideEarlier:
		return "its emitter writes each model call over the last on the application's span, unless it is set to make spans of its own"
	case facts.CacheUnproven:
		return "its provider leaves cached tokens out of the input, and nothing shows whether its emitter added them; declare input_includes_cache"
	case facts.MayOmitCache:
		return "its emitter leaves cached tokens out, and does not say how many"
	case facts.MayOmitReasoning:
		return "its emitter leaves reasoning tokens out, and does not say how many"
	}
	return "its emitter keeps a running total, which may include earlier runs"
}

// SpanUnread finds work that no dialect reads.
var SpanUnread = &Rule{
	Name: "span_unread", Level: Warning,
	When: "a span in no known dialect looks like a model call or a tool",
	Fix:  "declare its keys under dialects in the settings; until then it is neither billed nor listed",
	check: func(p *pass) {
		for _, n := range p.Unread {
			kind := "a tool"
			if n.Is(facts.LooksLikeModel) {
				kind = "a model call"
			}
			keys := strings.Fields(n.UnreadKeys)
			for i := range keys {
				keys[i] = quote(keys[i])
			}
			sign := cmp.Or(strings.Join(keys, ", "), "its name or its events")
			p.report(Finding{
				Node: n, Facts: fmt.Sprintf("span %s of scope %s looks like %s, by %s", n.ID, quote(n.UnreadScope), kind, sign),
				Expected: "a known dialect", Observed: sign,
			})
		}
	},
}

// checkUncountedRuns finds agents that must have called a model, in a trace with no count and no other sign that some are missing.
func (p *pass) checkUncountedRuns() {
	if p.Compacted != nil || slices.ContainsFunc(p.Nodes, (*model.Node).AccountsForUsage) {
		return
	}
	// A chain need not call a model at all.
	isAgentic := slices.ContainsFunc(p.Nodes, func(n *model.Node) bool { return n.Span.Role == facts.Agent || n.Role == facts.Tool })
	for _, n := range p.Nodes {
		if isAgentic && n.Role == facts.Agent && n.Agent == nil && !n.Is(facts.Failed|facts.Paused) && !n.Unfinished() {
			p.report(Finding{Node: n, Facts: describe(n) + " succeeded, and no span of its trace has token counts", Expected: "token counts", Observed: "none"})
		}
	}
}
