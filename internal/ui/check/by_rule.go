package check

import (
	"cmp"
	"maps"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
)

// RuleFindings counts one rule's findings in a report.
type RuleFindings struct {
	Rule            *rules.Rule
	Count, Repaired int
	// services has those with most first.
	services []*occurrence
}

// occurrence is one rule's findings in one service, and the first of them.
type occurrence struct {
	service, traceID, facts string
	count, repaired         int
}

// ByRule lists the rules that fired, the errors first.
func (r *Report) ByRule() (all []*RuleFindings) {
	byRule := map[string]map[string]*occurrence{}
	for _, trace := range r.Traces {
		for _, f := range trace.Findings {
			if byRule[f.Rule] == nil {
				byRule[f.Rule] = map[string]*occurrence{}
			}
			o := cmp.Or(byRule[f.Rule][f.Service], &occurrence{service: f.Service, traceID: trace.TraceID, facts: f.Facts})
			if o.count++; f.Repaired {
				o.repaired++
			}
			byRule[f.Rule][f.Service] = o
		}
	}
	for _, rule := range rules.All {
		found := &RuleFindings{Rule: rule, services: slices.SortedFunc(maps.Values(byRule[rule.Name]), func(a, b *occurrence) int {
			return cmp.Or(cmp.Compare(b.count, a.count), cmp.Compare(a.service, b.service))
		})}
		for _, o := range found.services {
			found.Count, found.Repaired = found.Count+o.count, found.Repaired+o.repaired
		}
		if found.Count > 0 {
			all = append(all, found)
		}
	}
	slices.SortStableFunc(all, func(a, b *RuleFindings) int { return cmp.Compare(a.Rule.Level, b.Rule.Level) })
	return all
}
