package dialect

import (
	"cmp"
	"maps"
	"regexp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// toolFinishReasons are the spellings of "the model stopped to call tools".
var toolFinishReasons = []string{"tool_call", "tool-call", "tool_use", "toolUse", "TOOL_CALL", "ToolCall", "function_call"}

// readResponse reads what a model call asked for.
func (s *span) readResponse() {
	for _, r := range s.rows {
		for _, key := range r.Keys.FinishReason {
			s.Mark(facts.AsksForTools, s.contains(key, toolFinishReasons...))
		}
		for _, key := range r.Keys.Response {
			s.readRequests(s.str(key))
		}
	}
}

// These match a request for a tool in any shape of JSON, from where each begins.
var (
	loneRequest  = regexp.MustCompile(`^\[?\{\s*"tool[._]?[nN]ame"\s*:\s*"`)
	requestList  = regexp.MustCompile(`^"tool_?[cC]alls?"\s*:\s*\[?\s*\{`)
	typedRequest = regexp.MustCompile(`^"type"\s*:\s*"(tool[-_](call|use)|function_call)"`)
)

// hasRequest tries the patterns only where they could begin, since a search by one is slow.
func hasRequest(payload string) bool {
	for rest := payload; ; rest = rest[2:] {
		at := strings.Index(rest, `"t`)
		if at < 0 {
			return loneRequest.MatchString(payload)
		}
		rest = rest[at:]
		if strings.HasPrefix(rest, `"tool`) && requestList.MatchString(rest) || strings.HasPrefix(rest, `"type"`) && typedRequest.MatchString(rest) {
			return true
		}
	}
}

// noteUnreadRequests finds, under any key, that a model call with no known requests ended in order to call tools.
func (s *span) noteUnreadRequests() {
	if !s.isModelCall() && !s.Is(facts.LooksLikeModel) || s.Is(facts.AsksForTools|facts.Embedding) {
		return
	}
	var stated, asks bool
	for i := range s.entries {
		switch e := &s.entries[i]; {
		case e.hints&finishReason != 0:
			stated, asks = true, asks || s.contains(e.name, toolFinishReasons...)
		case e.hints&answer != 0 && strings.Contains(e.name, ".tool_calls."):
			asks = true
		}
	}
	for _, event := range s.source.Events().All() {
		for name, value := range event.Attributes().All() {
			asks = asks || s.describeName(name).hints&finishReason != 0 && containsAny(value.Str(), toolFinishReasons...)
		}
	}
	s.Mark(facts.AsksForTools, asks || !stated && slices.ContainsFunc(s.entries, showsRequest))
}

// showsRequest passes over a payload that has a result too, which is a whole conversation.
func showsRequest(e entry) bool {
	if e.hints&answer == 0 || e.name == outputMessages {
		return false
	}
	payload := e.value.Str()
	return hasRequest(payload) && !containsAny(payload, "tool_call_id", "tool_result", "tool-result", "srvtoolu_")
}

// readRequests finds the requests in a response, in any provider's or framework's shape, unless some are known already.
func (s *span) readRequests(payload string) { s.readRequestsIn(payload, false) }

// readRequestList is readRequests for a payload that is itself a list of requests.
func (s *span) readRequestList(payload string) { s.readRequestsIn(payload, true) }

func (s *span) readRequestsIn(payload string, listed bool) {
	if payload == "" || len(s.Requests) > 0 {
		return
	}
	if listed || containsAny(payload, "tool", "function") {
		// With several choices, the caller acts on only one message.
		choices := s.str("gen_ai.request.choice.count")
		s.walk(gjson.Parse(payload), listed, choices != "" && choices != "1", 0)
		s.dropEchoes()
	}
	s.Mark(facts.RequestsCut, isCut(payload))
}

// maxResponseDepth is twice that of the deepest known shape, LangChain's generations.
const maxResponseDepth = 14

// walk looks for requests in a value. If listed is set, each object in it is one.
func (s *span) walk(value gjson.Result, listed, alternatives bool, depth int) {
	switch {
	case depth > maxResponseDepth:
	case value.IsObject():
		s.walkObject(value, listed, depth)
	case value.IsArray():
		later := false
		value.ForEach(func(_, element gjson.Result) bool {
			before := len(s.Requests)
			s.walk(element, listed, false, depth+1)
			for i := before; i < len(s.Requests) && later; i++ {
				s.Requests[i].Optional = true
			}
			later = alternatives
			return true
		})
	}
}

// walkObject scans an object once. It is on the path of most model calls.
func (s *span) walkObject(object gjson.Result, isRequest bool, depth int) {
	var request facts.ToolRequest
	var arguments gjson.Result
	before, byProvider := len(s.Requests), false
	object.ForEach(func(key, value gjson.Result) bool {
		// An object may list its requests in two ways, and the first is enough.
		unread := len(s.Requests) == before
		switch key.Str {
		case "type", "part_kind":
			switch text(value) {
			case "tool_call", "tool-call", "tool_use", "toolUse", "toolUseBlock", "function_call":
				isRequest = true
			case "text", "reasoning", "tool_call_response", "tool_result":
				return false
			}
		case "id", "ref", "toolUseId", "toolCallId", "tool_call_id":
			request.ID = cmp.Or(request.ID, realID(text(value)))
		case "call_id": // In OpenAI's Responses, id is the item's own.
			request.ID = realID(text(value))
		case "name", "toolName", "tool_name":
			request.Name = text(value)
		case "arguments", "args", "input", "toolInput":
			arguments = value
		case "function":
			request.Name, arguments = text(value.Get("name")), value.Get("arguments")
		case "builtin", "providerExecuted":
			byProvider = value.Bool()
		case "tool_calls", "toolCalls", "tool_call", "functionCall", "function_call", "toolUse", "toolRequest":
			if unread {
				s.walk(value, true, false, depth+1)
			}
		case "choices", "candidates", "replies":
			s.walk(value, false, true, depth+1)
		case "parts", "content", "message", "output", "generations", "kwargs", "additional_kwargs":
			if unread {
				s.walk(value, false, false, depth+1)
			}
		}
		return true
	})
	if isRequest && !byProvider && request.Name != "" {
		request.Arguments, request.Values = digestValue(arguments, 0), valuesIn(arguments)
		s.Requests = append(s.Requests[:before], request)
	}
}

// dropEchoes drops a request without an id that the next one repeats with its id.
func (s *span) dropEchoes() {
	kept := s.Requests[:0]
	for i, r := range s.Requests {
		if r.ID != "" || i+1 == len(s.Requests) || s.Requests[i+1].ID == "" || s.Requests[i+1].Name != r.Name || s.Requests[i+1].Arguments != r.Arguments {
			kept = append(kept, r)
		}
	}
	s.Requests = kept
}

// flatShape gives the endings of the keys of one request's fields.
type flatShape struct{ id, name, arguments string }

// readFlatRequests reads requests that are spread over attributes named
// prefix + position + one of the shape's suffixes.
func (s *span) readFlatRequests(prefix string, shape flatShape) {
	if len(s.Requests) > 0 {
		return
	}
	var found map[string]facts.ToolRequest
	for name, value := range s.source.Attributes().All() {
		rest, inFamily := strings.CutPrefix(name, prefix)
		if !inFamily || !strings.Contains(rest, "_call") {
			continue
		}
		if found == nil {
			found = map[string]facts.ToolRequest{}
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
				request.Arguments, request.Values = digestArguments(value.AsString()), valuesOf(value.AsString())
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

// namesOneTool reports whether a tool choice forces one particular tool.
func namesOneTool(choice gjson.Result) bool {
	return choice.Get("function.name").Exists() || choice.Get("name").Exists() || choice.Get("toolName").Exists()
}

// markOptional marks the requests that need no span, such as those for an output tool.
func (s *span) markOptional(needsNoSpan func(tool string) bool) {
	for i := range s.Requests {
		s.Requests[i].Optional = s.Requests[i].Optional || needsNoSpan(s.Requests[i].Name)
	}
}

// showsOutput reports whether anything shows that the model had begun to answer.
func (s *span) showsOutput() bool {
	for i := range s.entries {
		if e := &s.entries[i]; e.hints&firstOutput != 0 && e.value.AsString() != "" && parseNumber(e.value) != 0 {
			return true
		}
	}
	for _, event := range s.source.Events().All() {
		if w := wordsOf(event.Name()); w.has("chunk", "delta") || w.has("token") && w.has("first", "new") {
			return true
		}
	}
	output := gjson.Get(s.str(outputMessages), "0.parts.0.content")
	return len(s.Requests) > 0 || output.Str != ""
}
