package dialect_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/plog"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/dialect"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
)

// FuzzLogEvents takes an event's attributes as lines of key=value.
func FuzzLogEvents(f *testing.F) {
	for name, lines := range map[string]string{
		"claude_code.api_request":   "model=m\ninput_tokens=3\noutput_tokens=4\ncache_read_tokens=9223372036854775807\ncache_creation_tokens=1\nduration_ms=1e18",
		"claude_code.tool_decision": "tool_name=Bash\ntool_use_id=1\ndecision=reject",
		"codex.sse_event":           "input_token_count=5\noutput_token_count=-1\ncached_token_count=7\nconversation.id=c",
		"gemini_cli.api_response":   "input_token_count=5\nthoughts_token_count=2\ntool_token_count=3\ntotal_token_count=11\nduration_ms=-20",
		"qwen-code.tool_call":       "function_name=read\nsuccess=false\nstatus=cancelled",
		"gen_ai.choice":             "gen_ai.system=openai",
		"gen_ai.client.inference.operation.details": "gen_ai.usage.input_tokens=1\ngen_ai.provider.name=anthropic\n" +
			`gen_ai.output.messages=[{"parts":[{"type":"tool_call","id":"1","name":"a"}]}]`,
	} {
		f.Add(name, lines, `{"index":0,"message":{"tool_calls":[{"id":"1","function":{"name":"a"}}]}}`, uint64(1e18))
	}
	reader := dialect.NewLogReader()
	f.Fuzz(func(t *testing.T, name, lines, body string, at uint64) {
		event := plog.NewLogRecord()
		event.SetEventName(name)
		event.SetSpanID(pcommon.SpanID{1})
		event.SetTimestamp(pcommon.Timestamp(at))
		event.Body().SetStr(body)
		for line := range strings.SplitSeq(lines, "\n") {
			key, value, _ := strings.Cut(line, "=")
			event.Attributes().PutStr(key, value)
		}
		for _, key := range []string{"prompt", "arguments", "tool_parameters", "function_args", "response_text"} {
			event.Attributes().PutStr(key, "\x00private\x00")
		}
		got, relevant := reader.Read(event, pcommon.NewInstrumentationScope())
		afresh, _ := dialect.NewLogReader().Read(event, pcommon.NewInstrumentationScope())
		encoded := facts.Append(nil, &got)
		require.Equal(t, facts.Append(nil, &afresh), encoded, "an earlier event has left something behind")
		if !relevant {
			return
		}
		tokens := got.Tokens()
		require.GreaterOrEqual(t, slices.Min(tokens[:]), int64(0))
		require.LessOrEqual(t, got.Start, got.End)
		require.NotContains(t, string(encoded), "\x00private\x00")
		_, err := facts.Decode(nil, encoded)
		require.NoError(t, err)
	})
}

func FuzzResults(f *testing.F) {
	for _, payload := range []string{
		`[{"role":"tool","parts":[{"type":"tool_call_response","id":"1","response":"denied by the user"}]}]`,
		`{"messages":[[{"kwargs":{"tool_call_id":"1","content":"ok","status":"error"}}]]}`,
		`{"contents":[{"parts":[{"functionResponse":{"id":"1","response":{"error":"x"}}}]}]}`,
		`[{"content":[{"type":"tool-result","toolCallId":"1","output":{"type":"execution-denied"}}]}]`,
		`[{"toolResult":{"toolUseId":"1"`, "tool_call" + strings.Repeat("[", 2000),
	} {
		f.Add(payload, 0)
	}
	f.Fuzz(func(t *testing.T, payload string, position int) {
		flat := fmt.Sprint("llm.input_messages.", position, ".message.")
		for _, attributes := range []attrs{{"gen_ai.input.messages": payload}, {flat + "tool_call_id": payload, flat + "content": payload}, nil} {
			span := agenttest.NewBuilder(1).Add(agenttest.Root, "chat", 0, 1, attributes)
			event("gen_ai.tool.message", attrs{"content": payload})(span)
			results := dialect.Results(span)
			require.LessOrEqual(t, len(results), 32)
			for _, result := range results {
				require.NotEmpty(t, result.ID)
				require.Equal(t, facts.Clip(result.ID), result.ID)
				require.NotZero(t, result.Outcome)
			}
		}
	})
}
