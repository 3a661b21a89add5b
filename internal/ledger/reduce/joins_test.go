package reduce_test

import (
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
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
	const day, random = 24 * 3600 * 1000, "chatcmpl-Zk83hsPq0aLm92XbTr4Yw1Ne"
	model := func(name string) attributes { return attributes{"gen_ai.request.model": name} }
	id := func(id string) attributes { return attributes{"gen_ai.response.id": id} }
	for name, c := range map[string]struct {
		first, second agenttest.Spans
		input         int64
		doubtful      int
	}{
		"one id at one time":              {chat(1, "a", 0, 900, id("r")), chat(2, "b", 10, 890, id("r")), 100, 0},
		"a cache's replay":                {chat(1, "a", 0, 900, id(random)), chat(2, "a", 6*day, 6*day+1, id(random)), 100, 0},
		"a replay past the limit":         {chat(1, "a", 0, 900, id(random)), chat(2, "a", 8*day, 8*day+1, id(random)), 200, 1},
		"a random id with other counts":   {chat(1, "a", 0, 900, id(random)), chat(2, "a", day, day+1, id(random).With(agenttest.Usage(150, 10))), 250, 2},
		"a short id again":                {chat(1, "a", 0, 900, id("chatcmpl-42")), chat(2, "a", 5000, 5900, id("chatcmpl-42")), 200, 2},
		"another model":                   {chat(1, "a", 0, 900, id("r").With(model("gpt-5"))), chat(2, "b", 10, 890, id("r").With(model("claude-opus"))), 200, 0},
		"other ids":                       {chat(1, "a", 0, 900, id("r")), chat(2, "b", 10, 890, id("s")), 200, 0},
		"equal counts alone":              {chat(1, "a", 0, 900, nil), chat(2, "a", 10, 890, nil), 200, 0},
		"one after the other":             {chat(1, "a", 0, 900, nil), chat(2, "b", 2000, 2900, nil), 200, 0},
		"two instrumentations with no id": {chat(1, "a", 0, 900, nil), chat(2, "b", 10, 890, nil), 100, 1},
		"equal counts of two teams":       {chat(1, "a", 0, 900, attributes{"team": "x"}), chat(2, "b", 10, 890, attributes{"team": "y"}), 200, 2},
		"two conversations":               {chat(1, "a", 0, 900, attributes{conversation: "x"}), chat(2, "b", 10, 890, attributes{conversation: "y"}), 200, 0},
		"counts that disagree":            {chat(1, "a", 0, 900, id("r")), chat(2, "b", 10, 890, id("r").With(agenttest.Usage(150, 10))), 150, 1},
		"one id for everything":           {chat(1, "a", 0, 900, id("r")), chat(2, "a", 10, 890, id("r").With(agenttest.Usage(150, 10))), 250, 0},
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
	for _, r.Tenant = range []string{"a", "b", "b"} {
		r.send(chat(1, "a", 0, 900, attributes{"gen_ai.response.id": "r"}))
	}
	assert.EqualValues(t, 200, r.bill().total().Input)

	r = newRig(t).send(pause(1, 0, "c1", nil))
	r.Tenant = "other"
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
			r.Emit(b.At(1000+i/2*100_000), "claude_code.api_request", attributes{"session.id": "s", "input_tokens": 100, "output_tokens": 10})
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

func outcomes(r rig) (words []string) {
	for _, call := range r.calls() {
		if words = append(words, call.Outcome.String()); call.Doubts != 0 {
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
		"run by the caller":       {[]agenttest.Spans{pause(1, 0, "c1", nil), resume(2, 5000, "c1", "Refunded.", nil)}, []string{"executed?"}},
		"another team's":          {[]agenttest.Spans{pause(1, 0, "c1", attributes{"team": "a"}), resume(2, 5000, "c1", "", attributes{"team": "b"})}, []string{"unresolved", "executed"}},
		"another conversation's":  {[]agenttest.Spans{pause(1, 0, "c1", x), resume(2, 5000, "c1", "", y)}, []string{"unresolved", "executed"}},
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
		r.Settings.IgnoreTools = []string{"refund"}
		assert.Equal(t, want, outcomes(r.send(pause(1, 0, "c1", nil), resume(2, 5000, "c1", result, nil))))
	}
}

func TestADecisionAndItsLateResult(t *testing.T) {
	r, b := newRig(t), agenttest.NewBuilder(1)
	call := attributes{"conversation.id": "s", "tool_name": "shell", "call_id": "c1"}
	r.Emit(b.At(0), "codex.tool_decision", call.With(attributes{"decision": "approved"}))
	require.Equal(t, []string{"unresolved"}, outcomes(r))
	r.Emit(b.At(3_600_000), "codex.tool_result", call.With(attributes{"success": "false", "arguments": "a secret"}))
	assert.Equal(t, []agenttest.Call{{Name: "shell", Outcome: "executed", Failed: true, Attempts: 1}}, r.audit())
	assert.NotContains(t, r.Records[1].Attributes+string(r.Records[1].Dimensions)+string(r.Records[1].Facts), "secret")
}

func TestWhichIDsAreLongAndRandom(t *testing.T) {
	for id, want := range map[string]bool{
		"call_Zk83hsPq0aLm92XbTr4Yw1Ne": true, "toolu_01A09q90qw90lq917835lq9": true, "chatcmpl-c186557b892443c4": true, "f6f95b98-4558-43fb-a25f-8bf2f1eb4222": true,
		"call_0": false, "pyd_ai_tool_call_id__refund": false, "chatcmpl-default": false, "response_1798288971643000000": false,
		"00000000-0000-0000-0000-000000000001": false, "functions.getWeatherForecastByCity:12": false,
	} {
		assert.Equal(t, want, reduce.IsRandom(id, "refund"), id)
	}
}
