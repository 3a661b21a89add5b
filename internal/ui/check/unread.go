package check

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
)

// Unread is the spans of one scope that look like model calls or tools, and that no dialect reads.
type Unread struct {
	Scope string `json:"scope"`
	Spans int    `json:"spans"`
	// Keys are the names of the attributes that make them look so.
	Keys []string `json:"keys"`
}

// maxUnreadKeys bounds the keys that are listed for one scope.
const maxUnreadKeys = 24

type unreadByScope map[string]*Unread

func (u unreadByScope) add(span *facts.Span) {
	entry := u[span.UnreadScope]
	if entry == nil {
		entry = &Unread{Scope: span.UnreadScope}
		u[span.UnreadScope] = entry
	}
	entry.Keys = append(entry.Keys, strings.Fields(span.UnreadKeys)...)
	slices.Sort(entry.Keys)
	entry.Keys = slices.Compact(entry.Keys)
	entry.Spans, entry.Keys = entry.Spans+1, entry.Keys[:min(len(entry.Keys), maxUnreadKeys)]
}

// sorted puts the scopes with most spans first.
func (u unreadByScope) sorted() []*Unread {
	sorted := slices.AppendSeq([]*Unread{}, maps.Values(u))
	slices.SortFunc(sorted, func(a, b *Unread) int { return cmp.Or(cmp.Compare(b.Spans, a.Spans), cmp.Compare(a.Scope, b.Scope)) })
	return sorted
}

func (t *Terminal) unread(scopes []*Unread) {
	if len(scopes) == 0 {
		return
	}
	t.heading("Unread")
	for _, u := range scopes[:min(len(scopes), maxServicesPerRule)] {
		keys := make([]string, len(u.Keys))
		for i, key := range u.Keys {
			keys[i] = display.Escape(key)
		}
		t.line("  scope %s, %s: %s", display.Name(u.Scope), display.Plural(u.Spans, "span"), cmp.Or(strings.Join(keys, ", "), "by their names or events"))
	}
	if more := len(scopes) - maxServicesPerRule; more > 0 {
		t.line("  and %s; --format json lists all", display.Plural(more, "more scope"))
	}
	t.line("  They look like model calls or tools, and are in no total. To read them, declare their keys under dialects in --config.")
}
