package guard

import (
	"fmt"
	"maps"
	"math"
	"slices"

	"go.opentelemetry.io/otel/attribute"
	semconv "go.opentelemetry.io/otel/semconv/v1.41.0"
)

// Usage counts tokens.
type Usage struct {
	// Input includes CacheRead and CacheWrite. Add them where a provider leaves them out.
	Input int64
	// Output includes Reasoning.
	Output int64

	CacheRead, CacheWrite, Reasoning int64
}

func (u Usage) plus(other Usage) Usage {
	return Usage{
		Input:      u.Input + other.Input,
		Output:     u.Output + other.Output,
		CacheRead:  u.CacheRead + other.CacheRead,
		CacheWrite: u.CacheWrite + other.CacheWrite,
		Reasoning:  u.Reasoning + other.Reasoning,
	}
}

// countable drops negative counts, which would cancel real ones in a sum.
func (u Usage) countable() Usage {
	return Usage{
		Input:      max(0, u.Input),
		Output:     max(0, u.Output),
		CacheRead:  max(0, u.CacheRead),
		CacheWrite: max(0, u.CacheWrite),
		Reasoning:  max(0, u.Reasoning),
	}
}

// check judges the usage of one model call. One that failed, or is charged in other units, may have no tokens.
func (u Usage) check(mayBeEmpty bool) error {
	switch {
	case u != u.countable():
		return fmt.Errorf("%w: a count is negative in %+v", ErrUsage, u)
	case u.CacheRead+u.CacheWrite > u.Input:
		return fmt.Errorf("%w: %d input tokens cannot include %d cached ones", ErrUsage, u.Input, u.CacheRead+u.CacheWrite)
	case u.Reasoning > u.Output:
		return fmt.Errorf("%w: %d output tokens cannot include %d of reasoning", ErrUsage, u.Output, u.Reasoning)
	case u == Usage{} && !mayBeEmpty:
		return fmt.Errorf("%w: the response has no token counts", ErrUsage)
	}
	return nil
}

func (u Usage) attributes() []attribute.KeyValue {
	var recorded []attribute.KeyValue
	for _, count := range [...]attribute.KeyValue{
		semconv.GenAIUsageInputTokensKey.Int64(u.Input),
		semconv.GenAIUsageOutputTokensKey.Int64(u.Output),
		semconv.GenAIUsageCacheReadInputTokensKey.Int64(u.CacheRead),
		semconv.GenAIUsageCacheCreationInputTokensKey.Int64(u.CacheWrite),
		semconv.GenAIUsageReasoningOutputTokensKey.Int64(u.Reasoning),
	} {
		if count.Value.AsInt64() > 0 {
			recorded = append(recorded, count)
		}
	}
	return recorded
}

// unitAttributes leaves out the counts that are not positive, and fails on those that are impossible.
func unitAttributes(units map[string]float64) (recorded []attribute.KeyValue, err error) {
	for _, name := range slices.Sorted(maps.Keys(units)) {
		key := attribute.Key("gen_ai.usage." + name)
		switch count := units[name]; {
		case count < 0 || math.IsNaN(count) || math.IsInf(count, 0):
			err = fmt.Errorf("%w: the count of %s is %v", ErrUsage, name, count)
		case count == 0:
		case count == math.Trunc(count):
			recorded = append(recorded, key.Int64(int64(count)))
		default:
			recorded = append(recorded, key.Float64(count))
		}
	}
	return recorded, err
}
