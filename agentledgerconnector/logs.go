package agentledgerconnector

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"time"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/agentledgerconnector/internal/metadata"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/attr"
)

// recordID is the same on a record and on its resend.
const recordID = attr.Prefix + "record.id"

// copied lists the fields of each kind of record.
var copied = map[string][]string{
	usageEvent: append(attr.Billable[:], attr.UsageProvider, attr.UsageModel, attr.UsageAgent, attr.UsageResponseID, attr.UsageMissing),
	attr.CallEvent: {
		attr.CallID, attr.CallName, attr.CallOutcome, attr.CallFailed, attr.CallAttempts, attr.CallRequestedBy, attr.CallSupersedes,
	},
	attr.FindingEvent: {
		attr.FindingRule, attr.FindingLevel, attr.FindingMessage, attr.FindingRepaired,
		attr.FindingExpected, attr.FindingObserved, attr.FindingSpanID,
	},
}

// circumstances are copied from the span to every record.
var circumstances = []string{attr.Late, attr.Incomplete, attr.History, attr.Synthetic}

// identity is all that is kept of a resource. The rest can hold a prompt, as process.command_args does.
var identity = []string{serviceName, "service.namespace", "service.version", "service.instance.id", "deployment.environment.name"}

type logLedger struct {
	ledger
	next consumer.Logs
}

func (l *logLedger) ConsumeTraces(ctx context.Context, td ptrace.Traces) error {
	logs := plog.NewLogs()
	clientMetadata, now := client.FromContext(ctx).Metadata, pcommon.NewTimestampFromTime(time.Now())
	var resource pcommon.Resource
	var records plog.LogRecordSlice
	for e := range entries(td) {
		if e.resource != resource {
			resource = e.resource
			resourceLogs := logs.ResourceLogs().AppendEmpty()
			copyFields(resource.Attributes(), resourceLogs.Resource().Attributes(), identity)
			scopeLogs := resourceLogs.ScopeLogs().AppendEmpty()
			scopeLogs.Scope().SetName(metadata.ScopeName)
			records = scopeLogs.LogRecords()
		}
		record := records.AppendEmpty()
		record.SetObservedTimestamp(now)
		l.fill(record, e, clientMetadata)
	}
	if logs.ResourceLogs().Len() == 0 {
		return nil
	}
	return l.next.ConsumeLogs(ctx, logs)
}

func (l *logLedger) fill(record plog.LogRecord, e *entry, clientMetadata client.Metadata) {
	record.SetEventName(e.event)
	record.SetTraceID(e.span.TraceID())
	record.SetSpanID(e.span.SpanID())
	record.SetTimestamp(max(e.span.StartTimestamp(), e.span.EndTimestamp()))
	record.SetSeverityNumber(plog.SeverityNumberInfo)
	switch e.text(attr.FindingLevel) {
	case "error":
		record.SetSeverityNumber(plog.SeverityNumberError)
	case "warning":
		record.SetSeverityNumber(plog.SeverityNumberWarn)
	}

	attributes := record.Attributes()
	copyFields(e.fields, attributes, copied[e.event])
	copyFields(e.span.Attributes(), attributes, circumstances)
	// An overflow span only carries the events of its parent.
	if _, overflows := e.span.Attributes().Get(attr.Overflow); overflows {
		record.SetSpanID(e.span.ParentSpanID())
		attributes.Remove(attr.Synthetic)
	}
	id := sha256.New()
	fmt.Fprint(id, e.event, e.span.TraceID(), e.span.SpanID(), e.ordinal, " ", uint64(e.span.EndTimestamp()))
	for i := range l.dimensions {
		d := &l.dimensions[i]
		if value := d.value(e, clientMetadata); value != "" {
			attributes.PutStr(d.Name, value)
		}
		// Tenants may use the same trace and span ids.
		if values := clientMetadata.Get(d.Name); len(values) > 0 && d.reads(SourceMetadata) {
			fmt.Fprintf(id, "%q%q", d.Name, values)
		}
	}
	attributes.PutStr(recordID, hex.EncodeToString(id.Sum(nil)[:16]))
}

func copyFields(from, to pcommon.Map, names []string) {
	for _, name := range names {
		if value, present := from.Get(name); present {
			value.CopyTo(to.PutEmpty(name))
		}
	}
}
