package agenttest

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// Fact describes a span for tests of the packages that never see one. Times are in milliseconds, and a parent of 0 is none.
type Fact struct {
	ID, Parent     byte
	Role           facts.Role
	Start, End     int
	Name, CallID   string
	Model          string
	ResponseID     string
	Usage, Billed  usage.Tokens
	Traits         facts.Trait
	Requests       []Request
	Scope, Content uint32
}

// Facts returns the spans that the list describes.
func Facts(list ...Fact) []facts.Span {
	at := func(milliseconds int) pcommon.Timestamp {
		return pcommon.NewTimestampFromTime(Epoch.Add(time.Duration(milliseconds) * time.Millisecond))
	}
	spans := make([]facts.Span, len(list))
	for i, f := range list {
		shape := facts.Shape{Parent: pcommon.SpanID{f.Parent}, Start: at(f.Start), End: at(f.End), CallID: f.CallID, Usage: f.Usage}
		if f.End == 0 {
			shape.End = 0
		}
		spans[i] = facts.Span{
			ID: pcommon.SpanID{f.ID}, Shape: shape, Arrived: shape, Role: f.Role, Traits: f.Traits, Name: f.Name,
			Model: f.Model, ResponseID: f.ResponseID, Billed: f.Billed, Scope: f.Scope, Content: max(1, f.Content),
		}
		for _, r := range f.Requests {
			spans[i].Requests = append(spans[i].Requests, facts.ToolRequest{ID: r.ID, Name: r.Name})
			spans[i].Traits |= facts.AsksForTools
		}
	}
	return spans
}
