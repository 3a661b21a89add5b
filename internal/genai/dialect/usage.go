package dialect

import (
	"math"
	"slices"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// Beside the counts of usage.Tokens, a span may state these. They index counts alone, and are no units.
const (
	total = usage.Unit(len(usage.Tokens{})) + iota
	uncached
	classes
)

// counts are the numbers of one record of usage, as they were written.
type counts struct {
	values [classes]int64
	// stated tells a count of zero from none.
	stated [classes]bool
}

// set takes the larger of two aliases, which includes a subset that the other omits.
func (c *counts) set(class usage.Unit, value int64) {
	c.values[class], c.stated[class] = max(c.values[class], value), true
}

func (c *counts) tokens() (tokens usage.Tokens) {
	if copy(tokens[:], c.values[:]); !c.stated[usage.Input] {
		tokens[usage.Input] = c.values[uncached]
	}
	return tokens
}

func (c *counts) hasTotals() bool {
	return c.values[usage.Input] > 0 || c.values[usage.Output] > 0 || c.values[uncached] > 0
}

// usageEvidence is all that a span says of its usage.
type usageEvidence struct {
	// attributes has the counts that a repair can edit, and content those in a payload or an event.
	attributes, content counts
	// cacheApart is set by a quirk that knows the emitter's habit from the span itself.
	cacheApart bool
	units      unitCounts
	// isCharged is set if a user's dialect says that the stated cost is a charge.
	isCharged bool
	// unread has the counts in payloads that have no unit.
	unread []namedCount
}

type namedCount struct {
	name  string
	count int64
}

func (u *usageEvidence) isRecorded() bool {
	return u.attributes.tokens() != usage.Tokens{} || u.content.hasTotals() || u.hasOtherUnits()
}

func (s *span) readCounts() {
	s.usage.attributes, s.BadCount = s.attributeCounts()
	s.readUnits()
	if s.custom != nil && slices.ContainsFunc(slices.Concat(s.custom.counts[:]...), s.isInContent) {
		s.usage.content, s.usage.attributes = s.usage.attributes, counts{}
	}
	// A tool's or a step's payload may quote the usage of others.
	if s.Role == facts.Tool || s.Role == facts.Step {
		return
	}
	if payload := s.firstOf(func(k *Keys) []string { return k.Usage }); payload != "" {
		s.readUsageObject(payload)
	}
	if s.Role == facts.Model && !s.usage.attributes.hasTotals() && !s.usage.content.hasTotals() {
		s.readUsageEvents()
	}
}

// attributeCounts also returns the key of a count that is negative or no whole number.
func (s *span) attributeCounts() (found counts, invalid string) {
	for _, r := range s.rows {
		for class := range classes {
			for _, key := range r.counts[class] {
				value, present := s.get(key)
				if !present {
					continue
				}
				if count, valid := parseCount(value); valid && r == s.custom {
					found.values[class], found.stated[class] = count, true
				} else if valid {
					found.set(class, count)
				} else if invalid == "" && class != total {
					invalid = key
				}
			}
		}
	}
	return found, invalid
}

func parseCount(value pcommon.Value) (count int64, valid bool) { return wholeCount(parseNumber(value)) }

// parseNumber returns NaN for anything but a number, which may be written as text.
func parseNumber(value pcommon.Value) float64 {
	switch value.Type() {
	case pcommon.ValueTypeInt:
		return float64(value.Int())
	case pcommon.ValueTypeDouble:
		return value.Double()
	case pcommon.ValueTypeStr:
		if parsed, err := strconv.ParseFloat(strings.TrimSpace(value.Str()), 64); err == nil {
			return parsed
		}
	}
	return math.NaN()
}

func wholeCount(number float64) (count int64, valid bool) {
	if number < 0 || number > usage.MaxCount || number != math.Trunc(number) {
		return 0, false
	}
	return int64(number), true
}

// providerNames are the names of counts in the usage objects of providers and frameworks.
var providerNames = func() map[string]usage.Unit {
	names := map[string]usage.Unit{}
	for class, spellings := range map[usage.Unit]string{
		usage.Input:      "input_tokens prompt_tokens inputTokens promptTokens promptTokenCount prompt_token_count",
		usage.Output:     "output_tokens completion_tokens outputTokens completionTokens candidatesTokenCount candidates_token_count",
		usage.CacheRead:  "cached_tokens cache_read cache_read_tokens cache_read_input_tokens cacheReadInputTokens cachedContentTokens cachedContentTokenCount cached_content_token_count",
		usage.CacheWrite: "cache_write_tokens cache_creation cache_creation_input_tokens cacheWriteInputTokens",
		usage.Reasoning:  "reasoning_tokens reasoning thinking_tokens thoughtsTokens thoughtsTokenCount thoughts_token_count",
		total:            "total_tokens totalTokens totalTokenCount total_token_count",
	} {
		for name := range strings.FieldsSeq(spellings) {
			names[name] = class
		}
	}
	return names
}()

// readUsageEvents reads the counts in a model call's events, by the last part of their names.
func (s *span) readUsageEvents() {
	for _, event := range s.source.Events().All() {
		for name, value := range event.Attributes().All() {
			class, known := s.table.rows[0].classOf(name)
			if !known {
				class, known = providerNames[name[strings.LastIndexByte(name, '.')+1:]]
			}
			if known {
				if count, valid := parseCount(value); valid {
					s.usage.content.set(class, count)
				}
			}
		}
	}
}

func (u *usageEvidence) hasOtherUnits() bool {
	for unit := range u.units {
		if !unit.IsToken() {
			return true
		}
	}
	return false
}
