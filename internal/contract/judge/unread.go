package judge

import (
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// Unread is a span that looks like a model call or a tool, and that no dialect reads.
type Unread struct {
	Scope string
	// Keys are the names of the attributes that make it look so.
	Keys []string
}

func unreadOf(span *facts.Span) Unread {
	return Unread{span.UnreadScope, strings.Fields(span.UnreadKeys)}
}

// UnreadSpans lists those that have yet to leave.
func (e *Evaluation) UnreadSpans() (unread []Unread) {
	for _, n := range e.Unread {
		if !n.Released {
			unread = append(unread, unreadOf(n.Span))
		}
	}
	return unread
}

// unreadIn lists them among the facts of a trace that has no GenAI span.
func unreadIn(encoded []byte) (unread []Unread) {
	spans, _ := facts.Decode(nil, encoded) // The bytes never left memory.
	for i := range spans {
		if spans[i].Summary().Unread {
			unread = append(unread, unreadOf(&spans[i]))
		}
	}
	return unread
}
