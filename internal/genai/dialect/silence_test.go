package dialect_test

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/source"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/tracefile"
)

func readerOf(t *testing.T, policy *judge.Policy, logs []string, spans agenttest.Spans) *settle.Reader {
	set, err := source.Open(logs, source.NewFiles(policy, nil), tracefile.Options{})
	require.NoError(t, err)
	set.Files.AddTraces(spans.Traces())
	return settle.NewReader(set, nil)
}

// wrongInSilence says how the bill or the audit of some spans is wrong, unless that answer has a doubt.
func wrongInSilence(t *testing.T, policy *judge.Policy, recording *agenttest.Recording, spans agenttest.Spans) error {
	reader, want := readerOf(t, policy, recording.Sources()[1:], spans), recording.Joined()

	bill := ledgertest.Bill(t, reader, "")
	isWrong := func(want *int64, got int64) bool { return want != nil && *want != got }
	if len(bill.Doubts) == 0 && (isWrong(want.InputTokens, bill.Total.InputTokens) || isWrong(want.OutputTokens, bill.Total.OutputTokens)) {
		return fmt.Errorf("the bill has %d/%d tokens", bill.Total.InputTokens, bill.Total.OutputTokens)
	}
	calls, caveats := ledgertest.Calls(t, reader, "")
	isOpen := func(c *query.Call) bool {
		return slices.Contains([]string{"unknown", "unresolved", "expired"}, c.Outcome)
	}
	if len(caveats.Doubts) > 0 || slices.ContainsFunc(calls, isOpen) {
		return nil
	}
	// A name, an id or a decider that is not read is empty, and misleads no one.
	audit := agenttest.Recording{CallCount: want.CallCount, Succeeded: want.Succeeded}
	for _, fields := range want.Calls {
		fields = maps.Clone(fields)
		maps.DeleteFunc(fields, func(name string, _ any) bool { return name != "outcome" && name != "failed" })
		audit.Calls = append(audit.Calls, fields)
	}
	return audit.WrongCalls(asJSON(t, calls))
}

func asJSON(t *testing.T, calls []*query.Call) (listed []map[string]any) {
	for _, c := range calls {
		text, err := json.Marshal(c)
		require.NoError(t, err)
		listed = append(listed, gjson.ParseBytes(text).Value().(map[string]any))
	}
	return listed
}

func defaultPolicy(t *testing.T) *judge.Policy {
	policy, err := judge.Compile(judge.DefaultSettings())
	require.NoError(t, err)
	return policy
}

func recordingsIn(t *testing.T, folder string) map[*agenttest.Recording]agenttest.Spans {
	all, err := agenttest.Recordings(folder)
	require.NoError(t, err)
	read := map[*agenttest.Recording]agenttest.Spans{}
	for _, recording := range slices.DeleteFunc(all, func(r agenttest.Recording) bool { return r.Config != nil }) {
		read[&recording], err = agenttest.Read(recording.Path)
		require.NoError(t, err)
	}
	require.NotEmpty(t, read)
	return read
}

func TestFrameworksWithNoDialectAreRightOrInDoubt(t *testing.T) {
	for recording, spans := range recordingsIn(t, "testdata/unknown") {
		assert.NoError(t, wrongInSilence(t, defaultPolicy(t), recording, spans), recording.Path)
	}
}

// A recording with no calls in its expectation has tools that are not read, so its audit must be in doubt.
func TestFrameworksThatShowEnoughAreExact(t *testing.T) {
	for recording, spans := range recordingsIn(t, "testdata/exact") {
		reader := readerOf(t, defaultPolicy(t), nil, spans)
		bill := ledgertest.Bill(t, reader, "")
		assert.Empty(t, bill.Doubts, recording.Path)
		assert.Equal(t,
			[]int64{*recording.InputTokens, *recording.OutputTokens, *recording.CacheReadTokens, *recording.CacheWriteTokens},
			[]int64{bill.Total.InputTokens, bill.Total.OutputTokens, bill.Total.CacheReadTokens, bill.Total.CacheWriteTokens}, recording.Path)
		calls, caveats := ledgertest.Calls(t, reader, "")
		require.NoError(t, recording.WrongCalls(asJSON(t, calls)), recording.Path)
		assert.Equal(t, recording.Calls == nil, len(caveats.Doubts) > 0, recording.Path)
	}
}

func TestWhatAnUnknownEmitterShowsIsDoubted(t *testing.T) {
	cached := func(input, cached int64) attrs {
		return agenttest.Chat(input, 5).With(attrs{"gen_ai.usage.cache_read.input_tokens": cached})
	}
	reasoned := func(output, reasoning int64) attrs {
		return agenttest.Chat(100+output, output).With(attrs{"gen_ai.usage.reasoning.output_tokens": reasoning})
	}
	for name, test := range map[string]struct {
		// Each span is beneath the one before it if nested is set, and else they are an agent's.
		spans  []attrs
		nested bool
		name   string
		want   []string
	}{
		"one input is below its cache": {spans: []attrs{cached(900, 800), cached(20, 1700)}, want: []string{"usage_uncertain"}},
		"no input is below its cache":  {spans: []attrs{cached(900, 800), cached(1720, 1700)}},
		"that input is another model's": {
			spans: []attrs{cached(900, 800), cached(20, 1700).With(attrs{attr.Model: "model-2"})},
		},
		"one output is below its reasoning": {spans: []attrs{reasoned(50, 10), reasoned(3, 40)}, want: []string{"usage_uncertain"}},
		"a tool with no GenAI span beside it": {
			spans: []attrs{{"acme.kind": "tool", "acme.tool.name": "search"}}, nested: true, want: []string{"calls_unread"},
		},
		"a shop's tool": {spans: []attrs{{"product.type": "tool"}}, nested: true},
		"a model call in a tool in a model call": {
			spans:  []attrs{agenttest.Chat(100, 5), {"acme.tool.name": "search"}, {"acme.model": "embed-1", "acme.tokens": 40}},
			nested: true, want: []string{"span_unread", "calls_unread"},
		},
		"a model call that only its name shows": {spans: []attrs{nil}, name: "ChatOpenAI", nested: true, want: []string{"span_unread", "calls_unread"}},
		"such a name beside a model call":       {spans: []attrs{nil, agenttest.Chat(100, 5)}, name: "ChatOpenAI"},
		"a chat between people":                 {spans: []attrs{nil}, name: "chat.messages.send", nested: true},
		"a copy in a model call":                {spans: []attrs{agenttest.Chat(100, 5), {"acme.model": "model-1", "acme.tokens": 105}}, nested: true},
	} {
		t.Run(name, func(t *testing.T) {
			b, parent := agenttest.NewBuilder(1), agenttest.Root
			if !test.nested {
				parent = b.Add(parent, "agent", 0, 9000, agenttest.Agent("clerk"))
			}
			for i, attributes := range test.spans {
				if test.nested {
					parent = b.Add(parent, cmp.Or(test.name, "step"), 10*i, 9000-10*i, attributes)
				} else {
					b.Add(parent, cmp.Or(test.name, "step"), 1000*i, 1000*i+500, attributes)
				}
			}
			reader := readerOf(t, defaultPolicy(t), nil, b.Spans)
			_, audit := ledgertest.Calls(t, reader, "")
			var reasons []string
			for _, d := range slices.Concat(ledgertest.Bill(t, reader, "").Doubts, audit.Doubts) {
				reasons = append(reasons, d.Reason)
			}
			assert.Equal(t, test.want, reasons)
		})
	}
}

func TestAnUnknownEmittersDenialIsRead(t *testing.T) {
	for name, test := range map[string]struct{ result, child, want string }{
		"by a prompt beneath the tool":         {child: "tool.approval", want: "rejected"},
		"but not by the tool's own business":   {child: "loan approval", want: "executed"},
		"nor once the tool has given a result": {child: "tool.approval", result: "done", want: "executed"},
		"by known words in an error":           {result: `{"error": "This tool call is rejected."}`, want: "rejected"},
	} {
		t.Run(name, func(t *testing.T) {
			b := agenttest.NewBuilder(1)
			tool := b.Add(agenttest.Root, "run", 0, 100, agenttest.Tool("lend", "c1").With(attrs{"gen_ai.tool.call.result": test.result}))
			if test.child != "" {
				b.Add(tool, test.child, 10, 90, attrs{"acme.decision": "reject"})
			}
			calls, _ := ledgertest.Calls(t, readerOf(t, defaultPolicy(t), nil, b.Spans), "")
			require.Len(t, calls, 1)
			assert.Equal(t, test.want, calls[0].Outcome)
		})
	}
}

var (
	// standard keys belong to the semantic conventions, and plain ones begin with no vendor's name.
	standard = regexp.MustCompile(`^(gen_ai|agent_contract|error|exception|http|url|server|rpc|db|mcp|jsonrpc|network|session|user|code|otel)\.`)
	plain    = regexp.MustCompile(`^(llm|input|output|tool|tool_call|agent|metadata|embedding|graph|usage|response)\.|^[^.]*$`)
)

// hide gives the spans another scope, and their vendor's keys another prefix.
func hide(spans agenttest.Spans) agenttest.Spans {
	rename := func(attributes pcommon.Map) {
		renamed := pcommon.NewMap()
		for name, value := range attributes.All() {
			if _, rest, _ := strings.Cut(name, "."); !standard.MatchString(name) && !plain.MatchString(name) {
				name = "acme." + rest
			} else if !standard.MatchString(name) {
				name = "acme." + name
			}
			value.CopyTo(renamed.PutEmpty(name))
		}
		renamed.CopyTo(attributes)
	}
	td := spans.Traces()
	for _, resource := range td.ResourceSpans().All() {
		for _, scope := range resource.ScopeSpans().All() {
			scope.Scope().SetName(fmt.Sprintf("acme.%x", facts.Digest(scope.Scope().Name())))
			for _, span := range scope.Spans().All() {
				rename(span.Attributes())
				for _, event := range span.Events().All() {
					rename(event.Attributes())
				}
			}
		}
	}
	return agenttest.SpansOf(td)
}

func TestFewRecordingsAreWrongInSilenceWithTheirEmitterHidden(t *testing.T) {
	policy, recordings := defaultPolicy(t), recordingsIn(t, "../../../testdata")
	var wrong []string
	for recording, spans := range recordings {
		if err := wrongInSilence(t, policy, recording, hide(spans)); err != nil {
			wrong = append(wrong, fmt.Sprint(strings.TrimPrefix(recording.Path, "../../../testdata/"), ": ", err))
		}
	}
	slices.Sort(wrong)
	share := float64(len(wrong)) / float64(len(recordings))
	t.Logf("%d of %d recordings (%.1f%%) are wrong in silence:\n%s", len(wrong), len(recordings), 100*share, strings.Join(wrong, "\n"))
	// Most of the rest are running totals, which only knowing the emitter shows to be wrong.
	assert.Less(t, share, 0.02)
}
