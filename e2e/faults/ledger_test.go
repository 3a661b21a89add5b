package faults

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

// assertLedger checks that the ledger gives the true bill, and each call once.
func assertLedger(t *testing.T, datasource string, want *truth) {
	t.Helper()
	bill, calls := harness.Bill(t, datasource), harness.Calls(t, datasource)
	t.Logf("the ledger bills %+v of %+v in %d requests, and has %d calls of %d", bill.Tokens(), want.bill, bill.Requests, len(calls), len(want.calls))
	assert.Equal(t, want.bill, bill.Tokens())
	assert.Zero(t, bill.Doubtful)
	assert.Equal(t, countCalls(want.calls), countCalls(calls))
	harness.AssertViews(t, datasource)
}

func countCalls(calls []agenttest.Call) map[agenttest.Call]int {
	counts := map[agenttest.Call]int{}
	for _, call := range calls {
		call.Name = ""
		counts[call]++
	}
	return counts
}

func TestTwoGatewaysOnOnePostgres(t *testing.T) {
	postgres := harness.RunPostgres(t)
	env := append(harness.Serve(t, func(ptrace.Traces) {}).Env(), "LEDGER="+postgres.URL)
	// They start without it, and then both find it empty.
	postgres.Stop()
	var gateways []*harness.Collector
	var senders []*harness.Sender
	for range 2 {
		c := harness.Run(t, harness.Setup{Example: "gateway", Configs: []string{harness.Quick}, Env: env})
		gateways, senders = append(gateways, c), append(senders, harness.Dial(t, c))
	}
	// Each request goes to either gateway, and now and then to both.
	routes := rand.New(rand.NewPCG(2, 2))
	agents := launchTo(t, func(spans agenttest.Spans) error {
		for _, sender := range [][]*harness.Sender{senders[:1], senders[1:], senders[:1], senders[1:], senders}[routes.IntN(5)] {
			if err := sender.SendSpans(t.Context(), spans, 512); err != nil {
				return err
			}
		}
		return nil
	}, 3, messy)
	time.Sleep(3 * time.Second)
	postgres.Start()

	rng, kills := rand.New(rand.NewPCG(1, 1)), size(6, 100)
	for kill := range kills {
		time.Sleep(time.Duration(rng.IntN(1500)) * time.Millisecond)
		c := gateways[rng.IntN(2)]
		require.True(t, c.Kill(), "the collector ended by itself")
		require.NoError(t, c.Launch())
		if kill == kills/2 {
			harness.Await(t, "the ledger", func() bool { return postgres.Query("SELECT to_regclass('agent_ledger_records')") != "\n" })
			harness.Bill(t, postgres.URL) // It works while gateways write.
			postgres.Stop()
			time.Sleep(time.Duration(size(3, 30)) * time.Second)
			postgres.Start()
		}
	}
	want := agents.finish(t)
	for _, c := range gateways {
		require.NoError(t, harness.Dial(t, c).Send(t.Context(), ptrace.NewTraces())) // It returns once the gateway is up.
		c.Drain(t)
		assert.Contains(t, c.Log(), "Cannot reach the ledger")
		assert.NotContains(t, c.Log(), harness.Password)
	}
	assertLedger(t, postgres.URL, want)
	assert.Equal(t, want.bill, harness.Bill(t, "--from", "1h", postgres.URL).Tokens())
}

func TestPostgresTakesAnyTextAndForgetsWholeTraces(t *testing.T) {
	postgres := harness.RunPostgres(t)
	c := harness.Run(t, harness.Setup{Example: "gateway", Env: append(harness.Serve(t, func(ptrace.Traces) {}).Env(), "LEDGER="+postgres.URL), Configs: []string{
		harness.Quick, "exporters: {agent_ledger_sql: {retention: 24h}}",
	}})
	const hostile = "'); DROP TABLE agent_ledger_records; --\x00\\"
	old, recent := agenttest.Generate(1, messy), agenttest.Generate(2, agenttest.Options{Start: time.Now()})
	for _, key := range []string{"team", "service.name"} {
		recent.Spans[0].Origin.Resource.Resource().Attributes().PutStr(key, hostile)
	}
	require.NoError(t, harness.Dial(t, c).SendSpans(t.Context(), slices.Concat(old.Spans, recent.Spans), 100))
	c.Drain(t)
	harness.Await(t, "settling", func() bool {
		return harness.Query(t, postgres.URL, "SELECT count(*) FROM agent_ledger_inbox")[0] == "0"
	})
	assert.Equal(t, old.Tokens.Input+recent.Tokens.Input, harness.Bill(t, postgres.URL).InputTokens)

	require.NoError(t, c.Reload())
	harness.Await(t, "the old trace to go", func() bool { return strings.Contains(c.Log(), "past retention") })
	assert.Equal(t, old.Tokens.Input+recent.Tokens.Input, harness.Bill(t, postgres.URL).InputTokens, "daily totals stay")
	assert.Equal(t, []string{fmt.Sprint(recent.Tokens.Input)},
		harness.Query(t, postgres.URL, "SELECT sum(input_tokens) FROM agent_requests WHERE dimensions->>'team' LIKE '%DROP TABLE%'"))
	assert.Equal(t, []string{"1"}, harness.Query(t, postgres.URL, "SELECT count(DISTINCT trace_id) FROM agent_ledger_records WHERE dimensions::jsonb IS NOT NULL"))
}
