package dialect

import (
	"cmp"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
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

// requestShape gives the paths to a request's fields inside its JSON object.
type requestShape struct{ id, name, arguments string }

var openAIShape = requestShape{"id", "function.name", "function.arguments"}

// request records the request in a JSON object, if it has a name.
func (s *span) request(object gjson.Result, shape requestShape) {
	if name := text(object.Get(shape.name)); name != "" {
		s.Requests = append(s.Requests, facts.Request{
			ID:        realID(text(object.Get(shape.id))),
			Name:      name,
			Arguments: digestValue(object.Get(shape.arguments), 0),
		})
	}
}

// requests records the requests in the array at a path of a payload.
func (s *span) requests(payload, path string, shape requestShape) {
	list := gjson.Parse(payload)
	if path != "" {
		list = list.Get(path)
	}
	each(list, func(object gjson.Result) { s.request(object, shape) })
	s.Mark(facts.RequestsCut, list.Exists() && isCut(payload))
}

// readOutputMessages reads requests from messages in the conventions' schema.
func (s *span) readOutputMessages(payload string) {
	if !strings.Contains(payload, "tool_call") {
		s.Mark(facts.RequestsCut, isCut(payload))
		return
	}
	alternatives := false
	each(gjson.Parse(payload), func(message gjson.Result) {
		before := len(s.Requests)
		each(message.Get("parts"), s.readPart)
		if len(s.Requests) == before {
			each(message.Get("tool_calls"), func(call gjson.Result) { s.request(call, openAIShape) })
		}
		for i := before; i < len(s.Requests); i++ {
			s.Requests[i].Optional = alternatives
		}
		// With several choices, the caller acts on only one message.
		alternatives = s.has(choiceCountKey) && s.str(choiceCountKey) != "1"
	})
	s.Mark(facts.RequestsCut, isCut(payload))
}

// readPart scans a part once. It is on the path of most model calls.
func (s *span) readPart(part gjson.Result) {
	var request facts.Request
	var arguments gjson.Result
	isCall, builtin := false, false
	part.ForEach(func(name, value gjson.Result) bool {
		switch name.Str {
		case "type":
			isCall = text(value) == "tool_call"
			return isCall
		case "id":
			request.ID = realID(text(value))
		case "name":
			request.Name = text(value)
		case "arguments":
			arguments = value
		case "builtin":
			builtin = value.Bool()
		}
		return true
	})
	if isCall && !builtin && request.Name != "" {
		request.Arguments = digestValue(arguments, 0)
		s.Requests = append(s.Requests, request)
	}
}

// readFlatRequests reads requests that are spread over attributes named
// prefix + position + one of the shape's suffixes.
func (s *span) readFlatRequests(prefix string, shape requestShape) {
	var found map[string]facts.Request
	for name, value := range s.source.Attributes().All() {
		rest, inFamily := strings.CutPrefix(name, prefix)
		if !inFamily || !strings.Contains(rest, "tool_call") {
			continue
		}
		if found == nil {
			found = map[string]facts.Request{}
		}
		for i, suffix := range [...]string{shape.id, shape.name, shape.arguments} {
			position, matches := strings.CutSuffix(rest, suffix)
			if !matches {
				continue
			}
			request := found[position]
			switch i {
			case 0:
				request.ID = realID(value.AsString())
			case 1:
				request.Name = value.AsString()
			default:
				request.Arguments = digestArguments(value.AsString())
			}
			found[position] = request
		}
	}
	if len(found) == 0 {
		return
	}
	// Shorter first puts position 9 before position 10.
	positions := slices.SortedFunc(maps.Keys(found), func(a, b string) int {
		return cmp.Or(cmp.Compare(len(a), len(b)), cmp.Compare(a, b))
	})
	seen := map[string]bool{}
	for _, position := range positions {
		request := found[position]
		// A request can be listed both as a call and as content.
		if request.Name != "" && request.Name != redacted && (request.ID == "" || !seen[request.ID+request.Name]) {
			seen[request.ID+request.Name] = true
			s.Requests = append(s.Requests, request)
		}
	}
	// The SDK evicts attributes past its limit.
	s.Mark(facts.RequestsCut, s.source.DroppedAttributesCount() > 0)
}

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

// namesOneTool reports whether a tool choice forces one particular tool.
func namesOneTool(choice gjson.Result) bool {
	return choice.Get("function.name").Exists() || choice.Get("name").Exists() || choice.Get("toolName").Exists()
}

// markOptional marks the requests for an output tool, which are named with the prefix, as needing no span.
func (s *span) markOptional(prefix string) {
	s.markOptionalIf(func(name string) bool { return strings.HasPrefix(name, prefix) })
}

func (s *span) markOptionalIf(needsNoSpan func(tool string) bool) {
	for i := range s.Requests {
		s.Requests[i].Optional = s.Requests[i].Optional || needsNoSpan(s.Requests[i].Name)
	}
}
