package agentledgerconnector

import (
	"context"
	"math"
	"slices"
	"strconv"
	"sync"
	"time"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/pmetric"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/agentledgerconnector/internal/metadata"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// Attributes of data points that are not the processor's own.
const (
	tokenType   = "gen_ai.token.type"
	tokenClass  = attr.Prefix + "token.class"
	unitName    = attr.Prefix + "unit"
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
	units = &instrument{
		attr.Prefix + "units", "{unit}", "Use in the units beyond the five counts of tokens, which may lie inside those.",
		[]string{attr.UsageProvider, attr.UsageModel, attr.UsageAgent}, []string{unitName},
	}
	instruments = []*instrument{tokens, units, calls, attempts, findings}
)

// metricLedger sends deltas. It keeps no totals: only which series exist, when each was last sent, and what new ones hold.
type metricLedger struct {
	base
	next   consumer.Metrics
	logger *zap.Logger
	delay  time.Duration
	// turn is held while deltas are stamped and sent. The Prometheus exporter
	// adds one up only if it starts where the last ended, so they go in order.
	turn    chan struct{}
	streams map[*instrument]*streams

	stop    context.CancelFunc
	running sync.WaitGroup
}

func newMetricLedger(config *Config, logger *zap.Logger, next consumer.Metrics) *metricLedger {
	m := &metricLedger{
		base: newBase(config, logger), next: next, logger: logger, delay: config.NewSeriesDelay,
		turn: make(chan struct{}, 1), streams: map[*instrument]*streams{},
	}
	for _, i := range instruments {
		m.streams[i] = newStreams(config)
	}
	return m
}

// releaseEvery is how often held sums are looked at.
const releaseEvery = time.Second

func (m *metricLedger) Start(ctx context.Context, _ component.Host) error {
	if m.delay == 0 {
		return nil
	}
	ctx, m.stop = context.WithCancel(context.WithoutCancel(ctx))
	m.running.Go(func() {
		for ticks, failing := time.Tick(releaseEvery), false; ctx.Err() == nil; {
			select {
			case now := <-ticks:
				err := m.release(ctx, pcommon.NewTimestampFromTime(now))
				if err != nil && !failing && ctx.Err() == nil {
					m.logger.Warn("Could not send the first values of new series; will try again", zap.Error(err))
				}
				failing = err != nil
			case <-ctx.Done():
			}
		}
	})
	return nil
}

func (m *metricLedger) Shutdown(ctx context.Context) error {
	if m.stop == nil {
		return nil
	}
	m.stop()
	m.running.Wait()
	// An error from Shutdown would end a collector that is only reloading.
	if err := m.release(ctx, math.MaxUint64); err != nil {
		m.logger.Error("The first values of new series are lost", zap.Error(err))
	}
	return nil
}

type deltas map[*instrument]map[series]int64

func (m *metricLedger) ConsumeTraces(ctx context.Context, td ptrace.Traces) error {
	m.checkBatch(td, client.FromContext(ctx).Metadata)
	sums := m.sum(td, client.FromContext(ctx).Metadata)
	if len(sums) == 0 {
		return nil
	}
	return m.send(ctx, func(i *instrument, now pcommon.Timestamp) []delta { return m.streams[i].stamp(sums[i], now) }, (*streams).keep)
}

// release sends the held sums whose delay ends by a time.
func (m *metricLedger) release(ctx context.Context, by pcommon.Timestamp) error {
	return m.send(ctx, func(i *instrument, now pcommon.Timestamp) []delta { return m.streams[i].due(by, now) }, (*streams).release)
}

// send passes on each instrument's points, and calls sent if they were accepted.
func (m *metricLedger) send(ctx context.Context, pointsOf func(*instrument, pcommon.Timestamp) []delta, sent func(*streams, []delta)) error {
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
	points := map[*instrument][]delta{}
	for _, i := range instruments {
		if points[i] = pointsOf(i, now); len(points[i]) > 0 {
			i.write(scope.Metrics().AppendEmpty(), points[i])
		}
	}
	if scope.Metrics().Len() == 0 {
		return nil
	}
	if err := m.next.ConsumeMetrics(ctx, metrics); err != nil {
		return err
	}
	for i, accepted := range points {
		sent(m.streams[i], accepted)
	}
	return nil
}

func (m *metricLedger) sum(td ptrace.Traces, clientMetadata client.Metadata) deltas {
	sums, stated := deltas{}, statedIn(td, m.dimensions)
	for e := range entries(td) {
		add := func(i *instrument, n int64, kinds ...string) {
			if n <= 0 {
				return
			}
			if sums[i] == nil {
				sums[i] = map[series]int64{}
			}
			sums[i][newSeries(m.labels(i, e, stated, clientMetadata), kinds)] += n
		}
		switch e.event {
		case record.UsageEvent:
			var billed usage.Tokens
			for unit, name := range attr.Billable {
				billed[unit] = e.number(name)
			}
			// The classes do not overlap, so any sum of series is right.
			for i, count := range billed.Disjoint() {
				unit, class := usage.Unit(i), "standard"
				if unit != unit.Total() {
					class = unit.Class()
				}
				add(tokens, count, unit.Total().Class(), class)
			}
			for name, value := range e.fields.All() {
				if unit, isUnit := attr.DetailUnit(name); isUnit {
					add(units, min(value.Int()+int64(math.Round(value.Double())), usage.MaxCount), unit.String())
				}
			}
		case attr.CallEvent:
			again := strconv.FormatBool(e.text(attr.CallSupersedes) != "")
			add(calls, 1, e.text(attr.CallOutcome), e.text(attr.CallFailed), again)
			add(attempts, e.number(attr.CallAttempts), again)
		case attr.FindingEvent:
			add(findings, 1, e.text(attr.FindingRule), e.text(attr.FindingLevel), e.text(attr.FindingRepaired))
		}
	}
	return sums
}

// labels returns pairs of name and value.
func (m *metricLedger) labels(i *instrument, e *entry, stated *stated, clientMetadata client.Metadata) (pairs []string) {
	if service, named := e.resource.Attributes().Get(record.ServiceName); named {
		pairs = append(pairs, record.ServiceName, attr.Label(service.AsString()))
	}
	for _, name := range i.labels {
		pairs = append(pairs, name, e.text(name))
	}
	values := slices.Concat(stated.holdingFor(e.span), m.dimensions.Fallback(e.resource, clientMetadata))
	for _, d := range m.dimensions {
		pairs = append(pairs, d.Name, valueOf(values, d.Name))
	}
	return pairs
}

func (i *instrument) write(metric pmetric.Metric, points []delta) {
	metric.SetName(i.name)
	metric.SetUnit(i.unit)
	metric.SetDescription(i.description)
	sum := metric.SetEmptySum()
	sum.SetIsMonotonic(true)
	sum.SetAggregationTemporality(pmetric.AggregationTemporalityDelta)
	for _, d := range points {
		point := sum.DataPoints().AppendEmpty()
		point.SetStartTimestamp(d.start)
		point.SetTimestamp(d.end)
		point.SetIntValue(d.value)
		d.describe(point.Attributes(), i)
	}
}
