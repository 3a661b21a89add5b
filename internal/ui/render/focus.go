package render

import (
	"cmp"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

// FocusQuery returns the query whose bill Focus takes. Its own keys only say which dimensions to read from trace files.
func FocusQuery(q *query.Query) (*query.Query, error) {
	if q.From == 0 || q.To == 0 || q.Top != 0 {
		return nil, errors.New("--format focus needs --from and --to, and takes no --top")
	}
	return q.Grouped(query.Day, query.UsageMonth, query.Provider, query.Model, query.Tier, query.Service, query.Agent, query.AllDimensions, query.Unit), nil
}

// focusRow is one row of a bill, as FOCUS 1.2 sees it.
type focusRow struct {
	*query.Row
	billed, charged [2]time.Time
	isCorrection    bool
	whole           doubt.Set
}

func constant(value string) func(*focusRow) string { return func(*focusRow) string { return value } }

func valueOf(key string) func(*focusRow) string {
	return func(r *focusRow) string { return display.Cell(r.By.Get(key)) }
}

func (r *focusRow) cost() string { return r.Dollars().Padded(2) }

func (r *focusRow) provider() string {
	return display.Cell(cmp.Or(r.By.Get(query.Provider), "unknown"))
}

// tags stays valid JSON. A spreadsheet may begin a new cell at a semicolon, so that is escaped.
func (r *focusRow) tags() string {
	return strings.ReplaceAll(r.By.Get(query.AllDimensions), ";", `\u003b`)
}

func (r *focusRow) rate() string {
	if r.Rate == nil {
		return ""
	}
	return r.Rate.Padded(2)
}

func (r *focusRow) unit() string {
	name := r.Quantity.Unit.String()
	if r.Quantity.Unit.IsToken() {
		return "Tokens"
	}
	noun := name[strings.LastIndexByte(name, '_')+1:]
	return strings.ToUpper(noun[:1]) + noun[1:]
}

var focusColumns = []struct {
	name  string
	value func(*focusRow) string
}{
	{"BilledCost", (*focusRow).cost},
	{"EffectiveCost", (*focusRow).cost},
	{"ListCost", (*focusRow).cost},
	{"ContractedCost", (*focusRow).cost},
	{"BillingCurrency", constant("USD")},
	{"BillingAccountId", constant("agent_ledger")},
	{"BillingAccountName", constant("Agent ledger")},
	{"BillingPeriodStart", func(r *focusRow) string { return r.billed[0].Format(time.RFC3339) }},
	{"BillingPeriodEnd", func(r *focusRow) string { return r.billed[1].Format(time.RFC3339) }},
	{"ChargePeriodStart", func(r *focusRow) string { return r.charged[0].Format(time.RFC3339) }},
	{"ChargePeriodEnd", func(r *focusRow) string { return r.charged[1].Format(time.RFC3339) }},
	{"ChargeCategory", constant("Usage")},
	{"ChargeClass", func(r *focusRow) string { return map[bool]string{true: "Correction"}[r.isCorrection] }},
	{"ChargeDescription", func(r *focusRow) string { return display.Cell(r.By.Get(query.Model) + " " + r.By.Get(query.Unit)) }},
	{"ChargeFrequency", constant("Usage-Based")},
	{"ProviderName", (*focusRow).provider},
	{"PublisherName", (*focusRow).provider},
	{"InvoiceIssuerName", (*focusRow).provider},
	{"InvoiceId", constant("")},
	{"ServiceCategory", constant("AI and Machine Learning")},
	{"ServiceSubcategory", constant("Generative AI")},
	{"ServiceName", func(r *focusRow) string { return display.Cell(cmp.Or(r.By.Get(query.Model), "unknown")) }},
	{"PricingQuantity", func(r *focusRow) string {
		return price.NewAmount(r.Quantity.Count, 0).Per(r.Per * r.Quantity.Unit.Scale()).Padded(1)
	}},
	{"PricingUnit", func(r *focusRow) string { return strings.TrimPrefix(fmt.Sprint(r.Per, " ", r.unit()), "1 ") }},
	{"Tags", (*focusRow).tags},
	{"x_Unit", valueOf(query.Unit)},
	{"x_UnitPrice", (*focusRow).rate},
	{"x_Tier", valueOf(query.Tier)},
	{"x_Service", valueOf(query.Service)},
	{"x_Agent", valueOf(query.Agent)},
	{"x_Doubts", func(r *focusRow) string { return reasons(r.Doubts, r.whole) }},
}

// CheckFocus refuses a bill with an unpriced request, which has no faithful row.
func CheckFocus(b *query.Bill) error {
	if !slices.ContainsFunc(b.Rows, func(row *query.Row) bool { return row.UnpricedRequests > 0 }) {
		return nil
	}
	const why = "FOCUS needs a cost in every row, and some requests have no price; add it with --prices or ledger prices."
	return errors.New(strings.Join(slices.Insert(Unpriced(b.Unpriced), 0, why), "\n"))
}

// Focus writes the bill of a FocusQuery as FOCUS 1.2 CSV.
func Focus(w io.Writer, b *query.Bill) error {
	if err := CheckFocus(b); err != nil {
		return err
	}
	out, line := csv.NewWriter(w), make([]string, len(focusColumns))
	for i, column := range focusColumns {
		line[i] = column.name
	}
	_ = out.Write(line) // Error has the first failure.
	for _, row := range b.Rows {
		// What is taken back of a request that had no price was never charged.
		if row.Cost == nil || row.Quantity.Count == 0 && row.Cost.Sign() == 0 {
			continue
		}
		r := newFocusRow(row, b.Whole)
		for i, column := range focusColumns {
			line[i] = column.value(r)
		}
		_ = out.Write(line)
	}
	out.Flush()
	return out.Error()
}

// newFocusRow puts a correction in the month that bills it, under the period of the month that it corrects.
func newFocusRow(row *query.Row, whole doubt.Set) *focusRow {
	day, _ := time.Parse(time.DateOnly, row.By.Get(query.Day)) // The query wrote both.
	used, _ := time.Parse(settle.MonthLayout, row.By.Get(query.UsageMonth))
	month := query.MonthOf(day)
	r := &focusRow{Row: row, billed: [2]time.Time{month, month.AddDate(0, 1, 0)}, charged: [2]time.Time{day, day.AddDate(0, 0, 1)}, whole: whole}
	if r.isCorrection = !used.Equal(month); r.isCorrection {
		r.charged = [2]time.Time{used, used.AddDate(0, 1, 0)}
	}
	return r
}
