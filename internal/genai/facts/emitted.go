package facts

import (
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// maxLinks is far more than a span has to its agent, which is all that is looked for in them.
const maxLinks = 64

// AsEmitted returns what is known of the span itself, without what any processor did to it or needs only for its messages.
func (s *Span) AsEmitted() Span {
	e := *s
	e.Arrived, e.Traits = e.Shape, e.Traits&^(Annotated|Late|HistoryWhole|HistoryLost|Dropped)
	e.Incomplete, e.Part, e.Settings, e.Billed, e.Reported, e.CallRecords = 0, 0, 0, usage.Tokens{}, nil, nil
	e.Label, e.BadOutcome, e.UnreadScope, e.UnreadKeys = "", "", "", ""
	if len(e.Links) > 0 {
		e.Links = slices.DeleteFunc(slices.Clone(e.Links[:min(len(e.Links), maxLinks)]), func(link Link) bool { return link.Kind != Emitted })
	}
	return e
}
