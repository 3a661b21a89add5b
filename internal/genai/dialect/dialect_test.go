package dialect_test

import (
	"encoding/json"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/dialect"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
)

type attrs = agenttest.Attributes

func read(name, scope string, attributes attrs, edits ...func(ptrace.Span)) (read facts.Span, source ptrace.Span) {
	source = agenttest.NewBuilder(1).Add(agenttest.Root, name, 0, 1, attributes)
	for _, edit := range edits {
		edit(source)
	}
	newReader().Read(source, scopeNamed(scope), &read)
	return read, source
}

var builtin, _ = dialect.NewTable(nil)

func newReader() *dialect.Reader { return dialect.NewReader(builtin) }

func scopeNamed(name string) pcommon.InstrumentationScope {
	scope := pcommon.NewInstrumentationScope()
	name, version, _ := strings.Cut(name, " ")
	scope.SetName(name)
	scope.SetVersion(version)
	return scope
}

func event(name string, attributes attrs) func(ptrace.Span) {
	return func(span ptrace.Span) {
		e := span.Events().AppendEmpty()
		e.SetName(name)
		_ = e.Attributes().FromRaw(attributes)
	}
}

func failing(message string) func(ptrace.Span) {
	return func(span ptrace.Span) { agenttest.Fail(span).Status().SetMessage(message) }
}

// summary is the facts that a case is about.
type summary struct {
	role     facts.Role
	name, id string
	traits   facts.Trait
	outcome  facts.Outcome
	tokens   usage.Tokens
	requests string
}

func summarise(s *facts.Span) summary {
	var requests []string
	for _, r := range s.Requests {
		requests = append(requests, r.Name+":"+r.ID+map[bool]string{true: "?"}[r.Optional])
	}
	return summary{s.Role, s.Name, s.CallID, s.Traits &^ facts.AsksForTools, s.Outcome, s.Usage, strings.Join(requests, " ")}
}

// These are the dialects, and the corners, that no recording in testdata shows.
func TestSpansAsTheirFrameworksWriteThem(t *testing.T) {
	chat := attrs{attr.Operation: "chat"}
	for name, test := range map[string]struct {
		name, scope string
		attributes  attrs
		edit        func(ptrace.Span)
		want        summary
	}{
		"older usage names, as text": {
			attributes: chat.With(attrs{"gen_ai.usage.prompt_tokens": " 42", "gen_ai.usage.completion_tokens": 7.0}),
			want:       summary{role: facts.Model, tokens: usage.Tokens{42, 7}},
		},
		"unknown dialect with usage": {
			attributes: agenttest.Usage(5, 1).With(attrs{attr.Operation: "ponder"}), want: summary{role: facts.UsageOnly, tokens: usage.Tokens{5, 1}},
		},
		"common words are not usage": {attributes: attrs{"input_tokens": 5, "call_id": "x"}},
		"placeholder id":             {attributes: agenttest.Tool("a", "<not specified>"), want: summary{role: facts.Tool, name: "a"}},
		"structured messages": {
			attributes: chat.With(attrs{"gen_ai.output.messages": []any{map[string]any{"parts": []any{map[string]any{"type": "tool_call", "id": "1", "name": "a"}}}}}),
			want:       summary{role: facts.Model, requests: "a:1"},
		},
		"cut-off messages": {
			attributes: chat.With(attrs{"gen_ai.output.messages": `[{"parts":[{"type":"tool_call","id":"1","name":"a"},{"type":"tool_call","id":"2","name":"sea`}),
			want:       summary{role: facts.Model, requests: "a:1", traits: facts.RequestsCut},
		},
		"messages cut after an inner bracket": {
			attributes: chat.With(attrs{"gen_ai.output.messages": `[{"parts":[{"type":"tool_call","id":"1","name":"a","arguments":["}]\"}]"]`}),
			want:       summary{role: facts.Model, requests: "a:1", traits: facts.RequestsCut},
		},
		"Langfuse": {
			attributes: attrs{"langfuse.observation.type": "generation", "langfuse.observation.usage_details": `{"input":37,"input_cache_read":64,"output":7,"total":108}`},
			want:       summary{role: facts.Model, tokens: usage.Tokens{37, 7, 64}, traits: facts.UsageInContent | facts.ExcludesCache},
		},
		"Langfuse with OpenAI's usage": {
			attributes: attrs{
				"langfuse.observation.type":          "generation",
				"langfuse.observation.usage_details": `{"prompt_tokens":101,"completion_tokens":7,"prompt_tokens_details":{"cached_tokens":64}}`,
			},
			want: summary{role: facts.Model, tokens: usage.Tokens{101, 7, 64}, traits: facts.UsageInContent},
		},
		"MLflow": {
			attributes: attrs{"mlflow.spanType": `"CHAT_MODEL"`, "mlflow.chat.tokenUsage": `{"input_tokens": 101, "output_tokens": 7}`},
			want:       summary{role: facts.Model, tokens: usage.Tokens{101, 7}, traits: facts.UsageInContent},
		},
		"LangSmith prompt template": {attributes: chat.With(attrs{"langsmith.span.kind": "prompt"}), want: summary{role: facts.Step, traits: facts.CopiesUsage}},
		"several choices": {
			attributes: chat.With(attrs{
				"gen_ai.request.choice.count": 2,
				"gen_ai.output.messages":      `[{"parts":[{"type":"tool_call","name":"a"}]},{"parts":[{"type":"tool_call","name":"b"}]}]`,
			}),
			want: summary{role: facts.Model, requests: "a: b:?"},
		},
		"choice event": {
			attributes: chat, edit: event("gen_ai.choice", attrs{"message": `{"tool_calls":[{"id":"1","function":{"name":"a"}}]}`}),
			want: summary{role: facts.Model, requests: "a:1"},
		},
		"a decision that allows": {
			attributes: agenttest.Tool("a", "1"), edit: event("gen_ai.tool.call.decision", attrs{"gen_ai.tool.call.decision.outcome": "allow"}),
			want: summary{role: facts.Tool, name: "a", id: "1"},
		},
		"MCP call":  {name: "tools/call a", attributes: attrs{"mcp.method.name": "tools/call"}, want: summary{role: facts.Tool, name: "a"}},
		"MCP other": {attributes: attrs{"mcp.method.name": "tools/list"}, want: summary{role: facts.Auxiliary}},
		"LiteLLM": {
			name:       "litellm_request",
			attributes: attrs{attr.Model: "m", "gen_ai.completion.0.function_call.name": "a", "gen_ai.completion.1.function_call.name": "b"},
			want:       summary{role: facts.Model, requests: "a: b:"},
		},
		"OpenLLMetry before message attributes": {
			attributes: attrs{"llm.request.type": "chat", "gen_ai.completion.0.tool_calls.0.id": "1", "gen_ai.completion.0.tool_calls.0.name": "a"},
			want:       summary{role: facts.Model, requests: "a:1"},
		},
		"OpenLIT": {
			scope: "openlit.instrumentation.openai", attributes: chat.With(attrs{attr.ToolName: "a, b", attr.ToolCallID: "1, 2"}),
			want: summary{role: facts.Model, requests: "a:1 b:2"},
		},
		"Pydantic AI output tool": {
			attributes: agenttest.Chat(1, 1, agenttest.Request{Name: "final_result", ID: "1"}),
			want:       summary{role: facts.Model, tokens: usage.Tokens{1, 1}, requests: "final_result:1?"},
		},
		"Pydantic AI run": {
			name: "agent run", attributes: attrs{"agent_name": "a", "gen_ai.aggregated_usage.input_tokens": 9},
			want: summary{role: facts.Agent, name: "a", tokens: usage.Tokens{9}},
		},
		"Pydantic AI approval": {
			scope: "pydantic-ai", attributes: agenttest.Tool("a", "1"), edit: failing("ApprovalRequired"), want: summary{role: facts.Tool, name: "a", id: "1", traits: facts.Paused},
		},
		"Microsoft tool loop": {
			name: "orchestrate_tools", attributes: agenttest.Usage(9, 1), want: summary{role: facts.Chain, name: "orchestrate_tools", tokens: usage.Tokens{9, 1}},
		},
		"Microsoft rejection": {
			attributes: agenttest.Tool("a", "1").With(attrs{"gen_ai.tool.call.result": "Tool call invocation rejected."}),
			want:       summary{role: facts.Tool, name: "a", id: "1", outcome: facts.Rejected},
		},
		"a result that quotes a rejection": {
			attributes: agenttest.Tool("a", "1").With(attrs{"gen_ai.tool.call.result": "log: Tool call invocation rejected."}),
			want:       summary{role: facts.Tool, name: "a", id: "1", traits: facts.OddResult},
		},
		"Spring AI tool": {
			attributes: attrs{attr.Operation: "framework", "spring.ai.kind": "tool_call", "spring.ai.tool.definition.name": "a"},
			want:       summary{role: facts.Tool, name: "a", traits: facts.RunningTotal},
		},
		"Spring AI client":  {name: "c", attributes: attrs{"spring.ai.kind": "chat_client"}, want: summary{role: facts.Chain, name: "c"}},
		"Spring AI advisor": {attributes: attrs{"spring.ai.kind": "advisor"}, want: summary{role: facts.Step}},
		"ADK for Python": {
			name: "call_llm", scope: "gcp.vertex.agent",
			attributes: attrs{"gcp.vertex.agent.llm_response": `{"content":{"parts":[{"function_call":{"name":"a"}}]}}`},
			want:       summary{role: facts.Model, requests: "a:"},
		},
		"Claude Code turn": {name: "claude_code.interaction", scope: claudeCode, want: summary{role: facts.Agent, name: "claude_code"}},
		"Claude Code request": {
			name: "claude_code.llm_request", scope: claudeCode, attributes: attrs{"input_tokens": 3, "cache_read_tokens": 900},
			want: summary{role: facts.Model, tokens: usage.Tokens{usage.Input: 3, usage.CacheRead: 900}, traits: facts.ExcludesCache},
		},
		"Claude Code tool": {
			name: "claude_code.tool", scope: claudeCode, attributes: attrs{"tool_name": "Bash", "tool_use_id": "1"},
			want: summary{role: facts.Tool, name: "Bash", id: "1", traits: facts.MayResume},
		},
		"Claude Code failure": {
			name: "claude_code.tool.execution", scope: claudeCode, attributes: attrs{"success": false},
			want: summary{role: facts.Tool, traits: facts.MayResume | facts.Failed},
		},
		"Claude Code rejection": {
			name: "claude_code.tool.blocked_on_user", scope: claudeCode, attributes: attrs{"decision": "reject"},
			want: summary{role: facts.Step, outcome: facts.Rejected},
		},
	} {
		t.Run(name, func(t *testing.T) {
			var edits []func(ptrace.Span)
			if test.edit != nil {
				edits = append(edits, test.edit)
			}
			got, source := read(test.name, test.scope, test.attributes, edits...)
			assert.Equal(t, test.want, summarise(&got))
			assert.Equal(t, got.Role != facts.Other, newReader().MayBeGenAI(source, scopeNamed(test.scope)))
		})
	}
}

const claudeCode = "com.anthropic.claude_code.tracing"

func TestArgumentsMatchHoweverTheyAreWritten(t *testing.T) {
	digest := func(arguments string) uint32 {
		got, _ := read("", "", agenttest.Tool("a", "").With(attrs{"gen_ai.tool.call.arguments": arguments}))
		return got.Arguments
	}
	want := digest(`{"city":"Oslo","days":2}`)
	for _, same := range []string{`{"days": 2.0, "city": "Oslo"}`, `"{\"city\":\"Oslo\",\"days\":2}"`, `{"args":[{"city":"Oslo","days":2}]}`} {
		assert.Equal(t, want, digest(same), same)
	}
	assert.NotEqual(t, want, digest(`{"city":"Rome","days":2}`))
}

func TestMessagesCutAnywhereAreKnownToBeCut(t *testing.T) {
	const whole = `[{"parts":[{"type":"text","content":"a \"]}\" b\\"},{"":"\\\"[{"},{"type":"tool_call","name":"a","arguments":{}}]}]`
	require.True(t, json.Valid([]byte(whole)))
	for length := 1; length <= len(whole); length++ {
		got, _ := read("", "", attrs{attr.Operation: "chat", "gen_ai.output.messages": whole[:length]})
		assert.Equal(t, length < len(whole), got.Is(facts.RequestsCut), whole[:length])
	}
}

func TestMessagesWithEscapedQuotesAreNotCut(t *testing.T) {
	got, _ := read("", "", attrs{attr.Operation: "chat", "gen_ai.output.messages": `[{\"parts\":[]}]`})
	assert.False(t, got.Is(facts.RequestsCut))
}

func FuzzMessages(f *testing.F) {
	for _, payload := range []string{
		`[{"parts":[{"type":"tool_call","id":"1","name":"a","arguments":{"b":[1,"\"x"]}},{"type":"tool_call_response","id":"1","response":{"denied":true}}]}]`,
		`{"content":{"parts":[{"functionCall":{"name":"a","args":{}}}]},"usageMetadata":{"cachedContentTokenCount":1e99}}`,
		`{"message":{"content":[{"toolRequest":{"name":"a"}}]},"usage":{"inputTokens":-1},"toolCalls":[{"toolName":"a"}]}`,
		`[{"toolUse":{"name":"a"},"toolName":"a"}]`, `{"tool_call_id":"1"`, strings.Repeat("[", 20000),
	} {
		f.Add(payload)
	}
	f.Fuzz(func(t *testing.T, payload string) {
		for _, attributes := range []attrs{
			{attr.Operation: "chat", "gen_ai.output.messages": payload, "gen_ai.input.messages": payload, "gen_ai.request.tool_choice": payload},
			{attr.Operation: "chat", attr.Provider: "strands-agents"},
			{attr.Operation: "execute_tool", "gen_ai.tool.call.arguments": payload, "gen_ai.tool.call.result": payload},
			{"gcp.vertex.agent.llm_response": payload},
			{"genkit:type": "action", "genkit:metadata:subtype": "model", "genkit:output": payload},
			{"mastra.span.type": "model_step", "mastra.model_step.output": payload, "mastra.model_chunk.output": payload},
			{"ai.operationId": "ai.generateText.doGenerate", "ai.response.toolCalls": payload},
			{"langfuse.observation.type": "generation", "langfuse.observation.usage_details": payload, "langfuse.observation.output": payload},
			{"mlflow.spanType": "LLM", "mlflow.chat.tokenUsage": payload, "mlflow.spanOutputs": payload},
			{"langsmith.span.kind": "llm", "langsmith.metadata.usage_metadata": payload, "gen_ai.completion": payload},
			{"acme.usage": payload, "acme.response": payload, "acme.kind": payload, payload: 1},
			{"openinference.span.kind": "TOOL", "input.value": payload, "output.value": payload},
		} {
			got, _ := read("call_llm", "langchain", attributes, event("gen_ai.choice", attrs{"message": payload}))
			for _, request := range got.Requests {
				require.NotEmpty(t, request.Name)
			}
			require.GreaterOrEqual(t, slices.Min(got.Usage[:]), int64(0))
		}
	})
}
