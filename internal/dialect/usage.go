package dialect

import (
	"math"
	"strconv"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// Kinds of usage key that are no facts.Count, but that a repair must keep in step.
const (
	// sumCount is input plus output.
	sumCount = facts.Reasoning + 1 + iota
	// inputDetail and outputDetail are subsets that are not billed apart.
	inputDetail
	outputDetail
)

// maxCount is far above any real count, and low enough that sums cannot overflow.
const maxCount = 1 << 40

// aliases lists the names of each count in one dialect.
type aliases map[facts.Count][]string

// declareUsage makes the names readable, and editable by repairs, on any span.
// They mark a span as GenAI unless they are common words.
//
//nolint:unparam // The result lets a dialect call it among its keys, in a var block.
func declareUsage(names aliases) aliases {
	for count := range outputDetail + 1 {
		for _, name := range names[count] {
			declare(keyInfo{name: name, marks: strings.Contains(name, "."), counts: true, count: count})
		}
	}
	return names
}

func (s *span) readUsage() {
	s.Usage, s.BadCount = facts.Usage{}, ""
	s.Traits &^= facts.ExcludesCache
	if !s.marked && !hasGenAIScope(s.scope) {
		return
	}
	var sum int64
	for _, k := range s.counted {
		count := keys[k].count
		if !s.present[k] || count > sumCount {
			continue
		}
		value, valid := parseCount(s.values[k])
		switch {
		case count == sumCount:
			sum = max(sum, value)
		case valid:
			// Aliases are one record. Where they differ, the larger includes a subset that the other omits.
			s.Usage[count] = max(s.Usage[count], value)
		case s.BadCount == "":
			s.BadCount = keys[k].name
		}
	}
	cached := s.Usage.Cached()
	s.Mark(facts.ExcludesCache, cached > 0 && sum == s.Usage[facts.Input]+s.Usage[facts.Output]+cached)
}

func parseCount(value pcommon.Value) (count int64, valid bool) {
	number := math.NaN()
	switch value.Type() {
	case pcommon.ValueTypeInt:
		number = float64(value.Int())
	case pcommon.ValueTypeDouble:
		number = value.Double()
	case pcommon.ValueTypeStr:
		if parsed, err := strconv.ParseFloat(strings.TrimSpace(value.Str()), 64); err == nil {
			number = parsed
		}
	}
	return wholeCount(number)
}

func wholeCount(number float64) (count int64, valid bool) {
	if number < 0 || number > maxCount || number != math.Trunc(number) {
		return 0, false
	}
	return int64(number), true
}

// countInContent records a count that is found only inside a payload.
func (s *span) countInContent(count facts.Count, number float64) {
	if value, _ := wholeCount(number); value > 0 && s.Usage[count] == 0 {
		s.Usage[count], s.Arrived.Usage[count] = value, value
		s.Mark(facts.UsageInContent, count == count.Total())
	}
}

// isAnthropic reports whether the model's provider leaves cached tokens out of its input count.
func (s *span) isAnthropic() bool { return strings.Contains(strings.ToLower(s.Provider), "anthropic") }

// Recount says what an attribute must hold when its span's usage goes from
// before to after. It reports false for an attribute that is to stay as it is.
func Recount(name string, value pcommon.Value, before, after facts.Usage) (count int64, changes bool) {
	kind, isUsage := countOf(name)
	if !isUsage {
		return 0, false
	}
	old, valid := parseCount(value)
	if !valid {
		return 0, false
	}
	switch kind {
	case sumCount:
		count = after[facts.Input] + after[facts.Output]
	case inputDetail, outputDetail:
		total := facts.Totals[kind-inputDetail]
		if count = old; after[total] < before[total] {
			count = min(old, after[total])
		}
	default:
		if count = old; after[kind] != before[kind] {
			count = after[kind]
		}
	}
	return count, count != old
}

// IsAlias reports whether an attribute is one that counts are read from, and not a mere detail.
func IsAlias(name string) bool {
	_, known := lookup(name)
	return known
}

// usageFamilies prefix the open-ended details of usage, which some backends add to their totals.
var usageFamilies = []string{"gen_ai.usage.", "gen_ai.aggregated_usage.", "llm.token_count.", "ai.usage."}

func countOf(name string) (facts.Count, bool) {
	if k, known := lookup(name); known {
		return keys[k].count, keys[k].counts
	}
	for _, family := range usageFamilies {
		detail, inFamily := strings.CutPrefix(name, family)
		if !inFamily || strings.Contains(detail, "cost") {
			continue
		}
		if containsAny(detail, "output", "completion", "reasoning", "thought", "prediction") {
			return outputDetail, true
		}
		return inputDetail, true
	}
	return 0, false
}
