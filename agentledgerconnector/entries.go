package agentledgerconnector

import (
	"iter"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

// entry is one use of tokens, one call, one finding, or the facts of some spans.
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
		return attr.Label(value.AsString())
	}
	return ""
}

func (e *entry) number(name string) int64 {
	if value, present := e.fields.Get(name); present {
		return min(max(0, value.Int()), usage.MaxCount)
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
			event = record.UsageEvent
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
		if (name == attr.CallEvent || name == attr.FindingEvent || name == attr.Facts) && !yield(&entry{name, resource, span, event.Attributes(), i + 1}) {
			return false
		}
	}
	return true
}
