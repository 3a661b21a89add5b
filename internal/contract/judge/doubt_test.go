package judge_test

import (
	"testing"

	"github.com/stretchr/testify/assert"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
)

type attrs = agenttest.Attributes

// withOneMore returns a healthy run that bills 300/30, and whatever the function adds to its agent.
func withOneMore(add func(b *agenttest.Builder, agent ptrace.Span)) agenttest.Spans {
	b := agenttest.NewBuilder(1)
	agent := b.Add(agenttest.Root, "agent", 0, 9000, agenttest.Agent("a"))
	b.Add(agent, "chat", 10, 500, agenttest.Chat(100, 10))
	b.Add(agent, "chat", 1000, 1500, agenttest.Chat(200, 20))
	add(b, agent)
	return b.Spans
}

func TestOneMoreSpanIsDoubtedOnlyWithCause(t *testing.T) {
	const uncertain, unread = "usage_uncertain", "span_unread"
	claude := agenttest.Chat(12, 40).With(attrs{attr.Provider: "anthropic"})
	for name, test := range map[string]struct {
		attributes attrs
		want       string
	}{
		"a chat with no output count":     {attrs{attr.Operation: "chat", "gen_ai.usage.input_tokens": 9}, uncertain},
		"embeddings":                      {attrs{attr.Operation: "embeddings", "gen_ai.usage.input_tokens": 9}, ""},
		"a cache under an unknown key":    {claude.With(attrs{"acme.cached_tokens": 5000}), "usage_unread"},
		"a cache that fits in the input":  {claude.With(attrs{"acme.cached_tokens": 5}), "usage_unread"},
		"a copy of a count":               {claude.With(attrs{"acme.tokens.in": 12, "acme.tokens.all": 52}), ""},
		"a limit, a rate and an estimate": {claude.With(attrs{"acme.max_tokens": 99, "acme.tokens_per_second": 7, "acme.estimated_tokens": 13}), ""},
		"searches under an unknown key":   {claude.With(attrs{"acme.usage.search_calls": 2}), "usage_unread"},
		"an instant copy of a model call": {attrs{attr.Model: "m"}.With(agenttest.Usage(100, 10)), "usage_repeated"},
		"a cache in the response":         {claude.With(attrs{"gen_ai.completion": `{"usage":{"cache_read_input_tokens": 5000}}`}), "usage_unread"},
		"thoughts under an unknown key":   {agenttest.Chat(9, 50).With(attrs{attr.Model: "gemini-3", "acme.thoughts_tokens": 8}), "usage_unread"},
		"a summary of the run":            {agenttest.Usage(300, 30), uncertain},
		"an unknown operation of a model": {attrs{attr.Operation: "responses", attr.Model: "m"}, unread},
		"a call written on a task":        {attrs{"traceloop.span.kind": "task", "model": "m", "input_tokens": 500, "output_tokens": 50}, unread},
		"a prompt and a language model":   {attrs{"model": "llama3", "prompt": "hello"}, unread},
		"a car":                           {attrs{"car.model": "Civic", "engine.temperature": 90}, ""},
		"a build":                         {attrs{"build.tool": "gradle", "job.type": "report_generation"}, ""},
		"traffic":                         {attrs{"usage.bytes_in": 5, "usage.bytes_out": 9}, ""},
		"INSERT tool_call":                {attrs{"db.system": "postgresql"}, ""},
		"ToolRegistry.get":                {nil, ""},
	} {
		out := whole(t, under(judge.Annotate), withOneMore(func(b *agenttest.Builder, agent ptrace.Span) { b.Add(agent, name, 2000, 2500, test.attributes) }))
		if test.want == "" {
			assert.Empty(t, out.Findings("warning"), name)
		} else {
			assert.Equal(t, []string{test.want}, out.Findings("warning"), name)
		}
	}
}

func TestModelSpanWithMoreThanTheCallsBeneathItIsDoubted(t *testing.T) {
	out := whole(t, under(judge.Annotate), withOneMore(func(b *agenttest.Builder, agent ptrace.Span) {
		outer := b.Add(agent, "chat", 2000, 5000, agenttest.Chat(1000, 200))
		b.Add(outer, "guard", 2100, 2200, agenttest.Chat(50, 1))
		b.Add(outer, "guard", 4100, 4200, agenttest.Chat(60, 1))
	}))
	assert.Contains(t, out.Findings("warning"), "usage_uncertain")
}

func TestUnreadToolThatRunsAnAgentIsToldOf(t *testing.T) {
	out := whole(t, under(judge.Annotate), withOneMore(func(b *agenttest.Builder, agent ptrace.Span) {
		delegate := b.Add(b.Add(agent, "step", 2000, 5000, attrs{"acme.tool.name": "research"}), "delegate", 2100, 4900, agenttest.Agent("b"))
		b.Add(delegate, "search", 2200, 2300, agenttest.Tool("search", "c1"))
	}))
	assert.Equal(t, []string{"span_unread"}, out.Findings("warning"))
}

func TestResponseThatIsFetchedLaterLacksNoUsage(t *testing.T) {
	out := whole(t, under(judge.Annotate), withOneMore(func(b *agenttest.Builder, agent ptrace.Span) {
		b.Add(agent, "create", 2000, 2100, attrs{attr.Operation: "chat", "gen_ai.response.id": "r"})
		b.Add(agent, "retrieve", 4000, 4100, agenttest.Chat(50, 5).With(attrs{"gen_ai.response.id": "r"}))
	}))
	assert.Empty(t, out.Findings("warning"))
	assert.Equal(t, agenttest.Tokens{Input: 350, Output: 35}, out.Bill())
}

func TestCallsToTwoMakersAreTwoRequests(t *testing.T) {
	for model, want := range map[string]int64{"claude-4": 200, "openai/gpt-4o-2024": 100} {
		one, other := agenttest.NewBuilder(1), agenttest.NewBuilder(1)
		one.Add(agenttest.Root, "chat", 0, 500, agenttest.Chat(100, 10).With(attrs{attr.Model: "gpt-4o"}))
		other.Add(agenttest.Root, "chat", 1, 499, agenttest.Chat(100, 10).With(attrs{attr.Model: model})).SetSpanID([8]byte{9})
		td := other.Spans.Traces()
		td.ResourceSpans().At(0).ScopeSpans().At(0).Scope().SetName("other")
		assert.Equal(t, want, whole(t, under(judge.Annotate), append(one.Spans, agenttest.SpansOf(td)...)).Bill().Input, model)
	}
}

func TestWhatAToolsAttributesSayOfItsOutcome(t *testing.T) {
	for _, test := range []struct {
		attributes attrs
		outcome    string
		failed     bool
	}{
		{attrs{"mcp.blocked": true}, "rejected", false},
		{attrs{"policy.decision": "deny"}, "rejected", false},
		{attrs{"loan.decision": "declined", "card.blocked": true, "expense.approval.status": "rejected"}, "executed", false},
		{attrs{"tool.success": false}, "executed", true},
		{attrs{"gen_ai.tool.call.result": "meta=None content=[] isError=True"}, "executed", true},
	} {
		calls := whole(t, under(judge.Annotate), withOneMore(func(b *agenttest.Builder, agent ptrace.Span) {
			b.Add(agent, "tool", 600, 700, agenttest.Tool("a", "c1").With(test.attributes))
		})).Calls()
		if assert.Len(t, calls, 1) {
			assert.Equal(t, test.outcome, calls[0].Outcome, test.attributes)
			assert.Equal(t, test.failed, calls[0].Failed, test.attributes)
		}
	}
}
