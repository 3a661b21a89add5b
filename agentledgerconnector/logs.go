package agentledgerconnector

import (
	"context"
	"strconv"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/agentledgerconnector/internal/metadata"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tenant"
)

// copied lists the fields of each kind of record.
var copied = map[string][]string{
	record.UsageEvent: append(attr.Billable[:], attr.UsageProvider, attr.UsageModel, attr.UsageAgent, attr.UsageResponseID, attr.UsageMissing),
	record.CallEvent: {
		attr.CallID, attr.CallName, attr.CallOutcome, attr.CallFailed, attr.CallAttempts,
		attr.CallRequestedBy, attr.CallSupersedes, attr.CallDecidedBy, attr.CallMCPServer,
	},
	record.FactsEvent: {attr.Facts, attr.FactsLength, attr.FactsTolerance},
	record.FindingEvent: {
		attr.FindingRule, attr.FindingLevel, attr.FindingMessage, attr.FindingRepaired,
		attr.FindingExpected, attr.FindingObserved, attr.FindingSpanID,
	},
}

// circumstances are copied from the span to every record.
var circumstances = []string{attr.Late, attr.Incomplete, attr.History, attr.Synthetic}

// logLedger makes records of judged spans, and of emitters' log events.
type logLedger struct {
	base
	next       consumer.Logs
	tenantKeys []string
}

// Start takes over the keys that the collector's processors keep. With no processor, the dimensions say which headers name a tenant.
func (l *logLedger) Start(context.Context, component.Host) error {
	declared, found := tenant.Declared()
	l.tenantKeys = declared.MetadataKeys
	for _, d := range l.dimensions {
		if !found && d.Source == SourceMetadata {
			l.tenantKeys = append(l.tenantKeys, d.Name)
		}
	}
	l.dimensions = l.dimensions.With(declared.Inherit...)
	return nil
}

func (l *logLedger) ConsumeLogs(ctx context.Context, ld plog.Logs) error {
	out := record.NewWriter(metadata.ScopeName, l.dimensions, l.tenantKeys, client.FromContext(ctx).Metadata)
	out.AddEvents(ld)
	return l.send(ctx, out)
}

func (l *logLedger) ConsumeTraces(ctx context.Context, td ptrace.Traces) error {
	clientMetadata := client.FromContext(ctx).Metadata
	stated := statedIn(td, l.dimensions)
	out := record.NewWriter(metadata.ScopeName, stated.resolver, l.tenantKeys, clientMetadata)
	for e := range entries(td) {
		// Facts are of many spans, each of which has its own dimensions or those of its ancestors.
		var own []facts.Attribute
		if e.event != record.FactsEvent {
			own = stated.holdingFor(e.span)
		}
		fill(out.Add(e.resource, e.event, own, out.Fallback(e.resource)), e, out.Tenant)
	}
	stated.addRecords(out)
	l.checkBatch(td, clientMetadata)
	return l.send(ctx, out)
}

func (l *logLedger) send(ctx context.Context, out *record.Writer) error {
	if out.Logs.ResourceLogs().Len() == 0 {
		return nil
	}
	l.warnings.checkMetadata(l.dimensions, client.FromContext(ctx).Metadata)
	return l.next.ConsumeLogs(ctx, out.Logs)
}

func fill(log plog.LogRecord, e *entry, owner record.Tenant) {
	place(log, e.span)
	attributes := log.Attributes()
	record.CopyFields(e.fields, attributes, copied[e.event])
	record.CopyFields(e.span.Attributes(), attributes, circumstances)
	identity := identityOf(e.event, e.span, e.ordinal, owner)
	switch e.event {
	case record.UsageEvent:
		for name, value := range e.fields.All() {
			if _, isUnit := attr.DetailUnit(name); isUnit {
				value.CopyTo(attributes.PutEmpty(name))
			}
		}
	case record.FindingEvent:
		log.SetSeverityNumber(plog.SeverityNumberWarn)
		if e.text(attr.FindingLevel) == "error" {
			log.SetSeverityNumber(plog.SeverityNumberError)
		}
	case record.FactsEvent:
		// A span that is sent to two gateways may carry the facts of other spans at each.
		if value, present := e.fields.Get(attr.Facts); present {
			identity = append(identity, value.Str()...)
		}
	}
	// An overflow span only carries the events of its parent.
	if _, overflows := e.span.Attributes().Get(attr.Overflow); overflows {
		log.SetSpanID(e.span.ParentSpanID())
		attributes.Remove(attr.Synthetic)
	}
	record.PutID(log, identity)
}

func place(log plog.LogRecord, span ptrace.Span) {
	log.SetTraceID(span.TraceID())
	log.SetSpanID(span.SpanID())
	log.SetTimestamp(max(span.StartTimestamp(), span.EndTimestamp()))
}

// identityOf must give the ids that users have stored. Tenants may use the same trace and span ids.
func identityOf(event string, span ptrace.Span, ordinal int, owner record.Tenant) []byte {
	identity := append(make([]byte, 0, 128), event...)
	identity = append(identity, span.TraceID().String()...)
	identity = append(append(identity, ' '), span.SpanID().String()...)
	identity = strconv.AppendInt(append(identity, ' '), int64(ordinal), 10)
	identity = strconv.AppendUint(append(identity, ' '), uint64(span.EndTimestamp()), 10)
	return append(identity, owner...)
}
