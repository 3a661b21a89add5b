package reduce_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
)

type attributes = agenttest.Attributes

const conversation = "gen_ai.conversation.id"

// chat is a trace of one model call, from start to end in milliseconds.
func chat(trace uint64, scope string, start, end int, more attributes) agenttest.Spans {
	b := agenttest.NewBuilder(trace)
	b.Scope = scope
	b.Add(agenttest.Root, "chat", start, end, agenttest.Chat(100, 10).With(more))
	return b.Spans
}

func TestRequestsOfTwoTraces(t *testing.T) {
	const day = 24 * 3600 * 1000
	id := func(id string) attributes { return attributes{"gen_ai.response.id": id} }
	for name, c := range map[string]struct {
		first, second agenttest.Spans
		input         int64
		doubtful      int
	}{
		"one response id":       {chat(1, "a", 0, 900, id("r")), chat(2, "a", 10, 890, id("r")), 100, 0},
		"fetched again":         {chat(1, "a", 0, 900, id("r")), chat(2, "a", 6*day, 6*day+1, id("r")), 100, 0},
		"an id used again":      {chat(1, "a", 0, 900, id("r")), chat(2, "a", 8*day, 8*day+1, id("r")), 200, 0},
		"one of Ollama's ids":   {chat(1, "a", 0, 900, id("chatcmpl-42")), chat(2, "a", 5000, 5900, id("chatcmpl-42")), 200, 0},
		"other ids":             {chat(1, "a", 0, 900, id("r")), chat(2, "b", 10, 890, id("s")), 200, 0},
		"equal counts alone":    {chat(1, "a", 0, 900, nil), chat(2, "a", 10, 890, nil), 200, 0},
		"one after the other":   {chat(1, "a", 0, 900, nil), chat(2, "b", 2000, 2900, nil), 200, 0},
		"two instrumentations":  {chat(1, "a", 0, 900, nil), chat(2, "b", 10, 890, nil), 100, 0},
		"two conversations":     {chat(1, "a", 0, 900, attributes{conversation: "x"}), chat(2, "b", 10, 890, attributes{conversation: "y"}), 200, 0},
		"counts that disagree":  {chat(1, "a", 0, 900, id("r")), chat(2, "b", 10, 890, id("r").With(agenttest.Usage(150, 10))), 150, 1},
		"one id for everything": {chat(1, "a", 0, 900, id("r")), chat(2, "a", 10, 890, id("r").With(agenttest.Usage(150, 10))), 250, 1},
		"the cache left out": {
			chat(1, "a", 0, 900, id("r")),
			chat(2, "b", 10, 890, id("r").With(agenttest.Usage(180, 10)).With(attributes{"gen_ai.usage.cache_read.input_tokens": 80})), 180, 0,
		},
	} {
		got := newRig(t).send(c.first, c.second).bill()
		assert.Equal(t, c.input, got.total().Input, name)
		assert.Equal(t, c.doubtful, got.doubtful, name)
	}
}

func TestTenantsShareNothing(t *testing.T) {
	r := newRig(t)
	for _, r.tenant = range []string{"a", "b", "b"} {
		r.send(chat(1, "a", 0, 900, attributes{"gen_ai.response.id": "r"}))
	}
	assert.EqualValues(t, 200, r.bill().total().Input)

	r = newRig(t).send(pause(1, 0, "c1", nil))
	r.tenant = "other"
	assert.Equal(t, []string{"unresolved", "executed"}, outcomes(r.send(resume(2, 5000, "c1", "", nil))))
}

func TestAnAgentsTotalBillsOnlyWhatItsLogsDoNot(t *testing.T) {
	for events, want := range []bill{
		{teams: map[string]agenttest.Tokens{"payments": {Input: 200, Output: 20}}},
		{teams: map[string]agenttest.Tokens{"payments": {Input: 200, Output: 20}}, doubtful: 1},
		{teams: map[string]agenttest.Tokens{"payments": {Input: 200, Output: 20}}},
		{teams: map[string]agenttest.Tokens{"payments": {Input: 300, Output: 30}}},
	} {
		b := agenttest.NewBuilder(1)
		b.Add(agenttest.Root, "agent", 0, 600_000, agenttest.Agent("coder").With(agenttest.Usage(200, 20)).With(attributes{"session.id": "s", "team": "payments"}))
		r := newRig(t).send(b.Spans)
		for i := range 2 * events { // Each comes twice.
			r.log(b.At(1000+i/2*100_000), "claude_code.api_request", attributes{"session.id": "s", "input_tokens": 100, "output_tokens": 10})
		}
		assert.Equal(t, want, r.bill(), "%d events", events)
	}
}

// pause is a run that ends on a request for a refund.
func pause(trace uint64, start int, id string, more attributes) agenttest.Spans {
	b := agenttest.NewBuilder(trace)
	agent := b.Add(agenttest.Root, "agent", start, start+100, agenttest.Agent("planner").With(more))
	b.Add(agent, "chat", start+1, start+90, agenttest.Chat(100, 10, agenttest.Request{Name: "refund", ID: id}))
	return b.Spans
}

// resume is a run that executes the refund unless a result is given. An id that starts with a space is only in the result.
func resume(trace uint64, start int, id, result string, more attributes) agenttest.Spans {
	b := agenttest.NewBuilder(trace)
	agent := b.Add(agenttest.Root, "agent", start, start+100, agenttest.Agent("planner").With(more))
	spanID, id, hidden := strings.Cut(id, " ")
	if !hidden {
		id = spanID
	}
	if result == "" {
		b.Add(agent, "tool", start+1, start+5, agenttest.Tool("refund", spanID))
	}
	b.Add(agent, "chat", start+10, start+90, agenttest.Chat(200, 20).With(attributes{
		"gen_ai.input.messages": `[{"role":"tool","parts":[{"type":"tool_call_response","id":"` + id + `","response":"` + result + `"}]}]`,
	}))
	return b.Spans
}

func outcomes(r *rig) (words []string) {
	for _, call := range r.calls() {
		if words = append(words, call.Outcome.String()); call.Doubtful {
			words[len(words)-1] += "?"
		}
	}
	return words
}

func TestAPauseAndItsAnswer(t *testing.T) {
	day, x, y := int(24*time.Hour/time.Millisecond), attributes{conversation: "x"}, attributes{conversation: "y"}
	for name, c := range map[string]struct {
		traces []agenttest.Spans
		want   []string
	}{
		"granted":                 {[]agenttest.Spans{pause(1, 0, "c1", nil), resume(2, 29*day, "c1", "", nil)}, []string{"executed"}},
		"past the reach":          {[]agenttest.Spans{pause(1, 0, "c1", nil), resume(2, 31*day, "c1", "", nil)}, []string{"unresolved", "executed"}},
		"denied by the framework": {[]agenttest.Spans{pause(1, 0, "c1", nil), resume(2, 5000, "c1", "The tool call was denied.", nil)}, []string{"rejected"}},
		"denied in other words":   {[]agenttest.Spans{pause(1, 0, "c1", nil), resume(2, 5000, "c1", "Declined by a reviewer", nil)}, []string{"rejected"}},
		"perhaps denied":          {[]agenttest.Spans{pause(1, 0, "c1", nil), resume(2, 5000, "c1", "The card was declined", nil)}, []string{"unknown"}},
		"run by the caller":       {[]agenttest.Spans{pause(1, 0, "c1", nil), resume(2, 5000, "c1", "Refunded.", nil)}, []string{"executed"}},
		"an answer before":        {[]agenttest.Spans{resume(2, 0, "c1", "The tool call was denied.", nil), pause(1, 5000, "c1", nil)}, []string{"unresolved"}},
		"the id only in the result": {
			[]agenttest.Spans{pause(1, 0, "c1", nil), pause(2, 1000, "c2", nil), resume(3, 5000, " c1", "", nil)}, []string{"executed", "unresolved"},
		},
		"one id in two conversations": {
			[]agenttest.Spans{pause(1, 0, "c1", x), pause(2, 1000, "c1", y), resume(3, 5000, "c1", "", x)}, []string{"executed", "unresolved"},
		},
		"one id and no conversation": {
			[]agenttest.Spans{pause(1, 0, "c1", nil), pause(2, 1000, "c1", nil), resume(3, 5000, "c1", "", nil)}, []string{"unresolved?", "executed?"},
		},
	} {
		assert.Equal(t, c.want, outcomes(newRig(t).send(c.traces...)), name)
	}
}

func TestAnIgnoredToolIsListedOnlyIfItWasDenied(t *testing.T) {
	for result, want := range map[string][]string{"Shown.": nil, "The tool call was denied.": {"rejected"}} {
		r := newRig(t)
		r.settings.IgnoreTools = []string{"refund"}
		assert.Equal(t, want, outcomes(r.send(pause(1, 0, "c1", nil), resume(2, 5000, "c1", result, nil))))
	}
}

func TestADecisionAndItsLateResult(t *testing.T) {
	r, b := newRig(t), agenttest.NewBuilder(1)
	call := attributes{"conversation.id": "s", "tool_name": "shell", "call_id": "c1"}
	r.log(b.At(0), "codex.tool_decision", call.With(attributes{"decision": "approved"}))
	require.Equal(t, []string{"unresolved"}, outcomes(r))
	r.log(b.At(3_600_000), "codex.tool_result", call.With(attributes{"success": "false", "arguments": "a secret"}))
	assert.Equal(t, []agenttest.Call{{Name: "shell", Outcome: "executed", Failed: true, Attempts: 1}}, r.audit())
	assert.NotContains(t, r.records[1].Attributes+r.records[1].Dimensions+string(r.records[1].Facts), "secret")
}
