package dialect

import (
	"cmp"
	"slices"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// The event that is proposed for the conventions. It may be a span event or a log record.
const (
	decisionEvent   = "gen_ai.tool.call.decision"
	decisionOutcome = decisionEvent + ".outcome"
)

var decidedOutcomes = map[string]facts.Outcome{"deny": facts.Rejected, "require_approval": facts.Unresolved}

// readDecisions reads what a policy, a gateway or a prompt for permission decided. That may be on any span.
func (s *span) readDecisions() {
	if s.hints&decision != 0 && !s.Is(facts.HasResult) {
		s.guessDecision()
	}
	if s.hints&kind != 0 && (s.Role == facts.Other || s.Role == facts.Auxiliary) {
		s.Mark(facts.OddResult, s.isTrippedGuardrail())
	}
	for _, event := range s.source.Events().All() {
		if event.Name() == decisionEvent {
			s.decided(event, decidedOutcomes[eventText(event, decisionOutcome)], 0)
		}
	}
}

// guessDecision reads an application's own attributes. A tool that ran may well decline a loan, or find a card blocked.
func (s *span) guessDecision() {
	for i := range s.entries {
		e := &s.entries[i]
		if e.hints&decision == 0 || s.Outcome == facts.Rejected || !refuses(e) {
			continue
		}
		switch {
		case e.hints&permission != 0,
			s.Role == facts.Tool && (e.hints&control != 0 || s.Is(facts.Failed)),
			s.Role != facts.Tool && namesAPrompt(s.source.Name()):
			s.conclude(facts.Rejected, true)
			s.Traits |= facts.OutcomeGuessed
		case s.Role == facts.Tool && e.hints&mayControl != 0:
			s.Traits |= facts.OddResult
		}
	}
}

// isTrippedGuardrail reports whether the span is a guardrail's by its kind, and says that it was triggered.
func (s *span) isTrippedGuardrail() bool {
	isGuardrail := func(e entry) bool {
		return e.hints&kind != 0 && strings.EqualFold(strings.Trim(e.value.Str(), `"`), "guardrail")
	}
	isTriggered := func(e entry) bool {
		return strings.HasSuffix(e.name, "triggered") && strings.EqualFold(e.value.AsString(), "true") ||
			e.hints&answer != 0 && gjson.Get(e.value.Str(), "triggered").Type == gjson.True
	}
	return slices.ContainsFunc(s.entries, isGuardrail) && slices.ContainsFunc(s.entries, isTriggered)
}

// namesAPrompt reports whether a span's name reads like "tool.approval" or "tool blocked on user".
func namesAPrompt(name string) bool {
	if len(name) > maxCachedName {
		return false
	}
	w := wordsOf(strings.ToValidUTF8(name, ""))
	return w.has("tool") && w.has("approval", "permission", "confirmation", "consent", "authorization", "blocked")
}

// decided notes an event that names a call and what was decided about it.
func (s *span) decided(event ptrace.SpanEvent, outcome facts.Outcome, by facts.Decider) {
	answer := facts.Answer{ID: realID(eventText(event, attr.ToolCallID)), Name: eventText(event, attr.ToolName), Outcome: outcome, DecidedBy: by, IsDecision: true}
	if s.Role == facts.Tool && (answer.ID == "" || answer.ID == s.CallID) {
		answer.Name = cmp.Or(answer.Name, s.Name)
		s.DecidedBy = cmp.Or(by, s.DecidedBy)
	}
	s.answer(answer)
}

// deciderOf returns the kind of decider that an emitter's word or sentence names.
func deciderOf(source string) facts.Decider {
	if source == "" {
		return 0
	}
	switch w := wordsOf(source); {
	case w.has("hook"):
		return facts.ByHook
	case w.has("config", "policy", "rule", "automated", "guardrail"):
		return facts.ByPolicy
	case w.has("user", "human"):
		return facts.ByUser
	}
	return 0
}

// oddPhrases are how a refusal or an error is commonly worded.
var oddPhrases = []string{
	"denied", "rejected", "declined", "refused", "forbidden", "unauthorized", "unauthorised", "disallowed", "not approved", "not allowed",
	"not permitted", "not authorized", "not authorised", "not executed", "did not approve", "did not allow", "no permission", "requires approval",
	"blocked by", "was blocked", "is blocked", "call blocked", "cancelled by", "canceled by", "was cancelled", "was canceled", "was skipped",
	"failed to", "failed with", "failed:", "call failed", "execution failed", "error:", "exception:", "error occurred", "error executing", "error calling", "traceback (",
}

// readsOddly reports whether a short result reads like a refusal or an error.
func readsOddly(result string) bool {
	if len(result) > maxRefusalBytes {
		return len(result) <= maxEnvelopeBytes && hasOddState(result)
	}
	result = strings.ToLower(strings.TrimLeft(result, `" `))
	if strings.HasPrefix(result, "{") {
		problem := gjson.Get(asJSON(result), "error")
		if problem.Str != "" || problem.IsObject() || problem.Type == gjson.True {
			return true
		}
		// A name such as denied_count says nothing.
		odd := false
		gjson.Parse(asJSON(result)).ForEach(func(key, value gjson.Result) bool {
			odd = odd || value.Type == gjson.True && containsAny(key.Str, oddPhrases...) || value.Str != "" && readsOddly(value.Str)
			return !odd
		})
		return odd
	}
	return result == "error" || strings.HasPrefix(result, "error ") || strings.HasPrefix(result, "blocked") || containsAny(result, oddPhrases...)
}

// maxEnvelopeBytes has room for a stack trace.
const maxEnvelopeBytes = 8 << 10

// hasOddState reports whether a result is wrapped, with its content, in an object that says that the call went wrong.
func hasOddState(result string) bool {
	if !strings.HasPrefix(result, "{") || !containsAny(result, `"stat`, "rror") {
		return false
	}
	fields := gjson.GetMany(result, "state", "status", "is_error", "isError", "content", "output", "result")
	isOdd := func(field gjson.Result) bool {
		return field.Type == gjson.True || matches(refusingValues, field.Str) || matches(failingValues, field.Str)
	}
	return slices.ContainsFunc(fields[:4], isOdd) && slices.ContainsFunc(fields[4:], gjson.Result.Exists)
}

var refusingValues = Patterns{"deny*", "denied*", "block", "blocked*", "reject*", "declined"}

var failingValues = Patterns{"skip*", "refuse*", "fail*", "error*", "timeout", "timed*", "abort*"}

func refuses(e *entry) bool {
	if e.hints&refusalFlag != 0 {
		return strings.EqualFold(e.value.AsString(), "true")
	}
	return matches(refusingValues, e.value.AsString())
}
