package agentledgerconnector

import (
	"context"
	"strconv"
	"time"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/agentledgerconnector/internal/metadata"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/attr"
)

// Attributes of data points that are not the processor's own.
const (
	tokenType   = "gen_ai.token.type"
	tokenClass  = attr.Prefix + "token.class"
	superseding = attr.Prefix + "call.superseding"
	overflow    = "otel.metric.overflow"
)

// instrument describes a metric. A series has labels, then kinds, which overflow keeps too.
type instrument struct {
	name, unit, description string
	labels, kinds           []string
}

var (
	tokens = &instrument{
		attr.Prefix + "tokens", "{token}", "Tokens, each counted once.",
		[]string{attr.UsageProvider, attr.UsageModel, attr.UsageAgent}, []string{tokenType, tokenClass},
	}
	calls = &instrument{
		attr.Prefix + "calls", "{call}", "Tool calls, those that never ran included.",
		[]string{attr.CallName}, []string{attr.CallOutcome, attr.CallFailed, superseding},
	}
	attempts = &instrument{
		attr.Prefix + "attempts", "{attempt}", "Attempts at tool calls.",
		[]string{attr.CallName}, []string{superseding},
	}
	findings = &instrument{
		attr.Prefix + "findings", "{finding}", "Findings.",
		nil, []string{attr.FindingRule, attr.FindingLevel, attr.FindingRepaired},
	}
	instruments = []*instrument{tokens, calls, attempts, findings}
)

// metricLedger sends deltas. It keeps no totals: only which series exist, and when each was last sent.
type metricLedger struct {
	ledger
	next  consumer.Metrics
	limit int
	// turn is held while deltas are stamped and sent. The Prometheus exporter
	// adds one up only if it starts where the last ended, so they go in order.
	turn    chan struct{}
	streams map[*instrument]*streams
}

func newMetricLedger(config *Config, next consumer.Metrics) *metricLedger {
	m := &metricLedger{
		ledger: ledger{dimensions: config.Dimensions}, next: next, limit: config.CardinalityLimit,
		turn: make(chan struct{}, 1), streams: map[*instrument]*streams{},
	}
	for _, i := range instruments {
		m.streams[i] = &streams{lastSent: map[series]pcommon.Timestamp{}}
	}
	return m
}

type deltas map[*instrument]map[series]int64

func (m *metricLedger) ConsumeTraces(ctx context.Context, td ptrace.Traces) error {
	sums := m.sum(td, client.FromContext(ctx).Metadata)
	if len(sums) == 0 {
		return nil
	}
	select {
	case m.turn <- struct{}{}:
		defer func() { <-m.turn }()
	case <-ctx.Done():
		return ctx.Err()
	}
	now := pcommon.NewTimestampFromTime(time.Now())
	metrics := pmetric.NewMetrics()
	scope := metrics.ResourceMetrics().AppendEmpty().ScopeMetrics().AppendEmpty()
	scope.Scope().SetName(metadata.ScopeName)
	for _, i := range instruments {
		if len(sums[i]) > 0 {
			m.write(scope.Metrics().AppendEmpty(), i, sums[i], now)
		}
	}
	return m.next.ConsumeMetrics(ctx, metrics)
}

func (m *metricLedger) sum(td ptrace.Traces, clientMetadata client.Metadata) deltas {
	sums := deltas{}
	for e := range entries(td) {
		add := func(i *instrument, n int64, kinds ...string) {
			if n <= 0 {
				return
			}
			if sums[i] == nil {
				sums[i] = map[series]int64{}
			}
			sums[i][newSeries(m.labels(i, e, clientMetadata), kinds)] += n
		}
		switch e.event {
		case usageEvent:
			// The classes do not overlap, so any sum of series is right.
			read, written, reasoning := e.number(attr.BillableCacheRead), e.number(attr.BillableCacheWrite), e.number(attr.BillableReasoning)
			add(tokens, e.number(attr.BillableInput)-read-written, "input", "standard")
			add(tokens, read, "input", "cache_read")
			add(tokens, written, "input", "cache_write")
			add(tokens, e.number(attr.BillableOutput)-reasoning, "output", "standard")
			add(tokens, reasoning, "output", "reasoning")
		case attr.CallEvent:
			again := strconv.FormatBool(e.text(attr.CallSupersedes) != "")
			add(calls, 1, e.text(attr.CallOutcome), e.text(attr.CallFailed), again)
			add(attempts, e.number(attr.CallAttempts), again)
		default:
			add(findings, 1, e.text(attr.FindingRule), e.text(attr.FindingLevel), e.text(attr.FindingRepaired))
		}
	}
	return sums
}

// labels returns pairs of name and value.
func (m *metricLedger) labels(i *instrument, e *entry, clientMetadata client.Metadata) (pairs []string) {
	if service, named := e.resource.Attributes().Get(serviceName); named {
		pairs = append(pairs, serviceName, clip(service.AsString()))
	}
	for _, name := range i.labels {
		pairs = append(pairs, name, e.text(name))
	}
	for i := range m.dimensions {
		pairs = append(pairs, m.dimensions[i].Name, m.dimensions[i].value(e, clientMetadata))
	}
	return pairs
}

func (m *metricLedger) write(metric pmetric.Metric, i *instrument, sums map[series]int64, now pcommon.Timestamp) {
	metric.SetName(i.name)
	metric.SetUnit(i.unit)
	metric.SetDescription(i.description)
	sum := metric.SetEmptySum()
	sum.SetIsMonotonic(true)
	sum.SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
	for _, d := range m.streams[i].stamp(sums, m.limit, now) {
		point := sum.DataPoints().AppendEmpty()
		point.SetStartTimestamp(d.start)
		point.SetTimestamp(d.end)
		point.SetIntValue(d.value)
		d.describe(point.Attributes(), i)
	}
}
