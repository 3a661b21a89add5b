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
	{"User rejected the tool call for ", facts.Rejected},                           // LangChain
	{"Tool cancelled by hook", facts.Cancelled},                                    // Strands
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
	if into.Role != facts.Model && into.Role != facts.Agent && into.Role != facts.Step {
		return
	}
	s, said := &r.span, answers{}
	s.load(source, "", into)
	for _, read := range answerReaders {
		read(s, said)
	}
	for _, id := range slices.Sorted(maps.Keys(said)) {
		s.answer(said[id])
	}
}

// answerReaders each know one form of messages.
var answerReaders = []func(*span, answers){
	readConventionsAnswers, readOpenInferenceAnswers, readVercelAnswers, readStrandsAnswers, readPydanticAnswers,
}

// answers has the last word on each id: messages replay history, and ids repeat.
type answers map[string]facts.Answer

func (a answers) add(answer facts.Answer) {
	key := cmp.Or(answer.ID, answer.Name)
	if !answer.InInput {
		key += " in the output"
	}
	a[key] = answer
}

func readConventionsAnswers(s *span, said answers) {
	said.read(s.str(inputMessagesKey), true)
	for _, event := range s.source.Events().All() {
		said.read(eventText(event, keys[inputMessagesKey].name), true)
	}
	said.read(s.str(outputMessagesKey), false)
}

// read reads messages in the conventions' schema.
func (a answers) read(payload string, inInput bool) {
	if !containsAny(payload, "tool_call_response", "tool_approval_request") {
		return
	}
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
			a.add(answer)
		})
	})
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
