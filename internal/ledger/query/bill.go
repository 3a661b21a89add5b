package query

import (
	"cmp"
	"fmt"
	"iter"
	"slices"
	"time"

	"github.com/go-json-experiment/json/jsontext"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// Bill is what was spent. Its JSON names are API.
type Bill struct {
	Total Totals `json:"total"`
	Rows  []*Row `json:"rows"`
	// OtherRows counts the rows that Top leaves out. They are in Total.
	OtherRows int `json:"other_rows,omitzero"`
	// Unpriced names what Cost leaves out, if there are prices.
	Unpriced []Unpriced `json:"unpriced"`
	// Prices is the digest of the prices of the open months.
	Prices string          `json:"prices,omitzero"`
	Closed []settle.Closed `json:"closed,omitzero"`
	// Adjustments is the part of Total that is about months which were closed earlier.
	Adjustments *Totals `json:"adjustments,omitzero"`
	Caveats     `json:",inline"`

	Query *Query `json:"-"`
	// Dimensions has the keys of those that some of the requests have.
	Dimensions []string `json:"-"`
	// Unfinished marks a bill that grew too large, and must not be shown.
	Unfinished bool `json:"-"`
}

// HasPrices reports whether a request without a cost is worth a mention.
func (b *Bill) HasPrices() bool { return b.Prices != "" || b.Total.Cost != nil }

// Row is the requests that have the same value for each key.
type Row struct {
	By     Values `json:"by"`
	Totals `json:",inline"`
	// A row of one unit has its line.
	*UnitRow `json:",inline"`
	// A row of one request has that.
	*RequestRow `json:",inline"`

	// First is its earliest request, or daily total.
	First First `json:"-"`
}

// UnitRow is as in Line.
type UnitRow struct {
	Quantity Quantity      `json:"quantity"`
	Rate     *price.Amount `json:"rate"`
	Per      int64         `json:"per"`
	Source   string        `json:"source"`
}

// RequestRow says which request a row is, and how its cost came about.
type RequestRow struct {
	Time       time.Time `json:"time"`
	TraceID    string    `json:"trace_id"`
	SpanID     string    `json:"span_id"`
	ResponseID string    `json:"response_id"`
	Provider   string    `json:"provider"`
	Model      string    `json:"model"`
	Tier       string    `json:"tier"`
	Doubt      string    `json:"doubt"`
	Lines      []*Line   `json:"lines"`
}

// First is when some requests began, and whose the first was.
type First struct {
	Time pcommon.Timestamp
	*sqlstore.Group
	request *sqlstore.Request
}

// Values has a value for each key, which is empty where the requests have none.
type Values struct{ Keys, Values []string }

// Get returns the value of one of the keys.
func (v Values) Get(key string) string { return v.Values[slices.Index(v.Keys, key)] }

// MarshalJSONTo writes an object.
func (v Values) MarshalJSONTo(encoder *jsontext.Encoder) error {
	err := encoder.WriteToken(jsontext.BeginObject)
	for i, key := range v.Keys {
		err = cmp.Or(err, encoder.WriteToken(jsontext.String(key)), encoder.WriteToken(jsontext.String(v.Values[i])))
	}
	return cmp.Or(err, encoder.WriteToken(jsontext.EndObject))
}

// Unpriced is the requests to one model that have no price, for one reason.
type Unpriced struct {
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Reason   string `json:"reason"`
	Requests int64  `json:"requests"`
}

// Bill adds up the requests.
func (q *Query) Bill(v *settle.View) *Bill {
	sel, isExact := q.selection()
	var b *Bill
	if q.Top > 0 && isExact && slices.Equal(q.By, []string{Trace}) {
		b = q.costliestTraces(v, sel)
	} else {
		b = q.Gather(v, nil).whole()
	}
	if q.Top > 0 && len(b.Rows) > q.Top {
		b.Rows, b.OtherRows = b.Rows[:q.Top], b.OtherRows+len(b.Rows)-q.Top
	}
	b.Caveats = b.With(q.billCaveats(v, b))
	return b
}

// costliestTraces takes its total, and the one row of the requests that have no trace, from the daily totals.
func (q *Query) costliestTraces(v *settle.View, sel sqlstore.Selection) *Bill {
	entries, leftOut := v.Costliest(sel, q.Top)
	costliest, all := q.gather(v, entries, nil), q.Grouped().Gather(v, nil)
	costliest.cells = slices.DeleteFunc(costliest.cells, (*cell).hasNoTrace)
	for _, c := range all.cells {
		if c.hasNoTrace() {
			row := *c
			row.values = "\x00"
			costliest.cells = append(costliest.cells, &row)
		}
	}
	b, listed := all.whole(), costliest.whole()
	b.Query, b.Rows, b.OtherRows, b.Unfinished = q, listed.Rows, leftOut, listed.Unfinished
	return b
}

func (c *cell) hasNoTrace() bool { return c.class.Untraced || c.class.Expired }

// entries reads daily totals, unless a key tells requests apart.
func (q *Query) entries(v *settle.View, by []string) iter.Seq[*settle.Entry] {
	keys := q.Grouped(by...).keys()
	if q.Among != nil || slices.Contains(keys, Trace) || slices.Contains(keys, Request) {
		return v.Requests(q.Selection())
	}
	return v.Totals(q.Selection(), slices.Contains(keys, Day))
}

// Used yields what the query selects at the time when it was used, which for an adjustment is not when it is billed.
// Unless each request is wanted, an entry may be a day's total. One with negative numbers takes back another.
func (q *Query) Used(v *settle.View, eachRequest bool) iter.Seq[*settle.Entry] {
	return func(yield func(*settle.Entry) bool) {
		sel, conditions := q.Selection(), q.conditions()
		send := func(e *settle.Entry) bool {
			s := subjectOf(e)
			return !s.meets(conditions) || yield(e)
		}
		entries := q.entries(v, []string{Day})
		if eachRequest {
			entries = v.Requests(sel)
		}
		for e := range entries {
			if e.Class.UsageMonth == "" && !send(e) {
				return
			}
		}
		for _, c := range v.Closes {
			booked := sel
			booked.From, booked.To = c.Until, c.Until+1
			for e := range v.Requests(booked) {
				if e.Class.UsageMonth == "" || e.Request == nil || !sel.Includes(e.Request.UsedAt) {
					continue
				}
				if e.Time = e.Request.UsedAt; !send(e) {
					return
				}
			}
		}
	}
}

// billCaveats are those that come of the question, and of what its period leaves out.
func (q *Query) billCaveats(v *settle.View, b *Bill) (c Caveats) {
	// A key that has selected something, or that some row has, is known.
	doubted := slices.DeleteFunc(q.keys(), func(key string) bool {
		if slices.Contains(q.By, key) {
			return slices.ContainsFunc(b.Rows, func(row *Row) bool { return row.By.Get(key) != "" })
		}
		return b.Total.Requests != 0 && !slices.Contains(q.Where, facts.Attribute{Key: key})
	})
	warnings := q.unknownToRequests(v, doubted)
	if record.IsRealTime(q.From) {
		timeless := Query{To: record.FirstRealTime, Where: q.Where, Scope: q.Scope}
		left := timeless.Gather(v, nil).whole()
		c = damage(left.Caveats)
		if count := left.Total.Requests; count > 0 {
			warnings = append(warnings, fmt.Sprintf("the period leaves out requests that have no time, or one in 1970: %d", count))
		}
	}
	if q.From < v.DeletedBefore && (slices.Contains(q.keys(), Trace) || slices.Contains(q.keys(), Request)) {
		warnings = append(warnings, "retention has left only daily totals of the requests before "+v.DeletedBefore.AsTime().Format(time.RFC3339))
	}
	if v.IsGiven && len(b.Closed) > 0 {
		warnings = append(warnings, "closed months keep the prices that they were closed with")
	}
	if v.IsGiven && len(q.Scope) == 0 && b.Total.Requests > 0 && len(b.Closed) == 0 {
		warnings = append(warnings, v.Prices.Unused()...)
	}
	c.Warnings = warnings
	return c
}

// UnknownKeys warns of the keys that the query names, and that no request of its period has.
func (q *Query) UnknownKeys(v *settle.View) []string { return q.unknownToRequests(v, q.keys()) }

func (q *Query) unknownToRequests(v *settle.View, keys []string) []string {
	return unknownKeyWarnings("request", q.unknownKeys(keys, func(yield func(subject) bool) {
		for e := range q.unconditional().entries(v, nil) {
			if !yield(subjectOf(e)) {
				return
			}
		}
	}))
}
