// Package gate decides whether a report passes in CI, and says why.
package gate

import (
	"cmp"
	"fmt"
	"io"
	"maps"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/check"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/display"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/render"
)

const (
	// advisoryRule fires on most healthy traces of some frameworks, so it never fails a run.
	advisoryRule = "call_id_missing"

	nothingChecked = "nothing was checked: no span is an agent, a model call or a tool in a known dialect"
)

// Gate is what fails a report. Errors always do.
type Gate struct {
	FailOn Modes
	// Baseline holds the kinds of finding that are accepted.
	Baseline map[Kind]bool
}

// Modes are the values of --fail-on.
type Modes []string

// The modes beside errors.
const (
	OnWarning   = "warning"
	OnUnchecked = "unchecked"
	OnUnpriced  = "unpriced"
	OnDoubtful  = "doubtful"
)

// Has reports whether the mode is one of them.
func (m Modes) Has(mode string) bool { return slices.Contains(m, mode) }

// Reasons says why an answer with so many unpriced requests, and these caveats, fails.
func (m Modes) Reasons(unpriced int64, caveats query.Caveats) (reasons []string) {
	if m.Has(OnUnpriced) && unpriced > 0 {
		reasons = append(reasons, display.Plural(unpriced, "request")+" without a price")
	}
	for _, d := range caveats.Doubts {
		if m.Has(OnDoubtful) {
			reasons = append(reasons, "the doubt "+d.Reason)
		}
	}
	return reasons
}

// Kind is what findings have in common from one run to the next.
type Kind struct {
	Rule    string `json:"rule"`
	Service string `json:"service"`
}

// Status sums up a Result.
type Status string

// A report in which nothing was checked is Unchecked, whether or not that fails it.
const (
	Passed    Status = "passed"
	Failed    Status = "failed"
	Unchecked Status = "unchecked"
)

// Result is a gate's decision. Its JSON names are API.
type Result struct {
	Status Status `json:"status"`
	// Reasons say why the report fails. It fails only if there is one.
	Reasons []string `json:"reasons"`
	// Kinds groups the findings that remain, in order of service and rule.
	Kinds []*Tally `json:"kinds"`
	// InputWarnings say why the input may lack spans.
	InputWarnings []string `json:"input_warnings"`

	gate Gate
}

// Tally counts the findings of one kind.
type Tally struct {
	Kind
	Level      rules.Level `json:"level"`
	Count      int         `json:"count"`
	InBaseline bool        `json:"in_baseline"`
	Fails      bool        `json:"fails"`
	// example is the first finding, with its trace.
	example string
}

// Decide applies the gate to a report, and to the warnings that came of reading its input.
func (g Gate) Decide(r *check.Report, inputWarnings []string) *Result {
	result := &Result{Status: Passed, Reasons: []string{}, Kinds: tally(r), InputWarnings: append([]string{}, inputWarnings...), gate: g}
	for _, t := range result.Kinds {
		t.InBaseline = g.Baseline[t.Kind]
		t.Fails = !t.InBaseline && (t.Level == rules.Error || g.FailOn.Has(OnWarning) && t.Rule != advisoryRule)
		if t.Fails {
			result.Reasons = append(result.Reasons, fmt.Sprintf("%s %s in service %q", t.Level, t.Rule, t.Service))
		}
	}
	if g.FailOn.Has(OnWarning) {
		result.Reasons = append(result.Reasons, inputWarnings...)
	}
	result.Reasons = append(result.Reasons, g.FailOn.Reasons(r.Summary.UnpricedRequests, r.Caveats)...)
	switch {
	case !r.IsChecked:
		result.Status = Unchecked
		if g.FailOn.Has(OnUnchecked) {
			result.Reasons = append(result.Reasons, nothingChecked)
		}
	case result.Fails():
		result.Status = Failed
	}
	return result
}

// Fails reports whether the exit status must tell of a failure.
func (r *Result) Fails() bool { return len(r.Reasons) > 0 }

func tally(r *check.Report) []*Tally {
	byKind := map[Kind]*Tally{}
	add := func(kind Kind, level rules.Level, example string) {
		if byKind[kind] == nil {
			byKind[kind] = &Tally{Kind: kind, Level: level, example: example}
		}
		byKind[kind].Count++
	}
	for _, trace := range r.Traces {
		for _, f := range trace.Findings {
			if !f.Repaired {
				add(Kind{f.Rule, f.Service}, f.Level, fmt.Sprintf("%s (trace %s)", f.Message, trace.TraceID))
			}
		}
		// No one trace shows this, so no rule finds it.
		if trace.Doubts&doubt.JoinUncertain != 0 {
			add(Kind{doubt.JoinUncertain.String(), trace.Service}, rules.Warning, fmt.Sprintf("a request may be recorded in another trace too (trace %s)", trace.TraceID))
		}
		// A trace with no GenAI span has no findings, and yet this must not pass as if there were none.
		if trace.UnreadSpans > 0 && trace.Verdict == check.NoVerdict {
			add(Kind{rules.SpanUnread.Name, trace.Service}, rules.Warning, fmt.Sprintf("spans look like tools, and none is read (trace %s)", trace.TraceID))
		}
	}
	tallies := slices.AppendSeq([]*Tally{}, maps.Values(byKind))
	slices.SortFunc(tallies, func(a, b *Tally) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Rule, b.Rule))
	})
	return tallies
}

// WriteJSON writes the report, with the result as its first member.
func (r *Result) WriteJSON(w io.Writer, of *check.Report) error {
	return render.JSONWithList(w, struct {
		Gate          *Result `json:"gate"`
		*check.Report `json:",inline"`
	}{r, of}, "traces", slices.Values(of.Traces))
}
