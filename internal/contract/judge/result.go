package judge

import (
	"cmp"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/history"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

// Result is what became of the spans of an Input.
// The spans that came, plus Added, equal Spans plus Copies, Replaced and Dropped.
type Result struct {
	Spans   []pack.Span
	Verdict Verdict
	// Findings has the rule of each finding that no earlier release reported.
	Findings []*rules.Rule
	Unread   []Unread
	// Copies were redelivered, and Replaced are added spans that have no purpose left.
	Added, Copies, Replaced, Dropped, Late int
	DroppedTokens                          usage.Tokens
	// DropRules names the rules for which spans were dropped.
	DropRules []string
	History   history.History
}

// add takes in the result of the trace's next part.
func (r *Result) add(next *Result) {
	r.Spans, r.Findings = append(r.Spans, next.Spans...), append(r.Findings, next.Findings...)
	r.Unread, r.DropRules = append(r.Unread, next.Unread...), append(r.DropRules, next.DropRules...)
	r.Added, r.Copies, r.Replaced = r.Added+next.Added, r.Copies+next.Copies, r.Replaced+next.Replaced
	r.Dropped, r.Late = r.Dropped+next.Dropped, r.Late+next.Late
	r.DroppedTokens.Add(next.DroppedTokens)
	r.Verdict, r.History = cmp.Or(next.Verdict, r.Verdict), next.History
}
