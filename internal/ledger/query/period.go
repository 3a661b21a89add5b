package query

import (
	"fmt"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
)

func (q *Query) parsePeriod(from, to string, now time.Time) (err error) {
	if q.From, err = parseTime("from", from, now); err != nil {
		return err
	}
	if q.To, err = parseTime("to", to, now); err == nil && to != "" && q.To <= q.From {
		return fmt.Errorf("to is %q; it must be after the period's start, since it is not included", to)
	}
	return err
}

var timeLayouts = []string{settle.MonthLayout, time.DateOnly, "2006-01-02T15:04", "2006-01-02T15:04:05", "2006-01-02T15:04Z07:00", time.RFC3339}

func parseTime(name, value string, now time.Time) (pcommon.Timestamp, error) {
	if value == "" {
		return 0, nil
	}
	for _, layout := range timeLayouts {
		if t, err := time.Parse(layout, strings.Replace(value, " ", "T", 1)); err == nil {
			return Timestamp(t), nil
		}
	}
	if number, inDays := strings.CutSuffix(value, "d"); inDays {
		if days, err := strconv.ParseUint(number, 10, 16); err == nil {
			return Timestamp(now.UTC().AddDate(0, 0, -int(days))), nil
		}
	}
	if ago, err := time.ParseDuration(value); err == nil && ago > 0 {
		return Timestamp(now.Add(-ago)), nil
	}
	return 0, fmt.Errorf("%s is %q; it must be like 2026-11, 2026-11-01 or 2026-11-01T09:00:00+01:00, or an age like 7d or 12h", name, value)
}

// Timestamp turns a time before 1970 or after 2262 into the first or the last that a span can have.
func Timestamp(t time.Time) pcommon.Timestamp {
	return pcommon.Timestamp(max(0, t.Sub(time.Unix(0, 0))))
}

// MonthOf returns the start of a time's month, in UTC.
func MonthOf(t time.Time) time.Time {
	year, month, _ := t.UTC().Date()
	return time.Date(year, month, 1, 0, 0, 0, 0, time.UTC)
}

// closed returns the closings that bear on the query's period.
func (q *Query) closed(v *settle.View) (found []settle.Closed) {
	var start pcommon.Timestamp
	for _, c := range v.Closes {
		if q.From < c.Until && (q.To == 0 || start < q.To) {
			found = append(found, settle.ClosedBy(c))
		}
		start = c.Until
	}
	return found
}
