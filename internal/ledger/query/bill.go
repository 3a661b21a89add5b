package query

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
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
	period   Period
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
	// Top is how many rows are listed, the costliest. Zero is all.
	Top int

	total    Totals
	rows     map[string]*Row
	unpriced map[Unpriced]int
	values   []string
	// valued says which keys some request has a value for.
	valued    []bool
	otherRows int
	timeless  int
	// lacking has the key that the price of a model lacks.
	lacking map[string]string
}

// Read adds the source's requests that are in the period.
func (b *Builder) Read(ctx context.Context, source reduce.Source) error {
	b.rows, b.unpriced, b.valued = map[string]*Row{}, map[Unpriced]int{}, make([]bool, len(b.By))
	b.lacking = map[string]string{}
	if b.Top == 0 || !slices.Contains(b.By, keyTrace) {
		return reduce.Requests(ctx, source, b.add)
	}
	// There are as many rows as traces, but those of a trace that has passed are final.
	var trace pcommon.TraceID
	return reduce.RequestsByTrace(ctx, source, func(r *reduce.Request) error {
		if r.TraceID != trace && len(b.rows)/2 > b.Top {
			b.trim()
		}
		trace = r.TraceID
		return b.add(r)
	})
}

// separator is in no value, since they are valid UTF-8.
const separator = "\xff"

func (b *Builder) add(r *reduce.Request) error {
	if !b.Period.Includes(r.Time) {
		if !record.IsRealTime(r.Time) {
			b.timeless++
		}
		return nil
	}
	cost := b.quote(r)
	if b.total.add(r, cost); len(b.By) == 0 {
		return nil
	}
	b.values = b.values[:0]
	for i, key := range b.By {
		b.values = append(b.values, strings.ToValidUTF8(valueOfRequest(r, key), ""))
		b.valued[i] = b.valued[i] || b.values[i] != ""
	}
	values := strings.Join(b.values, separator)
	if b.rows[values] == nil {
		values = strings.Clone(values) // It may be part of a larger text.
		b.rows[values] = &Row{values: values}
	}
	b.rows[values].add(r, cost)
	return nil
}

func valueOfRequest(r *reduce.Request, key string) string {
	switch key {
	case keyProvider:
		return r.Provider
	case keyModel:
		return r.Model
	}
	return valueOf(&r.Origin, key)
}

// quote returns nil for a request that has no price.
func (b *Builder) quote(r *reduce.Request) *price.Amount {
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
	if quote.Lacks != "" {
		b.lacking[r.Model] = quote.Lacks
	}
	// The requests that a sum stands for may each have been below the tier.
	r.Doubtful = r.Doubtful || r.IsSum && quote.Tiered
	return &quote.Cost
}

var errNoCounts = errors.New("nothing records its tokens")

func (t *Totals) add(r *reduce.Request, cost *price.Amount) {
	t.Requests++
	t.InputTokens += r.Tokens[usage.Input]
	t.OutputTokens += r.Tokens[usage.Output]
	t.CacheReadTokens += r.Tokens[usage.CacheRead]
	t.CacheWriteTokens += r.Tokens[usage.CacheWrite]
	t.ReasoningTokens += r.Tokens[usage.Reasoning]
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

// trim forgets the rows that Top leaves out, and returns the rest, the costliest first.
func (b *Builder) trim() []*Row {
	rows := slices.AppendSeq([]*Row{}, maps.Values(b.rows))
	slices.SortFunc(rows, func(x, y *Row) int {
		return cmp.Or(y.amount.Cmp(x.amount), cmp.Compare(y.InputTokens+y.OutputTokens, x.InputTokens+x.OutputTokens), cmp.Compare(x.values, y.values))
	})
	if b.Top == 0 || b.Top >= len(rows) {
		return rows
	}
	for _, row := range rows[b.Top:] {
		delete(b.rows, row.values)
		b.otherRows++
	}
	return rows[:b.Top]
}

// Finish returns the bill.
func (b *Builder) Finish() *Bill {
	rows := b.trim()
	bill := &Bill{Total: b.total, Rows: rows, OtherRows: b.otherRows, Unpriced: []Unpriced{}, by: b.By, period: b.Period, isPriced: b.Prices != nil}
	bill.Total.finish()
	for _, row := range bill.Rows {
		row.By = map[string]string{}
		for i, value := range strings.Split(row.values, separator) {
			row.By[b.By[i]] = value
		}
		row.finish()
	}
	if b.Top == 0 && len(b.By) > 0 && (b.By[0] == keyDay || b.By[0] == keyMonth) {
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

// Timeless returns how many requests the period leaves out because they have no real time.
func (b *Builder) Timeless() int { return b.timeless }

// PriceWarnings name the models whose input or output was free for want of a price.
func (b *Builder) PriceWarnings() (warnings []string) {
	for _, model := range slices.Sorted(maps.Keys(b.lacking)) {
		warnings = append(warnings, fmt.Sprintf("the price of model %q has no %s, so those tokens cost nothing; if that is meant, set it to 0", model, b.lacking[model]))
	}
	return warnings
}

// KeysWithoutValue returns the keys for which no request has a value.
func (b *Builder) KeysWithoutValue() (keys []string) {
	for i, key := range b.By {
		if !b.valued[i] && len(b.rows) > 0 {
			keys = append(keys, key)
		}
	}
	return keys
}
