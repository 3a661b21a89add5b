package agentledgerconnector

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"fmt"
	"strings"
	"time"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/agentledgerconnector/internal/metadata"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

const recordID = record.RecordID

// copied lists the fields of each kind of record.
var copied = map[string][]string{
	usageEvent: append(attr.Billable[:], attr.UsageProvider, attr.UsageModel, attr.UsageAgent, attr.UsageResponseID, attr.UsageMissing),
	attr.CallEvent: {
		attr.CallID, attr.CallName, attr.CallOutcome, attr.CallFailed, attr.CallAttempts, attr.CallRequestedBy, attr.CallSupersedes,
	},
	attr.Facts: {attr.Facts},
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
	base
	next consumer.Logs
}

// output is the records of one batch.
type output struct {
	logs           plog.Logs
	dimensions     []Dimension
	clientMetadata client.Metadata
	tenant         string
	now            pcommon.Timestamp
	// records are those of the resource.
	resource pcommon.Resource
	records  plog.LogRecordSlice
}

func newOutput(dimensions []Dimension, clientMetadata client.Metadata) *output {
	o := &output{logs: plog.NewLogs(), dimensions: dimensions, clientMetadata: clientMetadata, now: pcommon.NewTimestampFromTime(time.Now())}
	tenant := map[string]string{}
	for _, d := range dimensions {
		if values := clientMetadata.Get(d.Name); len(values) > 0 && d.reads(SourceMetadata) {
			tenant[d.Name] = clip(strings.Join(values, ","))
		}
	}
	if len(tenant) > 0 {
		o.tenant = record.Object(tenant)
	}
	return o
}

// add returns a record that has its dimensions, given the attributes of its span or log event.
func (o *output) add(resource pcommon.Resource, attributes pcommon.Map) plog.LogRecord {
	if resource != o.resource {
		resourceLogs := o.logs.ResourceLogs().AppendEmpty()
		copyFields(resource.Attributes(), resourceLogs.Resource().Attributes(), identity)
		scopeLogs := resourceLogs.ScopeLogs().AppendEmpty()
		scopeLogs.Scope().SetName(metadata.ScopeName)
		o.resource, o.records = resource, scopeLogs.LogRecords()
	}
	row := o.records.AppendEmpty()
	row.SetObservedTimestamp(o.now)
	for i := range o.dimensions {
		if value := o.dimensions[i].valueIn(attributes, resource, o.clientMetadata); value != "" {
			row.Attributes().PutStr(o.dimensions[i].Name, value)
		}
	}
	return row
}

func (l *logLedger) send(ctx context.Context, out *output) error {
	if out.logs.ResourceLogs().Len() == 0 {
		return nil
	}
	l.warnings.checkMetadata(l.dimensions, out.clientMetadata)
	return l.next.ConsumeLogs(ctx, out.logs)
}

func (l *logLedger) ConsumeTraces(ctx context.Context, td ptrace.Traces) error {
	out := newOutput(l.dimensions, client.FromContext(ctx).Metadata)
	for e := range entries(td) {
		out.fill(out.add(e.resource, e.span.Attributes()), e)
	}
	l.checkBatch(td, out.clientMetadata)
	return l.send(ctx, out)
}

func (o *output) fill(row plog.LogRecord, e *entry) {
	row.SetEventName(e.event)
	row.SetTraceID(e.span.TraceID())
	row.SetSpanID(e.span.SpanID())
	row.SetTimestamp(max(e.span.StartTimestamp(), e.span.EndTimestamp()))
	row.SetSeverityNumber(plog.SeverityNumberInfo)
	switch e.text(attr.FindingLevel) {
	case "error":
		row.SetSeverityNumber(plog.SeverityNumberError)
	case "warning":
		row.SetSeverityNumber(plog.SeverityNumberWarn)
	}

	attributes := row.Attributes()
	copyFields(e.fields, attributes, copied[e.event])
	copyFields(e.span.Attributes(), attributes, circumstances)
	// An overflow span only carries the events of its parent.
	if _, overflows := e.span.Attributes().Get(attr.Overflow); overflows {
		row.SetSpanID(e.span.ParentSpanID())
		attributes.Remove(attr.Synthetic)
	}
	if o.tenant != "" {
		attributes.PutStr(record.Tenant, o.tenant)
	}
	attributes.PutStr(recordID, o.idOf(e))
}

// idOf must give the ids that are already stored.
func (o *output) idOf(e *entry) string {
	id := sha256.New()
	fmt.Fprint(id, e.event, e.span.TraceID(), e.span.SpanID(), e.ordinal, " ", uint64(e.span.EndTimestamp()))
	for _, d := range o.dimensions {
		// Tenants may use the same trace and span ids.
		if values := o.clientMetadata.Get(d.Name); len(values) > 0 && d.reads(SourceMetadata) {
			fmt.Fprintf(id, "%q%q", d.Name, values)
		}
	}
	// A span that is sent to two gateways may carry the facts of other spans at each.
	if value, present := e.fields.Get(attr.Facts); present && e.event == attr.Facts {
		fmt.Fprint(id, value.Str())
	}
	return hex.EncodeToString(id.Sum(nil)[:16])
}

func copyFields(from, to pcommon.Map, names []string) {
	for _, name := range names {
		if value, present := from.Get(name); present {
			value.CopyTo(to.PutEmpty(name))
		}
	}
}
