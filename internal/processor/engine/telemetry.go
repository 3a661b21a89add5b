package engine

import (
	"cmp"
	"context"
	"errors"

	"go.opentelemetry.io/collector/processor"
	"go.opentelemetry.io/otel/attribute"
	"go.opentelemetry.io/otel/metric"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/metadata"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/processor/delivery"
)

// Why spans were removed, beside the results of delivery.
const (
	removedAsDuplicate = "duplicate"
	removedAsReplaced  = "replaced"
	removedAsDropped   = "dropped"
	removedAtShutdown  = "shutdown"
)

const notJudged judge.Verdict = "none"

// telemetry records the metrics of metadata.yaml.
type telemetry struct {
	*metadata.TelemetryBuilder
	instance attribute.KeyValue
	plain    metric.MeasurementOption
}

func newTelemetry(set processor.Settings, e *Engine) (*telemetry, error) {
	builder, err := metadata.NewTelemetryBuilder(set.TelemetrySettings)
	if err != nil {
		return nil, err
	}
	t := &telemetry{TelemetryBuilder: builder, instance: attribute.String("processor", set.ID.String())}
	t.plain = metric.WithAttributes(t.instance)
	observe := func(value func(bytes, spans int) int) metric.Int64Callback {
		return func(_ context.Context, o metric.Int64Observer) error {
			o.Observe(int64(value(e.usage())), t.plain)
			return nil
		}
	}
	t.startAtZero()
	return t, errors.Join(
		t.RegisterProcessorAgentContractBufferBytesCallback(observe(func(bytes, _ int) int { return bytes })),
		t.RegisterProcessorAgentContractBufferLimitBytesCallback(observe(func(_, _ int) int { return e.memory.Limit() })),
		t.RegisterProcessorAgentContractHeldTokensMaxCallback(func(_ context.Context, o metric.Int64Observer) error {
			o.Observe(e.heldTokensMax(), t.plain)
			return nil
		}),
		t.RegisterProcessorAgentContractSpansHeldCallback(observe(func(_, spans int) int { return spans + e.outbox.Spans() })),
		t.RegisterProcessorAgentContractSpansUndeliveredCallback(observe(func(_, _ int) int { return e.outbox.Spans() })),
	)
}

// startAtZero lets alerts and dashboards see each counter's first increase.
func (t *telemetry) startAtZero() {
	ctx := context.Background()
	for _, counter := range [...]metric.Int64Counter{
		t.ProcessorAgentContractSpansAccepted, t.ProcessorAgentContractSpansSent, t.ProcessorAgentContractSpansUnread,
	} {
		counter.Add(ctx, 0, t.plain)
	}
	for counter, reasons := range map[*metric.Int64Counter][]string{
		&t.ProcessorAgentContractSpansRemoved: {
			string(delivery.Refused), string(delivery.RetriesExhausted), removedAsDuplicate, removedAsReplaced, removedAsDropped,
		},
		&t.ProcessorAgentContractSpansRefused:  {errBufferFull.reason, errTooManyTenants.reason, errNotStored.reason, refusedDownstream},
		&t.ProcessorAgentContractStorageFaults: {damagedRecord, writeFailed},
	} {
		for _, reason := range reasons {
			(*counter).Add(ctx, 0, t.with("reason", reason))
		}
	}
	for _, reason := range [...]releaseReason{releasedComplete, releasedIdle, releasedNonGenAI, "max_age", "memory"} {
		for _, verdict := range [...]judge.Verdict{judge.Violated, judge.Repaired, judge.Undecided, judge.Warned, judge.Clean, notJudged} {
			t.ProcessorAgentContractTracesReleased.Add(ctx, 0, t.withKind(releaseKind{reason, verdict}))
		}
	}
}

func (t *telemetry) withKind(kind releaseKind) metric.MeasurementOption {
	return metric.WithAttributes(t.instance, attribute.String("reason", string(kind.reason)), attribute.String("verdict", string(kind.verdict)))
}

func (t *telemetry) with(key, value string) metric.MeasurementOption {
	return metric.WithAttributes(t.instance, attribute.String(key, value))
}

func count(counter metric.Int64Counter, n int, labels metric.MeasurementOption) {
	if n > 0 {
		counter.Add(context.Background(), int64(n), labels)
	}
}

func (t *telemetry) accepted(spans int) { count(t.ProcessorAgentContractSpansAccepted, spans, t.plain) }

func (t *telemetry) untrusted(spans int) {
	count(t.ProcessorAgentContractSpansUntrusted, spans, t.plain)
}

func (t *telemetry) refused(reason string, spans int) {
	count(t.ProcessorAgentContractSpansRefused, spans, t.with("reason", reason))
}

func (t *telemetry) removed(reason string, spans int) {
	count(t.ProcessorAgentContractSpansRemoved, spans, t.with("reason", reason))
}

func (t *telemetry) storageFault(reason string) {
	count(t.ProcessorAgentContractStorageFaults, 1, t.with("reason", reason))
}

func (t *telemetry) delivered(result delivery.Result, spans int) {
	if result == delivery.Sent {
		count(t.ProcessorAgentContractSpansSent, spans, t.plain)
	} else {
		t.removed(string(result), spans)
	}
}

// releaseCounts sums up a round, so that metrics cost little per trace.
type releaseCounts struct {
	added, copies, replaced, dropped, late, unread int
	droppedTokens                                  usage.Tokens
	traces                                         map[releaseKind]int
	findings                                       map[*rules.Rule]int
}

type releaseKind struct {
	reason  releaseReason
	verdict judge.Verdict
}

func (c *releaseCounts) add(result *judge.Result, reason releaseReason) {
	if c.traces == nil {
		c.traces, c.findings = map[releaseKind]int{}, map[*rules.Rule]int{}
	}
	c.added, c.copies, c.replaced = c.added+result.Added, c.copies+result.Copies, c.replaced+result.Replaced
	c.dropped, c.late = c.dropped+result.Dropped, c.late+result.Late
	c.unread += len(result.Unread)
	c.droppedTokens.Add(result.DroppedTokens)
	c.traces[releaseKind{reason, cmp.Or(result.Verdict, notJudged)}]++
	for _, rule := range result.Findings {
		c.findings[rule]++
	}
}

func (t *telemetry) released(c *releaseCounts) {
	count(t.ProcessorAgentContractSpansAdded, c.added, t.plain)
	count(t.ProcessorAgentContractSpansLate, c.late, t.plain)
	count(t.ProcessorAgentContractSpansUnread, c.unread, t.plain)
	t.removed(removedAsDuplicate, c.copies)
	t.removed(removedAsReplaced, c.replaced)
	t.removed(removedAsDropped, c.dropped)
	for _, total := range usage.Totals {
		count(t.ProcessorAgentContractTokensDropped, int(c.droppedTokens[total]), t.with("type", total.Class()))
	}
	for kind, traces := range c.traces {
		count(t.ProcessorAgentContractTracesReleased, traces, t.withKind(kind))
	}
	for rule, findings := range c.findings {
		count(t.ProcessorAgentContractFindings, findings, t.with("rule", rule.Name))
	}
}
