package budget

import (
	"slices"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
)

// Standing is a budget in the current month. Its JSON names are API.
type Standing struct {
	Name  string            `json:"name"`
	Where map[string]string `json:"where"`
	Limit price.Amount      `json:"limit_usd"`
	Spent price.Amount      `json:"spent_usd"`
	// Forecast is what the month will come to if the rest of it goes like the last week.
	Forecast         price.Amount `json:"forecast_usd"`
	UnpricedRequests int64        `json:"unpriced_requests"`
	DoubtfulRequests int64        `json:"doubtful_requests"`
	query.Caveats    `json:",inline"`
}

const (
	// paceDays is a whole week, so that a weekend weighs as much as it will.
	paceDays = 7
	// newDays is how long before that week a budget must have had no use, to count as new.
	newDays = 35
)

// Keys returns those that the budgets' conditions have.
func Keys(budgets []Budget) (keys []string) {
	for _, b := range budgets {
		for _, condition := range b.Where {
			if !slices.Contains(keys, condition.Key) {
				keys = append(keys, condition.Key)
			}
		}
	}
	return keys
}

// Standings works out where each budget stands that lies within a scope.
func Standings(budgets []Budget, scope []facts.Attribute, v *settle.View, now time.Time) (standings []Standing) {
	budgets = slices.DeleteFunc(slices.Clone(budgets), func(b Budget) bool { return !b.isWithin(scope) })
	if len(budgets) == 0 {
		return nil
	}
	start, today := query.MonthOf(now), now.UTC().Truncate(24*time.Hour)
	end := start.AddDate(0, 1, 0)
	month := (&query.Query{From: query.Timestamp(start), To: query.Timestamp(end), Scope: scope, By: Keys(budgets)}).Gather(v, nil)
	weekAgo := today.AddDate(0, 0, -paceDays)
	earlier := (&query.Query{From: query.Timestamp(weekAgo.AddDate(0, 0, -newDays)), To: query.Timestamp(weekAgo), Scope: scope, By: Keys(budgets)}).Gather(v, nil)
	week := (&query.Query{
		From: query.Timestamp(weekAgo), To: query.Timestamp(today.AddDate(0, 0, 1)), Scope: scope, By: append(Keys(budgets), query.Day),
	}).Gather(v, nil)
	for _, b := range budgets {
		bill := month.Bill(b.Where)
		s := Standing{
			Name: b.Name, Where: map[string]string{}, Limit: b.Limit, Spent: bill.Total.Dollars(),
			UnpricedRequests: bill.Total.UnpricedRequests, DoubtfulRequests: bill.Total.DoubtfulRequests, Caveats: bill.Caveats,
		}
		for _, condition := range b.Where {
			s.Where[condition.Key] = condition.Value
		}
		if bill.Total == (query.Totals{}) {
			s.Warnings = append(slices.Clip(s.Warnings), "no request of this month meets the budget's conditions")
		}
		recent, began := week.Bill(b.Where, query.Day), weekAgo
		if len(recent.Rows) > 0 && earlier.Bill(b.Where).Total == (query.Totals{}) {
			// The days before a new budget's first use say nothing of its pace.
			began, _ = time.Parse(time.DateOnly, recent.Rows[0].By.Values[0]) // The query wrote it.
		}
		s.Forecast = s.Spent.Add(forecast(recent, began, now, end))
		standings = append(standings, s)
	}
	return standings
}

// forecast gives the time until the end the pace of the recent use, which is taken to have lasted a day at least.
func forecast(recent *query.Bill, began, now, end time.Time) price.Amount {
	spent := recent.Total.Dollars()
	if recent.Adjustments != nil {
		spent = spent.Sub(recent.Adjustments.Dollars())
	}
	elapsed := max(now.Sub(began), 24*time.Hour)
	return spent.Mul(price.NewAmount(int64(end.Sub(now)/time.Second), 0)).Per(int64(elapsed / time.Second)).Round(max(2, spent.Places()))
}
