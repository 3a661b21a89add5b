package judge

import (
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
)

// RemoveUntrusted takes our own attributes and events off the spans, unless
// trust_upstream is set. It returns how many spans had any.
func (p *Policy) RemoveUntrusted(td ptrace.Traces) (spans int) {
	if p.trustsUpstream {
		return 0
	}
	for _, resource := range td.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			for _, span := range scope.Spans().All() {
				if removeOurs(span) {
					spans++
				}
			}
		}
	}
	return spans
}

func removeOurs(span ptrace.Span) (found bool) {
	isOurs := func(name string) bool {
		ours := strings.HasPrefix(name, attr.Prefix)
		found = found || ours
		return ours
	}
	isOurAttribute := func(name string, _ pcommon.Value) bool { return isOurs(name) }
	span.Attributes().RemoveIf(isOurAttribute)
	span.Events().RemoveIf(func(event ptrace.SpanEvent) bool { return isOurs(event.Name()) })
	for _, link := range span.Links().All() {
		link.Attributes().RemoveIf(isOurAttribute)
	}
	return found
}
