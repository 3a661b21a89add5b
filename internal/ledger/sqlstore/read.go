package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/hex"
	"errors"
	"fmt"
	"strconv"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"modernc.org/sqlite"
	sqlite3 "modernc.org/sqlite/lib"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// Selection says what to read. Its zero value is every record that is needed.
type Selection struct {
	// From and To select each trace that has a record from the one time until the other. A time of zero is no bound.
	From, To pcommon.Timestamp
	// Trace is the start of a trace id, in lower case.
	Trace string
}

func (s *Selection) where() (condition string, arguments []any) {
	bind := func(value any) string {
		arguments = append(arguments, value)
		return "$" + strconv.Itoa(len(arguments))
	}
	condition = "NOT covered AND event <> " + bind(record.FindingEvent)
	if s.Trace != "" {
		condition += " AND trace_id >= " + bind(s.Trace) + " AND trace_id < " + bind(s.Trace+"g")
	}
	if s.From != 0 || s.To != 0 {
		within := "time_unix_nano BETWEEN " + bind(signed(s.From)) + " AND " + bind(signed(s.To-1)) // Zero wraps round to the last time there is.
		condition += " AND trace_id IN (SELECT trace_id FROM agent_ledger_records WHERE " + within + ") AND (trace_id <> '' OR " + within + ")"
	}
	return condition, arguments
}

// Read visits the records, trace by trace. It sees the ledger as it was when it began.
func (db *DB) Read(ctx context.Context, selection Selection, visit func(*record.Record) error) error {
	err := db.read(ctx, selection, visit)
	if failure, fromSQLite := errors.AsType[*sqlite.Error](err); fromSQLite &&
		(failure.Code() == sqlite3.SQLITE_READONLY_DIRECTORY || failure.Code() == sqlite3.SQLITE_CANTOPEN) {
		return fmt.Errorf("%w; even to read, SQLite must open or create a -wal and a -shm file beside it, so copy it to a directory that may be written", err)
	}
	return err
}

func (db *DB) read(ctx context.Context, selection Selection, visit func(*record.Record) error) error {
	tx, err := db.sql.BeginTx(ctx, &sql.TxOptions{ReadOnly: true})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }() // Nothing was written.
	if version, err := db.version(ctx, tx); err != nil || version == 0 {
		return cmp.Or(err, errNoLedger)
	}
	const query = "SELECT trace_id, record_id, time_unix_nano, event, span_id, tenant, service, dimensions, attributes, facts FROM agent_ledger_records WHERE "
	condition, arguments := selection.where()
	rows, err := tx.QueryContext(ctx, query+condition+" ORDER BY trace_id", arguments...)
	if err != nil {
		return err
	}
	defer rows.Close()
	var row record.Record
	var traceID, spanID string
	var time int64
	columns := []any{&traceID, &row.ID, &time, &row.Event, &spanID, &row.Tenant, &row.Service, &row.Dimensions, &row.Attributes, &row.Facts}
	for rows.Next() {
		if err := rows.Scan(columns...); err != nil {
			return err
		}
		row := new(row)
		if row.Time = pcommon.Timestamp(time); !parseID(row.TraceID[:], traceID) || !parseID(row.SpanID[:], spanID) {
			return fmt.Errorf("record %q has a trace or span id that is not hexadecimal", row.ID)
		}
		if err := visit(row); err != nil {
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
