package database

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/hex"
	"fmt"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger"
)

// Read visits, trace by trace, all but the findings of each trace that has a record from the one time until the other.
// A time of zero is no bound. It sees the ledger as it was when it began.
func (db *DB) Read(ctx context.Context, from, to pcommon.Timestamp, visit func(*ledger.Record) error) error {
	if from == 0 && to == 0 {
		return db.read(ctx, visit, "")
	}
	const within = "time_unix_nano BETWEEN $2 AND $3"
	return db.read(ctx, visit, " AND trace_id IN (SELECT trace_id FROM agent_ledger_records WHERE "+within+") AND (trace_id <> '' OR "+within+")",
		signed(from), signed(to-1)) // Zero wraps round to the last time there is.
}

// ReadTraces is Read for the traces whose id, in lower case, has the prefix.
func (db *DB) ReadTraces(ctx context.Context, prefix string, visit func(*ledger.Record) error) error {
	return db.read(ctx, visit, " AND trace_id >= $2 AND trace_id < $3", prefix, prefix+"g")
}

func (db *DB) read(ctx context.Context, visit func(*ledger.Record) error, condition string, arguments ...any) error {
	tx, err := db.sql.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // Nothing was written.
	if version, err := db.version(ctx, tx); err != nil || version == 0 {
		return cmp.Or(err, errNoLedger)
	}
	const query = "SELECT trace_id, record_id, time_unix_nano, event, span_id, tenant, service, dimensions, attributes, facts FROM agent_ledger_records WHERE event <> $1"
	rows, err := tx.QueryContext(ctx, query+condition+" ORDER BY trace_id", append([]any{ledger.FindingEvent}, arguments...)...)
	if err != nil {
		return err
	}
	defer rows.Close()
	var row ledger.Record
	var traceID, spanID string
	var time int64
	columns := []any{&traceID, &row.ID, &time, &row.Event, &spanID, &row.Tenant, &row.Service, &row.Dimensions, &row.Attributes, &row.Facts}
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		record := new(row)
		if record.Time = pcommon.Timestamp(time); !parseID(record.TraceID[:], traceID) || !parseID(record.SpanID[:], spanID) {
			return fmt.Errorf("record %q has a trace or span id that is not hexadecimal", record.ID)
		}
		if err := visit(record); err != nil {
			return err
		}
	}
	return rows.Err()
}

func parseID(into []byte, text string) bool {
	if len(text) != 2*len(into) {
		return text == ""
	}
	_, err := hex.Decode(into, []byte(text))
	return err == nil
}
