package settle

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"github.com/go-json-experiment/json"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// cache has what outlasts a transaction. It is safe for concurrent use.
type cache struct {
	classes
	tables sync.Map // A digest's *price.Table.
}

// table returns the prices that a ledger has stored under a digest, or nil for none.
func (c *cache) table(tx *sqlstore.Tx, digest string) *price.Table {
	if digest == "" {
		return nil
	}
	if known, found := c.tables.Load(digest); found {
		return known.(*price.Table)
	}
	var table *price.Table
	files, err := priceFiles(tx, digest)
	if err == nil {
		table, err = price.New(files)
	}
	if err != nil {
		tx.Fail(fmt.Errorf("the ledger's prices %.12s cannot be read: %w", digest, err))
		return nil
	}
	c.tables.Store(digest, table)
	return table
}

func priceFiles(tx *sqlstore.Tx, digest string) (files []price.File, err error) {
	err = json.Unmarshal(tx.PriceFiles(digest), &files)
	return files, err
}

// pricer gives requests their rates. Each goroutine needs its own.
type pricer struct {
	*cache
	current *price.Table
	// tx is nil where no ledger is read.
	tx          *sqlstore.Tx
	closes      []sqlstore.Close
	closedUntil pcommon.Timestamp
	groups      map[sqlstore.Group]*sqlstore.Group
}

// pricerOf prices by the ledger's own tables.
func (c *cache) pricerOf(tx *sqlstore.Tx) *pricer {
	return &pricer{cache: c, current: c.table(tx, tx.Prices), tx: tx, closes: tx.Closes(), closedUntil: tx.ClosedUntil}
}

func (p *pricer) group(g sqlstore.Group) *sqlstore.Group {
	if p.groups == nil {
		p.groups = map[sqlstore.Group]*sqlstore.Group{}
	}
	if p.groups[g] == nil {
		p.groups[g] = new(g)
	}
	return p.groups[g]
}

func useOf(a *sqlstore.Amount) price.Use {
	return price.Use{Requests: a.Requests, Usage: a.Usage, Stated: a.Stated}
}

func requestOf(a *sqlstore.Amount, traits *Traits, usedAt pcommon.Timestamp) *price.Request {
	return &price.Request{
		Provider: traits.Provider, Model: a.Group.Model, Terms: traits.Terms, Time: usedAt.AsTime(),
		Use: useOf(a), IsCharge: traits.IsCharge, IsSum: traits.IsSum,
	}
}

// tariff prices the use of a closed month by that month's table, unless it has no price for it.
func (p *pricer) tariff(a *sqlstore.Amount, traits *Traits, usedAt pcommon.Timestamp) *price.Tariff {
	if traits.OnlyDoubt {
		return price.NoPrices
	}
	request := requestOf(a, traits, usedAt)
	if i := slices.IndexFunc(p.closes, func(c sqlstore.Close) bool { return usedAt < c.Until }); i >= 0 {
		if kept := p.table(p.tx, p.closes[i].Prices).Tariff(request); kept.IsPriced() {
			return kept
		}
	}
	return p.current.Tariff(request)
}

// classify gives an amount its class, and with that its cost and its provider.
func (p *pricer) classify(a *sqlstore.Amount, traits Traits, tariff *price.Tariff) {
	group := *a.Group
	group.Provider = provider.ID(cmp.Or(tariff.Provider, traits.Provider))
	a.Group, a.Class = p.group(group), p.of(traits, tariff).stored
	if p.tx != nil {
		a.Cost = tariff.Cost(useOf(a)).Float()
	}
}

// price gives the requests of an amount their rates.
func (p *pricer) price(a *sqlstore.Amount, traits Traits, usedAt pcommon.Timestamp) {
	p.classify(a, traits, p.tariff(a, &traits, usedAt))
}

// pricesAlike reports whether a daily total costs what its requests do, each priced alone.
func (p *pricer) pricesAlike(total *sqlstore.Total, traits *Traits) bool {
	least, most := traits.inputBounds()
	return p.current.PricesAlike(requestOf(&total.Amount, traits, startOf(total.Day)), least, most)
}

// priceWhole prices a total whose requests are gone.
func (p *pricer) priceWhole(total *sqlstore.Total, traits Traits) {
	traits.Doubts |= doubt.TierUncertain.If(!p.pricesAlike(total, &traits))
	p.price(&total.Amount, traits, startOf(total.Day))
}

func startOf(day int64) pcommon.Timestamp { return pcommon.Timestamp(day) * sqlstore.DayLength }

// MonthLayout is how a month is written.
const MonthLayout = "2006-01"

func monthOf(t pcommon.Timestamp) string { return t.AsTime().Format(MonthLayout) }
