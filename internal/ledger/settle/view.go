package settle

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// View is each request and call of some sources once: what a database has settled, and the difference that the rest makes.
// It keeps to a selection's period. The rest of a selection only saves work, so the caller tests each row.
type View struct {
	sqlstore.State
	Closes []sqlstore.Close
	// Prices are those of the open months, or nil. IsGiven is set if they are not the ledger's own.
	Prices  *price.Table
	IsGiven bool
	// Warnings bear on every answer.
	Warnings []string

	ctx context.Context
	// tx is nil where nothing is settled.
	tx    *sqlstore.Tx
	plan  *plan
	cache *cache
	// repricer is set if the stored rows of the open months have other prices.
	repricer *pricer
	doubts   doubt.Set
}

// BillDoubts returns those about a period's bill that belong to no request.
func (v *View) BillDoubts(sel sqlstore.Selection) doubt.Set {
	cutsTotal := func(bound pcommon.Timestamp) bool {
		return bound%sqlstore.DayLength != 0 && startOf(sqlstore.DayOf(bound)) < v.DeletedBefore
	}
	return v.doubts | doubt.Retention.If(sel.From < v.LostBefore || cutsTotal(sel.From) || cutsTotal(sel.To))
}

// AuditDoubts returns those about a period's calls that belong to no call.
func (v *View) AuditDoubts(sel sqlstore.Selection) doubt.Set {
	return v.doubts | doubt.Retention.If(sel.From < v.DeletedBefore)
}

// Calls yields them in order of request.
func (v *View) Calls(sel sqlstore.CallSelection) iter.Seq[*sqlstore.Call] {
	return func(yield func(*sqlstore.Call) bool) {
		first, _ := slices.BinarySearchFunc(v.plan.Calls, sel.From, func(c *sqlstore.Call, from pcommon.Timestamp) int { return cmp.Compare(c.Time, from) })
		planned := v.plan.Calls[first:]
		// yieldUntil yields the planned calls that come before one, or all of them.
		yieldUntil := func(next *sqlstore.Call) bool {
			for ; len(planned) > 0 && sel.Includes(planned[0].Time) && (next == nil || sqlstore.CompareCalls(planned[0], next) < 0); planned = planned[1:] {
				if !yield(planned[0]) {
					return false
				}
			}
			return true
		}
		if v.tx != nil {
			deleted := map[rowKey]bool{}
			for _, c := range v.plan.DeletedCalls {
				deleted[rowKey{c.Trace.Key, c.ID}] = true
			}
			for c := range v.tx.Calls(sel) {
				if !deleted[rowKey{c.Trace.Key, c.ID}] && (!yieldUntil(c) || !yield(c)) {
					return
				}
			}
		}
		yieldUntil(nil)
	}
}

// Findings returns counts of findings, of which some may be negative, and take back others.
func (v *View) Findings(sel sqlstore.Selection) (counts []*sqlstore.Finding) {
	if v.tx != nil {
		counts = v.tx.Findings(sel)
	}
	for _, f := range v.plan.DeletedFindings {
		taken := *f
		taken.Count = -f.Count
		counts = append(counts, &taken)
	}
	return slices.DeleteFunc(append(counts, v.plan.Findings...), func(f *sqlstore.Finding) bool { return !sel.Includes(f.Time) })
}

// Traces yields the tidy records of each trace that has the selection's start of an id, and may have work in its period.
func (v *View) Traces(sel sqlstore.Selection) iter.Seq[[]*record.Record] {
	return func(yield func([]*record.Record) bool) {
		for _, t := range v.plan.changed {
			if v.ctx.Err() != nil || (sel.Trace == "" || strings.HasPrefix(t.Key.String(), sel.Trace)) && !yield(t.Records) {
				return
			}
		}
		if v.tx == nil {
			return
		}
		for t := range v.tx.Traces(sel) {
			if !v.plan.changes(t.Key) && !yield(reduce.Tidy(t.Records)) {
				return
			}
		}
	}
}

// LatestFindings returns at least so many of one rule's latest findings, if there are as many, in no order.
func (v *View) LatestFindings(sel sqlstore.Selection, rule string, count int) (findings []*sqlstore.Finding) {
	if v.tx != nil {
		findings = slices.DeleteFunc(v.tx.LatestFindings(sel, rule, count+len(v.plan.DeletedFindings)), func(f *sqlstore.Finding) bool {
			return v.plan.changes(f.Trace.Key)
		})
	}
	for _, f := range v.plan.Findings {
		if f.Rule == rule && sel.Includes(f.Time) {
			findings = append(findings, f)
		}
	}
	return findings
}
