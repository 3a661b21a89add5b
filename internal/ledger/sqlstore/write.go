package sqlstore

import (
	"bytes"
	"cmp"
	"context"
	"database/sql"
	"math"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

const insert = "INSERT INTO agent_ledger_records (trace_id, record_id, time_unix_nano, event, span_id, tenant, service, dimensions, attributes, facts, covered) "

// Write commits the records, all or none. One that is there already changes nothing.
func (db *DB) Write(ctx context.Context, records []*record.Record) error {
	// In one order, two gateways with the same records cannot deadlock.
	slices.SortFunc(records, func(a, b *record.Record) int {
		return cmp.Or(bytes.Compare(a.TraceID[:], b.TraceID[:]), cmp.Compare(a.ID, b.ID))
	})
	if record.MarkCovered(records); db.postgres {
		return db.writeColumns(ctx, records)
	}
	return db.inTransaction(ctx, func(tx *sql.Tx) error {
		statement, err := tx.PrepareContext(ctx, insert+"VALUES (?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?) ON CONFLICT DO NOTHING")
		if err != nil {
			return err
		}
		defer statement.Close()
		for _, r := range records {
			// The transaction watches the context. For each statement to do so would take a goroutine.
			if _, err := statement.Exec(r.TraceID.String(), r.ID, signed(r.Time), r.Event, r.SpanID.String(), r.Tenant, r.Service, r.Dimensions, r.Attributes, r.Facts, r.Covered); err != nil {
				return err
			}
		}
		return nil
	})
}

// writeColumns takes one round trip.
func (db *DB) writeColumns(ctx context.Context, records []*record.Record) error {
	var texts [8][]string
	times, facts, covered := make([]int64, len(records)), make([][]byte, len(records)), make([]bool, len(records))
	for i, r := range records {
		for column, text := range [...]string{r.TraceID.String(), r.ID, r.Event, r.SpanID.String(), r.Tenant, r.Service, r.Dimensions, r.Attributes} {
			texts[column] = append(texts[column], text)
		}
		times[i], facts[i], covered[i] = signed(r.Time), r.Facts, r.Covered
	}
	_, err := db.sql.ExecContext(ctx, insert+"SELECT * FROM unnest($1::text[], $2::text[], $3::bigint[], $4::text[], $5::text[], "+
		"$6::text[], $7::text[], $8::text[], $9::text[], $10::bytea[], $11::boolean[]) ON CONFLICT DO NOTHING",
		texts[0], texts[1], times, texts[2], texts[3], texts[4], texts[5], texts[6], texts[7], facts, covered)
	return err
}

func signed(t pcommon.Timestamp) int64 { return int64(min(t, math.MaxInt64)) }
