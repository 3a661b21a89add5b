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
