package reconcile

import (
	"fmt"
	"regexp"
	"slices"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/provider"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
)

// row is one line of a CSV, or one result of a page. It keeps its first fault.
type row struct {
	// field returns a field's text, and whether the row has the field at all.
	field func(name string) (string, bool)
	// raw is equal for a row and its copy.
	raw string
	// isCSV is set for a row that a spreadsheet may have written.
	isCSV bool
	fault error
}

func (r *row) has(name string) bool {
	_, present := r.field(name)
	return present
}

func (r *row) text(name string) string {
	text, _ := r.field(name)
	return strings.TrimSpace(text)
}

func (r *row) fail(name, must string) {
	if r.fault != nil {
		return
	}
	if r.fault = fmt.Errorf("%s is %.40q; it must be %s", name, r.text(name), must); r.isCSV {
		r.fault = fmt.Errorf("%w. If a spreadsheet has saved the file, give the export as it was downloaded", r.fault)
	}
}

var timeLayouts = []string{time.RFC3339, "2006-01-02T15:04:05", time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05Z07"}

// time reads Unix seconds or an ISO 8601 time, which is in UTC unless it has an offset. A field that is not there gives 0.
func (r *row) time(name string) pcommon.Timestamp {
	text := r.text(name)
	if !r.has(name) {
		return 0
	}
	if seconds, err := strconv.ParseUint(strings.TrimSuffix(text, ".0"), 10, 32); err == nil && seconds > 1e9 {
		return query.Timestamp(time.Unix(int64(seconds), 0))
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, strings.Replace(text, " ", "T", 1)); err == nil && t.Year() >= 2000 && t.Year() < 2200 {
			return query.Timestamp(t)
		}
	}
	r.fail(name, "a time like 2026-11-03 or 2026-11-03T09:00:00Z, or Unix seconds in full")
	return 0
}

// rewritten matches a number as only a spreadsheet writes it: rounded to an exponent, or with a point between thousands.
var rewritten = regexp.MustCompile(`^[1-9](\.\d+)?[eE]\+?\d+$|^[1-9]\d{0,2}(\.\d{3})+$`)

// number reads a decimal. An empty field, as that of an idle day, is zero.
func (r *row) number(name string, isCount bool) price.Amount {
	text := r.text(name)
	if text == "" {
		return price.Amount{}
	}
	if whole, err := strconv.ParseUint(text, 10, 63); err == nil {
		return price.NewAmount(int64(whole), 0)
	}
	amount, err := price.ParseAmount(text)
	switch {
	case isCount && (err != nil || amount.Sign() < 0 || amount.Places() > 0 || r.isCSV && rewritten.MatchString(text)):
		r.fail(name, "a whole number in full, with nothing between its thousands")
	case err != nil:
		r.fail(name, "a number with a decimal point, no currency sign, and nothing between its thousands")
	}
	return amount
}

func (r *row) requireDollars(names ...string) {
	for _, name := range names {
		if currency := r.text(name); currency != "" && !strings.EqualFold(currency, "usd") {
			r.fail(name, "USD, the currency of the ledger")
		}
	}
}

// line is what a row says.
type line struct {
	// to is 0 for a line about one request, or about the whole day of from.
	from, to        pcommon.Timestamp
	provider, model string
	// id is the response's, in a line about one request.
	id      string
	figures []figure
}

type figure struct {
	unit   string
	amount price.Amount
}

// count states the sum of some fields, if the row has any of them.
func (l *line) count(r *row, unit string, names ...string) {
	sum, stated := price.Amount{}, false
	for _, name := range names {
		if r.has(name) {
			sum, stated = sum.Add(r.number(name, true)), true
		}
	}
	if stated {
		l.figures = append(l.figures, figure{unit, sum})
	}
}

// dollars states the cost in whichever of the fields the row has. So many of its unit make a dollar.
func (l *line) dollars(r *row, perDollar int64, names ...string) {
	if i := slices.IndexFunc(names, r.has); i >= 0 {
		l.figures = append(l.figures, figure{Cost, r.number(names[i], false).Per(perDollar).Round(costPlaces)})
	}
}

// costPlaces drops the noise of a cost that was worked out in floating point.
const costPlaces = -provider.CostExponent

func (l *line) isEmpty() bool {
	return !slices.ContainsFunc(l.figures, func(f figure) bool { return f.amount.Sign() != 0 })
}
