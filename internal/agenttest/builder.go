// Package agenttest makes traces whose truth is known, and compares what comes out, for tests and benchmarks.
package agenttest

import (
	"encoding/binary"
	"fmt"
	"maps"
	"slices"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// Attributes are a span's attributes, as pcommon.Map.FromRaw takes them.
type Attributes map[string]any

// With returns a copy with more attributes.
func (a Attributes) With(more Attributes) Attributes {
	joined := maps.Clone(a)
	maps.Copy(joined, more)
	return joined
}

// Usage returns token counts in the conventions' keys.
func Usage(input, output int64) Attributes {
	return Attributes{attr.Usage[usage.Input]: input, attr.Usage[usage.Output]: output}
}

// Agent returns the attributes of an agent span.
func Agent(name string) Attributes {
	return Attributes{attr.Operation: "invoke_agent", "gen_ai.agent.name": name}
}

// Tool returns the attributes of a tool span. The id may be empty.
func Tool(name, id string) Attributes {
	a := Attributes{attr.Operation: "execute_tool", attr.ToolName: name}
	if id != "" {
		a[attr.ToolCallID] = id
	}
	return a
}

// Request is a model's request for a tool.
type Request struct{ Name, ID string }

// Chat returns the attributes of a model span that used the tokens and made the requests.
func Chat(input, output int64, requests ...Request) Attributes {
	parts := []string{`{"type":"text","content":"On it."}`}
	for _, r := range requests {
		parts = append(parts, fmt.Sprintf(`{"type":"tool_call","id":%q,"name":%q,"arguments":{"city":"Oslo"}}`, r.ID, r.Name))
	}
	return Usage(input, output).With(Attributes{
		attr.Operation: "chat", attr.Provider: "openai", attr.Model: "model-1",
		"gen_ai.output.messages": `[{"role":"assistant","parts":[` + strings.Join(parts, ",") + `]}]`,
	})
}

// Epoch is when traces start unless they say otherwise. It is long before any test runs.
var Epoch = time.Date(1999, time.January, 1, 0, 0, 0, 0, time.UTC)

// Builder makes one trace. Its exported fields apply to the spans that are added next.
type Builder struct {
	ID      pcommon.TraceID
	Origin  time.Time
	Service string
	Scope   string
	Spans   Spans

	origins map[[2]string]*pack.Origin
}

// NewBuilder starts the trace with the number.
func NewBuilder(number uint64) *Builder {
	b := &Builder{Origin: Epoch, Service: "support-bot", Scope: "agent-sdk", origins: map[[2]string]*pack.Origin{}}
	b.ID[0] = 0xac
	binary.BigEndian.PutUint64(b.ID[8:], number)
	return b
}

// Root is the parent of a span that has none.
var Root = ptrace.NewSpan()

// Add adds a span, with times in milliseconds from the origin.
func (b *Builder) Add(parent ptrace.Span, name string, start, end int, attributes Attributes) ptrace.Span {
	span := ptrace.NewSpan()
	span.SetTraceID(b.ID)
	// Multiplying by an odd number keeps ids distinct, and their order unlike that of the spans.
	span.SetSpanID(pcommon.SpanID(binary.BigEndian.AppendUint64(nil, uint64(len(b.Spans)+1)*0x9e3779b97f4a7c15)))
	span.SetParentSpanID(parent.SpanID())
	span.SetName(name)
	span.SetStartTimestamp(b.At(start))
	span.SetEndTimestamp(b.At(end))
	for _, key := range slices.Sorted(maps.Keys(attributes)) {
		if err := span.Attributes().PutEmpty(key).FromRaw(attributes[key]); err != nil {
			panic(err)
		}
	}
	b.Spans = append(b.Spans, pack.Span{Span: span, Origin: b.origin()})
	return span
}

// At returns the time that is so many milliseconds from the origin.
func (b *Builder) At(milliseconds int) pcommon.Timestamp {
	return pcommon.NewTimestampFromTime(b.Origin.Add(time.Duration(milliseconds) * time.Millisecond))
}

func (b *Builder) origin() *pack.Origin {
	key := [2]string{b.Service, b.Scope}
	if b.origins[key] == nil {
		resource, scope := ptrace.NewResourceSpans(), ptrace.NewScopeSpans()
		resource.Resource().Attributes().PutStr("service.name", b.Service)
		scope.Scope().SetName(b.Scope)
		b.origins[key] = pack.NewOrigin(resource, scope)
	}
	return b.origins[key]
}

// Fail gives a span an error status.
func Fail(span ptrace.Span) ptrace.Span {
	span.Status().SetCode(ptrace.StatusCodeError)
	return span
}
