package dialect

import (
	"math"
	"math/bits"
	"strings"

	"github.com/cespare/xxhash/v2"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
)

// digestContent digests a span as it was emitted, whatever the order of its attributes
// and whatever a pass of ours has done to it. It is stored, so it must not change. It is never 0.
func (s *span) digestContent() uint32 {
	span := s.source
	sum := pair(xxhash.Sum64String(span.Name()), xxhash.Sum64String(span.Status().Message())+uint64(span.Status().Code()))
	if s.hints&ours != 0 {
		sum += digestAnnotated(span.Attributes())
	} else {
		for i := range s.entries {
			sum += digestAttribute(s.entries[i].hash, s.entries[i].value)
		}
	}
	for _, event := range span.Events().All() {
		if !strings.HasPrefix(event.Name(), attr.Prefix) {
			sum += pair(xxhash.Sum64String(event.Name()), digestMap(event.Attributes()))
		}
	}
	return max(1, uint32(sum^sum>>32))
}

func pair(key, value uint64) uint64 {
	high, low := bits.Mul64(key|1, value^0x9e3779b97f4a7c15)
	return high ^ low
}

func digestMap(attributes pcommon.Map) (sum uint64) {
	for name, value := range attributes.All() {
		sum += digestAttribute(xxhash.Sum64String(name), value)
	}
	return sum
}

// digestAnnotated takes each original in place of the value that a repair wrote.
func digestAnnotated(attributes pcommon.Map) (sum uint64) {
	repaired := map[string]bool{}
	for name, value := range attributes.All() {
		own, isOriginal := strings.CutPrefix(name, attr.Original)
		if isOriginal && name != attr.OriginalParent && name != attr.OriginalStart && name != attr.OriginalEnd {
			repaired[own], sum = true, sum+digestAttribute(xxhash.Sum64String(own), value)
		}
	}
	for name, value := range attributes.All() {
		if !repaired[name] && !strings.HasPrefix(name, attr.Prefix) {
			sum += digestAttribute(xxhash.Sum64String(name), value)
		}
	}
	return sum
}

// digestAttribute takes empty text for no attribute, as originals do.
func digestAttribute(nameHash uint64, value pcommon.Value) uint64 {
	if value.Type() == pcommon.ValueTypeStr && value.Str() == "" {
		return 0
	}
	return pair(nameHash, digestAny(value))
}

func digestAny(value pcommon.Value) (sum uint64) {
	switch value.Type() {
	case pcommon.ValueTypeStr:
		return xxhash.Sum64String(value.Str())
	case pcommon.ValueTypeInt:
		return uint64(value.Int())
	case pcommon.ValueTypeDouble:
		return math.Float64bits(value.Double())
	case pcommon.ValueTypeMap:
		return digestMap(value.Map())
	case pcommon.ValueTypeSlice:
		for _, element := range value.Slice().All() {
			sum = pair(sum+2, digestAny(element))
		}
		return sum
	}
	return xxhash.Sum64String(value.AsString())
}
