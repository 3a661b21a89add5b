package engine_test

import (
	"context"
	"errors"
	"math/rand/v2"
	"slices"
	"strings"
	"sync"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component/componenttest"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/featuregate"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.opentelemetry.io/collector/pdata/xpdata/pref"
	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/otel/sdk/metric/metricdata"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/agentcontractprocessor/agentcontractprocessor"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/metadatatest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

func init() {
	// With pooling, a span that is kept after ConsumeTraces returns is emptied.
	if err := featuregate.GlobalRegistry().Set(pref.UseProtoPooling.ID(), true); err != nil {
		panic(err)
	}
}

var (
	errUnavailable = errors.New("unavailable")
	search         = agenttest.Request{Name: "search", ID: "call_1"}
)

// backend is the next consumer. It says that it changes nothing, and
// yet empties what it is given, even when it fails, as a component further on may.
type backend struct {
	mu      sync.Mutex
	answer  func(ctx context.Context, td ptrace.Traces) error
	batches []ptrace.Traces
	tenants []string
}

func (*backend) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

func (b *backend) ConsumeTraces(ctx context.Context, td ptrace.Traces) error {
	defer td.ResourceSpans().RemoveIf(func(ptrace.ResourceSpans) bool { return true })
	b.mu.Lock()
	answer := b.answer
	b.mu.Unlock()
	if answer != nil {
		if err := answer(ctx, td); err != nil {
			return err
		}
	}
	kept := ptrace.NewTraces()
	td.CopyTo(kept)
	b.mu.Lock()
	defer b.mu.Unlock()
	b.batches, b.tenants = append(b.batches, kept), append(b.tenants, tenantOf(ctx))
	return nil
}

func (b *backend) answerWith(answer func(context.Context, ptrace.Traces) error) {
	b.mu.Lock()
	defer b.mu.Unlock()
	b.answer = answer
}

func (b *backend) failWith(err error) {
	b.answerWith(func(context.Context, ptrace.Traces) error { return err })
}

func (b *backend) spans() agenttest.Spans {
	b.mu.Lock()
	defer b.mu.Unlock()
	return agenttest.SpansOf(b.batches...)
}

func (b *backend) spansOf(tenant string) (spans agenttest.Spans) {
	b.mu.Lock()
	defer b.mu.Unlock()
	for i, batch := range b.batches {
		if b.tenants[i] == tenant {
			spans = append(spans, agenttest.SpansOf(batch)...)
		}
	}
	return spans
}

func tenantOf(ctx context.Context) string {
	return strings.Join(client.FromContext(ctx).Metadata.Get("tenant"), ",")
}

// rig is a started processor, with all that it touches.
type rig struct {
	*backend
	t       testing.TB
	p       processor.Traces
	metrics *componenttest.Telemetry
	logs    *observer.ObservedLogs
}

type Config = agentcontractprocessor.Config

type option func(*Config)

func repairing(c *Config) { c.Action = judge.Repair }
func byTenant(c *Config)  { c.MetadataKeys = []string{"Tenant"} }

func withBuffer(mib int) option { return func(c *Config) { c.MaxBufferMiB = mib } }

func newRig(t testing.TB, options ...option) *rig {
	factory := agentcontractprocessor.NewFactory()
	config := factory.CreateDefaultConfig().(*Config)
	for _, apply := range options {
		apply(config)
	}
	require.NoError(t, config.Validate())
	core, logs := observer.New(zap.InfoLevel)
	r := &rig{backend: &backend{}, t: t, metrics: componenttest.NewTelemetry(), logs: logs}
	settings := metadatatest.NewSettings(r.metrics)
	settings.Logger = zap.New(core)
	var err error
	r.p, err = factory.CreateTraces(t.Context(), settings, config, r.backend)
	require.NoError(t, err)
	t.Cleanup(r.stop)
	return r
}

func start(t *testing.T, options ...option) *rig {
	r := newRig(t, options...)
	require.NoError(t, r.p.Start(t.Context(), componenttest.NewNopHost()))
	return r
}

func (r *rig) stop() { assert.NoError(r.t, r.p.Shutdown(context.Background())) }

// offer hands spans over as a pipeline does: pooled, and freed once the call returns.
func (r *rig) offer(tenant string, spans agenttest.Spans) error {
	td, err := (&ptrace.ProtoUnmarshaler{}).UnmarshalTraces(pack.Marshal(spans.Traces()))
	require.NoError(r.t, err)
	pref.MarkPipelineOwnedTraces(td)
	defer pref.UnrefTraces(td)
	metadata := client.NewMetadata(map[string][]string{"tenant": {tenant}, "authorization": {"secret"}})
	return r.p.ConsumeTraces(client.NewContext(context.Background(), client.Info{Metadata: metadata}), td)
}

func (r *rig) send(spans agenttest.Spans) {
	r.t.Helper()
	require.NoError(r.t, r.offer("", spans))
}

// after lets the time pass in a synctest bubble, and returns all that has been delivered.
func (r *rig) after(d time.Duration) agenttest.Spans {
	time.Sleep(d)
	synctest.Wait()
	return r.spans()
}

// metric sums the data points of one of our metrics that have all the label values.
func (r *rig) metric(name string, values ...string) (sum int) {
	found, err := r.metrics.GetMetric("otelcol_processor_agent_contract_" + name)
	if err != nil {
		return 0
	}
	var points []metricdata.DataPoint[int64]
	switch data := found.Data.(type) {
	case metricdata.Sum[int64]:
		points = data.DataPoints
	case metricdata.Gauge[int64]:
		points = data.DataPoints
	}
	for _, point := range points {
		matched := 0
		for _, label := range point.Attributes.ToSlice() {
			if slices.Contains(values, label.Value.AsString()) {
				matched++
			}
		}
		if matched == len(values) {
			sum += int(point.Value)
		}
	}
	return sum
}

func (r *rig) assertBalanced() {
	r.t.Helper()
	assert.Equal(r.t, r.metric("spans_accepted")+r.metric("spans_added"), r.metric("spans_sent")+r.metric("spans_removed")+r.metric("spans_held"))
	assert.Len(r.t, r.spans(), r.metric("spans_sent"))
}

// bubble runs a test on synctest's clock.
func bubble(t *testing.T, name string, test func(t *testing.T)) {
	t.Run(name, func(t *testing.T) { synctest.Test(t, test) })
}

// healthy returns a model call, its tool, a second model call and their agent, in the order in which they end.
func healthy(number uint64, origin time.Time) agenttest.Spans {
	b := agenttest.NewBuilder(number)
	b.Origin = origin
	agent := b.Add(agenttest.Root, "agent", 0, 1000, agenttest.Agent("planner").With(agenttest.Usage(300, 30)))
	b.Add(agent, "ask", 10, 200, agenttest.Chat(100, 10, search))
	b.Add(agent, "tool", 210, 400, agenttest.Tool(search.Name, search.ID))
	b.Add(agent, "answer", 410, 900, agenttest.Chat(200, 20))
	return b.Spans.ByEnd()
}

var healthyBill = agenttest.Tokens{Input: 300, Output: 30}

func nonGenAI(number uint64) agenttest.Spans {
	b := agenttest.NewBuilder(number)
	b.Add(b.Add(agenttest.Root, "GET", 0, 10, nil), "SELECT", 1, 5, nil)
	return b.Spans
}

// noise returns text that does not compress.
func noise(rng *rand.Rand, size int) string {
	text := make([]byte, size)
	for i := range text {
		text[i] = byte('!' + rng.IntN(90))
	}
	return string(text)
}

// heavy returns a run whose prompts take so many bytes each.
func heavy(number uint64, promptBytes int) agenttest.Run {
	rng := rand.New(rand.NewPCG(number, 2))
	return agenttest.Generate(number, agenttest.Options{Prompt: func() string { return noise(rng, promptBytes) }})
}
