package facts

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// Summary is what the buffer needs to know of some spans of one trace.
type Summary struct {
	Spans int
	// Root, GenAI and Unread are set if any of the spans is so.
	Root, GenAI, Unread bool
	// Start is the earliest start that is a date, or 0. End is the latest end.
	Start, End pcommon.Timestamp
	// AtMost is a plain sum over the spans, which may record one request or call several times.
	AtMost Spending
}

// Spending is input and output tokens together, and model calls and runs of tools together.
type Spending struct{ Tokens, Calls int64 }

// Add adds more to the spending.
func (s *Spending) Add(more Spending) { s.Tokens, s.Calls = s.Tokens+more.Tokens, s.Calls+more.Calls }

// Minus returns the spending less the other.
func (s Spending) Minus(other Spending) Spending {
	return Spending{s.Tokens - other.Tokens, s.Calls - other.Calls}
}

// Exceeds reports whether either number is above its limit. A limit of zero is none.
func (s Spending) Exceeds(limit Spending) bool {
	return limit.Tokens > 0 && s.Tokens > limit.Tokens || limit.Calls > 0 && s.Calls > limit.Calls
}

// firstDate is after every time that is unset, in a unit other than nanoseconds, or from a monotonic clock.
const firstDate = pcommon.Timestamp(5 * 365 * 24 * time.Hour)

// Summary describes the one span.
func (s *Span) Summary() Summary {
	summary := Summary{
		Spans:  1,
		Root:   s.Parent.IsEmpty() || s.Is(Entry),
		GenAI:  s.ShowsGenAI(),
		Unread: s.Is(LooksLikeModel | LooksLikeTool),
		End:    s.End,
	}
	if s.Start >= firstDate {
		summary.Start = s.Start
	}
	tokens := s.Tokens()
	if summary.AtMost.Tokens = tokens[usage.Input] + tokens[usage.Output]; s.Role == Model || s.Role == Tool || s.Role == UsageOnly {
		summary.AtMost.Calls = 1
	}
	return summary
}

// Add widens the summary to cover more spans.
func (s *Summary) Add(more Summary) {
	if s.Start == 0 || more.Start != 0 && more.Start < s.Start {
		s.Start = more.Start
	}
	s.Spans, s.End = s.Spans+more.Spans, max(s.End, more.End)
	s.AtMost.Add(more.AtMost)
	s.Root, s.GenAI, s.Unread = s.Root || more.Root, s.GenAI || more.GenAI, s.Unread || more.Unread
}
