package price

import (
	"errors"
	"fmt"
	"slices"
	"time"
)

const day = 24 * time.Hour

type model struct {
	match clause
	// periods is never empty.
	periods []period
}

// period is a set of prices, and when it holds.
type period struct {
	// holds is nil for prices that always do.
	holds  constraint
	prices *prices
}

type constraint func(time.Time) bool

func (m *model) dependsOnTime() bool { return m.periods[len(m.periods)-1].holds != nil }

// pricesAt returns the last prices that hold, or nil.
func (m *model) pricesAt(t time.Time) *prices {
	for _, p := range slices.Backward(m.periods) {
		if p.holds == nil || p.holds(t) {
			return p.prices
		}
	}
	return nil
}

func parseConstraint(v value) (constraint, error) {
	fields, err := asObject(v)
	if err != nil {
		return nil, err
	}
	// To ignore a key here would apply prices when they do not hold.
	switch keys := fields.keys(); {
	case slices.Equal(keys, []string{"start_date"}):
		start, err := required(fields, "start_date", parseDate)
		return func(t time.Time) bool { return !t.Before(start) }, err
	case slices.Equal(keys, []string{"end_time", "start_time"}):
		start, err := required(fields, "start_time", parseTimeOfDay)
		if err != nil {
			return nil, err
		}
		end, err := required(fields, "end_time", parseTimeOfDay)
		if err == nil && start == end {
			err = errors.New("start_time and end_time are the same")
		}
		return func(t time.Time) bool {
			now := timeOfDay(t)
			if end < start {
				return now >= start || now < end
			}
			return now >= start && now < end
		}, err
	default:
		return nil, fmt.Errorf("want start_date, or start_time and end_time; got %q", keys)
	}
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
