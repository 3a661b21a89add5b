package query

import (
	"cmp"
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// FindingCount counts one rule's findings in one service.
type FindingCount struct {
	Service string      `json:"service"`
	Rule    string      `json:"rule"`
	Level   rules.Level `json:"level"`
	// Count includes those that were Repaired.
	Count    int64 `json:"count"`
	Repaired int64 `json:"repaired"`
}

func findingSubject(f *sqlstore.Finding) subject {
	return subject{time: f.Time, group: f.Group, trace: pcommon.TraceID(f.Trace.Key)}
}

// FindingCounts lists the services with most errors first, and within one its errors first.
func (q *Query) FindingCounts(v *settle.View) []*FindingCount {
	counts, errorsOf, conditions := map[FindingCount]*FindingCount{}, map[string]int64{}, q.conditions()
	for _, f := range v.Findings(q.Selection()) {
		if s := findingSubject(f); !s.meets(conditions) {
			continue
		}
		key := FindingCount{Service: f.Group.Service, Rule: f.Rule, Level: rules.Level(f.Level)}
		if counts[key] == nil {
			counts[key] = new(key)
		}
		counts[key].Count += f.Count
		if f.Repaired {
			counts[key].Repaired += f.Count
		} else if key.Level == rules.Error {
			errorsOf[key.Service] += f.Count
		}
	}
	maps.DeleteFunc(counts, func(_ FindingCount, c *FindingCount) bool { return c.Count == 0 })
	return slices.SortedFunc(maps.Values(counts), func(a, b *FindingCount) int {
		return cmp.Or(
			cmp.Compare(errorsOf[b.Service], errorsOf[a.Service]), cmp.Compare(a.Service, b.Service),
			cmp.Compare(a.Level, b.Level), cmp.Compare(b.Count, a.Count), cmp.Compare(a.Rule, b.Rule),
		)
	})
}

// LatestFindings returns up to so many of one rule's, the latest first.
func (q *Query) LatestFindings(v *settle.View, rule string, count int) []*sqlstore.Finding {
	conditions := q.conditions()
	findings := slices.DeleteFunc(v.LatestFindings(q.Selection(), rule, count), func(f *sqlstore.Finding) bool {
		s := findingSubject(f)
		return !s.meets(conditions)
	})
	slices.SortStableFunc(findings, func(a, b *sqlstore.Finding) int { return cmp.Compare(b.Time, a.Time) })
	return findings[:min(len(findings), count)]
}

// FindingCaveats returns what bears on the counts of findings.
func (q *Query) FindingCaveats(v *settle.View) Caveats {
	return Caveats{Doubts: DoubtCounts{}.Reasons(v.AuditDoubts(q.Selection())), Warnings: slices.Concat(v.Warnings, q.UnknownKeys(v))}
}
