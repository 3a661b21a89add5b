package web

import (
	"bufio"
	"fmt"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/budget"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
)

var budgetGauges = []struct {
	name, help string
	value      func(*budget.Standing) string
}{
	{"agent_budget_limit_usd", "The budget for the current UTC month.", func(s *budget.Standing) string { return s.Limit.String() }},
	{"agent_budget_spent_usd", "What the budget's requests have cost in that month.", func(s *budget.Standing) string { return s.Spent.String() }},
	{"agent_budget_forecast_usd", "What they will cost at the pace of the last week.", func(s *budget.Standing) string { return s.Forecast.String() }},
	{"agent_budget_unpriced_requests", "Those that have no price, and so are not in what was spent.", func(s *budget.Standing) string { return fmt.Sprint(s.UnpricedRequests) }},
	{"agent_budget_doubtful_requests", "Those that are in doubt.", func(s *budget.Standing) string { return fmt.Sprint(s.DoubtfulRequests) }},
}

// maxModelSeries bounds the series of agent_spent_usd, since senders name the models.
const maxModelSeries = 200

var labelValue = strings.NewReplacer(`\`, `\\`, `"`, `\"`, "\n", `\n`)

// metrics writes Prometheus's text format.
func metrics(r *request) error {
	var standings []budget.Standing
	var bill *query.Bill
	err := r.read(func(v *settle.View) (err error) {
		month, q := query.MonthOf(r.Now()), r.query.Grouped(query.Provider, query.Model)
		q.From, q.To, q.Top = query.Timestamp(month), query.Timestamp(month.AddDate(0, 1, 0)), maxModelSeries
		standings = r.standings(v)
		bill, err = finished(q.Bill(v))
		return err
	})
	if err != nil {
		return err
	}
	out := bufio.NewWriter(r.begin("text/plain; version=0.0.4; charset=utf-8", ""))
	describe := func(name, help string) { fmt.Fprintf(out, "# HELP %s %s\n# TYPE %[1]s gauge\n", name, help) }
	for _, gauge := range budgetGauges {
		describe(gauge.name, gauge.help)
		for i := range standings {
			fmt.Fprintf(out, "%s{budget=\"%s\"} %s\n", gauge.name, labelValue.Replace(standings[i].Name), gauge.value(&standings[i]))
		}
	}
	describe("agent_spent_usd", "What all requests have cost in the current UTC month.")
	fmt.Fprintf(out, "agent_spent_usd %s\n", bill.Total.Dollars())
	describe("agent_model_spent_usd", "What those to each of the costliest models have cost.")
	for _, row := range bill.Rows {
		fmt.Fprintf(out, "agent_model_spent_usd{provider=\"%s\",model=\"%s\"} %s\n", labelValue.Replace(row.By.Values[0]), labelValue.Replace(row.By.Values[1]), row.Dollars())
	}
	return out.Flush()
}
