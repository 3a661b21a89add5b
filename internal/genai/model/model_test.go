package model_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/model"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

type (
	span   = agenttest.Fact
	tokens = usage.Tokens
	bills  = map[byte]tokens
)

var (
	search = []agenttest.Request{{Name: "search", ID: "c1"}}
	agent  = span{ID: 1, Role: facts.Agent, End: 5000, Name: "planner"}
)

func build(released int, known model.Completeness, spans ...span) *model.Trace {
	return new(model.Builder).Build(pcommon.TraceID{1}, agenttest.Facts(spans...), released, known, model.Options{Tolerance: 100 * time.Millisecond})
}

func whole(spans ...span) *model.Trace { return build(0, model.Completeness{}, spans...) }

func reporting(s span, tokens tokens) span {
	s.Usage = tokens
	return s
}

func chat(id, parent byte, start int, tokens tokens) span {
	return span{ID: id, Parent: parent, Role: facts.Model, Start: start, End: start + 200, Usage: tokens, Model: "m"}
}

func billsOf(t *model.Trace) bills {
	all := bills{}
	for n := range t.All {
		if n.Bill.Any() && !n.Released {
			all[n.ID[0]] = n.Bill
		}
	}
	return all
}

func TestTreeSurvivesCyclesAndMissingParents(t *testing.T) {
	trace := whole(span{ID: 1, Parent: 2, End: 9}, span{ID: 2, Parent: 1, Start: 1, End: 9}, chat(3, 9, 5, tokens{1}))
	require.Len(t, trace.Nodes, 3)
	assert.Equal(t, []int{0, 1, 0}, []int{trace.Nodes[0].Depth, trace.Nodes[1].Depth, trace.Nodes[2].Depth})
	assert.True(t, trace.Nodes[2].LacksAgent())
	assert.True(t, trace.Awaits())
}

func TestOneSpanBillsEachRequest(t *testing.T) {
	for name, test := range map[string]struct {
		spans []span
		want  bills
	}{
		"an agent's total":  {[]span{reporting(agent, tokens{30, 3}), chat(2, 1, 0, tokens{10, 1}), chat(3, 1, 400, tokens{20, 2})}, bills{2: {10, 1}, 3: {20, 2}}},
		"only the agent":    {[]span{reporting(agent, tokens{30, 3})}, bills{1: {30, 3}}},
		"nested records":    {[]span{agent, chat(2, 1, 0, tokens{10, 1}), chat(3, 2, 1, tokens{10, 1})}, bills{3: {10, 1}}},
		"equal counts only": {[]span{agent, chat(2, 1, 0, tokens{10, 1}), chat(3, 1, 1, tokens{10, 1})}, bills{2: {10, 1}, 3: {10, 1}}},
		"an orphan":         {[]span{reporting(agent, tokens{10, 1}), chat(2, 9, 50, tokens{10, 1})}, bills{2: {10, 1}}},
	} {
		assert.Equal(t, test.want, billsOf(whole(test.spans...)), name)
	}
}

func TestAgentBillsUnlessHistoryIsLost(t *testing.T) {
	total := reporting(agent, tokens{30, 3})
	assert.Equal(t, bills{1: {30, 3}}, billsOf(build(0, model.Completeness{Incomplete: facts.ByMaxAge, Partial: true}, total)))
	assert.Empty(t, billsOf(build(0, model.Completeness{Incomplete: facts.ByMemory, Partial: true, HistoryLost: true}, total)))
}

func TestLateSpansKeepModelAndClass(t *testing.T) {
	last := span{ID: 1, Role: facts.Agent, End: 5000, Name: "planner", Model: "m", Usage: tokens{2000, 0, 1500}, Billed: tokens{2000, 0, 1500}}
	other := span{ID: 4, Parent: 1, Role: facts.Model, Start: 1, End: 2, Model: "other", Usage: tokens{700}}
	got := billsOf(build(1, model.Completeness{}, last, other, chat(2, 1, 300, tokens{1000, 0, 800}), chat(3, 1, 600, tokens{2000, 0, 1500})))
	assert.Equal(t, tokens{700}, got[4], "another model's call is not refunded")
	sum := got[2]
	sum.Add(got[3])
	assert.Equal(t, tokens{1000, 0, 800}, sum)
}

func TestShortfallIsBilledInItsOwnName(t *testing.T) {
	unbilled := chat(2, 1, 0, tokens{50, 5, 20})
	trace := build(2, model.Completeness{}, agent, unbilled, span{ID: 3, Parent: 1, Start: 300, End: 400})
	assert.Equal(t, bills{3: {50, 5, 20}}, billsOf(trace))
	assert.Equal(t, model.Attribution{Model: "m", Agent: "planner"}, trace.Find(pcommon.SpanID{3}).Attribution())
}

func TestSpansWithOneIDInEitherOrder(t *testing.T) {
	finished := chat(2, 1, 10, tokens{101, 7})
	with := func(change func(*span)) span {
		other := finished
		other.Content = 2
		change(&other)
		return other
	}
	for name, test := range map[string]struct {
		other              span
		copies, superseded int
	}{
		"redelivered":       {finished, 1, 0},
		"unfinished":        {with(func(s *span) { s.End, s.Usage = 0, tokens{} }), 1, 0},
		"ended earlier":     {with(func(s *span) { s.End, s.Usage = 20, tokens{101} }), 1, 0},
		"other counts":      {with(func(s *span) { s.Usage = tokens{11} }), 0, 1},
		"later and smaller": {with(func(s *span) { s.End, s.Usage = 900, tokens{1, 1} }), 0, 1},
		"claims to be ours": {with(func(s *span) { s.End, s.Traits = 900, facts.Synthetic }), 0, 1},
	} {
		for _, spans := range [][]span{{agent, finished, test.other}, {agent, test.other, finished}} {
			trace := whole(spans...)
			assert.Equal(t, bills{2: {101, 7}}, billsOf(trace), name)
			assert.Len(t, trace.Copies, test.copies, name)
			assert.Len(t, trace.Superseded, test.superseded, name)
		}
	}
}

func TestFinishedCopyBillsWhatItsSnapshotDidNot(t *testing.T) {
	snapshot := span{ID: 2, Parent: 1, Role: facts.Model, Start: 10, Model: "m", Usage: tokens{101}, Billed: tokens{101}}
	assert.True(t, whole(agent, snapshot).Awaits())
	assert.Equal(t, bills{2: {0, 7}}, billsOf(build(2, model.Completeness{}, agent, snapshot, chat(2, 1, 10, tokens{101, 7}))))
}

func TestCalls(t *testing.T) {
	asks := span{ID: 2, Parent: 1, Role: facts.Model, Start: 10, End: 100, Requests: search}
	tool := func(id byte, start int, callID string, traits facts.Trait) span {
		return span{ID: id, Parent: 1, Role: facts.Tool, Start: start, End: start + 50, Name: "search", CallID: callID, Traits: traits}
	}
	failedAgent := agent
	failedAgent.Traits = facts.Failed
	for want, spans := range map[string][]span{
		"[c1 executed 1]":               {agent, asks, tool(3, 110, "", 0)},
		"[c1 executed 2]":               {agent, asks, tool(3, 110, "c1", facts.Failed), tool(4, 300, "c1", 0)},
		"[c1 unresolved 0]":             {agent, asks, tool(3, 110, "c1", facts.Paused)},
		"[c1 unknown 0]":                {agent, asks, chat(3, 1, 400, tokens{})},
		"[c1 expired 0]":                {failedAgent, asks},
		"[c1 executed 1 c2 executed 1]": {agent, asks, tool(3, 110, "c1", 0), tool(4, 300, "c2", 0)},
	} {
		var got []string
		for _, c := range whole(spans...).Calls {
			got = append(got, fmt.Sprint(c.ID, " ", c.Outcome, " ", len(c.Attempts)))
		}
		assert.Equal(t, want, fmt.Sprint(got))
	}
}

func TestRunsAreTopLevelAgents(t *testing.T) {
	trace := whole(span{ID: 9, End: 9000}, span{ID: 1, Parent: 9, Role: facts.Agent, End: 90}, span{ID: 2, Parent: 1, Role: facts.Agent, Start: 1, End: 9},
		span{ID: 3, Parent: 9, Role: facts.Agent, Start: 100, End: 200})
	first, second := trace.Nodes[1], trace.Nodes[3]
	assert.True(t, slices.Equal([]*model.Node{nil, first, first, second}, trace.Runs()))
}

func TestBuilderKeepsNothingOfALargeTrace(t *testing.T) {
	assert.Less(t, agenttest.Retained(func() *model.Builder {
		builder, spans := new(model.Builder), make([]facts.Span, 20_000)
		builder.Build(pcommon.TraceID{1}, spans, 0, model.Completeness{}, model.Options{})
		return builder
	}), 1<<20)
}

func TestSpansWithOneIDAndOtherStartsAreOtherRuns(t *testing.T) {
	run := func(start int) []span {
		total := reporting(agent, tokens{10, 1})
		total.Start, total.End = start, start+1000
		return []span{total, chat(2, 1, start+10, tokens{10, 1})}
	}
	for later, ambiguous := range map[int]bool{86_400_000: false, 5: true} {
		trace := whole(append(run(1), run(later)...)...)
		require.Len(t, trace.ModelCalls, 2)
		for _, m := range trace.ModelCalls {
			n := m.Spans[0]
			assert.Equal(t, tokens{10, 1}, n.Bill)
			assert.Equal(t, 10*time.Millisecond, time.Duration(n.Start-n.Up.Start), "each is beneath its own agent")
			assert.Zero(t, n.Up.Bill)
			assert.Equal(t, ambiguous, n.Ambiguous)
		}
	}
}
