package agentledgersqlexporter

import (
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/agentcontractprocessor/agentcontractprocessor/agentledgersqlexporter/internal/metadata"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/sqlstore"
)

func start(t *testing.T, datasource string, retention time.Duration) (exporter.Logs, *observer.ObservedLogs, error) {
	config, set := NewFactory().CreateDefaultConfig().(*Config), exportertest.NewNopSettings(metadata.Type)
	config.Datasource, config.Retention = configopaque.String(datasource), retention
	core, logged := observer.New(zap.DebugLevel)
	set.Logger = zap.New(core)
	require.NoError(t, config.Validate())
	e, err := NewFactory().CreateLogs(t.Context(), set, config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, e.Shutdown(t.Context())) })
	return e, logged, e.Start(t.Context(), componenttest.NewNopHost())
}

func oneRecord(id string, trace byte, age time.Duration, team string) plog.Logs {
	logs := plog.NewLogs()
	row := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
	row.SetEventName(record.UsageEvent)
	row.SetTraceID(pcommon.TraceID{trace})
	row.SetTimestamp(pcommon.NewTimestampFromTime(time.Now().Add(-age)))
	row.Attributes().PutStr(record.RecordID, id)
	row.Attributes().PutStr("team", team)
	return logs
}

// stored returns each record's team, by its id.
func stored(t *testing.T, path string) map[string]string {
	db, err := sqlstore.OpenReadOnly(path)
	require.NoError(t, err)
	defer db.Close()
	teams := map[string]string{}
	require.NoError(t, db.Read(t.Context(), sqlstore.Selection{}, func(r *record.Record) error {
		teams[r.ID] += record.Pairs(r.Dimensions)["team"]
		return nil
	}))
	return teams
}

func TestARepeatChangesNothingAndOtherLogsAreNotStored(t *testing.T) {
	const hostile = "'); DROP TABLE agent_ledger_records; --"
	path := filepath.Join(t.TempDir(), "a ledger?#%.db")
	e, logged, err := start(t, path, 0)
	require.NoError(t, err)
	prompt := plog.NewLogs()
	prompt.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty().Attributes().PutStr("prompt", "a secret")
	for _, logs := range []plog.Logs{oneRecord("1", 1, 0, hostile), oneRecord("1", 1, 0, "other"), prompt, prompt} {
		require.NoError(t, e.ConsumeLogs(t.Context(), logs))
	}
	assert.Equal(t, map[string]string{"1": hostile}, stored(t, path))
	assert.FileExists(t, path)
	assert.Equal(t, 1, logged.FilterMessageSnippet("not ledger records").Len())
}

func TestRetentionDeletesWholeTraces(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger.db")
	e, _, err := start(t, path, 0)
	require.NoError(t, err)
	const old = 48 * time.Hour
	for i, r := range []struct {
		trace byte
		age   time.Duration
	}{{1, old}, {2, old}, {2, 0}, {0, old}, {0, 0}} {
		require.NoError(t, e.ConsumeLogs(t.Context(), oneRecord(strconv.Itoa(i), r.trace, r.age, "a")))
	}
	_, logged, err := start(t, path, 24*time.Hour)
	require.NoError(t, err)
	require.Eventually(t, func() bool { return logged.FilterMessageSnippet("Deleted").Len() > 0 }, time.Minute, 10*time.Millisecond)
	assert.Equal(t, map[string]string{"1": "a", "2": "a", "4": "a"}, stored(t, path))
}

func TestAnAbsentServerIsRetryableAndItsPasswordIsInNoMessage(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	e, logged, err := start(t, "postgres://user:hunter2@"+listener.Addr().String()+"/ledger", 0)
	require.NoError(t, err)
	err = e.ConsumeLogs(t.Context(), oneRecord("1", 1, 0, "a"))
	require.Error(t, err)
	assert.False(t, consumererror.IsPermanent(err))
	require.Positive(t, logged.Len())
	assert.NotContains(t, fmt.Sprint(err, logged.AllUntimed()[0].ContextMap()), "hunter2")
}

func TestBadSettings(t *testing.T) {
	for _, datasource := range []string{
		"", "postgress://u:hunter2@db/l", "host=db password=hunter2", "u:hunter2@db/l",
		"postgres://u:hunter2/x@db/l", "postgres://u:12/hunter2@db/l", "postgres://u:12?hunter2@db/l", "postgres://u:12#hunter2@db/l", "postgres://u:hunter2%@db/l",
	} {
		err := (&Config{Datasource: configopaque.String(datasource)}).Validate()
		require.ErrorContains(t, err, "datasource", datasource)
		assert.NotContains(t, err.Error(), "hunter2")
	}
	assert.ErrorContains(t, (&Config{Datasource: "ledger.db", Retention: 90}).Validate(), "retention is 90ns")
}

func TestAFileThatCannotBeALedgerStopsTheStart(t *testing.T) {
	dir := t.TempDir()
	text, newer := filepath.Join(dir, "ledger.jsonl"), filepath.Join(dir, "newer.db")
	content := strings.Repeat("{}\n", 500)
	require.NoError(t, os.WriteFile(text, []byte(content), 0o600))
	db, err := sql.Open("sqlite", newer)
	require.NoError(t, err)
	_, err = db.Exec("CREATE TABLE agent_ledger_schema (version INTEGER); INSERT INTO agent_ledger_schema VALUES (99)")
	require.NoError(t, errors.Join(err, db.Close()))

	for path, want := range map[string]string{text: "must be a SQLite file", filepath.Join(dir, "absent", "l.db"): "a directory that exists", newer: "later release"} {
		_, _, err := start(t, path, 0)
		require.ErrorContains(t, err, want)
		require.ErrorContains(t, err, path)
	}
	kept, err := os.ReadFile(text)
	require.NoError(t, err)
	assert.Equal(t, content, string(kept))
}
