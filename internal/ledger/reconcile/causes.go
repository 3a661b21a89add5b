package reconcile

import (
	"cmp"
	"fmt"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
)

// explain gives each row its likely cause.
func (c *comparison) explain() {
	inLedger, inReport := map[place]bool{}, map[place]bool{}
	for key, row := range c.rows {
		key.day = 0
		inLedger[key.place] = inLedger[key.place] || row.Ledger.Sign() != 0 || c.ours[row.at] != nil
		inReport[key.place] = inReport[key.place] || row.Report.Sign() != 0
	}
	for _, row := range c.Rows {
		model, own := place{0, row.Provider, row.Model}, cmp.Or(c.ours[row.at], &ours{})
		switch {
		case !inLedger[model] && row.Model == "":
			row.Cause = "charges that the report gives no model, such as tools or storage, or a provider that we never saw"
		case !inLedger[model]:
			row.Cause = "a model that we never saw: its callers are not traced, or name it otherwise"
		case !inReport[model]:
			row.Cause = "a model that the report does not have: it may be billed to another account"
		case c.cancels(row, 1):
			row.Cause = "the next day cancels it: requests around midnight, or a batch"
		case c.cancels(row, -1):
			row.Cause = "the day before cancels it: requests around midnight, or a batch"
		case row.Unit == Cost && own.unpriced > 0:
			row.Cause = fmt.Sprintf("unpriced requests of that day and model: %d", own.unpriced)
		case own.doubts != 0:
			row.Cause = "doubtful requests of that day and model: " + own.doubts.String()
		case row.Unit == Cost && c.tokensAgree(row):
			row.Cause = "equal tokens at another rate: compare bill --by unit with your contract"
		default:
			row.Cause = c.causeBySign(row)
		}
	}
}

// cancels reports whether a neighbouring day's gap takes back nine tenths of the row's.
func (c *comparison) cancels(row *Row, days int64) bool {
	at := row.at
	at.day += days
	other := c.rows[cell{at, row.Unit}]
	return other != nil && row.Gap.Add(other.Gap).Abs().Cmp(row.Gap.Abs().Per(10)) <= 0
}

// tokensAgree reports whether the model's tokens were compared for that day, and have no gap.
func (c *comparison) tokensAgree(row *Row) (agree bool) {
	family := familyOf(row.Model)
	for _, other := range c.tokenRows()[place{row.at.day, row.Provider, family}] {
		if other.Gap.Sign() != 0 {
			return false
		}
		agree = true
	}
	return agree
}

// tokenRows goes by family, since a cost report and a usage report may name a model differently.
func (c *comparison) tokenRows() map[place][]*Row {
	if c.byFamily == nil {
		c.byFamily = map[place][]*Row{}
		for key, row := range c.rows {
			if key.unit != Cost && key.unit != Requests {
				key.model = familyOf(key.model)
				c.byFamily[key.place] = append(c.byFamily[key.place], row)
			}
		}
	}
	return c.byFamily
}

func familyOf(model string) string { return provider.Family(strings.ReplaceAll(model, " ", "-")) }

func (c *comparison) causeBySign(row *Row) string {
	requests := c.rows[cell{row.at, Requests}]
	switch {
	case row.Unit == Cost && row.Ledger.Sign() != 0 && len(c.tokenRows()[place{row.at.day, row.Provider, familyOf(row.Model)}]) == 0:
		return "other tokens or another rate: add the usage report to tell which"
	case requests != nil && requests.Gap.Sign() == 0:
		return "as many requests, with other counts: agentcontract explain shows what is read of a span"
	case row.Gap.Sign() > 0:
		return "requests that we never saw: callers that are not traced, retries inside a client, or sampling"
	}
	return "requests that the report lacks: another account or key, a cache that answered them, or one request recorded twice"
}
