package sqlstore

import (
	"context"
	"embed"
	"fmt"
	"strings"
)

// Each file leads from one version of the schema to the next. Never change one that has been released.
//
//go:embed migrations/*.sql
var migrations embed.FS

// Version is that of the schema which this release writes.
const Version = 2

// words has each database's own way to say what the migrations leave open: SQLite's first.
var words = map[string][2]string{
	"{key}":        {"TEXT", `TEXT COLLATE "C"`},
	"{bytes}":      {"BLOB", "BYTEA"},
	"{float}":      {"REAL", "DOUBLE PRECISION"},
	"{clustered}":  {"WITHOUT ROWID", ""},
	"{id}":         {"INTEGER PRIMARY KEY", "BIGINT PRIMARY KEY"},
	"{serial}":     {"INTEGER PRIMARY KEY", "BIGINT GENERATED ALWAYS AS IDENTITY PRIMARY KEY"},
	"{dimensions}": {"g.dimensions", "g.dimensions::jsonb"},
	"{request_id}": {"printf('%016x', r.id)", "lpad(to_hex(r.id), 16, '0')"},
	"{day}":        {"date(d.day * 86400, 'unixepoch')", "DATE '1970-01-01' + d.day"},
	"{time}": {
		"strftime('%Y-%m-%d %H:%M:%f', r.time_unix_nano / 1000000 / 1000.0, 'unixepoch')",
		"to_timestamp(r.time_unix_nano / 1000 / 1000000.0)",
	},
	"{month}": {
		"strftime('%Y-%m', r.time_unix_nano / 1000000000, 'unixepoch')",
		"to_char(to_timestamp(r.time_unix_nano / 1000000000) AT TIME ZONE 'UTC', 'YYYY-MM')",
	},
}

func (tx *Tx) migration(version int) string {
	text, _ := migrations.ReadFile(fmt.Sprintf("migrations/%d.sql", version)) // It is embedded.
	var pairs []string
	for word, both := range words {
		if tx.postgres {
			pairs = append(pairs, word, both[1])
		} else {
			pairs = append(pairs, word, both[0])
		}
	}
	return strings.NewReplacer(pairs...).Replace(string(text))
}

// migrationLock keeps gateways that start together from migrating at once. Its value is arbitrary.
const migrationLock = 0x6167656e746c6467

// Migrate brings the tables up to date, wholly or not at all. That takes a moment however large the ledger is, since settling moves its records.
func (db *DB) Migrate(ctx context.Context) error {
	return db.write(ctx, func(tx *Tx) error {
		if tx.postgres {
			tx.exec("SELECT pg_advisory_xact_lock($1)", migrationLock)
		}
		found := tx.version()
		if found == 0 && db.access != Create {
			tx.Fail(errNoLedger)
		}
		if found == 0 {
			tx.exec("CREATE TABLE IF NOT EXISTS agent_ledger_schema (version INTEGER PRIMARY KEY)")
		}
		for version := found + 1; version <= Version && tx.err == nil; version++ {
			if tx.exec(tx.migration(version)); tx.err != nil {
				return fmt.Errorf("cannot migrate the ledger to version %d: %w", version, tx.err)
			}
			tx.exec("INSERT INTO agent_ledger_schema VALUES ($1)", version)
		}
		if found == 0 {
			tx.exec("DROP TABLE " + movingTable)
		}
		return tx.err
	})
}

// version returns 0 for a database that has no ledger.
func (tx *Tx) version() (version int) {
	if tx.hasTable("agent_ledger_schema") {
		tx.scan(tx.build("SELECT coalesce(max(version), 0) FROM agent_ledger_schema"), &version)
	}
	if version > Version {
		tx.Fail(fmt.Errorf("%w: its schema has version %d, and this release knows %d", ErrNewer, version, Version))
	}
	return version
}

func (tx *Tx) hasTable(name string) (exists bool) {
	query := "SELECT count(*) > 0 FROM sqlite_schema WHERE name = ?"
	if tx.postgres {
		query = "SELECT to_regclass(?) IS NOT NULL"
	}
	tx.scan(tx.build(query, name), &exists)
	return exists
}
