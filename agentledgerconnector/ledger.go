package agentledgerconnector

import (
	"iter"
	"strings"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/attr"
)

// usageEvent names usage records. The others are named after the processor's span events.
const usageEvent = attr.Prefix + "usage"

const serviceName = "service.name"

// ledger finds the entries in spans. It reads only what the processor wrote.
type ledger struct {
	component.StartFunc
	component.ShutdownFunc
	dimensions []Dimension
}

func (*ledger) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

// entry is one use of tokens, one call or one finding.
type entry struct {
	event    string
	resource pcommon.Resource
	span     ptrace.Span
	// fields are the span's attributes, or an event's.
	fields pcommon.Map
	// ordinal tells apart the events of one span.
	ordinal int
}

func (e *entry) text(name string) string {
	if value, present := e.fields.Get(name); present {
		return clip(value.AsString())
	}
	return ""
}

func (e *entry) number(name string) int64 {
	if value, present := e.fields.Get(name); present {
		return max(0, value.Int())
	}
	return 0
}

func entries(td ptrace.Traces) iter.Seq[*entry] {
	return func(yield func(*entry) bool) {
		for _, resource := range td.ResourceSpans().All() {
			for _, scope := range resource.ScopeSpans().All() {
				for _, span := range scope.Spans().All() {
					if !spanEntries(resource.Resource(), span, yield) {
						return
					}
				}
			}
		}
	}
}

func spanEntries(resource pcommon.Resource, span ptrace.Span, yield func(*entry) bool) bool {
	for name := range span.Attributes().All() {
		var event string
		switch name {
		case attr.BillableInput, attr.UsageMissing:
			event = usageEvent
		case attr.CallOutcome:
			event = attr.CallEvent
		default:
			continue
		}
		if !yield(&entry{event, resource, span, span.Attributes(), 0}) {
			return false
		}
	}
	for i, event := range span.Events().All() {
		name := event.Name()
		if (name == attr.CallEvent || name == attr.FindingEvent) && !yield(&entry{name, resource, span, event.Attributes(), i + 1}) {
			return false
		}
	}
	return true
}

// value returns a dimension's value for an entry, or nothing.
func (d *Dimension) value(e *entry, clientMetadata client.Metadata) string {
	if value, present := e.span.Attributes().Get(d.Name); present && d.reads(SourceSpan) {
		return clip(value.AsString())
	}
	if value, present := e.resource.Attributes().Get(d.Name); present && d.reads(SourceResource) {
		return clip(value.AsString())
	}
	if values := clientMetadata.Get(d.Name); len(values) > 0 && d.reads(SourceMetadata) {
		return clip(strings.Join(values, ","))
	}
	return d.Default
}

// maxValueBytes is far above any name, and keeps a label within what backends take.
const maxValueBytes = 256

// clip also drops invalid UTF-8, for which Prometheus would refuse the series.
func clip(value string) string {
	return strings.ToValidUTF8(value[:min(len(value), maxValueBytes)], "")
}
