package record

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"encoding/hex"
	"fmt"
	"maps"
	"slices"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// FillFromEvent makes record say what was read of an emitter's log event. Nothing else of the event gets through.
func FillFromEvent(record, event plog.LogRecord, read *facts.Span, tenant string) {
	record.SetTimestamp(read.End)
	record.SetTraceID(event.TraceID())
	record.SetSpanID(event.SpanID())
	record.SetSeverityNumber(plog.SeverityNumberInfo)
	attributes := record.Attributes()
	switch {
	case read.Role == facts.Tool:
		record.SetEventName(LogCallEvent)
		putKnown(attributes, attr.CallID, read.CallID)
		putKnown(attributes, attr.CallName, read.Name)
		attributes.PutStr(attr.CallOutcome, cmp.Or(read.Outcome, facts.Executed).String())
		attributes.PutBool(attr.CallFailed, read.Outcome == 0 && read.Is(facts.Failed))
	case read.Usage.Any() || read.BadCount != "":
		record.SetEventName(LogUsageEvent)
		for c, count := range read.Tokens() {
			if count > 0 || usage.Unit(c) <= usage.Output {
				attributes.PutInt(attr.Billable[c], count)
			}
		}
		putKnown(attributes, attr.UsageProvider, read.Provider)
		putKnown(attributes, attr.UsageModel, read.Model)
		putKnown(attributes, attr.UsageAgent, read.Name)
		putKnown(attributes, attr.UsageResponseID, read.ResponseID)
	default:
		record.SetEventName(LogRequestsEvent)
	}
	encoded := facts.Append(nil, read)
	attributes.PutStr(attr.Facts, base64.StdEncoding.EncodeToString(encoded))
	putKnown(attributes, Tenant, tenant)

	// Parallel calls can agree in all that was read, so the id takes in the whole event.
	id := sha256.New()
	fmt.Fprintf(id, "%q%q%s", tenant, encoded, event.TraceID())
	// A backend's export may have them in another order.
	values := maps.Collect(event.Attributes().All())
	for _, name := range slices.Sorted(maps.Keys(values)) {
		fmt.Fprint(id, name, "\xff", values[name].AsString(), "\xff")
	}
	attributes.PutStr(RecordID, hex.EncodeToString(id.Sum(nil)[:16]))
}

func putKnown(attributes pcommon.Map, name, value string) {
	if value != "" {
		attributes.PutStr(name, value)
	}
}
