package agentledgerconnector

import (
	"iter"
	"strings"

	"go.opentelemetry.io/collector/client"
	"go.opentelemetry.io/collector/component"
	"go.opentelemetry.io/collector/consumer"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"
	"go.uber.org/zap"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
)

const (
	usageEvent  = record.UsageEvent
	serviceName = record.ServiceName
)

// base is what the connectors share.
type base struct {
	component.StartFunc
	component.ShutdownFunc
	dimensions []Dimension
	warnings   *warnings
}

func newBase(config *Config, logger *zap.Logger) base {
	return base{dimensions: config.Dimensions, warnings: &warnings{logger: logger}}
}

// checkBatch warns of what a batch of spans shows to be wrong with the settings.
func (l *base) checkBatch(td ptrace.Traces, clientMetadata client.Metadata) {
	for range entries(td) {
		l.warnings.sawJudged.Store(true)
		l.warnings.checkMetadata(l.dimensions, clientMetadata)
		return
	}
	l.warnings.checkJudged(td)
}

func (*base) Capabilities() consumer.Capabilities { return consumer.Capabilities{} }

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
		if (name == attr.CallEvent || name == attr.FindingEvent || name == attr.Facts) && !yield(&entry{name, resource, span, event.Attributes(), i + 1}) {
			return false
		}
	}
	return true
}

// value returns a dimension's value for an entry, or nothing.
func (d *Dimension) value(e *entry, clientMetadata client.Metadata) string {
	return d.valueIn(e.span.Attributes(), e.resource, clientMetadata)
}

// valueIn takes the attributes of a span or a log event.
func (d *Dimension) valueIn(attributes pcommon.Map, resource pcommon.Resource, clientMetadata client.Metadata) string {
	if d.reads(SourceSpan) {
		for _, name := range [...]string{d.Name, attr.Inherited + d.Name} {
			if value, present := attributes.Get(name); present {
				return clip(value.AsString())
			}
		}
	}
	if value, present := resource.Attributes().Get(d.Name); present && d.reads(SourceResource) {
		return clip(value.AsString())
	}
	if values := clientMetadata.Get(d.Name); len(values) > 0 && d.reads(SourceMetadata) {
		return clip(strings.Join(values, ","))
	}
	return d.Default
}

func clip(value string) string { return attr.Label(value) }
