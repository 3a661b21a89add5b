package agentledgerconnector

import (
	"cmp"
	"context"
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/confmap"
	"go.opentelemetry.io/collector/connector"
	"go.opentelemetry.io/collector/connector/connectortest"
	"go.opentelemetry.io/collector/consumer/consumertest"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/agentledgerconnector/internal/metadata"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// judged returns a run as the processor writes it: cached and reasoning tokens,
// a call that ran, one that never did, and a model call with no usage.
func judged(t *testing.T, team string) ptrace.Traces {
	b := agenttest.NewBuilder(1)
	agent := b.Add(agenttest.Root, "agent", 0, 1000, agenttest.Agent("planner").With(agenttest.Usage(100, 10)))
	b.Add(agent, "chat", 10, 200, agenttest.Chat(100, 10, agenttest.Request{Name: "search", ID: "1"}, agenttest.Request{Name: "refund", ID: "2"}).With(agenttest.Attributes{
		"gen_ai.usage.cache_read.input_tokens": 60, "gen_ai.usage.reasoning.output_tokens": 4, "gen_ai.response.id": "r1", "gen_ai.input.messages": "a secret",
	}))
	b.Add(agent, "tool", 210, 300, agenttest.Tool("search", "1").With(agenttest.Attributes{"gen_ai.tool.call.result": "a secret"}))
	b.Add(agent, "silent", 400, 500, agenttest.Attributes{attr.Operation: "chat"})
	resource := b.Spans[0].Origin.Resource.Resource().Attributes()
	resource.PutStr("team", team)
	resource.PutStr("process.command_args", "a secret")
	return annotated(t, b.Spans)
}

func annotated(t *testing.T, spans agenttest.Spans) ptrace.Traces {
	policy, err := judge.Compile(judge.DefaultSettings())
	require.NoError(t, err)
	j := judge.New(policy)
	read, summary := j.ReadAll(spans)
	trace := j.Open(judge.Input{ID: spans[0].TraceID(), Facts: read, GenAI: summary.GenAI})
	return agenttest.Spans(trace.Release(spans, true).Spans).Traces()
}

func load(t *testing.T, text string) (*Config, error) {
	retrieved, err := confmap.NewRetrievedFromYAML([]byte(text))
	require.NoError(t, err)
	conf, err := retrieved.AsConf()
	require.NoError(t, err)
	config := NewFactory().CreateDefaultConfig().(*Config)
	require.NoError(t, conf.Unmarshal(config))
	return config, config.Validate()
}

func asTenant(tenant string) context.Context {
	return client.NewContext(context.Background(), client.Info{Metadata: client.NewMetadata(map[string][]string{"tenant": {tenant}})})
}

func records(t *testing.T, tenant string) (byEvent map[string][]map[string]any) {
	config, err := load(t, "dimensions: [team, {name: tenant, source: metadata}, {name: site, default: none}, absent]")
	require.NoError(t, err)
	sink := new(consumertest.LogsSink)
	c, err := NewFactory().CreateTracesToLogs(t.Context(), connectortest.NewNopSettings(metadata.Type), config, sink)
	require.NoError(t, err)
	require.NoError(t, c.Start(t.Context(), nil))
	require.NoError(t, c.ConsumeTraces(asTenant(tenant), judged(t, "travel")))
	require.NoError(t, c.ConsumeTraces(t.Context(), agenttest.Generate(1, agenttest.Options{}).Spans.Traces()))
	require.Len(t, sink.AllLogs(), 1, "spans that the processor has not seen give no record")

	text, err := (&plog.JSONMarshaler{}).MarshalLogs(sink.AllLogs()[0])
	require.NoError(t, err)
	assert.NotRegexp(t, "secret|Oslo", string(text))
	byEvent = map[string][]map[string]any{}
	for _, row := range sink.AllLogs()[0].ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().All() {
		assert.False(t, row.TraceID().IsEmpty() || row.SpanID().IsEmpty())
		byEvent[row.EventName()] = append(byEvent[row.EventName()], row.Attributes().AsRaw())
	}
	return byEvent
}

func TestRecords(t *testing.T) {
	got := records(t, "a")
	usage, calls := got[record.UsageEvent], got[attr.CallEvent]
	require.Len(t, usage, 2)
	assert.Equal(t, map[string]any{
		attr.BillableInput: int64(100), attr.BillableOutput: int64(10), attr.BillableCacheRead: int64(60), attr.BillableReasoning: int64(4),
		attr.UsageProvider: "openai", attr.UsageModel: "model-1", attr.UsageAgent: "planner", attr.UsageResponseID: "r1",
		"team": "travel", "tenant": "a", "site": "none", record.IDAttribute: usage[0][record.IDAttribute], record.TenantAttribute: `{"tenant":"#ca978112ca1bbdca"}`,
	}, usage[0])
	assert.Equal(t, true, usage[1][attr.UsageMissing])
	assert.NotContains(t, usage[1], attr.BillableInput)

	require.Len(t, calls, 2)
	assert.Subset(t, calls[0], map[string]any{attr.CallName: "refund", attr.CallOutcome: "unknown", attr.CallAttempts: int64(0)})
	assert.Subset(t, calls[1], map[string]any{attr.CallName: "search", attr.CallOutcome: "executed", attr.CallAttempts: int64(1)})
	assert.Len(t, got[attr.FindingEvent], 2)
}

func TestRecordIDsRepeatOnlyOnAResend(t *testing.T) {
	ids := map[any]int{}
	for _, tenant := range []string{"a", "a", "b"} {
		for _, row := range slices.Concat(slices.Collect(maps.Values(records(t, tenant)))...) {
			ids[row[record.IDAttribute]]++
		}
	}
	assert.Equal(t, []int{1, 1, 1, 1, 1, 1, 1, 2, 2, 2, 2, 2, 2, 2}, slices.Sorted(maps.Values(ids)))
}

// meter adds deltas up as the Prometheus exporter does: each must start where its series' last one ended.
type meter struct {
	connector.Traces
	t    *testing.T
	sink consumertest.MetricsSink
}

func newMeter(t *testing.T, settings string) *meter {
	config, err := load(t, settings)
	require.NoError(t, err)
	m := &meter{t: t}
	m.Traces, err = NewFactory().CreateTracesToMetrics(t.Context(), connectortest.NewNopSettings(metadata.Type), config, &m.sink)
	require.NoError(t, err)
	return m
}

func (m *meter) sums(name string, labels ...string) map[string]int64 {
	sums, ends := map[string]int64{}, map[string]pcommon.Timestamp{}
	for _, metrics := range m.sink.AllMetrics() {
		for _, metric := range metrics.ResourceMetrics().At(0).ScopeMetrics().At(0).Metrics().All() {
			for _, point := range metric.Sum().DataPoints().All() {
				id := fmt.Sprint(metric.Name(), point.Attributes().AsRaw())
				assert.Equal(m.t, cmp.Or(ends[id], point.StartTimestamp()), point.StartTimestamp())
				ends[id] = point.Timestamp()
				var values []string
				for _, label := range labels {
					values = append(values, agenttest.Value(point.Attributes(), label))
				}
				if metric.Name() == attr.Prefix+name {
					sums[strings.Join(values, "/")] += point.IntValue()
				}
			}
		}
	}
	return sums
}

func TestMetrics(t *testing.T) {
	m := newMeter(t, "{dimensions: [team], new_series_delay: 0s}")
	for _, team := range []string{"a", "b\xff", "a"} {
		require.NoError(t, m.ConsumeTraces(t.Context(), judged(t, team)))
	}
	assert.Equal(t, map[string]int64{"a": 220, "b": 110}, m.sums("tokens", "team"))
	assert.Equal(t, map[string]int64{"input/standard": 120, "input/cache_read": 180, "output/standard": 18, "output/reasoning": 12},
		m.sums("tokens", tokenType, tokenClass))
	assert.Equal(t, map[string]int64{"search/executed": 3, "refund/unknown": 3}, m.sums("calls", attr.CallName, attr.CallOutcome))
	assert.Equal(t, map[string]int64{"search": 3}, m.sums("attempts", attr.CallName))
	assert.Equal(t, map[string]int64{"call_without_span": 3, "usage_missing": 3}, m.sums("findings", attr.FindingRule))
}

func TestOverflowKeepsTheTotal(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m := newMeter(t, "{dimensions: [team], cardinality_limit: 4, new_series_delay: 0s}")
		for _, team := range []string{"a", "b", "c", "a"} {
			require.NoError(t, m.ConsumeTraces(t.Context(), judged(t, team)))
		}
		time.Sleep(25 * time.Hour)
		require.NoError(t, m.ConsumeTraces(t.Context(), judged(t, "d")))
		assert.Equal(t, map[string]int64{"a/": 220, "/true": 220, "d/": 110}, m.sums("tokens", "team", overflow))
	})
}

func TestBadSettings(t *testing.T) {
	for text, message := range map[string]string{
		"cardinality_limit: 0":                     "cardinality_limit is 0",
		"dimensions: [a, a]":                       "listed once",
		"dimensions: [agent_contract.verdict]":     "does not start with",
		"dimensions: [{name: a, source: header}]":  `source is "header"`,
		"dimensions: [gen_ai.input.messages]":      "prompts",
		"dimensions: [gen_ai.tool.call.arguments]": "prompts",
		"dimensions: [mlflow.spanInputs]":          "prompts",
		"dimensions: [input.value]":                "prompts",
	} {
		_, err := load(t, text)
		require.ErrorContains(t, err, message)
	}
	_, err := load(t, "dimensions: [gen_ai.prompt.name, user.id]")
	require.NoError(t, err)
}

func TestEventsThatOverflowedAreRecordsOfTheirSpan(t *testing.T) {
	requests := make([]agenttest.Request, 2000)
	for i := range requests {
		requests[i] = agenttest.Request{Name: "search", ID: strconv.Itoa(i)}
	}
	b := agenttest.NewBuilder(1)
	chat := b.Add(b.Add(agenttest.Root, "agent", 0, 1000, agenttest.Agent("planner")), "chat", 10, 200, agenttest.Chat(100, 10, requests...)).SpanID()
	sink := new(consumertest.LogsSink)
	c, err := NewFactory().CreateTracesToLogs(t.Context(), connectortest.NewNopSettings(metadata.Type), NewFactory().CreateDefaultConfig(), sink)
	require.NoError(t, err)
	require.NoError(t, c.ConsumeTraces(t.Context(), annotated(t, b.Spans)))
	calls := map[string]bool{}
	for _, resource := range sink.AllLogs()[0].ResourceLogs().All() {
		for _, row := range resource.ScopeLogs().At(0).LogRecords().All() {
			if row.EventName() == attr.CallEvent {
				require.Equal(t, chat, row.SpanID())
				calls[agenttest.Value(row.Attributes(), record.IDAttribute)] = true
			}
		}
	}
	assert.Len(t, calls, len(requests))
}
