package gate

import (
	"fmt"
	"slices"
)

// Notes say what was decided, if more than errors were asked about. They are safe to print.
func (r *Result) Notes() []string {
	var notes []string
	if !slices.ContainsFunc(r.gate.FailOn, func(mode string) bool { return mode != "error" }) && r.gate.Baseline == nil {
		return notes
	}
	for _, t := range r.Kinds {
		if t.InBaseline {
			notes = append(notes, fmt.Sprintf("In the baseline: %s %s in service %q", t.Level, t.Rule, t.Service))
		}
	}
	for _, reason := range r.Reasons {
		if slices.Contains(r.InputWarnings, reason) {
			reason = "the input is incomplete"
		}
		notes = append(notes, "Failed: "+reason)
	}
	if r.Status == Passed {
		notes = append(notes, "Passed.")
	}
	return slices.Compact(notes)
}
