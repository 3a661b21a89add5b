package dialect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/facts"
)

// refusals are the fixed texts that frameworks give as the result of a call that never ran.
var refusals = []struct {
	text    string
	outcome facts.Outcome
}{
	{"The tool call was denied.", facts.Rejected},                                  // Pydantic AI
	{"Error: Tool call invocation was rejected by user.", facts.Rejected},          // Microsoft Agent Framework
	{"Tool call invocation rejected.", facts.Rejected},                             // Microsoft.Extensions.AI
	{"Tool execution was not approved.", facts.Rejected},                           // OpenAI Agents
	{"Tool call was not approved by the user", facts.Rejected},                     // Mastra
	{"Tool not executed - a final result was already processed.", facts.Cancelled}, // Pydantic AI
	{"tool cancelled by user", facts.Cancelled},                                    // Strands
}

// refusalIn returns the outcome that a result stands for. The text must open
// the result: a tool that quotes one has still run.
func refusalIn(result string) facts.Outcome {
	result = strings.TrimPrefix(result, `"`)
	for _, refusal := range refusals {
		if strings.HasPrefix(result, refusal.text) {
			return refusal.outcome
		}
	}
	return 0
}

// ReadAnswers adds what a span's messages say became of earlier requests.
// Input messages are the bulk of a trace, so this is apart from Read: it is
// needed only when a request has no span.
func (r *Reader) ReadAnswers(source ptrace.Span, into *facts.Span) {
	if into.Role != facts.Model && into.Role != facts.Agent {
		return
	}
	s := &r.span
	s.load(source, "", into)
	s.readAnswers(s.str(inputMessagesKey), true)
	for _, event := range source.Events().All() {
		s.readAnswers(eventText(event, keys[inputMessagesKey].name), true)
	}
	if into.Role == facts.Agent {
		s.readAnswers(s.str(outputMessagesKey), false)
	}
}

func (s *span) readAnswers(payload string, inInput bool) {
	if !containsAny(payload, "tool_call_response", "tool_approval_request") {
		return
	}
	// Messages replay history and ids repeat, so only the last word on each id counts.
	latest := map[string]facts.Answer{}
	each(gjson.Parse(payload), func(message gjson.Result) {
		each(message.Get("parts"), func(part gjson.Result) {
			answer := facts.Answer{ID: realID(text(part.Get("id"))), Name: text(part.Get("name")), InInput: inInput}
			switch text(part.Get("type")) {
			case "tool_call":
			case "tool_approval_request":
				answer.ID, answer.Outcome = text(part.Get("tool_call_id")), facts.Unresolved
			case "tool_call_response":
				answer.Outcome = refusalInPart(part)
			default:
				return
			}
			latest[cmp.Or(answer.ID, answer.Name)] = answer
		})
	})
	for _, id := range slices.Sorted(maps.Keys(latest)) {
		s.answer(latest[id])
	}
}

func refusalInPart(part gjson.Result) facts.Outcome {
	result := part.Get("response")
	if !result.Exists() {
		result = part.Get("result")
	}
	if result.IsObject() && result.Get("denied").Type == gjson.True {
		return facts.Rejected
	}
	return refusalIn(result.Str)
}

func (s *span) answer(answer facts.Answer) {
	if answer.Outcome != 0 && (answer.ID != "" || answer.Name != "") {
		s.Answers = append(s.Answers, answer)
	}
}
