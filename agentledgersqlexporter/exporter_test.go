package agentledgersqlexporter

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/config/configopaque"
	"go.opentelemetry.io/collector/config/configoptional"
	"go.opentelemetry.io/collector/consumer/consumererror"
	"go.opentelemetry.io/collector/exporter"
	"go.opentelemetry.io/collector/exporter/exporterhelper"
	"go.opentelemetry.io/collector/exporter/exportertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/agentcontractprocessor/agentcontractprocessor/agentledgersqlexporter/internal/metadata"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/source"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tracefile"
)

func start(t *testing.T, datasource string, retention time.Duration) (exporter.Logs, *observer.ObservedLogs, error) {
	config, set := NewFactory().CreateDefaultConfig().(*Config), exportertest.NewNopSettings(metadata.Type)
	config.Datasource, config.Retention = configopaque.String(datasource), retention
	config.SendingQueue = configoptional.None[exporterhelper.QueueBatchConfig]()
	core, logged := observer.New(zap.DebugLevel)
	set.Logger = zap.New(core)
	require.NoError(t, config.Validate())
	e, err := NewFactory().CreateLogs(t.Context(), set, config)
	require.NoError(t, err)
	t.Cleanup(func() { assert.NoError(t, e.Shutdown(t.Context())) })
	return e, logged, e.Start(t.Context(), componenttest.NewNopHost())
}

func oneRecord(trace byte, age time.Duration, team string) plog.Logs {
	logs := plog.NewLogs()
	row := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty()
	row.SetEventName(record.UsageEvent)
	row.SetTraceID(pcommon.TraceID{trace})
	row.SetTimestamp(pcommon.NewTimestampFromTime(time.Now().Add(-age)))
	row.Attributes().PutStr(record.IDAttribute, "1")
	row.Attributes().PutStr("team", team)
	row.Attributes().PutInt(attr.BillableInput, 100)
	return logs
}

// billed returns each team's line of the bill.
func billed(t *testing.T, path, query string) []string {
	set, err := source.Open([]string{path}, &source.Files{}, tracefile.Options{})
	require.NoError(t, err)
	defer set.Close()
	return ledgertest.Lines(ledgertest.Bill(t, settle.NewReader(set, nil), query))
}

func TestARepeatChangesNothingAndOtherLogsAreNotStored(t *testing.T) {
	const hostile = "'); DROP TABLE agent_ledger_records; --"
	path := filepath.Join(t.TempDir(), "a ledger?#%.db")
	e, logged, err := start(t, path, 0)
	require.NoError(t, err)
	prompt := plog.NewLogs()
	prompt.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords().AppendEmpty().Attributes().PutStr("prompt", "a secret")
	for _, logs := range []plog.Logs{oneRecord(1, 0, hostile), oneRecord(1, 0, hostile), prompt, prompt} {
		require.NoError(t, e.ConsumeLogs(t.Context(), logs))
	}
	assert.Equal(t, []string{hostile + ": 1 100/0 $0 1? 0!"}, billed(t, path, "by=team"))
	assert.FileExists(t, path)
	assert.Equal(t, 1, logged.FilterMessageSnippet("not ledger records").Len())
}

func TestRecordsAreSettledAndPrunedWithNoCommand(t *testing.T) {
	path := filepath.Join(t.TempDir(), "ledger.db")
	e, _, err := start(t, path, 0)
	require.NoError(t, err)
	for trace, age := range []time.Duration{48 * time.Hour, 0} {
		require.NoError(t, e.ConsumeLogs(t.Context(), oneRecord(byte(trace+1), age, "a")))
	}
	_, logged, err := start(t, path, 24*time.Hour)
	require.NoError(t, err)
	require.Eventually(t, func() bool { return logged.FilterMessageSnippet("Deleted").Len() > 0 }, time.Minute, 10*time.Millisecond)
	assert.Equal(t, []string{": 1 100/0 $0 1? 0!", pcommon.TraceID{2}.String() + ": 1 100/0 $0 1? 0!"}, billed(t, path, "by=trace"))
}

func TestAnAbsentServerIsRetryableAndItsPasswordIsInNoMessage(t *testing.T) {
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	require.NoError(t, err)
	require.NoError(t, listener.Close())
	e, logged, err := start(t, "postgres://user:hunter2@"+listener.Addr().String()+"/ledger", 0)
	require.NoError(t, err)
	// It waits for as long as its caller does.
	ctx, cancel := context.WithTimeout(t.Context(), 700*time.Millisecond)
	defer cancel()
	err = e.ConsumeLogs(ctx, oneRecord(1, 0, "a"))
	require.Error(t, err)
	assert.Positive(t, logged.FilterMessageSnippet("Will retry").Len())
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
	require.ErrorContains(t, (&Config{Datasource: "ledger.db", Retention: 90}).Validate(), "retention is 90ns")
	inMemory := &Config{Datasource: "ledger.db", SendingQueue: configoptional.Some(exporterhelper.NewDefaultQueueConfig())}
	assert.ErrorContains(t, inMemory.Validate(), "sending_queue::storage is unset")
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
