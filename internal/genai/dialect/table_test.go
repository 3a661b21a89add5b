package dialect_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/dialect"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

type list = []string

func TestDeclaredDialects(t *testing.T) {
	table, err := dialect.NewTable([]dialect.Dialect{
		{
			Name: "acme", Match: dialect.Match{Attribute: list{"acme.kind"}},
			Role: dialect.Roles{From: "acme.kind", Model: list{"llm*"}, Tool: list{"action"}},
			Keys: dialect.Keys{
				InputTokens: list{"in"}, OutputTokens: list{"out"}, CacheReadTokens: list{"cached"}, Usage: list{"spent"},
				Response: list{"answer"}, ToolName: list{"what"}, CallID: list{"ref"},
			},
			FailedWhen: list{"ok=false"}, RejectedWhen: list{"state=veto*"}, InputIncludesCache: new(false),
		},
		{Name: "second", Match: dialect.Match{Attribute: list{"acme.kind"}, Scope: "other"}, Role: dialect.Roles{Tool: list{"*"}}},
	})
	require.NoError(t, err)
	for name, test := range map[string]struct {
		scope      string
		attributes attrs
		want       summary
	}{
		"counts and a habit": {
			attributes: attrs{"acme.kind": "LLM.stream", "in": 50, "out": 5, "cached": 20},
			want:       summary{role: facts.Model, tokens: usage.Tokens{50, 5, 20}, traits: facts.ExcludesCache},
		},
		"payloads": {
			attributes: attrs{"acme.kind": "llm", "spent": `{"prompt_tokens":9,"completion_tokens":1}`, "answer": `{"tool_calls":[{"id":"1","function":{"name":"a"}}]}`},
			want:       summary{role: facts.Model, tokens: usage.Tokens{9, 1}, traits: facts.UsageInContent, requests: "a:1"},
		},
		"failure":   {attributes: attrs{"acme.kind": "action", "what": "a", "ref": "1", "ok": false}, want: summary{role: facts.Tool, name: "a", id: "1", traits: facts.Failed}},
		"rejection": {attributes: attrs{"acme.kind": "action", "what": "a", "state": "vetoed"}, want: summary{role: facts.Tool, name: "a", outcome: facts.Rejected}},
		"before the built-in ones": {
			attributes: agenttest.Chat(1, 1).With(attrs{"acme.kind": "llm", "in": 50}), want: summary{role: facts.Model, tokens: usage.Tokens{50, 1}},
		},
		"the first match wins":           {scope: "other", attributes: attrs{"acme.kind": "llm", "in": 1}, want: summary{role: facts.Model, tokens: usage.Tokens{1}}},
		"keys mean nothing on any other": {attributes: agenttest.Chat(1, 1).With(attrs{"in": 50, "ok": false}), want: summary{role: facts.Model, tokens: usage.Tokens{1, 1}}},
	} {
		var got facts.Span
		dialect.NewReader(table).Read(agenttest.NewBuilder(1).Add(agenttest.Root, "x", 0, 1, test.attributes), scopeNamed(test.scope), &got)
		assert.Equal(t, test.want, summarise(&got), name)
	}
	_, err = dialect.NewTable(make([]dialect.Dialect, dialect.MaxCustom+1))
	assert.ErrorContains(t, err, "at most 64")
}

func TestClassesGoByTheFirstEvidence(t *testing.T) {
	const cache, reasoning, total = "gen_ai.usage.cache_read.input_tokens", "gen_ai.usage.reasoning.output_tokens", "gen_ai.usage.total_tokens"
	claude, gemini := attrs{attr.Provider: "anthropic", cache: 40}, attrs{attr.Provider: "gcp.gemini"}
	for name, test := range map[string]struct {
		scope         string
		attributes    attrs
		input, output int64
		doubt         facts.Doubt
		unread        bool
	}{
		"the conventions":                   {attributes: attrs{cache: 40, reasoning: 3}, input: 100, output: 10},
		"the conventions, often broken":     {attributes: claude, input: 100, output: 10, doubt: facts.CacheUnproven},
		"an input just above its cache":     {attributes: claude.With(attrs{cache: 95}), input: 100, output: 10},
		"an emitter that keeps to them":     {scope: "github.com/agentcontractprocessor/agentcontractprocessor/guard", attributes: claude, input: 100, output: 10},
		"a part larger than its whole":      {attributes: attrs{cache: 400, reasoning: 30}, input: 500, output: 40},
		"a total that needs the cache":      {attributes: attrs{cache: 40, total: 150}, input: 140, output: 10},
		"a total that needs the reasoning":  {attributes: attrs{reasoning: 3, total: 113}, input: 100, output: 13},
		"a total that needs both":           {attributes: attrs{cache: 40, reasoning: 3, total: 153}, input: 140, output: 13},
		"thoughts that only a total shows":  {attributes: gemini.With(attrs{total: 140}), input: 100, output: 40},
		"a total that fits no reading":      {attributes: attrs{cache: 40, total: 117}, input: 100, output: 10, doubt: facts.TotalDiffers},
		"other counts that differ":          {attributes: attrs{"acme.summary.input_tokens": 40, "acme.summary.output_tokens": 4}, input: 100, output: 10, unread: true},
		"other counts that agree":           {attributes: attrs{"acme.input_tokens": 100, "acme.output_tokens": 10}, input: 100, output: 10},
		"subsets with a price of their own": {attributes: attrs{"acme.input_tokens.audio": 40, "acme.output_tokens.audio": 4}, input: 100, output: 10, unread: true},
		"thoughts in an unknown payload":    {attributes: gemini.With(attrs{"acme.response": `{"thoughtsTokenCount":8}`}), input: 100, output: 10, unread: true},
		"a habit":                           {scope: "agent_framework 1.23.1", attributes: claude, input: 140, output: 10},
		"a habit against a plain total":     {scope: "agent_framework 1.9", attributes: claude.With(attrs{total: 110}), input: 140, output: 10},
		"a habit that has ended":            {scope: "agent_framework 1.24.0", attributes: claude, input: 100, output: 10},
		"a habit with another provider":     {scope: "agent_framework", attributes: attrs{attr.Provider: "openai", cache: 40}, input: 100, output: 10},
		"a habit that hides the part":       {scope: "gemini-cli", attributes: gemini, input: 100, output: 10, doubt: facts.MayOmitReasoning},
	} {
		got, _ := read("chat", test.scope, agenttest.Chat(100, 10).With(test.attributes))
		tokens := got.Tokens()
		assert.Equal(t, []int64{test.input, test.output}, tokens[:2], name)
		assert.Equal(t, test.doubt, got.Doubt, name)
		assert.Equal(t, test.unread, got.UnreadCount > 0, name)
	}
}

func TestWhatLooksLikeGenAI(t *testing.T) {
	const looks = facts.LooksLikeModel | facts.LooksLikeTool | facts.PlainlyTool
	for _, test := range []struct {
		name       string
		attributes attrs
		want       facts.Trait
	}{
		{"ask", attrs{"acme.promptTokens": 9, "acme.completionTokens": 1}, facts.LooksLikeModel},
		{"ask", attrs{"acme.usage": `{"input_tokens":9,"output_tokens":1}`}, facts.LooksLikeModel},
		{"ask", attrs{"acme.span.type": "LLM"}, facts.LooksLikeModel},
		{"step", attrs{"acme.tool.name": "search"}, facts.LooksLikeTool},
		{"FunctionTool.call", nil, facts.LooksLikeTool},
		{"step", attrs{"acme.kind": "TOOL", "acme.tool.name": "search"}, facts.LooksLikeTool | facts.PlainlyTool},
		{"tool.search", attrs{"acme.kind": "TOOL"}, facts.LooksLikeTool | facts.PlainlyTool},
		{"restock", attrs{"product.type": "tool"}, facts.LooksLikeTool},
		{"SELECT", attrs{"db.system": "mysql", "product.type": "tool", "tool.id": "7"}, facts.LooksLikeTool},
		{"GET /tools", attrs{"http.route": "/tools", "auth.token": "a", "device.model.name": "Pixel"}, 0},
		{"parse", attrs{"input_tokens": 9}, 0},
		{"list tools", nil, 0},
	} {
		got, _ := read(test.name, "acme", test.attributes)
		assert.Equal(t, test.want, got.Traits&looks, "%s %v", test.name, test.attributes)
		assert.Equal(t, summary{traits: test.want}, summarise(&got), "nothing is guessed")
	}
}

func TestReaderKeepsLittleOfWhatItHasSeen(t *testing.T) {
	assert.Less(t, agenttest.Retained(func() *dialect.Reader {
		reader, many := newReader(), attrs{}
		for i := range 20_000 {
			many[fmt.Sprint("key.", i)] = i
		}
		long := attrs{strings.Repeat("a", 4<<20): 1}
		for _, attributes := range []attrs{many, long, nil} {
			reader.Read(agenttest.NewBuilder(1).Add(agenttest.Root, "x", 0, 1, attributes), scopeNamed(""), new(facts.Span))
		}
		return reader
	}), 1<<20)
}
