package dialect

import (
	"cmp"
	"strings"

	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// toolFailures are what applications commonly write on a tool's span in place of a status.
var toolFailures = conditions(Patterns{
	"tool.success=false", "gen_ai.tool.success=false", "tool.status=error", "tool.status=fail*", "gen_ai.tool.status=fail*", "tool.is_error=true",
})

// readTool reads which call a tool span is, and what became of it.
func (s *span) readTool() {
	if s.Name == "" {
		s.Name = strings.TrimSpace(strings.TrimPrefix(strings.TrimPrefix(s.source.Name(), "execute_tool"), "tools/call "))
	}
	// No provider allows such a name. It stands for several calls, as ADK's "(merged tools)" does.
	if strings.HasPrefix(s.Name, "(") && strings.HasSuffix(s.Name, ")") {
		s.Role = facts.Step
		return
	}
	s.CallID = s.callID()
	if s.Arrived.CallID = s.CallID; s.hasOriginals {
		s.asArrived = true
		s.Arrived.CallID, s.asArrived = s.callID(), false
	}
	arguments := s.firstOf(func(k *Keys) []string { return k.ToolArguments })
	s.Arguments, s.Values = digestArguments(arguments), valuesOf(arguments)
	s.readResult(cmp.Or(s.result(), s.likelyResult()))
	if exception, threw := s.event("exception"); threw {
		s.Mark(facts.Failed, strings.EqualFold(eventText(exception, "exception.escaped"), "true"))
	}
	s.Mark(facts.Failed, s.holds(toolFailures))
	if outcome := refusalIn(s.source.Status().Message()); outcome != 0 {
		s.conclude(outcome, true)
	}
}

func (s *span) callID() string {
	if s.custom != nil && s.str(s.custom.Keys.CallID...) != "" {
		return realID(s.str(s.custom.Keys.CallID...))
	}
	for _, r := range s.rows {
		for _, key := range r.Keys.CallID {
			if id := realID(s.str(key)); id != "" {
				return id
			}
		}
	}
	return ""
}

func (s *span) result() string { return s.firstOf(func(k *Keys) []string { return k.ToolResult }) }

// likelyResult returns an attribute that is named as a tool's result, or the span's output message. Only exact signs are looked for in it.
func (s *span) likelyResult() string {
	for i := range s.entries {
		if e := &s.entries[i]; e.hints&answer != 0 && strings.Contains(e.name, "tool") {
			return e.value.Str()
		}
	}
	if messages := s.str(outputMessages); len(messages) <= maxEnvelopeBytes {
		return gjson.Get(messages, "0.content").Str
	}
	return ""
}

// readResult finds the signs that frameworks leave only in a tool's result.
func (s *span) readResult(result string) {
	said := cmp.Or(errorIn(result), result)
	outcome := refusalIn(said)
	s.conclude(outcome, outcome != 0)
	if outcome == facts.Rejected {
		s.DecidedBy = cmp.Or(s.DecidedBy, deciderOf(refusalOpening(said)))
	}
	if outcome == 0 && result != "" && result != redacted {
		odd := readsOddly(result)
		s.Mark(facts.OddResult, odd && !s.Is(facts.Failed))
		s.Mark(facts.HasResult, !odd && result != "null" && result != "None" && result != "{}")
	}
	for _, read := range resultReaders {
		read(s, result)
	}
}

// errorIn returns the text of a result such as {"error": "…"}.
func errorIn(result string) string {
	if len(result) > maxEnvelopeBytes || !strings.HasPrefix(result, "{") {
		return ""
	}
	return gjson.Get(result, "error").Str
}

// failOnException is for the emitters that record a tool's failure as an event alone.
func failOnException(s *span) {
	if s.Role == facts.Tool && !s.raised("ParentCommand") {
		_, threw := s.event("exception")
		s.Mark(facts.Failed, threw)
	}
}

// raised reports whether the span's status or an exception event names any of the words.
func (s *span) raised(words ...string) bool {
	if containsAny(s.source.Status().Message(), words...) {
		return true
	}
	for _, event := range s.source.Events().All() {
		if event.Name() == "exception" &&
			(containsAny(eventText(event, "exception.type"), words...) || containsAny(eventText(event, "exception.message"), words...)) {
			return true
		}
	}
	return false
}

// event returns the span's first event with the name.
func (s *span) event(name string) (ptrace.SpanEvent, bool) {
	for _, event := range s.source.Events().All() {
		if event.Name() == name {
			return event, true
		}
	}
	return ptrace.SpanEvent{}, false
}

// conclude records a framework's own sign of a call's outcome. A declared outcome stands.
func (s *span) conclude(outcome facts.Outcome, condition bool) {
	if condition && !s.Is(facts.OutcomeDeclared) {
		s.Outcome = outcome
	}
}
