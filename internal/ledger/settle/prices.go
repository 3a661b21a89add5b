package settle

import (
	"cmp"
	"context"
	"time"

	"github.com/go-json-experiment/json"

	"github.com/go-json-experiment/json/jsontext"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// SetPrices makes the files the ledger's prices. Answers use them at once, and steps then price the stored requests.
func (l *Ledger) SetPrices(ctx context.Context, files []price.File) error {
	encoded, err := json.Marshal(files, jsontext.AllowInvalidUTF8(true))
	if err != nil {
		return err
	}
	digest := price.Digest(files)
	return insist(func() error {
		return l.change(ctx, func(tx *sqlstore.Tx) func(*sqlstore.Tx) {
			if tx.Prices == digest {
				return nil
			}
			return func(tx *sqlstore.Tx) {
				tx.SetPrices(digest, encoded)
				tx.PricedUntil = 0
			}
		})
	})
}

// priceAgain prices the next requests by the ledger's new prices, and after the last the totals that retention has left.
func (l *Ledger) priceAgain(ctx context.Context, done *Progress) error {
	return l.change(ctx, func(tx *sqlstore.Tx) func(*sqlstore.Tx) {
		p := l.cache.pricerOf(tx)
		rows, next := tx.ToPrice()
		change := p.priceRows(rows)
		done.Requests, done.More = len(rows), done.More || next != sqlstore.Forever
		if next == sqlstore.Forever && tx.DeletedBefore != 0 {
			change.Totals = p.priceExpired()
		}
		return func(tx *sqlstore.Tx) {
			tx.Apply(change)
			tx.PricedUntil = next
		}
	})
}

func (p *pricer) priceRows(rows []*sqlstore.Request) *sqlstore.Change {
	var revised []int64
	for _, row := range rows {
		if row.Revision > 0 {
			revised = append(revised, row.Trace.ID)
		}
	}
	revisions := map[rowKey][]*sqlstore.Request{}
	for _, row := range p.tx.RequestsOf(revised) {
		key := rowKey{row.Trace.Key, row.ID}
		revisions[key] = append(revisions[key], row)
	}
	change := &sqlstore.Change{}
	for _, row := range rows {
		wanted, traits := *row, p.read(row.Class).Traits
		wanted.Time, traits.UsageMonth = row.UsedAt, ""
		p.price(&wanted.Amount, traits, row.UsedAt)
		if row.Revision > 0 {
			p.restate(change, revisions[rowKey{row.Trace.Key, row.ID}], &wanted)
		} else {
			p.restate(change, []*sqlstore.Request{row}, &wanted)
		}
	}
	return change
}

// priceExpired returns the differences that new prices make to the totals whose requests are gone.
func (p *pricer) priceExpired() (differences []sqlstore.Total) {
	type key struct {
		month  string
		group  sqlstore.Group
		traits Traits
	}
	// What a closed month has without a price, less what adjustments have taken back.
	unpriced := map[key]*sqlstore.Total{}
	for stored := range p.tx.Totals(sqlstore.Selection{}, true) {
		class, total := p.read(stored.Class), *stored
		switch {
		case !class.Expired:
		case startOf(total.Day) >= p.closedUntil && class.UsageMonth == "":
			p.priceWhole(&total, class.Traits)
			differences = append(differences, sqlstore.Total{Day: total.Day, Amount: p.withCost(stored.Negated())}, total)
		case !class.Tariff.IsPriced():
			k := key{cmp.Or(class.UsageMonth, monthOf(startOf(total.Day))), *total.Group, class.Traits}
			k.traits.UsageMonth = ""
			if sum := unpriced[k]; sum != nil {
				sum.Add(&total.Amount, 1)
			} else {
				unpriced[k] = &total
			}
		}
	}
	for k, total := range unpriced {
		month, _ := time.Parse(MonthLayout, k.month) // We wrote it.
		first, last := pcommon.NewTimestampFromTime(month), pcommon.NewTimestampFromTime(month.AddDate(0, 1, -1))
		reversal := total.Negated()
		// Their days are no longer known.
		k.traits.Doubts |= doubt.TierUncertain.If(p.tariff(&total.Amount, &k.traits, first).Text() != p.tariff(&total.Amount, &k.traits, last).Text())
		total.Day = sqlstore.DayOf(first)
		if p.priceWhole(total, k.traits); total.Requests <= 0 || !total.Class.Priced {
			continue
		}
		for _, amount := range [...]sqlstore.Amount{reversal, total.Amount} {
			p.markAdjustment(&amount, k.month)
			differences = append(differences, sqlstore.Total{Day: sqlstore.DayOf(p.closedUntil), Amount: amount})
		}
	}
	return differences
}

// withCost works out the cost of a total, which is read without it.
func (p *pricer) withCost(a sqlstore.Amount) sqlstore.Amount {
	a.Cost = p.read(a.Class).Tariff.Cost(useOf(&a)).Float()
	return a
}

// UnusedPrices names the entries of stored prices that have priced nothing, if this Ledger has priced by them.
func (l *Ledger) UnusedPrices(digest string) []string {
	if table, used := l.cache.tables.Load(digest); used {
		return table.(*price.Table).Unused()
	}
	return nil
}
