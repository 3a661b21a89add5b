package check

import (
	"cmp"
	"encoding/hex"
	"errors"
	"slices"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

// Detail is one trace at length. Its JSON names are API.
type Detail struct {
	TraceID string        `json:"trace_id"`
	Verdict judge.Verdict `json:"verdict"`
	Name    string        `json:"name"`
	Service string        `json:"service"`
	Start   time.Time     `json:"start"`
	Total   query.Totals  `json:"total"`
	// Requests are in order of time.
	Requests      []*query.Row  `json:"requests"`
	Calls         []*query.Call `json:"calls"`
	Findings      []Finding     `json:"findings"`
	Waterfalls    `json:",inline"`
	query.Caveats `json:",inline"`

	HasPrices bool `json:"-"`
}

// ErrNoTrace means that no trace that may be seen has an id with that start.
var ErrNoTrace = errors.New("no trace has an id that starts so")

// ErrManyTraces means that several have.
var ErrManyTraces = errors.New("several traces have an id that starts so; give more of it")

// Detail describes the one trace whose id starts with the prefix. The spans that are sought are never folded.
func (c *Checker) Detail(prefix string, sought ...string) (d *Detail, err error) {
	err = c.withRun(prefix, func(r *run) { d = c.detail(r, sought) })
	return d, err
}

// withRun finds a trace, whatever the query's period and conditions.
func (c *Checker) withRun(prefix string, work func(*run)) error {
	var found []*record.Record
	for records := range c.View.Traces(sqlstore.Selection{Trace: prefix}) {
		if !c.maySee(records) {
			continue
		}
		if found != nil {
			return ErrManyTraces
		}
		found = records
	}
	if found == nil {
		return ErrNoTrace
	}
	for r := range c.runsOf(found) {
		if r.describe(c.visibleIn(r)) != nil {
			work(r)
			return nil
		}
	}
	// Only log events name it.
	work(&run{Evaluation: judge.Recorded(&model.Trace{ID: found[0].TraceID}, nil), isRecorded: true})
	return nil
}

func (c *Checker) maySee(records []*record.Record) bool {
	for r := range c.runsOf(records) {
		if r.describe(c.visibleIn(r)) != nil {
			return true
		}
	}
	if records[0].TraceID.IsEmpty() {
		return false
	}
	return slices.ContainsFunc(c.rebuilder.See(records).Sightings, func(s reduce.Sighting) bool { return c.Query.MaySee(s.Base()) })
}

func (c *Checker) visibleIn(r *run) func(*facts.Span) bool {
	return func(s *facts.Span) bool { return len(c.Query.Scope) == 0 || c.Query.MaySee(r.origin(s)) }
}

func (c *Checker) detail(r *run, sought []string) *Detail {
	id, scoped := hex.EncodeToString(r.ID[:]), &query.Query{Scope: c.Query.Scope}
	bill := scoped.Narrowed(query.Trace, r.ID.String()).Grouped(query.Request).Bill(c.View)
	scoped.Trace = id
	audit := scoped.Audit(c.View)
	d := c.draw(r, bill.Rows, slices.Collect(audit.Calls), sought)
	d.Total, d.HasPrices, d.Caveats = bill.Total, bill.HasPrices(), bill.With(audit.Caveats)
	return d
}

// draw repairs the evaluation.
func (c *Checker) draw(r *run, requests []*query.Row, calls []*query.Call, sought []string) *Detail {
	visible := c.visibleIn(r)
	isWhole := !slices.ContainsFunc(r.Nodes, func(n *model.Node) bool { return !visible(n.Span) })
	if !isWhole {
		r.hideOthers(visible)
	}
	t := cmp.Or(r.describe(visible), &Trace{TraceID: r.ID.String(), Verdict: NoVerdict})
	d := &Detail{TraceID: t.TraceID, Verdict: t.Verdict, Name: t.Name, Service: t.Service, Start: t.Start, Findings: t.Findings, Calls: calls}
	d.Requests = slices.DeleteFunc(requests, func(row *query.Row) bool { return row.RequestRow == nil })
	slices.SortStableFunc(d.Requests, func(a, b *query.Row) int { return a.Time.Compare(b.Time) })
	if t.Spans == 0 && len(d.Requests) > 0 {
		d.Service, d.Start = d.Requests[0].First.Service, d.Requests[0].Time
	}
	artist := newArtist(r, visible, isWhole, d, sought)
	d.Length, d.Before = artist.length(), artist.draw(false)
	if r.isRecorded {
		return d
	}
	r.Repair()
	if len(r.Added) > 0 || slices.ContainsFunc(r.Nodes, func(n *model.Node) bool { return n.Now != n.Shape }) {
		d.After = artist.draw(true)
	}
	return d
}

// hideOthers leaves the findings on visible spans, without their facts, which may name or count the others.
func (r *run) hideOthers(visible func(*facts.Span) bool) {
	own := slices.DeleteFunc(r.Findings, func(f rules.Finding) bool { return !visible(f.Node.Span) })
	for i := range own {
		own[i].Facts = own[i].Rule.When
	}
	r.Evaluation, r.isRecorded = judge.Recorded(r.Trace, own), true
}

// Details describes some of a report's traces, in one pass over all.
func (c *Checker) Details(traces []*Trace) map[string]*Detail {
	byID, among := map[string]*Trace{}, map[pcommon.TraceID]bool{}
	for _, t := range traces {
		var id pcommon.TraceID
		_, _ = hex.Decode(id[:], []byte(t.TraceID)) // We wrote it.
		byID[t.TraceID], among[id] = t, t.TraceID != ""
	}
	q := c.Query.Grouped(query.Trace, query.Request)
	q.Among = among
	bill, requests := q.Bill(c.View), map[string][]*query.Row{}
	for _, row := range bill.Rows {
		requests[row.By.Values[0]] = append(requests[row.By.Values[0]], row)
	}
	details := map[string]*Detail{}
	for records := range c.View.Traces(c.Query.Selection()) {
		if !among[records[0].TraceID] {
			continue
		}
		for r := range c.runsOf(records) {
			t := byID[hex.EncodeToString(r.ID[:])]
			d := c.draw(r, requests[t.TraceID], t.Calls, nil)
			d.Total, d.HasPrices = t.Totals, bill.HasPrices()
			details[t.TraceID] = d
			break
		}
	}
	return details
}
