package reconcile

import (
	"errors"
	"fmt"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// ours is what the ledger has of one model's day, beside its figures.
type ours struct {
	unpriced int64
	doubts   doubt.Set
}

// share is the ledger's requests of one class that one report covers, in one place.
type share struct {
	place
	class    *settle.Class
	coverage *coverage
}

// readLedger adds up what the reports cover. A request whose id a report has goes under that line's day and model.
func (c *comparison) readLedger(q query.Query, v *settle.View) error {
	eachRequest := c.setPeriod(&q)
	shares, counted := map[share]*price.Use{}, map[string]int64{}
	var withoutID int64
	for e := range q.Used(v, eachRequest) {
		var id string
		if e.Request != nil {
			id = e.Request.ResponseID
		}
		at, isMatched := c.requests[id]
		if !isMatched {
			at = &place{sqlstore.DayOf(e.Time), e.Group.Provider, e.Group.Model}
		}
		for _, covered := range c.coverage {
			if isMatched && !covered.hasIDs || !covered.concerns(at, e, isMatched) {
				continue
			}
			key := share{*at, e.Class, covered}
			if shares[key] == nil {
				shares[key] = &price.Use{}
			}
			shares[key].Add(e.Use, 1)
			switch {
			case !covered.hasIDs || e.Class.OnlyDoubt:
			case id == "":
				withoutID += e.Requests
			default:
				counted[id] += e.Requests
			}
		}
	}
	c.listIDs(counted, withoutID)
	c.addShares(shares, &q, v)
	return c.checkPrices()
}

// setPeriod reports whether daily totals are too coarse.
func (c *comparison) setPeriod(q *query.Query) (eachRequest bool) {
	q.From, q.To = sqlstore.Forever, 0
	for _, covered := range c.coverage {
		for _, p := range covered.periods {
			q.From, q.To = min(q.From, p.from), max(q.To, p.to)
			eachRequest = eachRequest || p.from%sqlstore.DayLength != 0 || p.to%sqlstore.DayLength != 0
		}
	}
	c.From, c.To = q.From.AsTime(), q.To.AsTime()
	if len(c.requests) == 0 {
		return eachRequest
	}
	// The two clocks may put a request on either side of midnight.
	const margin = pcommon.Timestamp(time.Hour)
	q.From, q.To = q.From-margin, q.To+margin
	return true
}

func (c *coverage) concerns(at *place, e *settle.Entry, isMatched bool) bool {
	// What a damaged record had is unknown, so it bears on every provider.
	isOwn := c.providers[at.provider] || e.Class.OnlyDoubt || c.provider == "" && at.provider == provider.LiteLLM
	return isOwn && (isMatched || c.includes(e.Time)) && (c.covers == nil || c.covers(at.model))
}

func (c *comparison) listIDs(counted map[string]int64, withoutID int64) {
	for id := range c.requests {
		if counted[id] <= 0 {
			c.OnlyInReport = append(c.OnlyInReport, id)
		}
	}
	for id, count := range counted {
		if count > 0 && c.requests[id] == nil {
			c.OnlyInLedger = append(c.OnlyInLedger, id)
		}
	}
	slices.Sort(c.OnlyInReport)
	slices.Sort(c.OnlyInLedger)
	if withoutID > 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("requests in the ledger with no response id, which may be among those only in the report: %d", withoutID))
	}
}

func (c *comparison) addShares(shares map[share]*price.Use, q *query.Query, v *settle.View) {
	names, doubts := c.modelNames(), query.DoubtCounts{}
	// A request that a usage report and a cost report both cover is one doubt.
	counted := map[share]bool{}
	c.hasPrices = v.Prices != nil
	for key, use := range shares {
		tariff, original := key.class.Tariff, share{place: key.place, class: key.class}
		if !counted[original] {
			doubts.Add(key.class.AllDoubts(), use.Requests)
		}
		if counted[original] = true; key.class.OnlyDoubt {
			continue
		}
		c.hasPrices = c.hasPrices || tariff.IsPriced()
		at := key.place
		at.model = names[key.coverage].match(at.provider, at.model)
		for unit := range key.coverage.units {
			c.ledger[cell{at, unit}] = c.ledger[cell{at, unit}].Add(figureOf(unit, use, tariff))
		}
		if c.ours[at] == nil {
			c.ours[at] = &ours{}
		}
		if all := key.class.AllDoubts(); all != 0 && use.Requests > 0 {
			c.ours[at].doubts |= all
		}
		if !tariff.IsPriced() && key.coverage.units[Cost] {
			c.ours[at].unpriced += use.Requests
		}
	}
	c.Doubts = doubts.Reasons(v.BillDoubts(q.Selection()))
	c.Warnings = slices.Concat(v.Warnings, q.UnknownKeys(v), c.Warnings)
}

func figureOf(name string, use *price.Use, tariff *price.Tariff) price.Amount {
	switch name {
	case Cost:
		return tariff.Cost(*use)
	case Requests:
		return price.NewAmount(use.Requests, 0)
	}
	return price.NewAmount(use.Count(usage.Must(name)), 0)
}

func (c *comparison) checkPrices() error {
	var hasCost, hasOthers bool
	for _, covered := range c.coverage {
		hasCost, hasOthers = hasCost || covered.units[Cost], hasOthers || covered.units[input]
	}
	switch {
	case c.hasPrices || !hasCost:
	case hasOthers:
		c.Warnings = append(c.Warnings, "there are no prices, so cost is not compared; add --prices FILE")
	default:
		return errors.New("the report has only costs, and there are no prices; add --prices FILE")
	}
	return nil
}

// modelNames has the models that one report names, by provider.
type modelNames map[string][]string

func (c *comparison) modelNames() map[*coverage]modelNames {
	all := map[*coverage]modelNames{}
	for _, covered := range c.coverage {
		names := modelNames{}
		for key := range c.figures {
			if covered.units[key.unit] && covered.providers[key.provider] && !slices.Contains(names[key.provider], key.model) {
				names[key.provider] = append(names[key.provider], key.model)
			}
		}
		all[covered] = names
	}
	return all
}

// match returns the report's name for one of our models: with another date, or as a console shows it. It is empty if the report names none.
func (m modelNames) match(providerID, model string) string {
	names := m[providerID]
	if slices.Equal(names, []string{""}) {
		return ""
	}
	family := familyOf(model)
	alike := slices.DeleteFunc(slices.Clone(names), func(name string) bool { return familyOf(name) != family })
	if len(alike) == 1 {
		return alike[0]
	}
	return model
}
