package check

import (
	"cmp"
	"encoding/binary"
	"slices"
	"strings"

	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// grouping is the keys of the attributes that group totals. A span's Group holds
// a value for each, after its length, so that no value can be taken for two.
type grouping []string

func newGrouping(keys []string) grouping {
	var g grouping
	for _, key := range keys {
		if key != "" && !slices.Contains(g, key) {
			g = append(g, key)
		}
	}
	return g
}

// read returns the span's own values, packed.
func (g grouping) read(span pack.Span) string {
	var packed []byte
	for _, key := range g {
		packed = appendValue(packed, valueOf(span, key))
	}
	return string(packed)
}

func valueOf(span pack.Span, key string) string {
	for _, attributes := range [...]pcommon.Map{span.Attributes(), span.Origin.Scope.Scope().Attributes(), span.Origin.Resource.Resource().Attributes()} {
		if value, present := attributes.Get(key); present {
			return value.AsString()
		}
	}
	return ""
}

func appendValue(packed []byte, value string) []byte {
	return append(binary.BigEndian.AppendUint32(packed, uint32(len(value))), value...)
}

func cutValue(packed string) (value, rest string) {
	const lengthBytes = 4
	end := lengthBytes + int(binary.BigEndian.Uint32([]byte(packed[:lengthBytes])))
	return packed[lengthBytes:end], packed[end:]
}

// inherit gives a span its parent's value of each attribute that it lacks. Parents come first.
func (g grouping) inherit(nodes []*model.Node) {
	var packed []byte
	for _, n := range nodes {
		if n.Up == nil || n.Group == n.Up.Group {
			continue
		}
		packed = packed[:0]
		for own, above := n.Group, n.Up.Group; own != ""; {
			var value, inherited string
			value, own = cutValue(own)
			inherited, above = cutValue(above)
			packed = appendValue(packed, cmp.Or(value, inherited))
		}
		n.Group = string(packed)
	}
}

// name unpacks the values by which the groups were added up.
func (g grouping) name(groups tally) {
	for packed, group := range groups {
		group.Values = g.values(packed)
		group.Name = strings.Join(group.Values, ",")
	}
}

func (g grouping) values(packed string) []string {
	values := make([]string, len(g))
	for i := range g {
		values[i], packed = cutValue(packed)
	}
	return values
}
