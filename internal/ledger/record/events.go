package record

import (
	"cmp"
	"fmt"
	"maps"
	"slices"
	"sync"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/dialect"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

var logReaders = sync.Pool{New: func() any { return dialect.NewLogReader() }}

// AddEvents makes records of the events in which emitters log their usage and their tool calls. Nothing else of an event gets through.
func (w *Writer) AddEvents(logs plog.Logs) {
	reader := logReaders.Get().(*dialect.LogReader)
	defer logReaders.Put(reader)
	for _, resource := range logs.ResourceLogs().All() {
		for _, scope := range resource.ScopeLogs().All() {
			for _, event := range scope.LogRecords().All() {
				if read, relevant := reader.Read(event, scope.Scope()); relevant {
					w.addEvent(resource.Resource(), event, &read)
				}
			}
		}
	}
}

func (w *Writer) addEvent(resource pcommon.Resource, event plog.LogRecord, read *facts.Span) {
	log := w.Add(resource, LogRequestsEvent, w.Resolver.Own(event.Attributes()), w.Fallback(resource))
	log.SetTimestamp(read.End)
	log.SetTraceID(event.TraceID())
	log.SetSpanID(event.SpanID())
	switch {
	case read.Role == facts.Tool:
		log.SetEventName(LogCallEvent)
		describeCall(log.Attributes(), read)
	case read.HasUsage() || read.BadCount != "":
		log.SetEventName(LogUsageEvent)
		describeUsage(log.Attributes(), read)
	}
	PutFacts(log, read)
	PutID(log, identityOf(resource, event))
}

func describeCall(attributes pcommon.Map, read *facts.Span) {
	putKnown(attributes, attr.CallID, read.CallID)
	putKnown(attributes, attr.CallName, read.Name)
	attributes.PutStr(attr.CallOutcome, cmp.Or(read.Outcome, facts.Executed).String())
	attributes.PutBool(attr.CallFailed, read.Outcome == 0 && read.Is(facts.Failed))
	putKnown(attributes, attr.CallDecidedBy, read.DecidedBy.String())
	putKnown(attributes, attr.CallMCPServer, read.MCPServer)
}

func describeUsage(attributes pcommon.Map, read *facts.Span) {
	for unit, count := range read.Tokens() {
		if count > 0 || usage.Unit(unit) <= usage.Output {
			attributes.PutInt(attr.Billable[unit], count)
		}
	}
	attr.PutDetail(attributes, read.Detail)
	putKnown(attributes, attr.UsageProvider, read.Provider)
	putKnown(attributes, attr.UsageModel, read.Model)
	putKnown(attributes, attr.UsageAgent, read.Name)
	putKnown(attributes, attr.UsageResponseID, read.ResponseID)
}

// identityOf has the whole event as it was emitted, since parallel calls can agree in all that is read.
// It has nothing that we worked out, so an event keeps its id in a release that reads more of it.
func identityOf(resource pcommon.Resource, event plog.LogRecord) []byte {
	identity := fmt.Appendf(nil, "%s %s %d %q %q", event.TraceID(), event.SpanID(), cmp.Or(event.Timestamp(), event.ObservedTimestamp()), event.EventName(), event.Body().AsString())
	for _, name := range [...]string{ServiceName, "service.instance.id"} {
		if value, present := resource.Attributes().Get(name); present {
			identity = fmt.Appendf(identity, " %q", value.AsString())
		}
	}
	// A backend's export may have them in another order.
	values := maps.Collect(event.Attributes().All())
	for _, name := range slices.Sorted(maps.Keys(values)) {
		identity = fmt.Appendf(identity, " %q %q", name, values[name].AsString())
	}
	return identity
}

func putKnown(attributes pcommon.Map, name, value string) {
	if value != "" {
		attributes.PutStr(name, value)
	}
}
