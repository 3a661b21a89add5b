package price

import (
	"errors"
	"fmt"
	"slices"
	"sync/atomic"
	"time"
)

const day = 24 * time.Hour

// model is one entry of a file.
type model struct {
	id    string
	match clause
	// periods is empty for an entry that has only a multiplier or variants.
	periods    []period
	variants   []variant
	multiplier *Amount
	// used is set once the entry has had a say in some request's price.
	used atomic.Bool
}

// variant has the prices that differ for a tier, a speed or a batch.
type variant struct {
	when map[string]string
	period
}

// period is a set of prices or a multiplier, and when it holds.
type period struct {
	when       constraint
	prices     *prices
	multiplier *Amount
}

// constraint is a first day, or some hours of each day. The zero value always holds.
type constraint struct {
	from       time.Time
	start, end time.Duration
}

func (c constraint) isDaily() bool { return c.start != c.end }

func (c constraint) holds(t time.Time) bool {
	switch now := timeOfDay(t); {
	case !c.isDaily():
		return !t.Before(c.from)
	case c.end < c.start:
		return now >= c.start || now < c.end
	default:
		return now >= c.start && now < c.end
	}
}

// periodAt returns the last period that holds, or nil.
func (m *model) periodAt(t time.Time) *period {
	for i := range slices.Backward(m.periods) {
		if m.periods[i].when.holds(t) {
			return &m.periods[i]
		}
	}
	return nil
}

// allPeriods yields those of its variants too.
func (m *model) allPeriods(yield func(*period) bool) {
	for i := range m.periods {
		if !yield(&m.periods[i]) {
			return
		}
	}
	for i := range m.variants {
		if !yield(&m.variants[i].period) {
			return
		}
	}
}

func parseConstraint(v value) (c constraint, err error) {
	fields, err := asObject(v)
	if err != nil {
		return c, err
	}
	// To ignore a key here would apply prices when they do not hold.
	switch keys := fields.keys(); {
	case slices.Equal(keys, []string{"start_date"}):
		c.from, err = required(fields, "start_date", parseDate)
	case slices.Equal(keys, []string{"end_time", "start_time"}):
		if c.start, err = required(fields, "start_time", parseTimeOfDay); err != nil {
			return c, err
		}
		c.end, err = required(fields, "end_time", parseTimeOfDay)
		if err == nil && c.start == c.end {
			err = errors.New("start_time and end_time are the same")
		}
	default:
		err = fmt.Errorf("want start_date, or start_time and end_time; got %q", keys)
	}
	return c, err
}

func parseDate(v value) (time.Time, error) {
	text, err := asString(v)
	if err != nil {
		return time.Time{}, err
	}
	date, err := time.Parse(time.DateOnly, text)
	if err != nil {
		return time.Time{}, fmt.Errorf("want a date such as 2026-01-31, got %q", text)
	}
	return date, nil
}

func parseTimeOfDay(v value) (time.Duration, error) {
	text, err := asString(v)
	if err != nil {
		return 0, err
	}
	for _, layout := range [...]string{"15:04:05Z07:00", time.TimeOnly} {
		if t, err := time.Parse(layout, text); err == nil {
			return timeOfDay(t.AddDate(2000, 0, 0)), nil
		}
	}
	return 0, fmt.Errorf("want a time such as 16:30:00Z, got %q", text)
}

// timeOfDay returns the time since midnight in UTC.
func timeOfDay(t time.Time) time.Duration { return t.Sub(t.Truncate(day)) }
