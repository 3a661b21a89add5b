// Package settle stores each request and call once, with its cost, and keeps closed months as they were.
//
// A plan is the difference that some records make to a ledger. A Ledger writes the plan of its oldest unsettled
// records, again and again. A View only makes the plan of all of them, and lays it over what is stored.
// With no database beneath it, that same plan is the reduction from scratch.
package settle

import (
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// plan is the difference that some records make.
type plan struct {
	sqlstore.Change
	// changed has the traces that gain records, in order of arrival.
	changed []*trace
	// traces also has those that were read to see whether they bear on these.
	traces map[record.Key]*trace
}

// changes reports whether the trace with the key gains records.
func (p *plan) changes(key record.Key) bool {
	return p.traces[key] != nil && len(p.traces[key].added) > 0
}

type trace struct {
	sqlstore.Trace
	// added has those of Records that are not stored.
	added []*record.Record
	keys  keyChanges
}

type planner struct {
	plan
	*pricer
	rebuilder reduce.Rebuilder
	// reached has the sightings that the new records can bear on, and gone those that changed traces had before.
	reached, gone []reduce.Sighting
	// forWriting is set if the changes to the keys are wanted.
	forWriting bool
}

func (p *pricer) plan(records []*record.Record, forWriting bool) *plan {
	pl := planner{pricer: p, forWriting: forWriting}
	pl.admit(records)
	for _, t := range pl.changed {
		pl.see(t)
	}
	var crowded reduce.Crowds
	if p.tx != nil {
		crowded = pl.searchNeighbours()
	}
	stored := pl.storedRows()
	reduction := reduce.Join(pl.reached, crowded)
	pl.reached = nil
	pl.bookRequests(stored.requests, reduction.Requests)
	pl.bookCalls(stored.calls, reduction.Calls)
	return new(pl.plan)
}

// admit sorts records into their traces, and passes over those that are stored already.
func (pl *planner) admit(records []*record.Record) {
	pl.traces = map[record.Key]*trace{}
	var keys []record.Key
	for _, r := range records {
		key := r.Key()
		if pl.traces[key] == nil {
			pl.traces[key] = &trace{Trace: sqlstore.Trace{Key: key}}
			keys = append(keys, key)
		}
		pl.traces[key].added = append(pl.traces[key].added, r)
	}
	if pl.tx != nil && len(keys) > 0 {
		for _, stored := range pl.tx.TracesByKey(keys) {
			stored.Records = reduce.Tidy(stored.Records)
			pl.traces[stored.Key].Trace = *stored
		}
	}
	for _, key := range keys {
		t := pl.traces[key]
		t.added = slices.DeleteFunc(reduce.Tidy(t.added), func(r *record.Record) bool {
			_, isStored := slices.BinarySearchFunc(t.Records, r, record.Compare)
			return isStored
		})
		if len(t.added) == 0 {
			delete(pl.traces, key)
		} else {
			pl.changed = append(pl.changed, t)
		}
	}
}

// see rebuilds a changed trace, as it was and as it is.
func (pl *planner) see(t *trace) {
	var before reduce.Seen
	if len(t.Records) == 0 {
		t.Records = t.added
	} else {
		before = pl.rebuilder.See(t.Records)
		t.Records = reduce.Tidy(append(t.Records, t.added...))
	}
	now := pl.rebuilder.See(t.Records)
	t.setTimes(now)
	if pl.forWriting {
		t.keys = compareKeys(before.Sightings, now.Sightings)
	}
	if pl.tx != nil && t.Last < pl.tx.DeletedBefore {
		for _, s := range now.Sightings {
			s.Base().Doubts |= doubt.Retention
		}
	}
	pl.gone = append(pl.gone, before.Sightings...)
	pl.reached = append(pl.reached, now.Sightings...)
	for _, f := range now.Findings {
		pl.Findings = append(pl.Findings, &sqlstore.Finding{
			Trace: &t.Trace, Time: f.Time, Group: pl.groupOf(f.Group), Rule: f.Rule, Level: f.Level, Repaired: f.Repaired, Count: 1,
		})
	}
}

func (t *trace) setTimes(seen reduce.Seen) {
	t.First, t.Last = sqlstore.Forever, 0
	cover := func(at pcommon.Timestamp) { t.First, t.Last = min(t.First, at), max(t.Last, at) }
	for _, r := range t.Records {
		cover(r.Time)
	}
	for _, s := range seen.Sightings {
		cover(s.Base().Time)
	}
	for _, f := range seen.Findings {
		cover(f.Time)
	}
	if t.IdleSince = 0; !seen.HasGenAI && len(seen.Findings) == 0 {
		t.IdleSince = pcommon.NewTimestampFromTime(time.Now())
	}
}

func (p *pricer) groupOf(g reduce.Group) *sqlstore.Group {
	g.Provider = provider.ID(g.Provider)
	return p.group(sqlstore.Group(g))
}

// rowKey names a request or a call.
type rowKey struct {
	trace record.Key
	id    int64
}

type storedRows struct {
	// requests has the revisions of each, in order.
	requests map[rowKey][]*sqlstore.Request
	calls    map[rowKey]*sqlstore.Call
}

// storedRows returns the rows that the reached sightings account for, and marks the findings that go.
func (pl *planner) storedRows() (rows storedRows) {
	var all, changed []int64
	for _, t := range pl.traces {
		if t.ID != 0 {
			all = append(all, t.ID)
		}
		if t.ID != 0 && len(t.added) > 0 {
			changed = append(changed, t.ID)
		}
	}
	if len(all) == 0 {
		return rows
	}
	isReached := make(map[int64]bool, len(pl.reached))
	for _, s := range pl.reached {
		isReached[s.Base().ID] = true
	}
	isAffected := func(key rowKey) bool { return isReached[key.id] || pl.changes(key.trace) }
	rows = storedRows{map[rowKey][]*sqlstore.Request{}, map[rowKey]*sqlstore.Call{}}
	for _, r := range pl.tx.RequestsOf(all) {
		if key := (rowKey{r.Trace.Key, r.ID}); isAffected(key) {
			rows.requests[key] = append(rows.requests[key], r)
		}
	}
	for _, c := range pl.tx.CallsOf(all) {
		if key := (rowKey{c.Trace.Key, c.ID}); isAffected(key) {
			rows.calls[key] = c
		}
	}
	pl.DeletedFindings = pl.tx.FindingsOf(changed)
	return rows
}

// write stores the plan.
func (p *plan) write(tx *sqlstore.Tx) {
	traces := make([]*sqlstore.Trace, len(p.changed))
	for i, t := range p.changed {
		traces[i] = &t.Trace
	}
	tx.PutTraces(traces, func(t *sqlstore.Trace) []*record.Record { return p.traces[t.Key].added })
	writeKeys(tx, p.changed)
	tx.Apply(&p.Change)
}
