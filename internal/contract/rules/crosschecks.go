package rules

import (
	"cmp"
	"fmt"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// UsageUnread finds counts that may be charged for, and that no dialect reads.
var UsageUnread = &Rule{
	Name: "usage_unread", Level: Warning,
	When: "a model call or an agent has a count of tokens or billed uses that is not zero, and that no dialect reads",
	Fix:  "declare the key under dialects, as the unit that it counts, or under not_usage if it is not charged for",
	check: func(p *pass) {
		for _, n := range p.Nodes {
			if p.hasUnreadCount(n) {
				key := cmp.Or(n.UnreadKey, "a key of its own")
				p.report(Finding{
					Node: n, Facts: describe(n) + " has a count that is not billed, in " + quote(key),
					Expected: "a known key", Observed: quote(key),
				})
			}
		}
	},
}

func (p *pass) hasUnreadCount(n *model.Node) bool {
	if n.UnreadCount == 0 {
		return n.Doubt == facts.HasUnreadCounts && n.Bill.Any() && !n.IsConfirmed()
	}
	if n.ModelCall == nil {
		// An agent's counts are mostly those of its model calls.
		return n.Bill.Any() || !p.Partial && p.Compacted == nil && n.UnreadCount > n.Subtree[usage.Input]+n.Subtree[usage.Output]
	}
	// Another span of the request may have the count under a key that is read.
	counts := p.Used(n.ModelCall.Biller()).Counts()
	return !slices.Contains(counts[:], n.UnreadCount)
}

// UsageRepeated finds spans that may only repeat the usage of a model call.
var UsageRepeated = &Rule{
	Name: "usage_repeated", Level: Warning,
	When: "two billed spans have the same counts, and one has no duration or no operation; or one has the sum of those beside it",
	Fix:  "if one only reports the other's usage, list it under role::ignore in dialects; until then both are billed",
	check: func(p *pass) {
		for repeat, other := range p.Repeated {
			n, original := repeat.Spans[0], other.Spans[0]
			p.report(Finding{
				Node: n, Copy: original,
				Facts:    fmt.Sprintf("%s has %s, and so has span %s", describe(n), tokens(n.Usage), original.ID),
				Expected: "one record", Observed: tokens(n.Usage) + " again",
			})
		}
		for summary, first := range p.Summaries {
			n := summary.Spans[0]
			p.report(Finding{
				Node: n, Copy: first.Spans[0],
				Facts:    fmt.Sprintf("%s has %s, which is the sum of the model calls from span %s on", describe(n), tokens(n.Usage), first.Spans[0].ID),
				Expected: "one record", Observed: tokens(n.Usage) + " again",
			})
		}
	},
}

// Sampled finds traces that stand for others, which never came.
var Sampled = &Rule{
	Name: "sampled", Level: Warning,
	When: "the trace state says that only some traces were kept",
	Fix:  "sample after the processor and the ledger, and not before them; until then the bill lacks the traces that were not kept",
	check: func(p *pass) {
		for _, n := range p.Nodes {
			if n.Sampling == 0 || !n.IsGenAI() || n.Up != nil && n.Up.IsGenAI() && n.Up.Sampling != 0 {
				continue
			}
			observed := fmt.Sprintf("one trace in %.3g", n.Weight())
			p.report(Finding{Node: n, Facts: describe(n) + " is from a sample of " + observed, Expected: "every trace", Observed: observed})
		}
	},
}
