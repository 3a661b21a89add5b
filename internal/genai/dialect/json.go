package dialect

import (
	"strings"

	"github.com/tidwall/gjson"
)

// Payloads are scanned, never built: they are large, and only a few fields matter.

// redacted replaces a value when OpenInference hides content.
const redacted = "__REDACTED__"

// each visits the elements of a JSON array. Anything else counts as an array of one.
func each(list gjson.Result, visit func(gjson.Result)) {
	if !list.IsArray() {
		if list.Exists() {
			visit(list)
		}
		return
	}
	list.ForEach(func(_, element gjson.Result) bool {
		visit(element)
		return true
	})
}

// text returns a JSON string, or nothing if it is something else or was cut off.
func text(value gjson.Result) string {
	if value.Type != gjson.String || len(value.Raw) < 2 || value.Raw[len(value.Raw)-1] != '"' {
		return ""
	}
	return value.Str
}

// isCut reports whether a payload was truncated, as SDKs do to long attributes.
func isCut(payload string) bool {
	if payload = strings.TrimSpace(payload); payload == "" || payload[0] != '[' && payload[0] != '{' {
		return false
	}
	// A cut can fall right after an inner bracket, so they are counted.
	depth := 0
	for i := 0; i < len(payload); i++ {
		switch payload[i] {
		case '\\':
			i++
		case '"':
			i = closingQuote(payload, i)
		case '[', '{':
			depth++
		case ']', '}':
			depth--
		}
	}
	return depth > 0
}

// closingQuote returns where the string that opens at i ends, or the payload's length.
func closingQuote(payload string, i int) int {
	for {
		distance := strings.IndexByte(payload[i+1:], '"')
		if distance < 0 {
			return len(payload)
		}
		i += 1 + distance
		backslashes := 0
		for payload[i-1-backslashes] == '\\' {
			backslashes++
		}
		if backslashes%2 == 0 {
			return i
		}
	}
}
