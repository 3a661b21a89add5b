//go:build unix

// Package kafka runs the scale-out examples against Apache Kafka's own broker.
package kafka

import (
	"fmt"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

// The example's waits are shortened, and keep their order.
const (
	gracePeriod = 8 * time.Second
	idleTimeout = 15 * time.Second
	overlay     = `
receivers: {kafka: {session_timeout: 4s, heartbeat_interval: 300ms}}
processors:
  agent_contract:
    action: %s
    window: {grace_period: %s, idle_timeout: %s}
    overrides: [{conditions: ['resource.attributes["service.name"] == "` + faultyService + `"'], action: annotate}]`
)

// gateways is the second tier. Each that is added has a new name and an empty volume.
type gateways struct {
	t       *testing.T
	broker  *broker
	env     []string
	added   int
	running []*harness.Collector
}

func (g *gateways) add() {
	// A false error would show as a lost span, as repaired or as violated.
	action := []string{"drop", "repair", "annotate"}[g.added%3]
	g.added++
	g.running = append(g.running, harness.Run(g.t, harness.Setup{
		Example: "kafka-gateway", Configs: []string{fmt.Sprintf(overlay, action, gracePeriod, idleTimeout)},
		Env: append([]string{fmt.Sprint("GATEWAY_NAME=gateway-", g.added)}, g.env...),
	}))
	g.broker.awaitMembers(len(g.running))
}

// remove drains a gateway as an autoscaler does, with SIGTERM. Its volume is never read again.
func (g *gateways) remove(i int) {
	c := g.running[i]
	require.NoError(g.t, c.Stop())
	assert.Regexp(g.t, `Spans stay in storage until the next start.*"spans": 0}\n(.*\n){0,20}$`, c.Log())
	g.running = append(g.running[:i], g.running[i+1:]...)
	g.broker.awaitMembers(len(g.running))
}

func TestRebalancesUnderLoad(t *testing.T) {
	kafka, postgres, got := runBroker(t, 6), harness.RunPostgres(t), newTally()
	env := append(harness.Serve(t, got.add).Env(), "KAFKA="+kafka.address, "LEDGER="+postgres.URL)
	tier := &gateways{t: t, broker: kafka, env: env}
	for range 3 {
		tier.add()
	}
	agents := &fleet{sender: harness.Dial(t, harness.Run(t, harness.Setup{Example: "kafka-ingest", Env: env}))}
	stop, done := make(chan struct{}), make(chan error, 1)
	go func() { done <- agents.play(t.Context(), stop, healthyRun) }()
	began, before := time.Now(), kafka.rebalances()
	step := func(what string, do func()) {
		do()
		t.Logf("%3.0f s, %2d rebalances: %s", time.Since(began).Seconds(), kafka.rebalances()-before, what)
	}

	// One more partition moves most traces, and is given to one gateway only. No other rebalance is near enough to cover for it.
	time.Sleep(gracePeriod + 4*time.Second)
	step("added a partition", func() { kafka.growTo(7) })
	time.Sleep(idleTimeout + gracePeriod)
	for round := range 4 {
		for _, change := range []func(){func() { tier.remove(round % 3) }, tier.add, tier.add, func() { tier.remove(3 - round) }} {
			step("added or removed a gateway", change)
			time.Sleep(2 * time.Second)
		}
	}
	step("killed a gateway, which came back at once", func() {
		require.True(t, tier.running[0].Kill())
		require.NoError(t, tier.running[0].Start())
		time.Sleep(3 * time.Second)
	})
	step("killed a gateway, which came back after its session", func() {
		require.True(t, tier.running[1].Kill())
		kafka.awaitMembers(2)
		time.Sleep(3 * time.Second)
		require.NoError(t, tier.running[1].Start())
		kafka.awaitMembers(3)
	})
	step("killed and restarted the broker", func() {
		kafka.kill()
		kafka.start()
		kafka.awaitMembers(3)
		time.Sleep(5 * time.Second)
	})
	step("doubled the partitions", func() { kafka.growTo(14) })
	rebalances := kafka.rebalances() - before
	time.Sleep(gracePeriod + 5*time.Second)
	close(stop)
	require.NoError(t, <-done)

	// Now that nothing moves, real faults must be found.
	healthy, second := agents.runs, make(chan struct{})
	time.AfterFunc(time.Second, func() { close(second) })
	require.NoError(t, agents.play(t.Context(), second, func(number uint64) agenttest.Run { return toolRun(number, toolMissing) }))
	for deadline := time.Now().Add(3 * idleTimeout); got.lacks(agents.spans) > 0 && time.Now().Before(deadline); {
		time.Sleep(time.Second)
	}
	for _, c := range tier.running {
		c.Drain(t)
	}
	harness.AssertViews(t, postgres.URL)
	for _, c := range tier.running {
		require.NoError(t, c.Stop())
	}

	lost, bill := got.lacks(agents.spans), harness.Bill(t, postgres.URL)
	t.Logf("%d rebalances; %d spans acknowledged, %d lost, %d delivered again", rebalances, len(agents.spans), lost, got.repeats)
	t.Logf("%d healthy runs: %d clean, %d undecided, %d warned, %d repaired, %d violated", healthy,
		len(got.healthy["clean"]), len(got.healthy["undecided"]), len(got.healthy["warned"]), len(got.healthy["repaired"]), len(got.healthy["violated"]))
	t.Logf("%d faulty runs: %d violated", agents.runs-healthy, len(got.faulty["violated"]))
	t.Logf("the ledger bills %+v of %+v", bill.Tokens(), agents.bill)
	assert.GreaterOrEqual(t, rebalances, 20)
	assert.Zero(t, lost, "spans lost")
	assert.Zero(t, len(got.healthy["violated"])+len(got.healthy["repaired"]), "healthy runs with an error")
	assert.NotEmpty(t, got.healthy["clean"])
	assert.Len(t, got.faulty["violated"], int(agents.runs-healthy))
	assert.Equal(t, agents.bill, bill.Tokens())
	assert.Zero(t, bill.Doubtful)
	assert.Equal(t, countCalls(agents.calls), countCalls(harness.Calls(t, postgres.URL)))
}

func countCalls(calls []agenttest.Call) map[agenttest.Call]int {
	counts := map[agenttest.Call]int{}
	for _, call := range calls {
		call.Name = ""
		counts[call]++
	}
	return counts
}
