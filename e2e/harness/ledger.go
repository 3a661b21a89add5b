package harness

import (
	"cmp"
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/jackc/pgx/v5"
	"github.com/jackc/pgx/v5/stdlib"
	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	_ "modernc.org/sqlite" // For SQL.

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

// Database returns the SQLite file that the examples write.
func (c *Collector) Database() string { return filepath.Join(c.Dir, "ledger.db") }

// Totals are those of agentcontract bill.
type Totals struct {
	Requests     int   `json:"requests"`
	InputTokens  int64 `json:"input_tokens"`
	OutputTokens int64 `json:"output_tokens"`
	Doubtful     int   `json:"doubtful_requests"`
}

// Tokens returns the input and the output.
func (t Totals) Tokens() agenttest.Tokens {
	return agenttest.Tokens{Input: t.InputTokens, Output: t.OutputTokens}
}

// Bill runs agentcontract bill.
func Bill(t testing.TB, arguments ...string) Totals {
	t.Helper()
	var bill struct{ Total Totals }
	require.NoError(t, json.Unmarshal([]byte(Command(t, "", nil, CLI, append([]string{"bill", "--format", "json"}, arguments...)...)), &bill))
	return bill.Total
}

// Calls runs agentcontract calls.
func Calls(t testing.TB, arguments ...string) []agenttest.Call {
	t.Helper()
	var audit struct{ Calls []agenttest.Call }
	require.NoError(t, json.Unmarshal([]byte(Command(t, "", nil, CLI, append([]string{"calls", "--format", "json"}, arguments...)...)), &audit))
	return audit.Calls
}

func open(datasource string) (*sql.DB, error) {
	if !strings.Contains(datasource, "://") {
		return sql.Open("sqlite", "file:"+datasource+"?mode=ro&_pragma=busy_timeout(10000)")
	}
	config, err := pgx.ParseConfig(datasource)
	if err != nil {
		return nil, err
	}
	config.DefaultQueryExecMode = pgx.QueryExecModeSimpleProtocol // PgBouncer may keep no prepared statement.
	return stdlib.OpenDB(*config), nil
}

// SQL returns the rows of a query, each with | between its values.
func SQL(ctx context.Context, datasource, query string) (lines []string, err error) {
	db, err := open(datasource)
	if err != nil {
		return nil, err
	}
	defer db.Close()
	rows, err := db.QueryContext(ctx, query)
	if err != nil {
		return nil, err
	}
	defer rows.Close()
	columns, err := rows.Columns()
	for err == nil && rows.Next() {
		values, targets := make([]sql.NullString, len(columns)), make([]any, len(columns))
		for i := range values {
			targets[i] = &values[i]
		}
		err = rows.Scan(targets...)
		var texts []string
		for _, value := range values {
			texts = append(texts, value.String)
		}
		lines = append(lines, strings.Join(texts, "|"))
	}
	return lines, cmp.Or(err, rows.Err())
}

// Query is SQL for a test.
func Query(t testing.TB, datasource, query string) []string {
	t.Helper()
	lines, err := SQL(t.Context(), datasource, query)
	require.NoError(t, err, query)
	return lines
}

// AssertViews waits for the gateways to settle a ledger, and checks that plain sums over its views are the bill and the audit.
func AssertViews(t testing.TB, datasource string) {
	t.Helper()
	Await(t, "the ledger to be settled", func() bool { return Query(t, datasource, "SELECT count(*) FROM agent_ledger_inbox")[0] == "0" })
	bill := Bill(t, datasource)
	for _, view := range []string{"agent_requests", "agent_daily"} {
		assert.Equal(t, []string{fmt.Sprintf("%d|%d|%d", bill.Requests, bill.InputTokens, bill.OutputTokens)},
			Query(t, datasource, "SELECT sum(requests), sum(input_tokens), sum(output_tokens) FROM "+view), view)
	}
	var calls []string
	for _, c := range Calls(t, datasource) {
		calls = append(calls, fmt.Sprintf("%s|%s|%d", c.Name, c.Outcome, c.Attempts))
	}
	viewed := Query(t, datasource, "SELECT name, outcome, attempts FROM agent_calls")
	assert.True(t, slices.Equal(slices.Sorted(slices.Values(calls)), slices.Sorted(slices.Values(viewed))), "agent_calls has %d rows for %d calls", len(viewed), len(calls))
}
