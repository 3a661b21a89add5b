package deploy

import (
	"context"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"google.golang.org/grpc/codes"
	"google.golang.org/grpc/status"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
)

// fired returns the alerts that have fired at any time.
func (p *prometheus) fired() map[string]float64 {
	return p.values(`max by (alertname) (max_over_time(ALERTS{alertstate="firing"}[1h]))`, "{{alertname}}")
}

func (p *prometheus) awaitAlert(name string) {
	harness.Await(p.t, name, func() bool { return p.fired()[name] > 0 })
}

func TestAlertsAreSilentUntilAFault(t *testing.T) {
	t.Parallel()
	backend := harness.Serve(t, func(ptrace.Traces) {})
	// With no queue, the backend's outage reaches the processor at once.
	c := harness.Run(t, harness.Setup{Example: "gateway", Env: backend.Env(), Configs: []string{
		patient, "exporters: {otlp_grpc: {sending_queue: {enabled: false, storage: null}}}",
	}})
	p, sender := startPrometheus(t, c), harness.Dial(t, c)

	// Ten of the alerts' minutes of short runs, then half an hour in which only a long run goes on.
	long := unfinished(1000, 40, 50_000)
	for i := range long {
		require.NoError(t, sender.Send(t.Context(), long[i:i+1].Traces()))
		if i < 10 {
			require.NoError(t, sender.Send(t.Context(), run(uint64(i), true).Traces()))
		}
		time.Sleep(time.Second)
	}
	require.Equal(t, len(long), c.Metrics(t).Ours("spans_held"))
	assert.Empty(t, p.fired())

	backend.Fault.Store(new(func(context.Context) error { return status.Error(codes.Unavailable, "down") }))
	require.NoError(t, sender.Send(t.Context(), append(run(20, true), unfinished(1001, 6, 1_000_000)...).Traces()))
	p.awaitAlert("AgentContractDeliveryStalled")
	assert.Equal(t, map[string]float64{"AgentContractDeliveryStalled": 1, "AgentContractRunawayAgent": 1}, p.fired())
}

func TestBudgetAlertsFire(t *testing.T) {
	t.Parallel()
	c := harness.Run(t, harness.Setup{Example: "gateway", Env: harness.Serve(t, func(ptrace.Traces) {}).Env(), Configs: []string{patient}})
	p, sender := startPrometheus(t, c), harness.Dial(t, c)
	for number := range uint64(4) {
		require.NoError(t, sender.Send(t.Context(), ofTeam("search", run(number, true)).Traces()))
		if number == 2 {
			p.awaitAlert("AgentBudgetNearlySpent")
			assert.NotContains(t, p.fired(), "AgentBudgetSpent")
		}
	}
	p.awaitAlert("AgentBudgetSpent")
}

func TestTheLedgersOutageIsAnAlert(t *testing.T) {
	t.Parallel()
	c := harness.Run(t, harness.Setup{Example: "gateway", Env: harness.Serve(t, func(ptrace.Traces) {}).Env(), Configs: []string{
		patient, "exporters: {agent_ledger_sql: {datasource: 'postgres://" + harness.FreeAddress() + "/ledger'}}",
	}})
	ledgertest.NewBooks(t, c.Database())
	p := startPrometheus(t, c)
	require.NoError(t, harness.Dial(t, c).Send(t.Context(), run(1, true).Traces()))
	p.awaitAlert("AgentContractLedgerFailing")
}
