package query

import (
	"cmp"
	"strconv"

	"github.com/go-json-experiment/json/jsontext"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
)

// Totals add up some requests. Their JSON names are API.
type Totals struct {
	Requests int64 `json:"requests"`
	// The last three counts are parts of the first two.
	InputTokens      int64 `json:"input_tokens"`
	OutputTokens     int64 `json:"output_tokens"`
	CacheReadTokens  int64 `json:"cache_read_tokens"`
	CacheWriteTokens int64 `json:"cache_write_tokens"`
	ReasoningTokens  int64 `json:"reasoning_tokens"`
	Units            Units `json:"units"`
	// Cost is exact, in US dollars. It is nil if nothing was priced.
	Cost             *price.Amount `json:"cost"`
	UnpricedRequests int64         `json:"unpriced_requests"`
	DoubtfulRequests int64         `json:"doubtful_requests"`

	// Doubts has the reasons of the doubtful requests.
	Doubts doubt.Set `json:"-"`
}

// Units has the count of every unit.
type Units struct{ usage.Usage }

// MarshalJSONTo writes an object with those that are not zero.
func (u Units) MarshalJSONTo(encoder *jsontext.Encoder) error {
	object := []byte{'{'}
	for unit, count := range u.Counts() {
		if count == 0 {
			continue
		}
		if len(object) > 1 {
			object = append(object, ',')
		}
		object = append(strconv.AppendQuote(object, usage.Unit(unit).String()), ':')
		object = append(object, usage.Unit(unit).Format(count)...)
	}
	return encoder.WriteValue(append(object, '}'))
}

// Dollars returns the cost, or 0.
func (t *Totals) Dollars() price.Amount {
	if t.Cost == nil {
		return price.Amount{}
	}
	return *t.Cost
}

func (t *Totals) add(p *part) {
	if p.class.AllDoubts() != 0 {
		t.DoubtfulRequests += p.Requests
		t.Doubts |= p.class.AllDoubts().If(p.Requests > 0)
	}
	if p.class.OnlyDoubt {
		return
	}
	t.Requests += p.Requests
	t.Units.Add(p.Usage, 1)
	tokens := &t.Units.Tokens
	t.InputTokens, t.OutputTokens = tokens[usage.Input], tokens[usage.Output]
	t.CacheReadTokens, t.CacheWriteTokens, t.ReasoningTokens = tokens[usage.CacheRead], tokens[usage.CacheWrite], tokens[usage.Reasoning]
	if p.class.Tariff.IsPriced() {
		t.Cost = new(t.Dollars().Add(p.cost))
	} else {
		t.UnpricedRequests += p.Requests
	}
}

// isZero reports whether all that was added has been taken back.
func (t *Totals) isZero() bool {
	return t.Requests == 0 && !t.Units.Any() && t.Dollars().Sign() == 0 && t.UnpricedRequests == 0 && t.DoubtfulRequests == 0
}

// compareSpend puts the costliest first, and then those with most tokens.
func compareSpend(a, b *Totals) int {
	return cmp.Or(b.Dollars().Cmp(a.Dollars()), cmp.Compare(b.InputTokens+b.OutputTokens, a.InputTokens+a.OutputTokens))
}
