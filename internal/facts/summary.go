package facts

import (
	"time"

	"go.opentelemetry.io/collector/pdata/pcommon"
)

// Summary is what the buffer needs to know of some spans of one trace.
type Summary struct {
	Spans int
	// Root, GenAI and Unread are set if any of the spans is so.
	Root, GenAI, Unread bool
	// Start is the earliest start that is a date, or 0. End is the latest end.
	Start, End pcommon.Timestamp
}

// firstDate is after every time that is unset, in a unit other than nanoseconds, or from a monotonic clock.
const firstDate = pcommon.Timestamp(5 * 365 * 24 * time.Hour)

// Summary describes the one span.
func (s *Span) Summary() Summary {
	summary := Summary{Spans: 1, Root: s.Parent.IsEmpty() || s.Is(Entry), GenAI: s.Role != Other, Unread: s.Is(LooksLikeModel | LooksLikeTool), End: s.End}
	if s.Start >= firstDate {
		summary.Start = s.Start
	}
	return summary
}

// Add widens the summary to cover more spans.
func (s *Summary) Add(more Summary) {
	if s.Start == 0 || more.Start != 0 && more.Start < s.Start {
		s.Start = more.Start
	}
	s.Spans, s.End = s.Spans+more.Spans, max(s.End, more.End)
	s.Root, s.GenAI, s.Unread = s.Root || more.Root, s.GenAI || more.GenAI, s.Unread || more.Unread
}
