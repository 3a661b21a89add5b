package web

import (
	"time"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/page"
)

// period is what a page shows. It has both its bounds.
type period struct{ from, to time.Time }

func (r *request) period() period { return period{r.query.From.AsTime(), r.query.To.AsTime()} }

func monthOf(t time.Time) period { return period{query.MonthOf(t), query.MonthOf(t).AddDate(0, 1, 0)} }

// bound gives the query both its bounds. With neither, the page moves to this month, or to the last that has any requests.
func (r *request) bound(v *settle.View) error {
	q, now := r.query, r.Now().UTC()
	if q.From != 0 && q.To == 0 {
		q.To = max(q.From+sqlstore.DayLength, query.Timestamp(now.Truncate(24*time.Hour).AddDate(0, 0, 1)))
	}
	if q.From != 0 {
		return nil
	}
	shown, all := monthOf(now), &query.Query{To: q.To, Scope: q.Scope, By: []string{query.Month}}
	if q.To == 0 && len(shown.narrow(all).Bill(v).Rows) > 0 {
		return redirect(shown.on(r.here()).String())
	}
	if months := all.Bill(v).Rows; len(months) > 0 {
		first, last := months[0].First.Time.AsTime(), months[len(months)-1].First.Time.AsTime()
		if shown = monthOf(last); q.To != 0 {
			shown.from = query.MonthOf(first)
		}
	}
	if q.To != 0 {
		shown.to = q.To.AsTime()
	}
	// The start of 1970 would read as no bound.
	if shown.from.Unix() <= 0 || !shown.from.Before(shown.to) {
		shown = monthOf(now)
	}
	return redirect(shown.on(r.here()).String())
}

// narrow returns the query for this period.
func (p period) narrow(q *query.Query) *query.Query {
	narrowed := *q
	narrowed.From, narrowed.To = query.Timestamp(p.from), max(1, query.Timestamp(p.to))
	return &narrowed
}

// on returns the address with this period.
func (p period) on(a address) address {
	layout := time.RFC3339
	if p.months() > 0 {
		layout = settle.MonthLayout
	} else if p.isWholeDays() {
		layout = time.DateOnly
	}
	return a.with("from", p.from.Format(layout)).with("to", p.to.Format(layout))
}

func (p period) isWholeDays() bool { return p.from.Unix()%86400 == 0 && p.to.Unix()%86400 == 0 }

// months returns how many whole months it is, or 0.
func (p period) months() int {
	if !p.from.Equal(query.MonthOf(p.from)) || !p.to.Equal(query.MonthOf(p.to)) {
		return 0
	}
	return 12*(p.to.Year()-p.from.Year()) + int(p.to.Month()-p.from.Month())
}

// shifted returns the period so many of its own lengths later.
func (p period) shifted(times int) period {
	if months := p.months(); months > 0 {
		return period{p.from.AddDate(0, times*months, 0), p.to.AddDate(0, times*months, 0)}
	}
	by := time.Duration(times) * p.to.Sub(p.from)
	return period{p.from.Add(by), p.to.Add(by)}
}

func (p period) String() string {
	const day, moment = "2 Jan 2006", "2 Jan 2006 15:04"
	switch last := p.to.AddDate(0, 0, -1); {
	case p.months() == 1:
		return p.from.Format("January 2006")
	case p.months() > 1:
		return p.from.Format("Jan 2006") + " to " + last.Format("Jan 2006")
	case !p.isWholeDays():
		return p.from.Format(moment) + " to " + p.to.Format(moment) + " UTC"
	case last.Equal(p.from):
		return last.Format(day)
	default:
		return p.from.Format(day) + " to " + last.Format(day)
	}
}

func (r *request) periodLinks(shown period) (links []page.Link) {
	month, tomorrow := monthOf(r.Now()), r.Now().UTC().Truncate(24*time.Hour).AddDate(0, 0, 1)
	for _, choice := range [...]struct {
		text string
		period
	}{
		{"← Earlier", shown.shifted(-1)},
		{"7 days", period{tomorrow.AddDate(0, 0, -7), tomorrow}},
		{"This month", month},
		{"Last month", month.shifted(-1)},
		{"12 months", period{month.to.AddDate(-1, 0, 0), month.to}},
		{"Later →", shown.shifted(1)},
	} {
		links = append(links, page.Link{Text: choice.text, Href: choice.on(r.here()).String(), IsCurrent: choice.from.Equal(shown.from) && choice.to.Equal(shown.to)})
	}
	return links
}

// maxDays is the longest period that is shown by day, and maxSteps the most bars.
const (
	maxDays  = 93
	maxSteps = 120
)

// step is a day or a month.
type step struct{ key, layout, label string }

func (p period) step() step {
	if p.to.Sub(p.from) > maxDays*24*time.Hour {
		return step{query.Month, settle.MonthLayout, "Jan 2006"}
	}
	return step{query.Day, time.DateOnly, "2 Jan"}
}

// steps divides the period. Of too many it returns the last.
func (p period) steps(by step) (steps []period) {
	for from := p.from; from.Before(p.to); from = steps[len(steps)-1].to {
		to := from.Truncate(24*time.Hour).AddDate(0, 0, 1)
		if by.key == query.Month {
			to = monthOf(from).to
		}
		if to.After(p.to) {
			to = p.to
		}
		steps = append(steps, period{from, to})
	}
	return steps[max(0, len(steps)-maxSteps):]
}
