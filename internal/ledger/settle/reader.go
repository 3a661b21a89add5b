package settle

import (
	"cmp"
	"context"
	"math"
	"slices"
	"sync"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/source"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// Reader makes views of some sources. It never writes, and is safe for concurrent use.
type Reader struct {
	sources *source.Set
	// prices, if not nil, stand in for the ledger's own.
	prices *price.Table
	cache  cache
	// ofFiles is the view of sources that have no database, and so never change.
	ofFiles func() *View
}

// NewReader takes prices that may be nil.
func NewReader(sources *source.Set, prices *price.Table) *Reader {
	r := &Reader{sources: sources, prices: prices}
	r.ofFiles = sync.OnceValue(func() *View { return r.fromScratch(sources.Files.Records(), prices) })
	return r
}

// Read runs the work on the sources as they are at one moment.
func (r *Reader) Read(ctx context.Context, work func(*View) error) error {
	switch databases := r.sources.Databases; len(databases) {
	case 0:
		view := *r.ofFiles()
		view.ctx = ctx
		return cmp.Or(work(&view), ctx.Err())
	case 1:
		var failure error
		err := databases[0].View(ctx, func(tx *sqlstore.Tx) error {
			if view := r.viewOf(ctx, tx); tx.Err() == nil {
				failure = work(view)
			}
			return tx.Err()
		})
		return cmp.Or(databases[0].Blame(err), failure)
	}
	view, err := r.merge(ctx)
	if err != nil {
		return err
	}
	return cmp.Or(work(view), ctx.Err())
}

func (r *Reader) newView(planned *plan, prices *price.Table) *View {
	slices.SortFunc(planned.Calls, sqlstore.CompareCalls)
	return &View{
		plan: planned, cache: &r.cache, Prices: prices, IsGiven: r.prices != nil,
		Warnings: slices.Concat(r.sources.Files.Warnings(), r.prices.Warnings()),
		doubts:   doubt.RecordDamaged.If(len(r.sources.Files.Gaps) > 0),
	}
}

func (r *Reader) fromScratch(records []*record.Record, prices *price.Table) *View {
	p := pricer{cache: &r.cache, current: prices}
	return r.newView(p.plan(records, false), prices)
}

func unsettled(tx *sqlstore.Tx) []*record.Record { return tx.Pending(math.MaxInt).Records }

func (r *Reader) viewOf(ctx context.Context, tx *sqlstore.Tx) (v *View) {
	records := append(unsettled(tx), r.sources.Files.Records()...)
	if tx.Version == 1 {
		v = r.fromScratch(records, r.prices)
	} else {
		p := r.cache.pricerOf(tx)
		v = r.newView(p.plan(records, false), cmp.Or(r.prices, p.current))
		v.tx, v.Closes = tx, p.closes
		if tx.PricedUntil != sqlstore.Forever || v.Prices.Digest() != tx.Prices {
			p.current, v.repricer = v.Prices, p
		}
	}
	v.ctx, v.State = ctx, tx.State
	if tx.PricedUntil != sqlstore.Forever && tx.ClosedUntil != 0 {
		v.Warnings = append(v.Warnings, "new prices are being applied, so adjustments for closed months may be missing; `agentcontract ledger settle` finishes that")
	}
	return v
}

// merge reduces several databases from their records, since the same request may be in two.
func (r *Reader) merge(ctx context.Context) (*View, error) {
	records := slices.Clip(r.sources.Files.Records())
	var state sqlstore.State
	var warnings []string
	prices, digests := r.prices, map[string]bool{}
	for _, db := range r.sources.Databases {
		err := db.View(ctx, func(tx *sqlstore.Tx) error {
			records = append(records, unsettled(tx)...)
			state.DeletedBefore = max(state.DeletedBefore, tx.DeletedBefore)
			if tx.Version == 1 {
				return tx.Err()
			}
			for t := range tx.Traces(sqlstore.Selection{}) {
				records = append(records, t.Records...)
			}
			if tx.ClosedUntil != 0 {
				warnings = append(warnings, db.Name+" has closed months, which hold only where it is the one database that is read")
			}
			if tx.Prices != "" && r.prices == nil {
				prices, digests[tx.Prices] = r.cache.table(tx, tx.Prices), true
			}
			return tx.Err()
		})
		if err != nil {
			return nil, db.Blame(err)
		}
	}
	if len(digests) > 1 {
		prices, warnings = nil, append(warnings, "the ledgers have different prices, so none is used; add --prices FILE")
	}
	v := r.fromScratch(records, prices)
	state.LostBefore = state.DeletedBefore
	v.ctx, v.State, v.Warnings = ctx, state, append(v.Warnings, warnings...)
	return v, nil
}
