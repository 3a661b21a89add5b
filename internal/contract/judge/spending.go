package judge

import (
	"cmp"
	"slices"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

// Spending returns what the encoded spans would bill on their own, with each request and
// each call counted once. The agent is that of the latest model call that has one.
func (j *Judge) Spending(encoded []byte) (spent facts.Spending, agent string) {
	t := j.Open(Input{Facts: encoded, GenAI: true}).model
	if t == nil {
		return spent, ""
	}
	for _, n := range t.Nodes {
		spent.Tokens += n.Bill[usage.Input] + n.Bill[usage.Output]
		if n.Role == facts.Agent {
			agent = cmp.Or(agent, n.Name)
		}
	}
	spent.Calls = int64(len(t.ModelCalls))
	for _, c := range t.Calls {
		spent.Calls += int64(len(c.Executions))
	}
	for _, m := range slices.Backward(t.ModelCalls) {
		if name := m.Spans[0].Attribution().Agent; name != "" {
			return spent, name
		}
	}
	return spent, agent
}
