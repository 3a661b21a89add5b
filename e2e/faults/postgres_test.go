package faults

import (
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
)

func TestSettlingOnPostgresEqualsTheReductionFromScratch(t *testing.T) {
	t.Parallel()
	postgres := harness.RunPostgres(t)
	for seed := range uint64(size(2, 10)) {
		ledgertest.CheckSettling(ledgertest.NewBooks(t, postgres.NewDatabase(fmt.Sprint("seed", seed))), seed)
	}
}

func TestAMonthEndOnPostgres(t *testing.T) {
	t.Parallel()
	postgres := harness.RunPostgres(t)
	const secret = "a-person-who-has-left"
	books := ledgertest.NewBooks(t, postgres.URL).Send(ledgertest.Run(1, ledgertest.Day(3, 5), secret, nil))
	books.Price(ledgertest.Prices(2, 10, "model-1")).CloseMonth(3)
	books.Send(ledgertest.Run(2, ledgertest.Day(3, 6), secret, nil)).SettleAll()
	harness.Command(t, "", nil, harness.CLI, "ledger", "erase", "--where", "team="+secret, postgres.URL)

	assert.Equal(t, []string{"2025-03|2025-03|erased|0.0003", "2025-04|2025-03|erased|0.0003"}, harness.Query(t, postgres.URL,
		"SELECT to_char(time AT TIME ZONE 'UTC', 'YYYY-MM'), usage_month, dimensions->>'team', round(cost::numeric, 4) FROM agent_requests ORDER BY time"))
	harness.AssertViews(t, postgres.URL)
	assert.Equal(t, []string{"0"}, harness.Query(t, postgres.URL, "SELECT count(*) FROM agent_ledger_records WHERE dimensions LIKE '%"+secret+"%'"))
}

// The released ledger is a SQLite file. Its rows are copied into the same schema in PostgreSQL.
func TestVersion1OnPostgresIsMigratedWhileAGatewayWrites(t *testing.T) {
	t.Parallel()
	content, err := os.ReadFile(harness.Path("testdata", "released", "ledger-v1.db"))
	require.NoError(t, err)
	released, postgres := harness.WriteFile(t, t.TempDir(), "ledger.db", string(content)), harness.RunPostgres(t)
	copyVersion1(t, released, postgres)
	bill, calls := harness.Bill(t, released), harness.Calls(t, released)
	assert.Equal(t, bill, harness.Bill(t, postgres.URL))
	assert.Equal(t, calls, harness.Calls(t, postgres.URL))

	c := gatewayOn(t, postgres.URL)
	run := agenttest.Generate(1, agenttest.Options{Start: time.Now()})
	require.NoError(t, harness.Dial(t, c).SendSpans(t.Context(), run.Spans, 100))
	c.Drain(t)
	harness.AssertViews(t, postgres.URL)
	assert.Equal(t, bill.InputTokens+run.Tokens.Input, harness.Bill(t, postgres.URL).InputTokens)
	assert.Subset(t, harness.Calls(t, postgres.URL), calls)
	assert.Equal(t, []string{""}, harness.Query(t, postgres.URL, "SELECT to_regclass('agent_ledger_records_v1')::text"))
}

func copyVersion1(t *testing.T, file string, to *harness.Postgres) {
	schema, err := os.ReadFile(harness.Path("internal", "ledger", "sqlstore", "migrations", "1.sql"))
	require.NoError(t, err)
	to.Query(strings.NewReplacer("{key}", `TEXT COLLATE "C"`, "{bytes}", "BYTEA", "{clustered}", "").Replace(string(schema)))
	to.Query("CREATE TABLE agent_ledger_schema (version INTEGER PRIMARY KEY); INSERT INTO agent_ledger_schema VALUES (1)")
	for _, values := range harness.Query(t, file, `SELECT concat_ws(', ', quote(trace_id), quote(record_id), time_unix_nano, quote(event), iif(covered, 'true', 'false'),
	quote(span_id), quote(tenant), quote(service), quote(dimensions), quote(attributes), iif(facts IS NULL, 'NULL', 'decode(' || quote(hex(facts)) || ', ' || quote('hex') || ')')) FROM agent_ledger_records`) {
		to.Query("INSERT INTO agent_ledger_records VALUES (" + values + ")")
	}
}
