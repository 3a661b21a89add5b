package dialect

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// family is a set of providers whose APIs count alike.
type family uint8

const (
	// anthropic and bedrock leave the cache out of the input.
	anthropic family = 1 << iota
	bedrock
	// gemini leaves thoughts out of the output.
	gemini
)

func (s *span) family() (f family) {
	provider, model := strings.ToLower(s.Provider), strings.ToLower(s.Model)
	switch {
	case strings.Contains(provider, "anthropic") || strings.Contains(model, "claude") && !strings.Contains(provider, "openai"):
		f = anthropic
	case containsAny(provider, "gemini", "google", "gcp.", "vertex") || strings.Contains(model, "gemini"):
		f = gemini
	}
	if strings.Contains(provider, "bedrock") {
		f |= bedrock
	}
	return f
}

// version is a release's major and minor number.
type version [2]int

// isBefore reports whether the span's scope is older than a release, if it says which it is.
func (s *span) isBefore(release version) (before, known bool) {
	var own version
	read, _ := fmt.Sscanf(strings.TrimPrefix(s.scope.Version(), "v"), "%d.%d", &own[0], &own[1])
	return slices.Compare(own[:], release[:]) < 0, read == len(own)
}

// normalizeUsage decides, for every dialect, whether the input holds the cache and the output the reasoning.
// It goes by the first evidence there is:
//
//  1. arithmetic: a total that needs the part added, or a part larger than its whole
//  2. a second key, or the response on the span
//  3. the emitter's known habit, for that provider
//  4. the conventions, by which both are inside, with a doubt where emitters often break them
//
// A total that equals input plus output is no evidence, since many emitters compute it so.
func (s *span) normalizeUsage() {
	c := s.usage.merged()
	s.Usage, s.Arrived.Usage = c.tokens(), c.tokens()
	s.Mark(facts.UsageInContent, !s.usage.attributes.hasTotals() && c.hasTotals())
	if s.hasOriginals && !s.Is(facts.UsageInContent) {
		s.asArrived = true
		arrived, _ := s.attributeCounts()
		s.Arrived.Usage, s.asArrived = arrived.tokens(), false
	}
	if s.Is(facts.Embedding) && !s.Usage.Any() && c.values[total] > 0 {
		s.Usage[usage.Input], s.Arrived.Usage[usage.Input] = c.values[total], c.values[total]
		s.Traits |= facts.UsageInContent
	}
	if !s.Usage.Any() {
		s.Extra = usage.Tokens{}
		return
	}
	input, output, cached, reasoning := s.Usage[usage.Input], s.Usage[usage.Output], s.Usage.Cached(), s.Usage[usage.Reasoning]
	cacheApart, reasoningApart := s.habits(&c)
	if c.stated[uncached] {
		cacheApart = input == c.values[uncached]
	}
	switch gap := c.values[total] - input - output; {
	case c.values[total] == 0 || gap == 0 || gap == s.Extra[usage.Input]:
	case gap-s.Extra[usage.Input] == reasoning && (reasoning != cached || s.family() == gemini):
		reasoningApart = true
	case gap == cached:
		cacheApart = true
	case gap == cached+reasoning:
		cacheApart, reasoningApart = true, true
	case gap > s.Extra[usage.Input] && reasoning == 0 && s.family() == gemini:
		// Only the total shows the thoughts.
		s.Extra[usage.Output], s.Extra[usage.Reasoning], s.Doubt = gap-s.Extra[usage.Input], gap-s.Extra[usage.Input], 0
	default:
		s.Doubt, s.Total = facts.TotalDiffers, c.values[total]
	}
	// The span's own numbers have decided after all.
	if s.Doubt == facts.HabitUnknown && (c.stated[uncached] || c.values[total] == input+output+cached) {
		s.Doubt = 0
	}
	s.Mark(facts.ExcludesCache, cached > 0 && (cacheApart || cached > input))
	if s.Doubt == 0 && !s.Is(facts.ExcludesCache) && !c.stated[uncached] && s.mayPassOnRawInput(input, cached) {
		s.Doubt = facts.CacheUnproven
	}
	if reasoningApart || reasoning > output {
		s.Extra[usage.Output] += reasoning
	}
}

// mayPassOnRawInput reports whether only the conventions say that the input of Anthropic or Bedrock has had its cache added.
// Many emitters do not add it. An input that is just above its cache has, since fresh input would rarely come so close by chance.
func (s *span) mayPassOnRawInput(input, cached int64) bool {
	if cached == 0 || 10*cached >= 9*input || s.family()&(anthropic|bedrock) == 0 {
		return false
	}
	isKnown := func(r *row) bool { return r != s.custom || r.InputIncludesCache != nil }
	return !slices.ContainsFunc(s.rows[1:], isKnown)
}

// merged completes the attributes' counts from the content, as far as that is a record of the same request.
func (u *usageEvidence) merged() counts {
	c, other := u.attributes, &u.content
	if !c.hasTotals() {
		c, other = u.content, &u.attributes
	}
	for _, class := range usage.Parts {
		if other.stated[class] && c.values[class] == 0 {
			c.set(class, other.values[class])
		}
	}
	tokens := c.tokens()
	if input := other.values[usage.Input]; input == tokens[usage.Input] || input == tokens[usage.Input]+tokens.Cached() {
		c.values[total] = cmp.Or(c.values[total], other.values[total])
	}
	return c
}

// habits returns what the span's emitter is known to leave out of its totals. It raises a doubt where that is on no attribute.
func (s *span) habits(c *counts) (cacheApart, reasoningApart bool) {
	cacheApart = s.usage.cacheApart
	for _, r := range s.rows {
		if r.habitsFor != 0 && r.habitsFor&s.family() == 0 {
			continue
		}
		if r.habitsBefore != (version{}) {
			before, known := s.isBefore(r.habitsBefore)
			if !known {
				s.doubtHabit(r)
			}
			if known && !before {
				continue
			}
		}
		if r.keepsRunningTotal && s.Role == facts.Model {
			s.Traits, s.Doubt = s.Traits|facts.RunningTotal, facts.MayHoldEarlier
		}
		if r.InputIncludesCache != nil {
			cacheApart = !*r.InputIncludesCache
			s.doubtIf(facts.MayOmitCache, r.hidesParts && !c.stated[usage.CacheRead] && !c.stated[usage.CacheWrite])
		}
		if r.OutputIncludesReasoning != nil {
			reasoningApart = !*r.OutputIncludesReasoning
			s.doubtIf(facts.MayOmitReasoning, r.hidesParts && !c.stated[usage.Reasoning])
		}
	}
	return cacheApart, reasoningApart
}

// doubtHabit raises a doubt where it matters whether the emitter still had the habit.
func (s *span) doubtHabit(r *row) {
	if cached := s.Usage.Cached(); r.InputIncludesCache != nil && cached > 0 && cached <= s.Usage[usage.Input] {
		s.Doubt = facts.HabitUnknown
	}
}

// doubtIf raises a doubt, or takes back the one that an earlier row raised.
func (s *span) doubtIf(doubt facts.Doubt, condition bool) {
	if condition {
		s.Doubt = doubt
	} else if s.Doubt == doubt {
		s.Doubt = 0
	}
}
