package dialect

import (
	"strconv"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// Arguments past these limits count as not visible, which keeps reading linear.
const (
	maxArgumentBytes = 16 << 10
	maxArgumentDepth = 8
)

// digestArguments digests a tool's arguments. Only their values count, in any
// order, because frameworks wrap, reorder, re-encode and unwrap them.
func digestArguments(arguments string) uint32 { return digestText(arguments, 0) }

func digestText(value string, depth int) uint32 {
	switch {
	case value == "" || value == redacted || len(value) > maxArgumentBytes:
		return 0
	case value[0] == '{' || value[0] == '[' || value[0] == '"':
		return digestValue(gjson.Parse(value), depth+1)
	}
	return facts.Digest(value)
}

func digestValue(value gjson.Result, depth int) (sum uint32) {
	switch {
	case depth > maxArgumentDepth || len(value.Raw) > maxArgumentBytes || value.Type == gjson.Null:
		return 0
	case value.Type == gjson.String:
		return digestText(value.Str, depth)
	case value.Type == gjson.Number:
		return facts.Digest(strconv.FormatFloat(value.Num, 'f', -1, 64))
	case value.Type != gjson.JSON:
		return facts.Digest(value.Raw)
	}
	value.ForEach(func(_, member gjson.Result) bool {
		sum += digestValue(member, depth+1)
		return true
	})
	return sum
}
