package settle

import (
	"context"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

const (
	// idleFor is how long the dimensions of a trace with no GenAI span wait for one.
	idleFor = 24 * time.Hour
	// keyDays is how long keys outlast their traces, so that what would have joined those is doubtful.
	keyDays = 30
)

// Prune deletes the traces that ended more than the retention ago, unless that is 0, and keeps their daily totals.
// It also deletes those that never had a GenAI span. It returns how many of the first kind went.
func (l *Ledger) Prune(ctx context.Context, now time.Time, retention time.Duration) (deleted int, err error) {
	for more := true; more && err == nil; {
		err = l.change(ctx, func(tx *sqlstore.Tx) func(*sqlstore.Tx) {
			idle := sqlstore.IDs(tx.Idle(pcommon.NewTimestampFromTime(now.Add(-idleFor))))
			if more = len(idle) > 0; !more {
				return nil
			}
			return func(tx *sqlstore.Tx) { tx.DeleteTraces(idle) }
		})
	}
	cutoff := now.Add(-retention)
	if retention == 0 || cutoff.Unix() <= 0 {
		return 0, err
	}
	before := pcommon.NewTimestampFromTime(cutoff)
	for count := 1; count > 0 && err == nil; {
		if count, err = l.deleteExpired(ctx, before); err == nil {
			deleted += count
		}
	}
	if err != nil {
		return deleted, err
	}
	l.keyPart = (l.keyPart + 1) % sqlstore.KeyParts
	return deleted, l.change(ctx, func(*sqlstore.Tx) func(*sqlstore.Tx) {
		return func(tx *sqlstore.Tx) { tx.DeleteKeys(l.keyPart, sqlstore.DayOf(before)-keyDays) }
	})
}

func (l *Ledger) deleteExpired(ctx context.Context, before pcommon.Timestamp) (count int, err error) {
	err = l.change(ctx, func(tx *sqlstore.Tx) func(*sqlstore.Tx) {
		// The rest of a trace may be among the records that have yet to be migrated.
		if tx.IsMigrating {
			return nil
		}
		traces := tx.Expired(before)
		if count = len(traces); count == 0 {
			return nil
		}
		var change sqlstore.Change
		for _, r := range tx.RequestsOf(sqlstore.IDs(traces)) {
			class, day := l.cache.read(r.Class), sqlstore.DayOf(r.Time)
			traits, kept := class.Traits, r.Amount
			traits.Expired = true
			kept.Class = l.cache.of(traits, class.Tariff).stored
			change.Totals = append(change.Totals, sqlstore.Total{Day: day, Amount: r.Negated()}, sqlstore.Total{Day: day, Amount: kept})
		}
		return func(tx *sqlstore.Tx) {
			tx.Apply(&change)
			tx.DeleteTraces(sqlstore.IDs(traces))
			for _, t := range traces {
				tx.DeletedBefore = max(tx.DeletedBefore, t.Last+1)
			}
		}
	})
	return count, err
}
