package judge_test

import (
	"encoding/base64"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

func TestTheNearestAncestorsValueIsInherited(t *testing.T) {
	b := agenttest.NewBuilder(1)
	root := b.Add(agenttest.Root, "POST /ask", 0, 900, agenttest.Attributes{"team": "web", "user.id": "u1"})
	agent := b.Add(root, "agent", 1, 800, agenttest.Agent("planner").With(agenttest.Attributes{"team": "payments"}))
	b.Add(agent, "chat", 2, 100, agenttest.Chat(10, 1))
	b.Add(agent, "SELECT", 101, 102, nil)
	settings := under(judge.Annotate)
	settings.Inherit = []string{"team", "user.id"}

	late := newReleaser(t, settings)
	late.release(b.Spans[:2], 0)
	for name, out := range map[string]agenttest.Spans{"on time": whole(t, settings, b.Spans), "late": late.release(b.Spans[2:], 0)} {
		assert.Equal(t, "payments", out.Named("chat")[attr.Inherited+"team"], name)
		assert.Equal(t, "u1", out.Named("chat")[attr.Inherited+"user.id"], name)
		assert.NotContains(t, out.Named("SELECT"), attr.Inherited+"team", "it makes no record")
	}
}

func TestContentCannotBeInherited(t *testing.T) {
	settings := under(judge.Annotate)
	settings.Inherit = []string{"team", "gen_ai.input.messages"}
	_, err := judge.Compile(settings)
	assert.ErrorContains(t, err, `inherit::1 is "gen_ai.input.messages"`)
}

func TestIgnoreToolsOfOneTeam(t *testing.T) {
	settings := under(judge.Annotate)
	settings.Overrides = []judge.Override{{Conditions: []string{`span.attributes["team"] == "web"`}, IgnoreTools: []string{"show_.*"}}}
	run := func(team, result string) agenttest.Spans {
		b := agenttest.NewBuilder(1)
		agent := b.Add(agenttest.Root, "agent", 0, 900, agenttest.Agent("planner").With(agenttest.Attributes{"team": team}))
		b.Add(agent, "first", 1, 100, agenttest.Chat(10, 1, agenttest.Request{Name: "show_map", ID: "c1"}))
		b.Add(agent, "second", 400, 500, agenttest.Chat(20, 2).With(agenttest.Attributes{
			"gen_ai.input.messages": `[{"role":"tool","parts":[{"type":"tool_call_response","id":"c1","response":"` + result + `"}]}]`,
		}))
		return whole(t, settings, b.Spans)
	}
	assert.Equal(t, []string{"call_without_span"}, run("payments", "Shown.").Findings("error"))
	assert.Empty(t, run("web", "Shown.").Findings("error"))
	assert.Empty(t, run("web", "Shown.").Calls())
	assert.Equal(t, []agenttest.Call{{Name: "show_map", Outcome: "rejected"}}, run("web", "The tool call was denied.").Calls())
}

func TestFactsForTheLedgerDoNotDependOnContent(t *testing.T) {
	factsOf := func(arguments string) []facts.Span {
		b := agenttest.NewBuilder(1)
		agent := b.Add(agenttest.Root, "agent", 0, 900, agenttest.Agent("planner"))
		b.Add(agent, "chat", 0, 1, agenttest.Chat(10, 1))
		b.Add(agent, "tool", 2, 3, agenttest.Tool("pay", "c1").With(agenttest.Attributes{"gen_ai.tool.call.arguments": arguments}))
		events := whole(t, under(judge.Annotate), b.Spans)[0].Events()
		event := events.At(events.Len() - 1)
		require.Equal(t, attr.Facts, event.Name())
		encoded, err := base64.StdEncoding.DecodeString(agenttest.Value(event.Attributes(), attr.Facts))
		require.NoError(t, err)
		spans, err := facts.Decode(nil, encoded)
		require.NoError(t, err)
		require.Len(t, spans, 3)
		return spans
	}
	assert.Equal(t, factsOf(`{"pin":1234}`), factsOf(`{"pin":4321}`))
}
