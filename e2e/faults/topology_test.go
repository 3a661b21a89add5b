package faults

import (
	"cmp"
	"context"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/twmb/franz-go/pkg/kfake"
	"github.com/twmb/franz-go/pkg/kgo"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

func TestSidecarThenGateway(t *testing.T) {
	var got tally
	gateway := harness.Run(t, harness.Setup{
		Example: "gateway", Configs: []string{harness.Quick, harness.Settings("action: repair")},
		Env: append(harness.Serve(t, got.add).Env(), "TRUST_UPSTREAM=true"),
	})
	// The sidecar's short window makes some spans late.
	sidecar := harness.Run(t, harness.Setup{Example: "sidecar", Env: []string{"GATEWAY=" + gateway.GRPC}, Configs: []string{
		harness.Settings("action: repair, window: {grace_period: 200ms, idle_timeout: 400ms, non_genai_wait: 200ms}"),
	}})
	agents := launch(t, harness.Dial(t, sidecar), 10, messy)
	time.Sleep(time.Duration(size(4, 40)) * time.Second)
	want := agents.finish(t)
	assert.Positive(t, sidecar.Drain(t).Ours("spans_late"))
	gateway.Drain(t)
	got.assertExact(t, want)
}

// kafka starts a broker, and returns the environment that points the examples at it.
func kafka(t *testing.T, topics ...string) (address string, env []string) {
	cluster, err := kfake.NewCluster(kfake.NumBrokers(1), kfake.SeedTopics(4, topics...))
	require.NoError(t, err)
	t.Cleanup(cluster.Close)
	address = cluster.ListenAddrs()[0]
	return address, []string{"KAFKA=" + address}
}

func TestTenantsWithTheSameTraceIDs(t *testing.T) {
	broker, env := kafka(t, "judged")
	c := harness.Run(t, harness.Setup{Example: "repair", Env: env, Configs: []string{withStorage, harness.Quick, `
receivers: {otlp: {protocols: {grpc: {include_metadata: true}}}}
processors: {agent_contract: {metadata_keys: [x-tenant]}}
exporters:
  kafka: {brokers: ["${env:KAFKA}"], traces: {topic: judged}, include_metadata_keys: [x-tenant], sending_queue: {enabled: false}}
service: {pipelines: {traces: {exporters: [kafka]}}}`}})
	sender := harness.Dial(t, c)
	wants, gots := map[string]*truth{}, map[string]*tally{}
	for half := range 2 {
		for _, tenant := range []string{"a", "b", "c"} {
			wants[tenant], gots[tenant] = new(truth), new(tally)
			for n := range uint64(size(30, 300)) {
				run := agenttest.Generate(n, messy)
				run.Spans[0].Origin.Resource.Resource().Attributes().PutStr("owner", tenant)
				part := slices.Collect(slices.Chunk(run.Spans, (len(run.Spans)+1)/2))[half]
				require.NoError(t, sender.Send(harness.AsTenant(t.Context(), tenant), part.Traces()))
				wants[tenant].add(run.Spans, run.Tokens)
			}
		}
		// Metadata must outlast the process.
		c.Kill()
		require.NoError(t, c.Start())
	}
	c.Drain(t)

	reader, err := kgo.NewClient(kgo.SeedBrokers(broker), kgo.ConsumeTopics("judged"))
	require.NoError(t, err)
	defer reader.Close()
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	for gots["a"].count()+gots["b"].count()+gots["c"].count() < 3*len(wants["a"].ids) && ctx.Err() == nil {
		for record := range reader.PollFetches(ctx).RecordsAll() {
			require.Len(t, record.Headers, 1)
			tenant := string(record.Headers[0].Value)
			td, err := (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(record.Value)
			require.NoError(t, err)
			for _, resource := range td.ResourceSpans().All() {
				require.Equal(t, tenant, cmp.Or(agenttest.Value(resource.Resource().Attributes(), "owner"), tenant))
			}
			gots[tenant].add(td)
		}
	}
	for tenant, want := range wants {
		gots[tenant].assertExact(t, want)
	}
}

// behindKafka starts the first tier and two gateways, and waits until both have partitions.
func behindKafka(t *testing.T, backend *harness.Backend, configs ...string) (sender *harness.Sender, gateways []*harness.Collector) {
	_, env := kafka(t, "otlp_spans")
	for _, name := range []string{"gateway-0", "gateway-1"} {
		gateways = append(gateways, harness.Run(t, harness.Setup{
			Example: "kafka-gateway", Env: slices.Concat(env, backend.Env(), []string{"GATEWAY_NAME=" + name}),
			Configs: append([]string{"receivers: {kafka: {heartbeat_interval: 200ms}}"}, configs...),
		}))
	}
	sender = harness.Dial(t, harness.Run(t, harness.Setup{Example: "kafka-ingest", Env: env}))
	probes := 0
	sendProbe := func() {
		probes++
		probe := agenttest.NewBuilder(1<<32 + uint64(probes))
		probe.Origin = time.Now()
		probe.Add(agenttest.Root, "probe", 0, 1, nil)
		require.NoError(t, sender.Send(t.Context(), probe.Spans.Traces()))
	}
	accepted := func(i int) int { return gateways[i].Metrics(t).Ours("spans_accepted") }
	harness.Await(t, "both gateways to consume", func() bool {
		sendProbe()
		return accepted(0) > 0 && accepted(1) > 0
	})
	// A partition that changed hands makes the traces around its next record suspect. That record must be a probe.
	for range 100 {
		sendProbe()
	}
	harness.Await(t, "every probe", func() bool { return accepted(0)+accepted(1) >= probes })
	return sender, gateways
}

func TestTwoGatewaysBehindKafkaAgreeWithOne(t *testing.T) {
	var spans agenttest.Spans
	for n := range uint64(size(200, 2000)) {
		spans = append(spans, agenttest.Generate(n, messy).Spans...)
	}
	window := harness.Settings("window: {grace_period: 5s, idle_timeout: 10s}")
	var one, two harness.Sink
	single := harness.Run(t, harness.Setup{Example: "repair", Configs: []string{window}, Env: harness.Serve(t, one.Add).Env()})
	sender, gateways := behindKafka(t, harness.Serve(t, two.Add), window)
	for request := range slices.Chunk(spans, 7) {
		require.NoError(t, sender.Send(t.Context(), request.Traces()))
	}
	require.NoError(t, harness.Dial(t, single).SendSpans(t.Context(), spans, 500))
	single.Drain(t)

	judged := func() agenttest.Spans {
		return slices.DeleteFunc(two.Spans(), func(span pack.Span) bool { return span.Name() == "probe" })
	}
	harness.Await(t, "every span", func() bool { return len(judged().Emitted()) >= len(spans) })
	for _, gateway := range gateways {
		assert.Greater(t, gateway.Drain(t).Ours("spans_sent"), len(spans)/5)
	}
	want, got := one.Spans().Canonical(), judged().Canonical()
	require.Equal(t, len(want), len(got)) //nolint:testifylint // Len would print every span.
	for i := range want {
		require.Equal(t, want[i], got[i])
	}
}

func TestOneOfTwoGatewaysBehindKafkaIsKilled(t *testing.T) {
	var got tally
	// Its return can cause a rebalance. Under this strategy that revokes nothing, so the spans' own bills must be exact.
	const cooperative = "receivers: {kafka: {group_rebalance_strategies: [cooperative-sticky]}}"
	sender, gateways := behindKafka(t, harness.Serve(t, got.add), harness.Quick, cooperative)
	for _, gateway := range gateways {
		gateway.Drain(t)
	}
	probes, agents := got.count(), launch(t, sender, 5, messy)
	for range size(1, 5) {
		time.Sleep(4 * time.Second)
		require.True(t, gateways[0].Kill())
		time.Sleep(2 * time.Second)
		require.NoError(t, gateways[0].Start())
	}
	want := agents.finish(t)
	harness.Await(t, "every span", func() bool { return got.count() >= probes+len(want.ids) })
	for _, gateway := range gateways {
		gateway.Drain(t)
	}
	got.assertExact(t, want)
}
