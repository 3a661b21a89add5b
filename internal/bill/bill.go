package bill

import (
	"cmp"
	"errors"
	"maps"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/reduction"
)

// Bill is what was spent. Its JSON names are API.
type Bill struct {
	Total Totals `json:"total"`
	Rows  []*Row `json:"rows"`
	// OtherRows counts the rows that --top leaves out. They are in Total.
	OtherRows int `json:"other_rows,omitempty"`
	// Unpriced names what Cost leaves out, if prices were given.
	Unpriced []Unpriced `json:"unpriced"`

	by       []string
	isPriced bool
}

// Totals add up some requests.
type Totals struct {
	Requests int64 `json:"requests"`
	// The last three counts are subsets of the first two.
	InputTokens      int64 `json:"input_tokens"`
	OutputTokens     int64 `json:"output_tokens"`
	CacheReadTokens  int64 `json:"cache_read_tokens"`
	CacheWriteTokens int64 `json:"cache_write_tokens"`
	ReasoningTokens  int64 `json:"reasoning_tokens"`
	// Cost is exact, in US dollars. It is nil if nothing was priced.
	Cost             *string `json:"cost"`
	UnpricedRequests int64   `json:"unpriced_requests"`
	DoubtfulRequests int64   `json:"doubtful_requests"`

	amount price.Amount
}

// Row is the requests that have the same value for each key.
type Row struct {
	// By has an empty value where the requests have none.
	By map[string]string `json:"by"`
	Totals
	values string
}

// Unpriced is the requests to one model that have no price, for one reason.
type Unpriced struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Reason   string `json:"reason"`
	Requests int    `json:"requests"`
}

// Builder adds up requests.
type Builder struct {
	Period Period
	By     []string
	// Prices may be nil.
	Prices *price.Table

	total    Totals
	rows     map[string]*Row
	unpriced map[Unpriced]int
	values   []string
}

// separator is in no value, since they are valid UTF-8.
const separator = "\xff"

// Add counts a request, if it is in the period.
func (b *Builder) Add(r *reduction.Request) {
	if !b.Period.Includes(r.Time) {
		return
	}
	if b.rows == nil {
		b.rows, b.unpriced = map[string]*Row{}, map[Unpriced]int{}
	}
	cost := b.quote(r)
	if b.total.add(r, cost); len(b.By) == 0 {
		return
	}
	b.values = b.values[:0]
	for _, key := range b.By {
		b.values = append(b.values, strings.ToValidUTF8(valueOfRequest(r, key), ""))
	}
	values := strings.Join(b.values, separator)
	if b.rows[values] == nil {
		values = strings.Clone(values) // It may be part of a larger text.
		b.rows[values] = &Row{values: values}
	}
	b.rows[values].add(r, cost)
}

func valueOfRequest(r *reduction.Request, key string) string {
	switch key {
	case keyProvider:
		return r.Provider
	case keyModel:
		return r.Model
	}
	return valueOf(&r.Origin, key)
}

// quote returns nil for a request that has no price.
func (b *Builder) quote(r *reduction.Request) *price.Amount {
	if b.Prices == nil {
		return nil
	}
	quote, err := b.Prices.Quote(price.Request{Provider: r.Provider, Model: r.Model, Time: r.Time.AsTime(), Tokens: r.Tokens})
	if err == nil && !r.Tokens.Any() {
		err = errNoCounts
	}
	if err != nil {
		b.unpriced[Unpriced{Provider: r.Provider, Model: r.Model, Reason: err.Error()}]++
		return nil
	}
	// The requests that a sum stands for may each have been below the tier.
	r.Doubtful = r.Doubtful || r.IsSum && quote.Tiered
	return &quote.Cost
}

var errNoCounts = errors.New("nothing records its tokens")

func (t *Totals) add(r *reduction.Request, cost *price.Amount) {
	t.Requests++
	t.InputTokens += r.Tokens[facts.Input]
	t.OutputTokens += r.Tokens[facts.Output]
	t.CacheReadTokens += r.Tokens[facts.CacheRead]
	t.CacheWriteTokens += r.Tokens[facts.CacheWrite]
	t.ReasoningTokens += r.Tokens[facts.Reasoning]
	if cost == nil {
		t.UnpricedRequests++
	} else {
		t.amount = t.amount.Add(*cost)
	}
	if r.Doubtful {
		t.DoubtfulRequests++
	}
}

func (t *Totals) finish() {
	if t.UnpricedRequests < t.Requests {
		t.Cost = new(t.amount.String())
	}
}

// Finish returns the bill, with only its costliest rows unless top is 0.
func (b *Builder) Finish(top int) *Bill {
	bill := &Bill{Total: b.total, Rows: slices.AppendSeq([]*Row{}, maps.Values(b.rows)), Unpriced: []Unpriced{}, by: b.By, isPriced: b.Prices != nil}
	bill.Total.finish()
	slices.SortFunc(bill.Rows, func(x, y *Row) int {
		return cmp.Or(y.amount.Cmp(x.amount), cmp.Compare(y.InputTokens+y.OutputTokens, x.InputTokens+x.OutputTokens), cmp.Compare(x.values, y.values))
	})
	if top > 0 && top < len(bill.Rows) {
		bill.Rows, bill.OtherRows = bill.Rows[:top], len(bill.Rows)-top
	}
	for _, row := range bill.Rows {
		row.By = map[string]string{}
		for i, value := range strings.Split(row.values, separator) {
			row.By[b.By[i]] = value
		}
		row.finish()
	}
	if top == 0 && len(b.By) > 0 && (b.By[0] == keyDay || b.By[0] == keyMonth) {
		slices.SortStableFunc(bill.Rows, func(x, y *Row) int { return cmp.Compare(x.By[b.By[0]], y.By[b.By[0]]) })
	}
	for model, requests := range b.unpriced {
		model.Requests = requests
		bill.Unpriced = append(bill.Unpriced, model)
	}
	slices.SortFunc(bill.Unpriced, func(x, y Unpriced) int {
		return cmp.Or(cmp.Compare(y.Requests, x.Requests), cmp.Compare(x.Provider, y.Provider), cmp.Compare(x.Model, y.Model), cmp.Compare(x.Reason, y.Reason))
	})
	return bill
}

// KeysWithoutValue returns the keys for which no request has a value.
func (b *Builder) KeysWithoutValue() (keys []string) {
	found := make([]bool, len(b.By))
	for values := range b.rows {
		for i, value := range strings.Split(values, separator) {
			found[i] = found[i] || value != ""
		}
	}
	for i, key := range b.By {
		if !found[i] && len(b.rows) > 0 {
			keys = append(keys, key)
		}
	}
	return keys
}
