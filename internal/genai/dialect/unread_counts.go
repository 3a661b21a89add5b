package dialect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// doubtLackingTotal finds a model call with only one of its input and its output.
func (s *span) doubtLackingTotal() {
	if s.Role != facts.Model || !s.Usage.Any() || s.Doubt != 0 || s.Is(facts.Embedding|facts.Failed) || s.BadCount != "" {
		return
	}
	if stated := s.usage.merged().stated; !stated[usage.Input] && !stated[uncached] || !stated[usage.Output] {
		s.Doubt = facts.LacksTotal
	}
}

// noteUnreadCounts finds the largest count on a model call or an agent that was not read, and is no copy of one that was.
func (s *span) noteUnreadCounts() {
	if s.hints&billable == 0 && len(s.usage.unread) == 0 || !s.isModelCall() && s.Role != facts.Agent || s.Is(facts.CopiesUsage) {
		return
	}
	candidates := s.usage.unread
	for i := range s.entries {
		e := &s.entries[i]
		if e.hints&billable == 0 || e.isUnit || s.find(e.name) != e || s.isDeclared(e.name) {
			continue
		}
		if count, _ := parseCount(e.value); count > 0 {
			candidates = append(candidates, namedCount{e.name, count})
		}
	}
	if len(candidates) == 0 {
		return
	}
	read := s.readings()
	for _, c := range candidates {
		if !slices.Contains(read, c.count) && cmp.Or(cmp.Compare(c.count, s.UnreadCount), cmp.Compare(c.name, s.UnreadKey)) > 0 {
			s.UnreadCount, s.UnreadKey = c.count, c.name
		}
	}
}

func (s *span) isDeclared(name string) bool {
	return slices.ContainsFunc(s.rows, func(r *row) bool {
		_, isCount := r.classOf(name)
		_, isUnit := r.units[name]
		return isCount || isUnit || matches(r.Keys.NotUsage, name) || matches(r.Keys.Cost, name)
	})
}

// readings lists the numbers that another key would have if it only repeated what was read.
func (s *span) readings() []int64 {
	tokens := s.Tokens()
	apart := tokens.Disjoint()
	read := slices.Concat(tokens[:], apart[:], s.Usage[:], s.Extra[:])
	read = append(read, tokens.Cached(), tokens[usage.Input]-tokens[usage.CacheRead])
	for _, t := range [...]usage.Tokens{tokens, s.Usage, apart} {
		read = append(read, t[usage.Input]+t[usage.Output])
	}
	read = append(read, apart[usage.Input]+tokens[usage.Output])
	for _, count := range s.usage.units {
		read = append(read, count)
	}
	return read
}

// smallestWindow is below the context window of any model that has price tiers.
const smallestWindow = 32_000

// readContextWindow finds a model span with more input than one request can have.
func (s *span) readContextWindow() {
	for i := range s.entries {
		if e := &s.entries[i]; strings.HasSuffix(e.name, "context_window") {
			window, _ := parseCount(e.value)
			s.Mark(facts.CoversLoop, window > 0 && s.Usage[usage.Input] > window)
		}
	}
}
