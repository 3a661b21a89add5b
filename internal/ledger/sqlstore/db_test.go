package sqlstore_test

import (
	"context"
	"net/url"
	"os"
	"path/filepath"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	. "github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

func requests(t *testing.T, b *Books) int64 { return Bill(t, b.Reader(nil), "").Total.Requests }

func TestAFullDiskRefusesAWriteWhollyAndThenWorks(t *testing.T) {
	books := NewBooks(t, "").Send(Run(1, Day(1, 1), "a", nil))
	var runs []agenttest.Spans
	for n := range uint64(500) {
		runs = append(runs, Run(n+2, Day(1, 2), "a", nil))
	}
	records := NewRig(t).Send(runs...).Records

	require.NoError(t, books.DB.LimitPages(1))
	err := books.DB.Append(t.Context(), records)
	require.ErrorContains(t, err, "full")
	assert.False(t, sqlstore.IsUnusable(err))
	assert.EqualValues(t, 1, requests(t, books))

	require.NoError(t, books.DB.LimitPages(1<<20))
	assert.EqualValues(t, 501, requests(t, books.Append(records).SettleAll()))
}

func TestAWriteThatTimesOutSaysSo(t *testing.T) {
	books := NewBooks(t, "")
	ctx, cancel := context.WithTimeout(t.Context(), 0)
	defer cancel()
	require.ErrorIs(t, books.DB.Append(ctx, NewRig(t).Send(Run(1, Day(1, 1), "a", nil)).Records), context.DeadlineExceeded)
	assert.Zero(t, requests(t, books))
}

func TestAFileThatIsRemovedIsToldOfAndMadeAnew(t *testing.T) {
	books, records := NewBooks(t, ""), NewRig(t).Send(Run(1, Day(1, 1), "a", nil)).Records
	files, _ := filepath.Glob(books.Datasource + "*")
	for _, file := range files {
		require.NoError(t, os.Remove(file))
	}
	require.ErrorIs(t, books.DB.Append(t.Context(), records), sqlstore.ErrReplaced)
	require.NoError(t, books.DB.Migrate(t.Context()))
	assert.EqualValues(t, 1, requests(t, books.Append(records)))
}

func TestOtherUsersCannotReadALedger(t *testing.T) {
	path := filepath.Join(t.TempDir(), "a ledger?#%.db")
	require.NoError(t, os.WriteFile(path, nil, 0o644))
	for _, books := range []*Books{NewBooks(t, ""), NewBooks(t, path)} {
		for _, suffix := range []string{"", "-wal", "-shm"} {
			info, err := os.Stat(books.Send(Run(1, Day(1, 1), "a", nil)).Datasource + suffix)
			require.NoError(t, err)
			assert.Zero(t, info.Mode()&0o007, suffix)
		}
	}
}

func TestAnyTextIsStoredAsText(t *testing.T) {
	const hostile = `'); DROP TABLE agent_ledger_records; --"%_\`
	books := NewBooks(t, "").Send(Run(1, Day(1, 1), hostile+"\x00\xff", nil), Run(2, Day(1, 1), "other", nil)).SettleAll()
	assert.Equal(t, []string{hostile + ": 1 100/10 $0 1? 0!"}, Lines(Bill(t, books.Reader(nil), url.Values{"by": {"team"}, "where": {"team=" + hostile}}.Encode())))
}

func TestOnlyAGatewayMakesALedger(t *testing.T) {
	path := filepath.Join(t.TempDir(), "absent.db")
	for _, access := range []sqlstore.Access{sqlstore.Read, sqlstore.Write} {
		db, err := sqlstore.Open(path, access)
		require.NoError(t, err)
		require.ErrorIs(t, db.View(t.Context(), func(*sqlstore.Tx) error { return nil }), os.ErrNotExist)
		assert.NoFileExists(t, path)
	}
}
