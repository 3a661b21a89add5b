package settle

import (
	"context"
	"errors"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// Ledger changes a database in short transactions, each of which leaves it whole. Several may share one database.
type Ledger struct {
	db    *sqlstore.DB
	cache cache
	// stepBytes bounds the records of one transaction, and so the time for which writers wait.
	stepBytes int
	// keyPart is the next part of the keys that Prune looks through.
	keyPart int
}

// New takes a database that has been migrated.
func New(db *sqlstore.DB) *Ledger { return &Ledger{db: db, stepBytes: 2 << 20} }

// change plans on one moment's ledger while writers go on, and then writes unless another has changed it since.
// The plan returns nil if there is nothing to write.
func (l *Ledger) change(ctx context.Context, prepare func(*sqlstore.Tx) (write func(*sqlstore.Tx))) error {
	var seen sqlstore.State
	var write func(*sqlstore.Tx)
	err := l.db.View(ctx, func(tx *sqlstore.Tx) error {
		seen, write = tx.State, prepare(tx)
		return tx.Err()
	})
	if err != nil || write == nil {
		return err
	}
	return l.db.Update(ctx, seen, func(tx *sqlstore.Tx) error {
		write(tx)
		return nil
	})
}

// insist tries again for as long as another process gets there first. That process has then made progress.
func insist(work func() error) error {
	for {
		if err := work(); !errors.Is(err, sqlstore.ErrRaced) {
			return err
		}
	}
}

// Progress is what one step has done.
type Progress struct {
	// Records were settled, and Requests were priced again.
	Records, Requests int
	// More is set if another step would find work.
	More bool
}

// Step settles the oldest records, and prices some requests again if the prices are new.
// It returns sqlstore.ErrRaced if another process is doing the same.
func (l *Ledger) Step(ctx context.Context) (done Progress, err error) {
	var isRepricing bool
	err = l.change(ctx, func(tx *sqlstore.Tx) func(*sqlstore.Tx) {
		pending := tx.Pending(l.stepBytes)
		done.Records, done.More, isRepricing = len(pending.Records), pending.More, tx.PricedUntil != sqlstore.Forever
		if pending.IsEmpty() {
			return nil
		}
		planned := l.cache.pricerOf(tx).plan(pending.Records, true)
		return func(tx *sqlstore.Tx) {
			planned.write(tx)
			tx.Remove(&pending)
		}
	})
	if err == nil && isRepricing {
		err = l.priceAgain(ctx, &done)
	}
	return done, err
}

// Settle takes steps until all that was there is settled, and tells of each.
func (l *Ledger) Settle(ctx context.Context, tell func(Progress)) error {
	for {
		done, err := l.Step(ctx)
		switch {
		case errors.Is(err, sqlstore.ErrRaced):
			continue
		case err != nil:
			return err
		}
		if tell(done); !done.More {
			return nil
		}
	}
}

// Erase replaces a dimension's value everywhere. The ledger must be settled first, and vacuumed afterwards.
func (l *Ledger) Erase(ctx context.Context, pair facts.Attribute) (records, groups int, err error) {
	err = insist(func() error {
		var seen sqlstore.State
		if err := l.db.View(ctx, func(tx *sqlstore.Tx) error { seen = tx.State; return nil }); err != nil {
			return err
		}
		// The search is inside the transaction, since it takes longer than a busy gateway leaves the ledger alone.
		return l.db.Update(ctx, seen, func(tx *sqlstore.Tx) error {
			erasure := tx.PlanErasure(pair)
			groups, records = erasure.Size()
			tx.Erase(erasure)
			return nil
		})
	})
	return records, groups, err
}
