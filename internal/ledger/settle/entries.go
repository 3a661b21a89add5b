package settle

import (
	"iter"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// Entry is what some requests of one group and class come to. One with negative numbers takes back another.
// It is valid until the next is yielded.
type Entry struct {
	// Time is when it is billed. That of a total is the start of a day.
	Time  pcommon.Timestamp
	Group *sqlstore.Group
	Class *Class
	price.Use
	// Request is nil in a total.
	Request *sqlstore.Request
}

// emitter turns rows into entries.
type emitter struct {
	*View
	sel     sqlstore.Selection
	yield   func(*Entry) bool
	stopped bool
	entry   Entry
	classes map[*sqlstore.Class]*Class
}

func (v *View) emit(sel sqlstore.Selection, work func(*emitter)) iter.Seq[*Entry] {
	if v.repricer != nil {
		// These are stored as other prices gave them.
		sel.Group.Provider, sel.Doubt, sel.OnlyUnpriced = "", "", false
	}
	return func(yield func(*Entry) bool) {
		work(&emitter{View: v, sel: sel, yield: yield, classes: map[*sqlstore.Class]*Class{}})
	}
}

func (e *emitter) class(stored *sqlstore.Class) *Class {
	if e.classes[stored] == nil {
		e.classes[stored] = e.cache.read(stored)
	}
	return e.classes[stored]
}

func (e *emitter) send(at pcommon.Timestamp, a *sqlstore.Amount, request *sqlstore.Request, sign int64) {
	e.entry = Entry{Time: at, Group: a.Group, Class: e.class(a.Class), Request: request}
	e.entry.Add(useOf(a), sign)
	e.stopped = e.stopped || !e.yield(&e.entry)
}

// isRepriced reports whether the view has other prices for a row. A closed month keeps its own, in its adjustments too.
func (e *emitter) isRepriced(at pcommon.Timestamp, class *Class) bool {
	return e.repricer != nil && at >= e.ClosedUntil && class.UsageMonth == ""
}

func (e *emitter) request(r *sqlstore.Request, sign int64) {
	amount := r.Amount
	if class := e.class(r.Class); e.isRepriced(r.Time, class) {
		e.repricer.price(&amount, class.Traits, r.UsedAt)
	}
	e.send(r.Time, &amount, r, sign)
}

func (e *emitter) total(t *sqlstore.Total) {
	total := *t
	if class := e.class(t.Class); e.isRepriced(startOf(t.Day), class) {
		e.repricer.priceWhole(&total, class.Traits)
	}
	e.send(startOf(t.Day), &total.Amount, nil, 1)
}

// planned sends the difference that the unsettled records make.
func (e *emitter) planned() {
	send := func(rows []*sqlstore.Request, sign int64) {
		for i, r := range rows {
			if e.stopped = e.stopped || i%4096 == 0 && e.ctx.Err() != nil; e.stopped {
				return
			}
			if e.sel.Includes(r.Time) {
				e.request(r, sign)
			}
		}
	}
	send(e.plan.Requests, 1)
	send(e.plan.ReplacedRequests, -1)
	send(e.plan.DeletedRequests, -1)
}

// rows sends the stored requests of a selection that are wanted.
func (e *emitter) rows(sel sqlstore.Selection, wanted func(*sqlstore.Request) bool) {
	for r := range e.tx.Requests(sel) {
		if e.stopped {
			return
		}
		if wanted == nil || wanted(r) {
			e.request(r, 1)
		}
	}
}

// totals sends the stored totals of a selection that are wanted.
func (e *emitter) totals(sel sqlstore.Selection, byDay bool, wanted func(*sqlstore.Total, *Class) bool) {
	for t := range e.tx.Totals(sel, byDay || e.repricer != nil) {
		if e.stopped {
			return
		}
		if wanted(t, e.class(t.Class)) {
			e.total(t)
		}
	}
}

// expired sends the totals that stand for deleted requests.
func (e *emitter) expired(sel sqlstore.Selection) {
	if e.DeletedBefore != 0 && sel.Trace == "" {
		e.totals(sel, true, func(_ *sqlstore.Total, class *Class) bool { return class.Expired })
	}
}

// Requests yields each request on its own, as far as retention has left it.
func (v *View) Requests(sel sqlstore.Selection) iter.Seq[*Entry] {
	return v.emit(sel, func(e *emitter) {
		if v.tx != nil {
			e.rows(e.sel, nil)
			e.expired(e.sel)
		}
		e.planned()
	})
}

// Totals yields the same sums as Requests in far fewer entries. Unless byDay is set, only the month of an entry's time is right.
func (v *View) Totals(sel sqlstore.Selection, byDay bool) iter.Seq[*Entry] {
	days := sel
	days.From = startOf(sqlstore.DayOf(sel.From + sqlstore.DayLength - 1))
	days.To = startOf(sqlstore.DayOf(sel.To))
	if v.tx == nil || sel.Trace != "" || sel.To != 0 && days.From >= days.To {
		return v.Requests(sel)
	}
	return v.emit(sel, func(e *emitter) {
		between := func(from, to pcommon.Timestamp) sqlstore.Selection {
			part := e.sel
			part.From, part.To = from, to
			return part
		}
		e.wholeDays(between(days.From, days.To), byDay)
		if sel.From < days.From {
			e.rows(between(sel.From, days.From), nil)
		}
		if days.To < sel.To {
			e.rows(between(days.To, sel.To), nil)
			e.expired(between(days.To, sel.To))
		}
		e.planned()
	})
}

// wholeDays sends totals, and in place of those that other prices would not treat alike their requests.
func (e *emitter) wholeDays(sel sqlstore.Selection, byDay bool) {
	type key struct {
		day   int64
		group sqlstore.Group
		class string
	}
	unlike := map[key]bool{}
	e.totals(sel, byDay, func(t *sqlstore.Total, class *Class) bool {
		if class.Expired || !e.isRepriced(startOf(t.Day), class) || !class.HasEstimate && t.Detail == "" && e.repricer.pricesAlike(t, &class.Traits) {
			return true
		}
		unlike[key{t.Day, *t.Group, class.stored.Text}] = true
		return false
	})
	if len(unlike) > 0 {
		e.rows(sel, func(r *sqlstore.Request) bool { return unlike[key{sqlstore.DayOf(r.Time), *r.Group, r.Class.Text}] })
	}
}

// rankMargin allows for ranks that are only rough.
const rankMargin = 32

// Costliest is Requests without the traces that cannot be among so many costliest, and it counts those. It may also lack requests that have no trace.
// The selection must say exactly which requests are wanted.
func (v *View) Costliest(sel sqlstore.Selection, count int) (entries iter.Seq[*Entry], leftOut int) {
	if v.tx == nil || v.repricer != nil || sel.Trace != "" {
		return v.Requests(sel), 0
	}
	var planned []int64
	for _, r := range slices.Concat(v.plan.Requests, v.plan.DeletedRequests) {
		planned = append(planned, r.Trace.ID)
	}
	planned = slices.Compact(slices.Sorted(slices.Values(planned)))
	best, all := v.tx.Costliest(sel, count+rankMargin, planned)
	chosen := sel
	chosen.Traces = append(append([]int64{}, planned...), best...)
	return v.emit(sel, func(e *emitter) {
		e.rows(chosen, func(r *sqlstore.Request) bool { return r.Traced })
		e.planned()
	}), all - len(best)
}
