package verdict

import (
	"testing"

	"github.com/stretchr/testify/assert"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/catalog"
	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/frameworks/mockmodel"
)

func TestOutcome(t *testing.T) {
	truth := catalog.Truth{Usage: mockmodel.Usage{Input: 100}, ToolCalls: []catalog.ToolCall{{Name: "a", Outcome: catalog.Executed}}}
	ran, paused := Call{Name: "a", Outcome: "executed"}, Call{Name: "a", Outcome: "unresolved"}
	warned := func(rule string) []Finding { return []Finding{{rule, "warning"}} }
	for name, c := range map[string]struct {
		input        int64
		traces       []Trace
		told, failed bool
	}{
		"exact":                     {input: 100, traces: []Trace{{Calls: []Call{ran}}}},
		"nothing read":              {failed: true},
		"tokens wrong in silence":   {input: 200, traces: []Trace{{Calls: []Call{ran}, Findings: warned("usage_duplicated")}}, failed: true},
		"tokens in doubt":           {traces: []Trace{{Calls: []Call{ran}, Findings: warned("usage_missing")}}, told: true},
		"nothing after a pause":     {input: 40, traces: []Trace{{Calls: []Call{paused}, Findings: warned("call_unresolved")}}, told: true},
		"a failure that never was":  {input: 100, traces: []Trace{{Calls: []Call{{"a", "executed", true}}}}, failed: true},
		"a call counted twice":      {input: 100, traces: []Trace{{Calls: []Call{ran, ran}, Findings: warned("call_unresolved")}}, failed: true},
		"an error in a healthy run": {input: 100, traces: []Trace{{Calls: []Call{ran}, Findings: []Finding{{"call_id_reused", "error"}}}}, failed: true},
	} {
		explained, problem := Compare(Report{Summary: Tokens{Input: c.input}, Traces: c.traces}, truth).Outcome(true)
		assert.Equal(t, c.told, explained != "", name)
		assert.Equal(t, c.failed, problem != nil, name)
	}
}
