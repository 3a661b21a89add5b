package sqlstore

import (
	"iter"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// Trace is the records that have one key.
type Trace struct {
	// ID is 0 until it is stored.
	ID  int64
	Key record.Key
	// First and Last are the times of its records, and of the work that they show.
	First, Last pcommon.Timestamp
	// IdleSince is when it was stored, if it only states dimensions.
	IdleSince pcommon.Timestamp
	Records   []*record.Record
}

const recordColumns = "trace_id, record_id, time_unix_nano, event, span_id, tenant, service, dimensions, attributes, facts"

type recordRow struct {
	record.Record
	traceID, spanID string
	time            int64
}

func (r *recordRow) columns() []any {
	return []any{&r.traceID, &r.ID, &r.time, &r.Event, &r.spanID, &r.Tenant, &r.Service, &r.Dimensions, &r.Attributes, &r.Facts}
}

func (r *recordRow) record() *record.Record {
	read := r.Record
	read.Time = pcommon.Timestamp(r.time)
	if !parseID(read.TraceID[:], r.traceID) || !parseID(read.SpanID[:], r.spanID) {
		read.Event, read.Facts = record.FactsEvent, record.Damaged
	}
	return &read
}

const selectTraces = "SELECT id, trace_key, first_time, last_time, idle_since FROM agent_ledger_traces WHERE "

func (tx *Tx) traces(s *statement) (traces []*Trace) {
	var t Trace
	var key string
	for range tx.query(s, &t.ID, &key, &t.First, &t.Last, &t.IdleSince) {
		parseID(t.Key[:], key)
		traces = append(traces, new(t))
	}
	return traces
}

// TracesByKey returns those that are stored, with their records.
func (tx *Tx) TracesByKey(keys []record.Key) []*Trace {
	texts := make([]string, len(keys))
	for i, key := range keys {
		texts[i] = key.String()
	}
	return tx.withRecords(tx.traces(in(tx.build(selectTraces+"trace_key"), texts)))
}

// TracesByID returns those that are stored, with their records.
func (tx *Tx) TracesByID(ids []int64) []*Trace {
	return tx.withRecords(tx.traces(in(tx.build(selectTraces+"id"), ids)))
}

// pageRows is how many rows are read at a time where there may be millions.
const pageRows = 2000

// Traces yields the traces that have work in the selection's period, and its start of an id, with their records.
func (tx *Tx) Traces(sel Selection) iter.Seq[*Trace] {
	return func(yield func(*Trace) bool) {
		s := tx.build("SELECT id FROM agent_ledger_traces WHERE idle_since = 0")
		if sel.From != 0 || sel.To != 0 {
			s.add(" AND last_time >= ? AND first_time < ?", signed(sel.From), sel.end())
		}
		if sel.Trace != "" {
			s.add(" AND trace_key >= ? AND trace_key < ?", sel.Trace, sel.Trace+"g")
		}
		for page := range slices.Chunk(tx.ids(s), pageRows) {
			for _, t := range tx.TracesByID(page) {
				if !yield(t) {
					return
				}
			}
		}
	}
}

func (tx *Tx) ids(s *statement) (ids []int64) {
	var id int64
	for range tx.query(s, &id) {
		ids = append(ids, id)
	}
	return ids
}

// IDs returns the ids of the traces.
func IDs(traces []*Trace) []int64 {
	ids := make([]int64, len(traces))
	for i, t := range traces {
		ids[i] = t.ID
	}
	return ids
}

func (tx *Tx) withRecords(traces []*Trace) []*Trace {
	if len(traces) == 0 {
		return nil
	}
	byID := make(map[int64]*Trace, len(traces))
	for _, t := range traces {
		byID[t.ID] = t
	}
	var row recordRow
	var id int64
	for range tx.query(in(tx.build("SELECT "+recordColumns+", trace FROM agent_ledger_records WHERE trace"), IDs(traces)), append(row.columns(), &id)...) {
		byID[id].Records = append(byID[id].Records, row.record())
	}
	return traces
}

// PutTraces stores the traces, which gives new ones their ids, and adds the records that the function returns for each.
func (tx *Tx) PutTraces(traces []*Trace, added func(*Trace) []*record.Record) {
	type placed struct {
		*record.Record
		trace int64
	}
	var records []placed
	for _, t := range traces {
		if t.ID == 0 {
			t.ID = tx.newID()
		}
		for _, r := range added(t) {
			records = append(records, placed{r, t.ID})
		}
	}
	tx.insert("agent_ledger_traces", "id, trace_key, first_time, last_time, idle_since",
		"ON CONFLICT (id) DO UPDATE SET first_time = excluded.first_time, last_time = excluded.last_time, idle_since = excluded.idle_since",
		len(traces), func(values []any, i int) []any {
			t := traces[i]
			return append(values, t.ID, t.Key.String(), signed(t.First), signed(t.Last), signed(t.IdleSince))
		})
	tx.insert("agent_ledger_records", "id, trace, "+recordColumns, "", len(records), func(values []any, i int) []any {
		r := records[i]
		return append(values, tx.newID(), r.trace, r.TraceID.String(), r.ID, signed(r.Time), r.Event, r.SpanID.String(),
			string(r.Tenant), r.Service, string(r.Dimensions), r.Attributes, r.Facts)
	})
}

// Expired returns some of the traces whose last record is before a time, without their records.
func (tx *Tx) Expired(before pcommon.Timestamp) []*Trace {
	return tx.traces(tx.build(selectTraces+"last_time < ? LIMIT ?", signed(before), pageRows))
}

// Idle returns some of the traces that have only stated dimensions since before a time.
func (tx *Tx) Idle(since pcommon.Timestamp) []*Trace {
	return tx.traces(tx.build(selectTraces+"idle_since > 0 AND idle_since < ? LIMIT ?", signed(since), pageRows))
}

// DeleteTraces deletes the traces with their records, requests, calls and findings. It leaves totals and keys.
func (tx *Tx) DeleteTraces(ids []int64) {
	for _, table := range [...]string{"records", "requests", "calls", "findings"} {
		tx.run(in(tx.build("DELETE FROM agent_ledger_"+table+" WHERE trace"), ids))
	}
	tx.run(in(tx.build("DELETE FROM agent_ledger_traces WHERE id"), ids))
}
