package dialect

import (
	"math"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// Emitters spell the units beyond the five counts in dozens of ways, but with the same few words.
// So within an object or a namespace that is known to be usage, a name is read by its words.

// usageFamilies prefix the open-ended details of usage, which some backends add to their totals.
var usageFamilies = []string{"gen_ai.usage.", "gen_ai.aggregated_usage.", "llm.token_count.", "ai.usage.", "anthropic.usage."}

func unitOfAttribute(name string) (usage.Unit, bool) {
	for _, family := range usageFamilies {
		if rest, inFamily := strings.CutPrefix(name, family); inFamily {
			return unitOfName(rest)
		}
	}
	return 0, false
}

var (
	webSearches  = usage.Must("web_searches")
	cacheWrite5m = usage.Must("cache_write_5m_tokens")
	cacheWrite1h = usage.Must("cache_write_1h_tokens")
	inputAudio   = usage.Must("input_audio_tokens")
)

// unitWords has the unit that each word narrows a count to. The words of a name that says no more are fillers.
var (
	unitWords = map[string]usage.Unit{
		"input": usage.Input, "prompt": usage.Input,
		"output": usage.Output, "completion": usage.Output, "candidates": usage.Output, "response": usage.Output,
		"read": usage.CacheRead, "hit": usage.CacheRead,
		"write": usage.CacheWrite, "creation": usage.CacheWrite,
		"reasoning": usage.Reasoning, "thoughts": usage.Reasoning, "thinking": usage.Reasoning,
		"citation": usage.Must("output_citation_tokens"),
	}
	fillers    = words{"token", "tokens", "count", "details", "detail", "content", "ephemeral"}
	modalities = words{"text", "audio", "image", "video"}
)

// unitOfName returns the unit that a name counts, if all its words are known. It is never Input or Output.
func unitOfName(name string) (unit usage.Unit, known bool) {
	if unit, known = usage.Named(name[strings.LastIndexByte(name, '.')+1:]); known && unit > usage.Reasoning && unit != usage.Requests && (!unit.IsToken() || !strings.Contains(name, ".")) {
		return unit, true
	}
	if strings.HasSuffix(name, "web_search_requests") || strings.HasSuffix(name, "webSearchRequests") {
		return webSearches, true
	}
	var narrowed []usage.Unit
	for lifetime, unit := range map[string]usage.Unit{"5m": cacheWrite5m, "1h": cacheWrite1h} {
		if before, after, found := strings.Cut(name, lifetime); found {
			name, narrowed = before+"_"+after, append(narrowed, unit)
		}
	}
	var modality string
	isCache := false
	for _, word := range wordsOf(name) {
		switch unit, narrows := unitWords[word]; {
		case narrows:
			narrowed = append(narrowed, unit)
		case word == "cache" || word == "cached":
			isCache = true
		case modalities.has(word) && modality == "":
			modality = word
		case !fillers.has(word):
			return 0, false
		}
	}
	if isCache && !slices.ContainsFunc(narrowed, func(u usage.Unit) bool { return u.IsIn(usage.CacheWrite) }) {
		narrowed = append(narrowed, usage.CacheRead)
	}
	if len(narrowed) == 0 {
		return 0, false
	}
	unit = narrowed[0]
	if modality != "" {
		narrowed = append(narrowed, usage.Must(unit.Total().Class()+"_"+modality+"_tokens"))
	}
	for _, other := range narrowed {
		if unit, known = unit.Overlap(other); !known {
			return 0, false
		}
	}
	return unit, unit != unit.Total()
}

// notCharged are the words of a limit, a rate, an estimate or a sum, and of a part that has no price of its own.
var notCharged = []string{
	"max", "maximum", "min", "limit", "limits", "per", "rate", "remaining", "budget", "quota", "threshold", "window", "capacity", "context",
	"cost", "price", "usd", "time", "ms", "ttl", "duration", "latency", "first", "expires", "bytes", "ratio", "percent", "avg", "average",
	"estimated", "estimate", "approx", "expected", "cumulative", "session", "lifetime", "request", "id", "index", "established",
	"prediction", "system", "text", "definitions", "schema", "history", "uncached", "miss", "no", "non", "iterations",
}

// isBillable reports whether a name is that of a count which a provider may charge for.
func (w words) isBillable() bool {
	if w.has(notCharged...) {
		return false
	}
	switch {
	case w.has("tokens", "token"):
		return true
	case w.has("search", "searches", "interpreter", "executions", "grounding"):
		return w.has("usage", "billed", "server", "web") && w.has("requests", "count", "calls", "searches", "units", "queries", "executions", "num")
	}
	return w.has("usage", "billed") && w.has("input", "output", "prompt", "completion", "cache", "cached", "characters", "chars", "images", "pages", "seconds", "units")
}

// readUnits reads the attributes that count the units beyond those which a row lists.
func (s *span) readUnits() {
	for i := range s.entries {
		e := &s.entries[i]
		if e.isUnit && s.find(e.name) == e {
			s.usage.units.take(e.unit, e.value)
		}
	}
	for _, r := range s.rows {
		for key, unit := range r.units {
			if value, present := s.get(key); present {
				s.usage.units.take(unit, value)
			}
		}
	}
}

// unitCounts are counts by unit, as they were found. Few spans have any.
type unitCounts map[usage.Unit]int64

func (c *unitCounts) take(unit usage.Unit, value pcommon.Value) {
	if number := parseNumber(value); unit.Scale() > 1 {
		c.set(unit, math.Round(number*float64(unit.Scale())))
	} else {
		c.set(unit, number)
	}
}

func (c *unitCounts) set(unit usage.Unit, number float64) {
	count, valid := wholeCount(number)
	if !valid || count == 0 && !unit.IsIn(usage.CacheRead) {
		return
	}
	if *c == nil {
		*c = unitCounts{}
	}
	(*c)[unit] = max((*c)[unit], count)
}

// readDetail gives the span the units that were found, and its five counts the parts that only those show.
func (s *span) readDetail() {
	found := s.usage.units
	if len(found) == 0 {
		return
	}
	var all usage.Counts
	for unit, count := range found {
		all[unit] = count
	}
	all[usage.CacheWrite] = max(all[usage.CacheWrite], all[cacheWrite5m]+all[cacheWrite1h])
	for _, part := range usage.Parts {
		if all[part] > 0 && s.usage.attributes.values[part] == 0 {
			s.usage.content.set(part, all[part])
		}
	}
	all.Complete()
	s.Detail = all.Usage().Detail
}

// doubtOverlap raises a doubt where some audio may have come from the cache, which has a far lower price.
func (s *span) doubtOverlap() {
	if s.usage.units[inputAudio] == 0 || s.Usage[usage.CacheRead] == 0 || s.Doubt != 0 {
		return
	}
	for unit := range s.usage.units {
		if unit != usage.CacheRead && unit.IsIn(usage.CacheRead) {
			return
		}
	}
	s.Doubt = facts.OverlapUnknown
}
