package gate

import (
	"fmt"
	"slices"
)

// Notes are what a report for people must add: why the input may be incomplete
// and, if more than errors were asked about, what was decided. They are safe to print.
func (r *Result) Notes() []string {
	var notes []string
	for _, warning := range r.InputWarnings {
		notes = append(notes, "Totals may be too low: "+warning)
	}
	if !r.gate.FailOnWarning && !r.gate.FailOnUnchecked && r.gate.Baseline == nil {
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
