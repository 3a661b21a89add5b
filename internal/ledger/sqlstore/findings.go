package sqlstore

import "go.opentelemetry.io/collector/pdata/pcommon"

// Finding is one that the processor wrote, or a count of those that are alike.
type Finding struct {
	// A count has an empty Trace, and the latest Time.
	Trace       *Trace
	Time        pcommon.Timestamp
	Group       *Group
	Rule, Level string
	Repaired    bool
	Count       int64
}

const selectFindings = `SELECT t.trace_key, trace, time_unix_nano, group_id, rule, level, repaired, 1
	FROM agent_ledger_findings r CROSS JOIN agent_ledger_traces t WHERE t.id = r.trace AND `

func (tx *Tx) findings(s *statement) (findings []*Finding) {
	var f Finding
	var key string
	var trace, group int64
	l := tx.loader()
	for range tx.query(s, &key, &trace, &f.Time, &group, &f.Rule, &f.Level, &f.Repaired, &f.Count) {
		f.Trace, f.Group = &Trace{ID: trace}, l.group(group)
		parseID(f.Trace.Key[:], key)
		findings = append(findings, new(f))
	}
	l.load()
	return findings
}

// FindingsOf returns the traces' findings.
func (tx *Tx) FindingsOf(traces []int64) []*Finding {
	if len(traces) == 0 {
		return nil
	}
	return tx.findings(in(tx.build(selectFindings+"r.trace"), traces))
}

// Findings counts those of the selection by group and rule.
func (tx *Tx) Findings(sel Selection) []*Finding {
	s := tx.build("SELECT '', 0, max(time_unix_nano), group_id, rule, level, repaired, count(*) FROM agent_ledger_findings r WHERE ")
	sel.during(s, signed(sel.From), sel.end())
	sel.ofTraces(s)
	tx.groupFilter(&sel).add(s, "r.group_id + 0")
	return tx.findings(s.add(" GROUP BY group_id, rule, level, repaired"))
}

// LatestFindings returns so many of one rule's, the latest first.
func (tx *Tx) LatestFindings(sel Selection, rule string, count int) []*Finding {
	s := tx.build(selectFindings+"rule = ? AND ", storable(rule))
	sel.during(s, signed(sel.From), sel.end())
	tx.groupFilter(&sel).add(s, "r.group_id + 0")
	return tx.findings(s.add(" ORDER BY time_unix_nano DESC LIMIT ?", count))
}

func (tx *Tx) putFindings(c *Change, groups map[*Group]int64) {
	var traces []int64
	for _, f := range c.DeletedFindings {
		traces = append(traces, f.Trace.ID)
	}
	if len(traces) > 0 {
		tx.run(in(tx.build("DELETE FROM agent_ledger_findings WHERE trace"), traces))
	}
	const columns = "trace, position, time_unix_nano, group_id, rule, level, repaired"
	tx.insert("agent_ledger_findings", columns, "", len(c.Findings), func(values []any, i int) []any {
		f := c.Findings[i]
		return append(values, f.Trace.ID, int64(i), signed(f.Time), groups[f.Group], storable(f.Rule), storable(f.Level), f.Repaired)
	})
}
