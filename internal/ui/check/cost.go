package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

// Costs add up the prices of some requests. A report has them only if it was given prices.
type Costs struct {
	// Cost is exact, in US dollars. It is nil if nothing was priced.
	Cost *string `json:"cost"`
	// UnpricedRequests counts those that Cost leaves out.
	UnpricedRequests int `json:"unpriced_requests"`
	// CostUncertain counts the totals, such as an agent's, that reached a tier which their requests may not have.
	CostUncertain int `json:"cost_uncertain"`

	amount price.Amount
}

// Unpriced is the requests to one model that have no price, for one reason.
type Unpriced struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Reason   string `json:"reason"`
	Requests int    `json:"requests"`
}

// quoted is a span that bills, and its price or why it has none.
type quoted struct {
	node *model.Node
	price.Quote
	err error
}

func quoteAll(prices *price.Table, t *model.Trace) (quotes []quoted) {
	for _, n := range t.Nodes {
		if n.Bill.Any() {
			to := n.Attribution()
			quote, err := prices.Quote(price.Request{Provider: to.Provider, Model: to.Model, Time: n.Start.AsTime(), Tokens: n.Bill})
			quotes = append(quotes, quoted{n, quote, err})
		}
	}
	return quotes
}

func (c *Costs) addQuote(q quoted) {
	if q.err != nil {
		c.UnpricedRequests++
		return
	}
	c.amount = c.amount.Add(q.Cost)
	c.Cost = new(c.amount.String())
	if q.Tiered && q.node.Role != facts.Model {
		c.CostUncertain++
	}
}

// unpricedModels counts requests by an Unpriced that has none.
type unpricedModels map[Unpriced]int

func (u unpricedModels) add(quotes []quoted) {
	for _, q := range quotes {
		if q.err != nil {
			to := q.node.Attribution()
			u[Unpriced{Provider: to.Provider, Model: to.Model, Reason: q.err.Error()}]++
		}
	}
}

// sorted puts the models with most requests first.
func (u unpricedModels) sorted() []Unpriced {
	sorted := slices.AppendSeq([]Unpriced{}, maps.Keys(u))
	for i := range sorted {
		sorted[i].Requests = u[sorted[i]]
	}
	slices.SortFunc(sorted, func(a, b Unpriced) int {
		return cmp.Or(cmp.Compare(b.Requests, a.Requests), cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Model, b.Model), cmp.Compare(a.Reason, b.Reason))
	})
	return sorted
}

func (c *Costs) decimalPlaces() int {
	if c == nil || c.Cost == nil {
		return 0
	}
	_, fraction, _ := strings.Cut(*c.Cost, ".")
	return len(fraction)
}

// dollars is exact, and has at least so many decimal places, so that a column lines up.
func (c *Costs) dollars(places int) string {
	if c.Cost == nil {
		return "-"
	}
	whole, fraction, _ := strings.Cut(*c.Cost, ".")
	return "$" + whole + "." + fraction + strings.Repeat("0", max(0, places-len(fraction)))
}

const centPlaces = 2

func (t *Terminal) cost(r *Report) {
	s := &r.Summary
	t.heading("Cost")
	switch {
	case s.Cost == nil:
		t.line("  Nothing was priced.")
	case s.UsageMissing+s.UsageUncertain+s.RepeatedRequests+len(r.Unread)+s.Verdicts[judge.Undecided] > 0:
		t.line("  %s, which is in doubt as the tokens are", s.dollars(centPlaces))
	default:
		t.line("  %s", s.dollars(centPlaces))
	}
	if s.CostUncertain > 0 {
		t.line("  This may be wrong: %s priced as one long request, for lack of its model calls.", display.Plural(s.CostUncertain, "total"))
	}
	if s.UnpricedRequests > 0 {
		t.line("  Left out, for lack of a price: %s.", display.Plural(s.UnpricedRequests, "request"))
	}
	for _, u := range r.Unpriced[:min(len(r.Unpriced), maxServicesPerRule)] {
		t.line("    provider %s, model %s, %s: %s", nameOr(u.Provider), nameOr(u.Model), display.Plural(u.Requests, "request"), display.Escape(u.Reason))
	}
	if more := len(r.Unpriced) - maxServicesPerRule; more > 0 {
		t.line("    and %s; --format json lists all", display.Plural(more, "more model"))
	}
}
