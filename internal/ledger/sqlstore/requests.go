package sqlstore

import (
	"cmp"
	"database/sql"
	"encoding/binary"
	"iter"
	"maps"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// Amount is what some requests of one group and class come to.
type Amount struct {
	Group    *Group
	Class    *Class
	Requests int64
	usage.Usage
	Stated int64
	// Cost is only for SQL, and for ranking. Answers work it out exactly from the class.
	Cost float64
}

// Request is one revision of one request.
type Request struct {
	Amount
	Trace    *Trace
	ID       int64
	Revision int
	// Time is when it is billed, and UsedAt when it was made. They differ in an adjustment.
	Time, UsedAt pcommon.Timestamp
	// Traced is false if its Trace is only a log event.
	Traced     bool
	SpanID     pcommon.SpanID
	ResponseID string
}

// TraceID returns the id of the request's trace, if it has one.
func (r *Request) TraceID() (id pcommon.TraceID) {
	if r.Traced {
		id = pcommon.TraceID(r.Trace.Key)
	}
	return id
}

const requestColumns = "trace, id, revision, time_unix_nano, group_id, class_id, traced, requests, " +
	"input_tokens, output_tokens, cache_read_tokens, cache_write_tokens, reasoning_tokens, cost, response_id, rest"

// rest packs what SQL has no use for.
func (r *Request) rest() []byte {
	rest := append(make([]byte, 0, 24), r.SpanID[:]...)
	rest = binary.AppendUvarint(rest, uint64(r.Time-r.UsedAt))
	rest = binary.AppendVarint(rest, r.Stated)
	return append(rest, r.Detail...)
}

func (r *Request) setRest(rest []byte) {
	rest = rest[copy(r.SpanID[:], rest):]
	late, size := binary.Uvarint(rest)
	rest = rest[max(0, size):]
	r.Stated, size = binary.Varint(rest)
	r.UsedAt, r.Detail = r.Time-pcommon.Timestamp(late), usage.Detail(rest[max(0, size):])
}

var selectRequests = "SELECT t.trace_key, r." + strings.ReplaceAll(requestColumns, ", ", ", r.") +
	" FROM agent_ledger_requests r CROSS JOIN agent_ledger_traces t WHERE t.id = r.trace AND "

func (tx *Tx) requests(s *statement) (requests []*Request) {
	var r Request
	var key, rest sql.RawBytes
	var trace, group, class int64
	l, t := tx.loader(), &r.Tokens
	for range tx.query(s, &key, &trace, &r.ID, &r.Revision, &r.Time, &group, &class, &r.Traced, &r.Requests,
		&t[usage.Input], &t[usage.Output], &t[usage.CacheRead], &t[usage.CacheWrite], &t[usage.Reasoning], &r.Cost, &r.ResponseID, &rest) {
		if r.Trace == nil || r.Trace.ID != trace {
			r.Trace = &Trace{ID: trace}
			parseID(r.Trace.Key[:], string(key))
		}
		r.Group, r.Class = l.group(group), l.class(class)
		r.setRest(rest)
		requests = append(requests, new(r))
	}
	l.load()
	return requests
}

// RequestsOf returns every revision of the traces' requests, in order.
func (tx *Tx) RequestsOf(traces []int64) []*Request {
	if len(traces) == 0 {
		return nil
	}
	return tx.requests(in(tx.build(selectRequests+"r.trace"), traces).add(" ORDER BY r.trace, r.id, r.revision"))
}

// Requests yields the rows that are billed in the selection.
func (tx *Tx) Requests(sel Selection) iter.Seq[*Request] {
	return func(yield func(*Request) bool) {
		groups := tx.groupFilter(&sel).ifFew()
		for from, to := range tx.byTime("agent_ledger_requests", sel, 4*pageRows) {
			s := tx.build(selectRequests)
			sel.during(s, from, to)
			sel.ofTraces(s)
			groups.add(s, "r.group_id + 0")
			sel.ofClass(s)
			for _, r := range tx.requests(s) {
				if !yield(r) {
					return
				}
			}
		}
	}
}

// ToPrice returns the next requests from PricedUntil on whose price may change, and the time from which the rest go on.
// Those are the standing revisions in open months, and in closed ones those that have no price.
func (tx *Tx) ToPrice() (requests []*Request, next pcommon.Timestamp) {
	for from, to := range tx.byTime("agent_ledger_requests", Selection{From: tx.PricedUntil}, 4*pageRows) {
		s := tx.build(selectRequests+"r.time_unix_nano >= ? AND r.time_unix_nano < ? AND r.requests > 0", from, to)
		s.add(` AND (r.time_unix_nano >= ? OR r.class_id IN (SELECT id FROM agent_ledger_classes WHERE NOT priced) AND NOT EXISTS (
SELECT 1 FROM agent_ledger_requests later WHERE later.trace = r.trace AND later.id = r.id AND later.revision > r.revision))`, signed(tx.ClosedUntil))
		return tx.requests(s), pcommon.Timestamp(to)
	}
	return nil, Forever
}

// Costliest returns so many traces whose requests in the selection come to most, roughly, and counts all that have any.
// It leaves out those that have no id, and those that it is told to.
func (tx *Tx) Costliest(sel Selection, count int, except []int64) (traces []int64, all int) {
	// Traces are numbered as they came, so those of a period lie close together.
	var first, last sql.NullInt64
	tx.scan(tx.build("SELECT min(first_trace), max(last_trace) FROM agent_ledger_days WHERE day BETWEEN ? AND ?",
		DayOf(sel.From), DayOf(pcommon.Timestamp(sel.end()-1))), &first, &last)
	s := tx.build(`WITH sums AS MATERIALIZED (SELECT trace, sum(cost) AS cost, sum(input_tokens + output_tokens) AS tokens FROM agent_ledger_requests r
		WHERE trace BETWEEN ? AND ? AND traced AND time_unix_nano + 0 >= ? AND time_unix_nano + 0 < ?`, first.Int64, last.Int64, signed(sel.From), sel.end())
	tx.groupFilter(&sel).add(s, "r.group_id + 0")
	sel.ofClass(s)
	if len(except) > 0 {
		in(s.add(" AND NOT r.trace"), except)
	}
	s.add(` GROUP BY trace HAVING sum(input_tokens + output_tokens) <> 0 OR sum(requests) <> 0 OR sum(cost) <> 0)
		SELECT trace, (SELECT count(*) FROM sums) FROM sums ORDER BY cost DESC, tokens DESC, trace LIMIT ?`, count)
	var trace int64
	for range tx.query(s, &trace, &all) {
		traces = append(traces, trace)
	}
	return traces, all
}

func (tx *Tx) putRequests(c *Change, groups map[*Group]int64, classes map[*Class]int64) {
	tx.deleteRows("agent_ledger_requests", "trace, id, revision", len(c.DeletedRequests), func(values []any, i int) []any {
		r := c.DeletedRequests[i]
		return append(values, r.Trace.ID, r.ID, int64(r.Revision))
	})
	slices.SortFunc(c.Requests, func(a, b *Request) int { return cmp.Or(cmp.Compare(a.Trace.ID, b.Trace.ID), cmp.Compare(a.ID, b.ID)) })
	tx.insert("agent_ledger_requests", requestColumns, replacing(requestColumns, 3), len(c.Requests), func(values []any, i int) []any {
		r := c.Requests[i]
		t := &r.Tokens
		return append(values, r.Trace.ID, r.ID, int64(r.Revision), signed(r.Time), groups[r.Group], classes[r.Class], r.Traced, r.Requests,
			t[usage.Input], t[usage.Output], t[usage.CacheRead], t[usage.CacheWrite], t[usage.Reasoning], r.Cost, storable(r.ResponseID), r.rest())
	})
	tx.widenDays(c.Requests)
}

// widenDays takes requests in the order of their traces.
func (tx *Tx) widenDays(requests []*Request) {
	first, last := map[int64]int64{}, map[int64]int64{}
	for _, r := range requests {
		day := DayOf(r.Time)
		first[day], last[day] = cmp.Or(first[day], r.Trace.ID), r.Trace.ID
	}
	least, greatest := "min", "max"
	if tx.postgres {
		least, greatest = "least", "greatest"
	}
	widen := "ON CONFLICT (day) DO UPDATE SET first_trace = " + least + "(agent_ledger_days.first_trace, excluded.first_trace), " +
		"last_trace = " + greatest + "(agent_ledger_days.last_trace, excluded.last_trace)"
	days := slices.Sorted(maps.Keys(first))
	tx.insert("agent_ledger_days", "day, first_trace, last_trace", widen, len(days), func(values []any, i int) []any {
		return append(values, days[i], first[days[i]], last[days[i]])
	})
}
