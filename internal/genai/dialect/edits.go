package dialect

import (
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// CallIDKeys returns the span's attributes that hold its call id.
func (r *Reader) CallIDKeys(source ptrace.Span, scope pcommon.InstrumentationScope) (keys []string) {
	s := &r.span
	s.load(source, scope)
	s.asArrived = true
	for _, row := range s.rows {
		for _, key := range row.Keys.CallID {
			if s.find(key) != nil && !slices.Contains(keys, key) {
				keys = append(keys, key)
			}
		}
	}
	return keys
}

// UsageEdit is the new value of an attribute.
type UsageEdit struct {
	Key   string
	Count int64
	// IsCost marks an attribute that must be removed.
	IsCost bool
}

// Each edit adds an original to the span. Past these limits, details of usage stay as they are; the counts themselves never do.
const (
	maxDetails    = 64
	maxDetailName = 128
)

// UsageEdits says what a span's attributes must hold when its usage goes from before to after.
func (r *Reader) UsageEdits(source ptrace.Span, scope pcommon.InstrumentationScope, before, after usage.Tokens) (edits []UsageEdit) {
	s := &r.span
	s.load(source, scope)
	shrinks := after[usage.Input] < before[usage.Input] || after[usage.Output] < before[usage.Output]
	for name, value := range source.Attributes().All() {
		class, isCount := s.classOf(name)
		if !isCount && (len(edits) >= maxDetails || len(name) > maxDetailName) {
			continue
		}
		if !isCount && s.isCost(name) {
			if shrinks {
				edits = append(edits, UsageEdit{Key: name, IsCost: true})
			}
			continue
		}
		whole, isDetail := detailOf(name)
		if !isCount && !isDetail {
			continue
		}
		old, valid := parseCount(value)
		count := old
		switch {
		case !valid:
		case isCount && class == total:
			count = after[usage.Input] + after[usage.Output]
		case isCount && class != uncached:
			if after[class] != before[class] {
				count = after[class]
			}
		case after[whole] < before[whole]:
			count = min(old, after[whole])
		}
		if count != old {
			edits = append(edits, UsageEdit{Key: name, Count: count})
		}
	}
	return edits
}

func (r *row) classOf(name string) (usage.Unit, bool) {
	class := slices.IndexFunc(r.counts[:], func(keys []string) bool { return slices.Contains(keys, name) })
	return usage.Unit(class), class >= 0
}

func (s *span) classOf(name string) (usage.Unit, bool) {
	for _, r := range slices.Backward(s.rows) {
		if class, known := r.classOf(name); known {
			return class, true
		}
	}
	return 0, false
}

func (s *span) isCost(name string) bool {
	return slices.ContainsFunc(s.rows, func(r *row) bool { return matches(r.Keys.Cost, name) })
}

// detailOf returns the total that an attribute is a subset of. It is the input for any that is no detail.
func detailOf(name string) (whole usage.Unit, isDetail bool) {
	for _, family := range usageFamilies {
		if detail, inFamily := strings.CutPrefix(name, family); inFamily && !strings.Contains(detail, "cost") {
			if containsAny(detail, "output", "completion", "reasoning", "thought", "thinking", "prediction") {
				return usage.Output, true
			}
			return usage.Input, true
		}
	}
	return usage.Input, false
}
