package sqlstore

import (
	"context"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// Prune deletes what is older than the time, and returns how many records that was.
// A trace goes whole or not at all, since an agent's total would bill again without its model calls.
func (db *DB) Prune(ctx context.Context, before pcommon.Timestamp) (deleted int64, err error) {
	// This comes first, so that no bill is ever short without a warning.
	if _, err := db.sql.ExecContext(ctx, `UPDATE agent_ledger_retention SET deleted_before_unix_nano = $1
		WHERE deleted_before_unix_nano < $1 AND EXISTS (SELECT 1 FROM agent_ledger_records WHERE time_unix_nano < $1)`, signed(before)); err != nil {
		return 0, err
	}
	// Small steps let writers in between. The + 0 and the || '' keep a planner from the wrong index.
	for _, step := range [...]string{
		`DELETE FROM agent_ledger_records WHERE trace_id IN (
			SELECT trace_id FROM agent_ledger_records old WHERE time_unix_nano < $1 AND trace_id <> '' AND NOT EXISTS (
				SELECT 1 FROM agent_ledger_records WHERE trace_id = old.trace_id AND time_unix_nano + 0 >= $1) LIMIT 2000)`,
		`DELETE FROM agent_ledger_records WHERE trace_id = '' AND record_id IN (
			SELECT record_id FROM agent_ledger_records WHERE time_unix_nano < $1 AND trace_id || '' = '' LIMIT 2000)`,
	} {
		for rows := int64(1); rows > 0; deleted += rows {
			result, err := db.sql.ExecContext(ctx, step, signed(before))
			if err == nil {
				rows, err = result.RowsAffected()
			}
			if err != nil {
				return deleted, err
			}
		}
	}
	return deleted, nil
}

// DeletedBefore returns the time before which Prune may have deleted records, or zero.
func (db *DB) DeletedBefore(ctx context.Context) (before pcommon.Timestamp, err error) {
	err = db.sql.QueryRowContext(ctx, "SELECT deleted_before_unix_nano FROM agent_ledger_retention").Scan(&before)
	return before, err
}
