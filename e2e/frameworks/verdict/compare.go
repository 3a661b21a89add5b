package verdict

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/catalog"
)

// The findings and doubts that say why tokens, or calls, may not be the true ones.
var (
	tokenDoubts = []string{"usage_missing", "usage_uncertain", "span_unread", "usage_unread", "usage_repeated", "join_uncertain"}
	callDoubts  = []string{"call_unresolved", "call_without_span", "span_unread", "parent_missing", "calls_unread", "outcome_uncertain"}
)

// Difference is how a report departs from the truth. It is zero if they agree.
type Difference struct {
	What string
	// ToldBy is the rule or the doubt that says why, if there is one.
	ToldBy string
}

// Verdict is a report set against the truth.
type Verdict struct {
	Tokens, Calls Difference
	Errors        []string
}

// Compare returns the verdict on a report.
func Compare(r Report, truth catalog.Truth) (v Verdict) {
	var calls []Call
	input, output := r.Summary.Input, r.Summary.Output
	fired := map[string]bool{"span_unread": len(r.Unread) > 0}
	for _, trace := range r.Traces {
		calls = append(calls, trace.Calls...)
		for _, f := range trace.Findings {
			if f.Level == "error" && !fired[f.Rule] {
				v.Errors = append(v.Errors, f.Rule)
			}
			fired[f.Rule] = true
		}
	}
	for _, d := range r.Doubts {
		fired[d.Reason] = true
	}
	firstFired := func(rules []string) string {
		if i := slices.IndexFunc(rules, func(rule string) bool { return fired[rule] }); i >= 0 {
			return rules[i]
		}
		return ""
	}
	if input != truth.Input || output != truth.Output {
		v.Tokens = Difference{fmt.Sprintf("tokens %d/%d for %d/%d", input, output, truth.Input, truth.Output), firstFired(tokenDoubts)}
		// Where a resumed run leaves no span, the pause is all that can tell of its tokens.
		if v.Tokens.ToldBy == "" && input < truth.Input && slices.ContainsFunc(calls, Call.paused) {
			v.Tokens.ToldBy = firstFired([]string{"call_unresolved"})
		}
	}
	if !sameCalls(calls, truth.ToolCalls) {
		v.Calls.What = fmt.Sprintf("calls %v for %v", calls, truth.ToolCalls)
		if len(calls) <= len(truth.ToolCalls) { // No finding excuses a call that was never made.
			v.Calls.ToldBy = firstFired(callDoubts)
		}
	}
	return v
}

// Outcome returns the differences that a finding explains, and what fails the run: any other, or an error in a healthy run.
func (v Verdict) Outcome(healthy bool) (explained string, problem error) {
	var told []string
	for _, d := range []Difference{v.Tokens, v.Calls} {
		if d.ToldBy != "" {
			told = append(told, d.What+", with "+d.ToldBy)
		} else if d.What != "" {
			problem = errors.Join(problem, errors.New(d.What))
		}
	}
	if healthy && len(v.Errors) > 0 {
		problem = errors.Join(problem, fmt.Errorf("the errors %v in a healthy run", v.Errors))
	}
	return strings.Join(told, "; "), problem
}

// sameCalls reports whether each true call has one reported call, and none is left over.
func sameCalls(reported []Call, truth []catalog.ToolCall) bool {
	left := slices.Clone(reported)
	for _, call := range truth {
		i := slices.IndexFunc(left, func(c Call) bool { return c.tells(call) })
		if i < 0 {
			return false
		}
		left = slices.Delete(left, i, i+1)
	}
	return len(left) == 0
}

func (c Call) paused() bool { return c.Outcome == "unresolved" }

func (c Call) tells(truth catalog.ToolCall) bool {
	executed := c.Outcome == "executed"
	switch {
	case c.Name != truth.Name:
		return false
	case truth.Outcome == catalog.Executed, truth.Outcome == catalog.Failed:
		return executed && c.Failed == (truth.Outcome == catalog.Failed)
	case truth.Outcome == catalog.Cancelled: // The tool began, and not every span tells why it ended.
		return executed || c.Outcome == "cancelled"
	case truth.Outcome == catalog.NeverRun: // Some frameworks give the attempt a failed span.
		return !executed || c.Failed
	}
	return c.Outcome == string(truth.Outcome)
}
