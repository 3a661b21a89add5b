package sqlstore

import (
	"context"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

func newLedger(t *testing.T) *DB {
	db, err := Open(filepath.Join(t.TempDir(), "ledger.db"))
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, db.Close()) })
	require.ErrorIs(t, db.Read(t.Context(), Selection{}, nil), errNoLedger)
	require.NoError(t, db.Migrate(t.Context()))
	return db
}

func ids(t *testing.T, db *DB, from, to pcommon.Timestamp) (found []string) {
	require.NoError(t, db.Read(t.Context(), Selection{From: from, To: to}, func(r *record.Record) error {
		found = append(found, r.ID)
		return nil
	}))
	return found
}

func TestAPeriodGivesWholeTraces(t *testing.T) {
	db := newLedger(t)
	require.NoError(t, db.Write(t.Context(), []*record.Record{
		{ID: "a early", TraceID: pcommon.TraceID{1}, Time: 10}, {ID: "a within", TraceID: pcommon.TraceID{1}, Time: 20},
		{ID: "a finding", TraceID: pcommon.TraceID{1}, Time: 20, Event: record.FindingEvent},
		{ID: "b", TraceID: pcommon.TraceID{2}, Time: 30}, {ID: "log early", Time: 19}, {ID: "log within", Time: 29},
	}))
	assert.ElementsMatch(t, []string{"log within", "a early", "a within"}, ids(t, db, 20, 30))
	assert.Equal(t, []string{"b"}, ids(t, db, 30, 0))
}

func TestALedgerWithNoRoomForItsLogSaysSo(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger.db")
	db, err := Open(path)
	require.NoError(t, err)
	require.NoError(t, errors.Join(db.Migrate(t.Context()), db.Close()))
	// Unlike a directory's permissions, this stops root too.
	require.NoError(t, os.Mkdir(path+"-wal", 0o700))
	db, err = OpenReadOnly(path)
	require.NoError(t, err)
	defer db.Close()
	assert.ErrorContains(t, db.Read(t.Context(), Selection{}, nil), "a directory that may be written")
}

func TestATimeoutIsNamed(t *testing.T) {
	ctx, cancel := context.WithCancel(t.Context())
	assert.ErrorIs(t, newLedger(t).inTransaction(ctx, func(*sql.Tx) error {
		cancel()
		return sql.ErrTxDone
	}), context.Canceled)
}

func TestAFullDiskLosesNothing(t *testing.T) {
	db := newLedger(t)
	var records []*record.Record
	for i := range 200 {
		records = append(records, &record.Record{ID: strconv.Itoa(i), Attributes: strings.Repeat("x", 1000)})
	}
	require.NoError(t, db.Write(t.Context(), records[:1]))
	// SQLite answers as it does when the disk is full.
	_, err := db.sql.Exec("PRAGMA max_page_count = 8")
	require.NoError(t, err)
	err = db.Write(t.Context(), records)
	require.ErrorContains(t, err, "full")
	assert.False(t, IsUnusable(err))
	assert.Len(t, ids(t, db, 0, 0), 1)

	_, err = db.sql.Exec("PRAGMA max_page_count = 1000")
	require.NoError(t, err)
	require.NoError(t, db.Write(t.Context(), records))
	assert.Len(t, ids(t, db, 0, 0), len(records))
}

func TestAMigrationIsWholeOrNothing(t *testing.T) {
	db, released := newLedger(t), migrations
	defer func() { migrations = released }()
	require.NoError(t, db.Write(t.Context(), []*record.Record{{ID: "kept"}}))
	const addColumn = "ALTER TABLE agent_ledger_records ADD COLUMN note TEXT;"
	migrations = slices.Concat(released, []string{addColumn + " nonsense"})
	require.ErrorContains(t, db.Migrate(t.Context()), "cannot migrate")
	migrations[len(released)] = addColumn
	require.NoError(t, db.Migrate(t.Context()))
	require.NoError(t, db.Migrate(t.Context()))
	assert.Equal(t, []string{"kept"}, ids(t, db, 0, 0))
}
