package repair_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/repair"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

type span = agenttest.Fact

var (
	usual = rules.Contract{Closure: rules.Optimistic, ToolAnchor: rules.Executor, ToolRetries: rules.LogicalCall, UsageRollup: rules.Move}
	other = rules.Contract{Closure: rules.Containment, ToolAnchor: rules.Definition, ToolRetries: rules.UniqueIDs, UsageRollup: rules.Reconcile}

	agent = span{ID: 1, Role: facts.Agent, End: 1000, Usage: usage.Tokens{4, 1}}
	ask   = span{ID: 2, Parent: 1, Role: facts.Model, Start: 10, End: 100, Usage: usage.Tokens{10, 1}, Requests: []agenttest.Request{{Name: "search", ID: "c1"}}}
)

func attempt(id, parent byte, start, end int) span {
	return span{ID: id, Parent: parent, Role: facts.Tool, Start: start, End: end, Name: "search", CallID: "c1", Traits: facts.Failed}
}

// repaired makes every repair, and returns a look-up by id and the errors that remain.
func repaired(contract rules.Contract, released int, spans ...span) (t *model.Trace, node func(byte) *model.Node, remaining []string) {
	t = new(model.Builder).Build(pcommon.TraceID{1}, agenttest.Facts(spans...), released, model.Completeness{}, model.Options{})
	findings := rules.Check(t, contract)
	repair.Apply(t, findings, contract, func(rule *rules.Rule, _ *model.Node) bool { return rule.Repairs(contract) })
	for _, f := range findings {
		if f.Rule.Level == rules.Error && !f.Cured(t, contract) {
			remaining = append(remaining, f.Rule.Name)
		}
	}
	return t, func(id byte) *model.Node { return t.Find(pcommon.SpanID{id}) }, remaining
}

var faulty = []span{agent, ask, attempt(3, 1, 110, 200), attempt(4, 1, 210, 3000)}

func TestUsualContract(t *testing.T) {
	trace, node, remaining := repaired(usual, 0, faulty...)
	assert.Empty(t, remaining)
	require.Len(t, trace.Added, 1)
	call := trace.Added[0]
	assert.Equal(t, facts.Shape{Start: node(3).Start, End: node(4).End, CallID: "c1"}, call.Now, "the call sits beside its agent, around its attempts")
	assert.Equal(t, []pcommon.SpanID{call.ID, call.ID}, []pcommon.SpanID{node(3).Now.Parent, node(4).Now.Parent})
	assert.Zero(t, node(1).Now.Usage)
}

func TestOtherContract(t *testing.T) {
	trace, node, remaining := repaired(other, 0, faulty...)
	assert.Empty(t, remaining)
	assert.Empty(t, trace.Added)
	assert.Equal(t, node(4).End, node(1).Now.End)
	assert.Equal(t, usage.Tokens{10, 1}, node(1).Now.Usage)
	assert.Equal(t, "c1#2", node(4).Now.CallID)
	assert.Equal(t, node(2).ID, node(3).Now.Parent)
}

func TestReleasedSpansNeverChange(t *testing.T) {
	for _, contract := range []rules.Contract{usual, other} {
		trace, _, remaining := repaired(contract, 3, faulty...)
		assert.Contains(t, remaining, "agent_usage_low")
		for _, n := range trace.Nodes[:3] {
			assert.Equal(t, n.Shape, n.Now)
			assert.Empty(t, n.NewLinks)
		}
	}
}

func TestUsageOnAToolMovesToASpanOfItsOwn(t *testing.T) {
	tool := attempt(3, 1, 110, 200)
	tool.Usage = usage.Tokens{50, 5}
	trace, node, _ := repaired(usual, 0, agent, ask, tool)
	assert.Zero(t, node(3).Now.Usage)
	assert.Equal(t, tool.Usage, trace.Holder(node(3)).Now.Usage)
}

func TestSupersededCopyLosesItsUsage(t *testing.T) {
	smaller := ask
	smaller.Usage, smaller.Content = usage.Tokens{3, 1}, 2
	trace, node, _ := repaired(usual, 0, agent, smaller, ask)
	assert.Zero(t, trace.Superseded[0].Now.Usage)
	assert.Equal(t, ask.Usage, node(2).Now.Usage)
}

func TestAttemptsThatOutliveManyAgentsGainOneLinkEach(t *testing.T) {
	spans := []span{agent, ask}
	for i := range byte(50) {
		spans = append(spans, span{ID: 10 + i, Parent: 1, Role: facts.Agent, Start: 101, End: 900}, attempt(100+i, 10+i, 200+int(i), 200+int(i)))
	}
	for i := 3; i < len(spans); i += 2 {
		spans[i].End = 2000
	}
	all := agenttest.Facts(spans...)
	for i := 3; i < len(all); i += 2 {
		all[i].Links = []facts.Link{{To: all[0].ID}}
		all[i-1].Parent = pcommon.SpanID{}
		all[i-1].Arrived = all[i-1].Shape
	}
	contract := usual
	contract.ToolRetries = rules.UniqueIDs
	trace := new(model.Builder).Build(pcommon.TraceID{1}, all, 0, model.Completeness{}, model.Options{})
	require.Len(t, trace.Calls, 1)
	repair.Apply(trace, rules.Check(trace, contract), contract, func(*rules.Rule, *model.Node) bool { return true })
	for n := range trace.Calls[0].Spans {
		toAgent := slices.DeleteFunc(n.NewLinks, func(link facts.Link) bool { return link.Kind != facts.ToAgent })
		assert.Equal(t, []facts.Link{{To: n.Agent.ID, Kind: facts.ToAgent}}, toAgent)
	}
}
