package dialect

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/tidwall/gjson"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// refusalIn returns the outcome that a result stands for. The text must open
// the result: a tool that quotes one has still run.
func refusalIn(result string) facts.Outcome { return findRefusal(result).outcome }

// refusalOpening returns the fixed text that the result opens with.
func refusalOpening(result string) string { return findRefusal(result).text }

func findRefusal(result string) refusal {
	result = strings.TrimPrefix(result, `"`)
	if result == "" || !opensRefusal[result[0]] {
		return refusal{}
	}
	for _, r := range refusals {
		if strings.HasPrefix(result, r.text) {
			return r
		}
	}
	return refusal{}
}

// mayRefuse is a quick test of messages, which are the bulk of a trace. It looks only at how each JSON value begins.
func mayRefuse(payload string) bool {
	for at := 0; ; {
		colon := strings.IndexByte(payload[at:], ':')
		if colon < 0 {
			return false
		}
		at += colon + 1
		start := at
		for start < len(payload) && (payload[start] == ' ' || payload[start] == '"' || payload[start] == '\\') {
			start++
		}
		switch value := payload[start:]; {
		case value == "" || !opensRefusal[value[0]]:
		case refusalIn(value) != 0, strings.HasPrefix(value, "tool_approval_request"), strings.HasPrefix(value, "execution-denied"),
			strings.HasSuffix(payload[:at], `"denied":`):
			return true
		}
	}
}

// opensRefusal has the first byte of each value that mayRefuse looks for.
var opensRefusal [256]bool

// answers has the last word on each id: messages replay history, and ids repeat.
type answers map[string]facts.Answer

func (a answers) add(answer facts.Answer) { a[cmp.Or(answer.ID, answer.Name)] = answer }

// keep adds what has been said to the span's facts.
func (s *span) keep(said answers) {
	if len(said) == 0 {
		return
	}
	for _, id := range slices.Sorted(maps.Keys(said)) {
		s.answer(said[id])
	}
}

// readAnswers reads what messages in the conventions' schema say became of earlier requests.
func (s *span) readAnswers(payload string, inInput bool) {
	if mayRefuse(payload) {
		s.keep(answersIn(payload, inInput, refusalInPart))
	}
}

// answersIn takes the function that says what a tool's result stands for.
func answersIn(payload string, inInput bool, outcomeOf func(result gjson.Result) facts.Outcome) answers {
	a := answers{}
	each(gjson.Parse(payload), func(message gjson.Result) {
		each(message.Get("parts"), func(part gjson.Result) {
			answer := facts.Answer{ID: realID(text(part.Get("id"))), Name: text(part.Get("name")), InInput: inInput}
			switch text(part.Get("type")) {
			case "tool_call":
			case "tool_approval_request":
				answer.ID, answer.Outcome = text(part.Get("tool_call_id")), facts.Unresolved
			case "tool_call_response":
				answer.Outcome = outcomeOf(resultIn(part))
				if answer.Outcome == facts.Rejected {
					answer.DecidedBy = deciderOf(refusalOpening(resultIn(part).Str))
				}
			default:
				return
			}
			a.add(answer)
		})
	})
	return a
}

func resultIn(part gjson.Result) gjson.Result {
	if result := part.Get("response"); result.Exists() {
		return result
	}
	return part.Get("result")
}

func refusalInPart(result gjson.Result) facts.Outcome {
	if result.IsObject() && result.Get("denied").Type == gjson.True {
		return facts.Rejected
	}
	return refusalIn(result.Str)
}

func (s *span) answer(answer facts.Answer) {
	if (answer.Outcome != 0 || answer.OutputTool || answer.DecidedBy != 0) && (answer.ID != "" || answer.Name != "") {
		s.Answers = append(s.Answers, answer)
	}
}
