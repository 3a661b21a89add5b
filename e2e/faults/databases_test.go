package faults

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

func gatewayOn(t *testing.T, datasource string) *harness.Collector {
	env := append(harness.Serve(t, func(ptrace.Traces) {}).Env(), "LEDGER="+datasource)
	return harness.Run(t, harness.Setup{Example: "gateway", Configs: []string{harness.Quick}, Env: env})
}

func awaitLog(t *testing.T, c *harness.Collector, text string) {
	harness.Await(t, text, func() bool { return strings.Contains(c.Log(), text) })
}

func TestFailoverToAServerThatIsReadOnlyForAWhile(t *testing.T) {
	t.Parallel()
	postgres := harness.RunPostgres(t)
	c := gatewayOn(t, postgres.URL)
	agents := launch(t, harness.Dial(t, c), 2, messy)
	harness.Await(t, "a record", func() bool { return harness.Bill(t, postgres.URL).Requests > 0 })
	postgres.FailOver()
	awaitLog(t, c, "read only")
	postgres.Promote()
	want := agents.finish(t)
	c.Drain(t)
	assertLedger(t, postgres.URL, want)
}

func TestPgBouncerInTransactionMode(t *testing.T) {
	t.Parallel()
	pooled := harness.RunPostgres(t).Pool()
	first, second := gatewayOn(t, pooled), gatewayOn(t, pooled)
	senders, turn := []*harness.Sender{harness.Dial(t, first), harness.Dial(t, second)}, 0
	agents := launchTo(t, func(spans agenttest.Spans) error {
		turn++
		return senders[turn%2].SendSpans(t.Context(), spans, 512)
	}, 2, messy)
	harness.Await(t, "records", func() bool { return harness.Bill(t, pooled).Requests > 500 })
	want := agents.finish(t)
	for _, c := range []*harness.Collector{first, second} {
		c.Drain(t)
		assert.NotContains(t, c.Log(), "SQLSTATE")
	}
	assertLedger(t, pooled, want)
}

func TestLogsOutlastAnOutageAndAKill(t *testing.T) {
	t.Parallel()
	for _, example := range []string{"gateway", "sidecar"} {
		t.Run(example, func(t *testing.T) {
			t.Parallel()
			postgres, backend := harness.RunPostgres(t), harness.Serve(t, func(ptrace.Traces) {})
			c := harness.Run(t, harness.Setup{Example: example, Env: append(backend.Env(), "GATEWAY="+backend.Address, "LEDGER="+postgres.URL)})
			postgres.Stop()
			sender := harness.Dial(t, c)
			seconds := size(12, 60)
			for second := range seconds {
				require.NoError(t, sender.SendLogs(t.Context(), requestAndChatter()))
				if second == seconds/2 {
					require.True(t, c.Kill())
					require.NoError(t, c.Start())
				}
				time.Sleep(time.Second)
			}
			postgres.Start()
			c.Drain(t)
			assert.Equal(t, harness.Totals{Requests: seconds, InputTokens: 100 * int64(seconds), OutputTokens: 10 * int64(seconds)}, harness.Bill(t, postgres.URL))
			assert.GreaterOrEqual(t, backend.Logs.Load(), int64(2*seconds), "all logs go on")
		})
	}
}

// requestAndChatter is a coding agent's event, and an ordinary line.
func requestAndChatter() plog.Logs {
	logs := plog.NewLogs()
	records := logs.ResourceLogs().AppendEmpty().ScopeLogs().AppendEmpty().LogRecords()
	records.AppendEmpty().Body().SetStr("listening")
	event := records.AppendEmpty()
	event.SetTimestamp(pcommon.NewTimestampFromTime(time.Now()))
	event.SetEventName("claude_code.api_request")
	event.Attributes().PutStr("model", "claude-sonnet-4-5")
	event.Attributes().PutInt("input_tokens", 100)
	event.Attributes().PutInt("output_tokens", 10)
	return logs
}

func TestAMistakeInTheDatabaseIsNamed(t *testing.T) {
	t.Parallel()
	postgres := harness.RunPostgres(t)
	postgres.Query("CREATE ROLE guest LOGIN PASSWORD '" + harness.Password + "'")
	for cause, datasource := range map[string]string{
		`database \"absent\" does not exist`: strings.Replace(postgres.URL, "/postgres?", "/absent?", 1),
		"authentication failed":              strings.Replace(postgres.URL, "//ledger:", "//nobody:", 1),
		"permission denied":                  strings.Replace(postgres.URL, "//ledger:", "//guest:", 1),
	} {
		c := gatewayOn(t, datasource)
		assert.Contains(t, c.Log(), cause)
		assert.Contains(t, c.Log(), "until its database or its settings are mended")
		assert.NotContains(t, c.Log(), harness.Password)
	}
}
