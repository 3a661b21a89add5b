package dialect

import (
	"cmp"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// maxResults is far more than the calls that one pause holds back.
const maxResults = 32

// Results returns the tool results that a model span's input ends with. When a run
// resumes in a new trace, they may be the only sign of what became of a paused call.
func Results(source ptrace.Span) []facts.Result {
	var r results
	for name, value := range source.Attributes().All() {
		switch name {
		case inputMessages, "ai.prompt.messages", "gen_ai.prompt", "genkit:input", adkName + ".llm_request", "input.value", "langfuse.observation.input", "mlflow.spanInputs":
			if len(r) == 0 {
				r.readMessages(value.AsString())
			}
		}
	}
	if len(r) == 0 {
		r.readFlat(source.Attributes())
	}
	if len(r) == 0 {
		r.readEvents(source.Events())
	}
	return r[:min(len(r), maxResults)]
}

// results has the last one first.
type results []facts.Result

// readMessages reads a list of messages in any provider's or framework's shape.
func (r *results) readMessages(payload string) {
	if !containsAny(payload, "tool_call", "toolCallId", "tool_use_id", "toolUseId", "Response", "function_") {
		return
	}
	messages := gjson.Parse(payload)
	if messages.IsObject() {
		messages = gjson.Parse(cmp.Or(messages.Get("messages").Raw, messages.Get("contents").Raw, messages.Get("input").Raw))
	}
	list := messages.Array()
	if len(list) == 1 && list[0].IsArray() { // LangChain sends a batch of one conversation.
		list = list[0].Array()
	}
	for _, message := range slices.Backward(list) {
		before := len(*r)
		// Langfuse lists the tools' definitions last, as messages of theirs.
		if r.walk(message, false, 0); len(*r) == before && text(message.Get("role")) != "tool" || len(*r) >= maxResults {
			return
		}
	}
}

// maxResultDepth is twice that of the deepest known shape.
const maxResultDepth = 8

// walk looks for results in a value. If isResult is set, the value is one.
func (r *results) walk(value gjson.Result, isResult bool, depth int) {
	if depth > maxResultDepth || value.Type != gjson.JSON {
		return
	}
	var id string
	var body gjson.Result
	var isError bool
	before := len(*r)
	value.ForEach(func(key, member gjson.Result) bool {
		switch key.Str {
		case "type", "part_kind":
			isResult = isResult || slices.Contains([]string{"tool_call_response", "tool-result", "tool-return", "tool_result", "function_call_output"}, text(member))
		case "tool_call_id", "tool_use_id":
			id, isResult = text(member), isResult || value.Get("content").Exists()
		case "id", "ref", "toolCallId", "toolUseId", "call_id":
			id = cmp.Or(id, text(member))
		case "status", "is_error":
			isError = isError || member.Str == "error" || member.Type == gjson.True
		case "response", "result", "output":
			body = member
		case "toolResponse", "toolResult", "functionResponse", "function_response":
			r.walk(member, true, depth+1)
		case "", "content", "parts", "kwargs", "data":
			if body = member; !isResult {
				r.walk(member, false, depth+1)
			}
		}
		return true
	})
	if isResult && len(*r) == before {
		r.add(id, body, isError)
	}
}

var (
	// declined matches how applications word a refusal. It is one for sure only if it also names who refused.
	declined = regexp.MustCompile(`(?i)\b(denied|rejected|declined|refused|not approved|not allowed)\b`)
	approver = regexp.MustCompile(`(?i)\bby (the |an? )?(user|human|reviewer|approver|operator)\b|^\W*(the )?(user|human|reviewer|approver|operator) (has )?(denied|rejected|declined|refused)\b`)
)

// maxRefusalBytes is the longest result that may be an application's own refusal.
const maxRefusalBytes = 200

func (r *results) add(id string, body gjson.Result, isError bool) {
	if id = realID(id); id == "" {
		return
	}
	said, kind := body.Str, ""
	if body.Type == gjson.JSON {
		kind = text(body.Get("type"))
		said = cmp.Or(body.Get("value").Str, body.Get("error").Str, body.Get("0.text").Str, body.Get("text").Str)
		isError = isError || strings.HasPrefix(kind, "error") || body.Get("error").Exists()
	}
	outcome := cmp.Or(refusalInPart(body), refusalIn(said))
	mayDecline := len(said) <= maxRefusalBytes && declined.MatchString(said)
	switch {
	case outcome != 0:
	case kind == "execution-denied" || mayDecline && approver.MatchString(said):
		outcome = facts.Rejected
	case isError || strings.HasPrefix(said, "Error") || readsOddly(said):
		outcome = facts.Unknown
	default:
		outcome = facts.Executed
	}
	*r = append(*r, facts.Result{ID: facts.Clip(id), Outcome: outcome})
}

// readFlat reads messages that are spread over numbered attributes.
func (r *results) readFlat(attributes pcommon.Map) {
	for _, shape := range [...][2]string{{"llm.input_messages.", ".message."}, {"gen_ai.prompt.", "."}} {
		prefix, infix, last := shape[0], shape[1], -1
		for name := range attributes.All() {
			if rest, numbered := strings.CutPrefix(name, prefix); numbered {
				digits, _, _ := strings.Cut(rest, ".")
				position, _ := strconv.Atoi(digits)
				last = max(last, position)
			}
		}
		for ; last >= 0 && len(*r) < maxResults; last-- {
			message := prefix + strconv.Itoa(last) + infix
			id, isResult := attributes.Get(message + "tool_call_id")
			if !isResult {
				break
			}
			body := gjson.Result{Type: gjson.String}
			if content, present := attributes.Get(message + "content"); present {
				body.Str = content.Str()
			}
			r.add(id.AsString(), body, false)
		}
	}
}

// readEvents reads the older conventions' events, one for each message.
func (r *results) readEvents(events ptrace.SpanEventSlice) {
	for i := events.Len() - 1; i >= 0 && len(*r) < maxResults; i-- {
		switch event := events.At(i); event.Name() {
		case "gen_ai.tool.message":
			r.walk(gjson.Parse(eventText(event, "content")), false, 0)
		case "gen_ai.client.inference.operation.details":
			r.readMessages(eventText(event, inputMessages))
		case "gen_ai.user.message", "gen_ai.assistant.message":
			return
		}
	}
}
