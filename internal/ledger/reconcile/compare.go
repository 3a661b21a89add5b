package reconcile

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// Answer is the reports beside the ledger. Its JSON names are API.
type Answer struct {
	// Totals has one for each unit, and no day, provider or model.
	Totals []*Total `json:"totals"`
	// Rows are those with a gap: the cost's first, and of each unit the largest first.
	Rows []*Row `json:"rows"`
	// These have response ids, for reports with a line for each request.
	OnlyInReport  []string `json:"only_in_report"`
	OnlyInLedger  []string `json:"only_in_ledger"`
	query.Caveats `json:",inline"`

	// From and To bound what the reports cover.
	From time.Time `json:"from"`
	To   time.Time `json:"to"`
}

// Figures are both sides' of one unit. Gap is the report less the ledger.
type Figures struct {
	Unit   string       `json:"unit"`
	Ledger price.Amount `json:"ledger"`
	Report price.Amount `json:"report"`
	Gap    price.Amount `json:"gap"`
}

// Total is one unit's sum over all that was compared.
type Total struct {
	Figures `json:",inline"`
	IsOver  bool `json:"over_tolerance"`
}

// Row is one unit of one model's day.
type Row struct {
	Day      string `json:"day"`
	Provider string `json:"provider"`
	Model    string `json:"model"`
	Figures  `json:",inline"`
	// Cause is the likely one.
	Cause string `json:"cause"`

	at place
}

// IsOver reports whether any unit's total gap is over the tolerance.
func (a *Answer) IsOver() bool {
	return slices.ContainsFunc(a.Totals, func(t *Total) bool { return t.IsOver })
}

// ParseTolerance reads a percentage, and returns it as a share.
func ParseTolerance(text string) (price.Amount, error) {
	percent, err := price.ParseAmount(strings.TrimSuffix(text, "%"))
	if err != nil || percent.Sign() < 0 || !strings.HasSuffix(text, "%") && percent.Sign() != 0 {
		return percent, fmt.Errorf("%q is no percentage, such as 1%% or 0.5%%", text)
	}
	return percent.Per(100), nil
}

// comparison is an answer in the making.
type comparison struct {
	*Report
	Answer
	// ledger has the ledger's side, under the reports' names of models.
	ledger map[cell]price.Amount
	// ours has more of the ledger's side, to explain a gap by.
	ours map[place]*ours
	// unstated has the report's counts of the splits that our spans do not state.
	unstated  map[string]price.Amount
	rows      map[cell]*Row
	byFamily  map[place][]*Row
	hasPrices bool
}

// Compare takes a query for its conditions. The period is the reports'. It uses the report up.
func (r *Report) Compare(q *query.Query, v *settle.View, tolerance price.Amount) (*Answer, error) {
	c := comparison{Report: r, ledger: map[cell]price.Amount{}, ours: map[place]*ours{}, unstated: map[string]price.Amount{}, rows: map[cell]*Row{}}
	if err := c.readLedger(*q, v); err != nil {
		return nil, err
	}
	c.pairOff()
	totals := map[string]*Total{}
	for _, row := range c.rows {
		if totals[row.Unit] == nil {
			totals[row.Unit] = &Total{Figures: Figures{Unit: row.Unit}}
		}
		t := totals[row.Unit]
		t.Ledger, t.Report, t.Gap = t.Ledger.Add(row.Ledger), t.Report.Add(row.Report), t.Gap.Add(row.Gap)
		t.IsOver = t.Gap.Abs().Cmp(t.Report.Abs().Mul(tolerance)) > 0
		if row.Gap.Sign() != 0 {
			c.Rows = append(c.Rows, row)
		}
	}
	c.explain()
	c.Totals = slices.SortedFunc(maps.Values(totals), func(a, b *Total) int { return rankOf(a.Unit) - rankOf(b.Unit) })
	slices.SortFunc(c.Rows, func(a, b *Row) int {
		return cmp.Or(rankOf(a.Unit)-rankOf(b.Unit), b.Gap.Abs().Cmp(a.Gap.Abs()), cmp.Compare(a.Day, b.Day), cmp.Compare(a.Provider, b.Provider), cmp.Compare(a.Model, b.Model))
	})
	c.warn()
	return &c.Answer, nil
}

func rankOf(unit string) int {
	if known, isUnit := usage.Named(unit); isUnit && unit != Requests {
		return 2 + int(known)
	}
	return slices.Index([]string{Cost, Requests}, unit)
}

// pairOff makes a row of each cell that either side has.
func (c *comparison) pairOff() {
	for key := range c.ledger {
		c.figures[key] = c.figures[key].Add(price.Amount{})
	}
	for key, reported := range c.figures {
		figures := Figures{Unit: key.unit, Ledger: c.ledger[key], Report: reported, Gap: reported.Sub(c.ledger[key])}
		switch {
		case figures.Ledger.Sign() == 0 && reported.Sign() == 0, key.unit == Cost && !c.hasPrices:
		case !c.isStated(key):
			c.unstated[key.unit] = c.unstated[key.unit].Add(reported)
		default:
			day := (pcommon.Timestamp(key.day) * sqlstore.DayLength).AsTime().Format(time.DateOnly)
			c.rows[key] = &Row{Day: day, Provider: key.provider, Model: key.model, Figures: figures, at: key.place}
		}
	}
}

// isStated reports whether our spans say how much of its parent a split is. If not, the parent is compared alone.
func (c *comparison) isStated(key cell) bool {
	of := func(unit string) price.Amount { return c.ledger[cell{key.place, unit}] }
	switch key.unit {
	case Cost, Requests, input, output, cacheRead, cacheWrite, webSearches:
		return true
	case cacheWrite5m, cacheWrite1h:
		return of(cacheWrite).Sign() != 0 && of(cacheWrite5m).Add(of(cacheWrite1h)).Cmp(of(cacheWrite)) == 0
	}
	return of(key.unit).Sign() != 0
}

func (c *comparison) warn() {
	if c.repeated > 0 {
		c.Warnings = append(c.Warnings, fmt.Sprintf("rows that are given twice count once: %d", c.repeated))
	}
	for _, unit := range slices.Sorted(maps.Keys(c.unstated)) {
		// The others pay their parent's rate.
		if count := c.unstated[unit]; count.Sign() != 0 && unit != cacheWrite5m && unit != reasoning {
			c.Warnings = append(c.Warnings, fmt.Sprintf("the report has %s %s that our spans do not state, so the ledger prices them as their parent", count, unit))
		}
	}
}
