// Package gate decides whether a report passes in CI, and says why.
package gate

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ui/check"
)

const (
	// advisoryRule fires on most healthy traces of some frameworks, so it never fails a run.
	advisoryRule = "call_id_missing"
	// noVerdict is a report's verdict for a trace without a GenAI span.
	noVerdict = "none"

	nothingChecked = "nothing was checked: no span is an agent, a model call or a tool in a known dialect"
)

// Gate is what fails a report. Errors always do.
type Gate struct {
	FailOnWarning   bool
	FailOnUnchecked bool
	// Baseline holds the kinds of finding that are accepted.
	Baseline map[Kind]bool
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
		t.Fails = !t.InBaseline && (t.Level == rules.Error || g.FailOnWarning && t.Rule != advisoryRule)
		if t.Fails {
			result.Reasons = append(result.Reasons, fmt.Sprintf("%s %s in service %q", t.Level, t.Rule, t.Service))
		}
	}
	if g.FailOnWarning {
		result.Reasons = append(result.Reasons, inputWarnings...)
	}
	switch {
	case r.Summary.Verdicts[noVerdict] == len(r.Traces):
		result.Status = Unchecked
		if g.FailOnUnchecked {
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
		// These two doubts are no findings of one trace, and yet must not pass as if there were none.
		if trace.RepeatedRequests > 0 {
			add(Kind{rules.UsageUncertain.Name, trace.Service}, rules.Warning, fmt.Sprintf("another trace bills the same model call (trace %s)", trace.TraceID))
		}
		if trace.UnreadSpans > 0 && trace.Verdict == noVerdict {
			add(Kind{rules.SpanUnread.Name, trace.Service}, rules.Warning, fmt.Sprintf("spans look like model calls or tools, and none is read (trace %s)", trace.TraceID))
		}
	}
	tallies := slices.AppendSeq([]*Tally{}, maps.Values(byKind))
	slices.SortFunc(tallies, func(a, b *Tally) int {
		return cmp.Or(cmp.Compare(a.Service, b.Service), cmp.Compare(a.Rule, b.Rule))
	})
	return tallies
}
