package sqlstore

import (
	"cmp"
	"context"
	"database/sql"
	"errors"
	"fmt"
	"strings"
)

// migrations lead from each version of the schema to the next. Never change one that has been released.
var migrations = []string{`
CREATE TABLE agent_ledger_records (
	trace_id       {key} NOT NULL,
	record_id      {key} NOT NULL,
	time_unix_nano BIGINT NOT NULL,
	event          TEXT NOT NULL,
	covered        BOOLEAN NOT NULL,
	span_id        TEXT NOT NULL,
	tenant         TEXT NOT NULL,
	service        TEXT NOT NULL,
	dimensions     TEXT NOT NULL,
	attributes     TEXT NOT NULL,
	facts          {bytes},
	PRIMARY KEY (trace_id, record_id)
) {clustered};
CREATE INDEX agent_ledger_records_time ON agent_ledger_records (time_unix_nano);
CREATE TABLE agent_ledger_retention (deleted_before_unix_nano BIGINT NOT NULL);
INSERT INTO agent_ledger_retention VALUES (0);`,
}

var (
	forSQLite   = strings.NewReplacer("{key}", "TEXT", "{bytes}", "BLOB", "{clustered}", "WITHOUT ROWID")
	forPostgres = strings.NewReplacer("{key}", `TEXT COLLATE "C"`, "{bytes}", "BYTEA", "{clustered}", "")
)

// ErrNewer means that a later release has migrated the database.
var ErrNewer = errors.New("the ledger was written by a later release; upgrade this one")

var errNoLedger = errors.New("the database has no ledger; the agent_ledger_sql exporter creates one")

// migrationLock keeps gateways that start together from migrating at once. Its value is arbitrary.
const migrationLock = 0x6167656e746c6467

// Migrate brings the schema up to date, wholly or not at all.
func (db *DB) Migrate(ctx context.Context) error {
	return db.inTransaction(ctx, func(tx *sql.Tx) error {
		words := forSQLite
		if db.postgres {
			words = forPostgres
			if _, err := tx.ExecContext(ctx, "SELECT pg_advisory_xact_lock($1)", migrationLock); err != nil {
				return err
			}
		}
		version, err := db.version(ctx, tx)
		if err != nil || version == len(migrations) {
			return err
		}
		if _, err := tx.ExecContext(ctx, "CREATE TABLE IF NOT EXISTS agent_ledger_schema (version INTEGER PRIMARY KEY)"); err != nil {
			return err
		}
		for ; version < len(migrations); version++ {
			if _, err := tx.ExecContext(ctx, words.Replace(migrations[version])); err != nil {
				return fmt.Errorf("cannot migrate the ledger to version %d: %w", version+1, err)
			}
			if _, err := tx.ExecContext(ctx, "INSERT INTO agent_ledger_schema VALUES ($1)", version+1); err != nil {
				return err
			}
		}
		return nil
	})
}

// version returns 0 for a database that has no ledger.
func (db *DB) version(ctx context.Context, tx *sql.Tx) (version int, err error) {
	exists, query := false, "SELECT count(*) > 0 FROM sqlite_schema WHERE name = 'agent_ledger_schema'"
	if db.postgres {
		query = "SELECT to_regclass('agent_ledger_schema') IS NOT NULL"
	}
	if err = tx.QueryRowContext(ctx, query).Scan(&exists); err != nil || !exists {
		return 0, err
	}
	if err = tx.QueryRowContext(ctx, "SELECT coalesce(max(version), 0) FROM agent_ledger_schema").Scan(&version); version > len(migrations) {
		return 0, fmt.Errorf("%w: its schema has version %d, and this release knows %d", ErrNewer, version, len(migrations))
	}
	return version, err
}

func (db *DB) inTransaction(ctx context.Context, work func(*sql.Tx) error) error {
	tx, err := db.sql.BeginTx(ctx, nil)
	if err != nil {
		return err
	}
	if err = work(tx); err == nil {
		err = tx.Commit()
	}
	if err == nil {
		return nil
	}
	_ = tx.Rollback() // The first error says more.
	// After a timeout, it would say only that the transaction is over.
	return cmp.Or(ctx.Err(), err)
}
