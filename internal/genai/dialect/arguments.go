package dialect

import (
	"math"
	"strconv"
	"strings"
	"time"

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

// valuesOf digests each argument under its name, so that what ran can be compared with what was asked for.
func valuesOf(arguments string) facts.Values {
	return valuesIn(gjson.Result{Type: gjson.String, Str: arguments})
}

func valuesIn(arguments gjson.Result) facts.Values {
	if arguments.Type == gjson.String {
		arguments = embeddedJSON(arguments.Str)
	}
	if !arguments.IsObject() || len(arguments.Raw) > maxArgumentBytes {
		return ""
	}
	var room [64]byte
	leaves := leaves{values: room[:0]}
	leaves.addMembers(arguments, 0, 0)
	return facts.Values(leaves.values)
}

func embeddedJSON(text string) gjson.Result {
	if len(text) > maxArgumentBytes || text == "" || text[0] != '{' && text[0] != '[' || !gjson.Valid(text) {
		return gjson.Result{}
	}
	return gjson.Parse(text)
}

// leaves gathers the values at the ends of the paths through an object.
type leaves struct {
	values []byte
	count  int
}

// wrappers are the names under which frameworks put all of a tool's arguments.
var wrappers = words{"args", "kwargs", "arguments", "input", "inputs"}

func (l *leaves) addMembers(object gjson.Result, path uint32, depth int) {
	object.ForEach(func(key, value gjson.Result) bool {
		if path == 0 && value.IsObject() && wrappers.has(key.Str) {
			l.add(value, path, depth+1)
		} else {
			l.add(value, path*31+facts.Digest(key.Str)+uint32(key.Num), depth+1)
		}
		return l.count < facts.MaxValues
	})
}

func (l *leaves) add(value gjson.Result, path uint32, depth int) {
	if inner := embeddedJSON(value.Str); inner.Exists() {
		value = inner
	}
	switch {
	case depth > maxArgumentDepth || value.Type == gjson.Null || isHidden(value.Str):
	case value.IsArray() && !value.Get("0").IsObject():
		// A set may come back in another order.
		l.put(path, digestValue(value, depth))
	case value.Type == gjson.JSON:
		l.addMembers(value, path, depth)
	default:
		l.put(path, facts.Digest(canonical(value.String())))
	}
}

func (l *leaves) put(path, digest uint32) {
	l.values = facts.AppendValue(l.values, path, digest)
	l.count++
}

// isHidden reports whether an instrumentation has put something in the value's place, or cut it short.
func isHidden(text string) bool {
	return text == redacted || strings.HasPrefix(text, "[") || strings.HasPrefix(text, "<") || strings.HasPrefix(text, "***") ||
		strings.HasSuffix(text, "...") || strings.HasSuffix(text, "…") || strings.HasSuffix(text, "truncated]")
}

// canonical writes alike the values that a framework's validation turns into each other.
func canonical(text string) string {
	text = strings.TrimSpace(text)
	if text == "" || text[0] != '-' && (text[0] < '0' || text[0] > '9') {
		if strings.EqualFold(text, "true") || strings.EqualFold(text, "false") {
			return strings.ToLower(text)
		}
		return text
	}
	// A long run of digits is an id, which a float would round.
	if number, err := strconv.ParseFloat(text, 64); err == nil && math.Abs(number) < 1<<53 {
		return strconv.FormatFloat(number, 'f', -1, 64)
	}
	if moment, err := time.Parse(time.RFC3339, strings.Replace(text, " ", "T", 1)); err == nil {
		return moment.UTC().String()
	}
	return text
}
