package judge_test

import (
	"slices"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/history"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/rules"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/usage"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

var search = agenttest.Request{Name: "search", ID: "call_1"}

// overrun is an agent whose tool ends a second after it.
func overrun() (b *agenttest.Builder, agent, tool ptrace.Span) {
	b = agenttest.NewBuilder(1)
	agent = b.Add(agenttest.Root, "agent", 0, 1000, agenttest.Agent("planner"))
	b.Add(agent, "chat", 10, 100, agenttest.Chat(100, 10, search))
	return b, agent, b.Add(agent, "tool", 110, 2000, agenttest.Tool(search.Name, search.ID))
}

func find(spans agenttest.Spans, name string) ptrace.Span {
	return spans[slices.IndexFunc(spans, func(span pack.Span) bool { return span.Name() == name })].Span
}

func linksOf(span ptrace.Span) map[string]pcommon.SpanID {
	links := map[string]pcommon.SpanID{}
	for _, link := range span.Links().All() {
		links[agenttest.Value(link.Attributes(), attr.Link)] = link.SpanID()
	}
	return links
}

func TestAnnotateWritesTheContractsAttributes(t *testing.T) {
	b, _, _ := overrun()
	out := whole(t, under(judge.Annotate), b.Spans)
	chat := find(out, "chat")
	assert.Equal(t, agenttest.Agent("planner").With(agenttest.Attributes{
		attr.Verdict: "violated", attr.TotalInput: int64(100), attr.TotalOutput: int64(10),
	}), out.Named("agent"))
	assert.Equal(t, agenttest.Chat(100, 10, search).With(agenttest.Attributes{
		attr.Verdict: "violated", attr.BillableInput: int64(100), attr.BillableOutput: int64(10),
		attr.UsageProvider: "openai", attr.UsageModel: "model-1", attr.UsageAgent: "planner",
	}), out.Named("chat"))
	assert.Equal(t, agenttest.Tool(search.Name, search.ID).With(agenttest.Attributes{
		attr.Verdict: "violated", attr.Findings: []any{"outlives_agent"},
		attr.CallID: "call_1", attr.CallName: "search", attr.CallOutcome: "executed", attr.CallFailed: false,
		attr.CallAttempts: int64(1), attr.CallRequestedBy: chat.SpanID().String(),
	}), out.Named("tool"))

	event := find(out, "tool").Events().At(0)
	assert.Equal(t, b.At(2000), event.Timestamp())
	assert.Equal(t, `tool "search" ended 1s after agent "planner"; await it before ending the agent, or set action: repair`,
		agenttest.Value(event.Attributes(), attr.FindingMessage))
}

func TestClosureRepairs(t *testing.T) {
	b, agent, _ := overrun()
	settings := under(judge.Repair)
	out := whole(t, settings, b.Spans)
	tool := find(out, "tool")
	assert.True(t, tool.ParentSpanID().IsEmpty())
	assert.Equal(t, map[string]pcommon.SpanID{"agent": agent.SpanID(), "requested_by": find(out, "chat").SpanID()}, linksOf(tool))
	assert.Equal(t, b.At(1000), find(out, "agent").EndTimestamp())
	assert.Equal(t, "repaired", out.Named("agent")[attr.Verdict])
	assert.Len(t, out.With(attr.Verdict), 1)

	settings.Closure = rules.Containment
	out = whole(t, settings, b.Spans)
	assert.Equal(t, agent.SpanID(), find(out, "tool").ParentSpanID())
	assert.Equal(t, b.At(2000), find(out, "agent").EndTimestamp())

	c := newReleaser(t, settings)
	c.release(b.Spans[:2], 0)
	late := c.release(b.Spans[2:], 0)
	assert.Equal(t, agent.SpanID(), linksOf(find(late, "tool"))["agent"], "a released agent cannot be extended")
	assert.Equal(t, true, late.Named("tool")[attr.Late])
	assert.NotEmpty(t, late.Named("tool")[attr.CallSupersedes])
}

func TestUniqueIDsNumberAndLinkAttempts(t *testing.T) {
	b := agenttest.NewBuilder(1)
	agent := b.Add(agenttest.Root, "agent", 0, 1000, agenttest.Agent("planner"))
	b.Add(agent, "chat", 10, 100, agenttest.Chat(100, 10, search))
	first := agenttest.Fail(b.Add(agent, "first", 110, 200, agenttest.Tool(search.Name, search.ID)))
	b.Add(agent, "second", 210, 300, agenttest.Tool(search.Name, search.ID).With(agenttest.Attributes{"ai.toolCall.id": search.ID}))
	settings := under(judge.Repair)
	settings.ToolRetries = rules.UniqueIDs
	out := whole(t, settings, b.Spans)
	assert.Equal(t, "call_1", out.Named("first")[attr.ToolCallID])
	assert.Subset(t, out.Named("second"), agenttest.Attributes{attr.ToolCallID: "call_1#2", "ai.toolCall.id": "call_1#2", attr.CallAttempt: int64(2)})
	assert.Equal(t, first.SpanID(), linksOf(find(out, "second"))["previous_attempt"])
}

func TestFindingOnReleasedSpanIsReportedOnce(t *testing.T) {
	b, _, tool := overrun()
	b.Add(agenttest.Root, "straggler", 0, 1, nil)
	c := newReleaser(t, under(judge.Annotate))
	early := c.release(b.Spans[1:3], 0)
	assert.Subset(t, early.Named("tool"), agenttest.Attributes{attr.Incomplete: "idle", attr.Verdict: "undecided"})

	event := find(c.release(b.Spans[:1], 0), "agent").Events().At(0)
	assert.Equal(t, "outlives_agent", agenttest.Value(event.Attributes(), attr.FindingRule))
	assert.Equal(t, tool.SpanID().String(), agenttest.Value(event.Attributes(), attr.FindingSpanID))
	assert.Empty(t, c.release(b.Spans[3:], 0).Findings("error"))
}

func TestDrop(t *testing.T) {
	b, _, _ := overrun()
	b.Add(b.Spans[0].Span, "late chat", 200, 300, agenttest.Chat(7, 1))
	early, late := b.Spans[:3], b.Spans[3:]

	c := newReleaser(t, under(judge.Drop))
	assert.Empty(t, c.release(early, 0))
	assert.Equal(t, usage.Tokens{100, 10}, c.last.DroppedTokens)
	assert.Empty(t, c.release(late, 0), "late spans follow their trace")
	assert.Equal(t, usage.Tokens{7, 1}, c.last.DroppedTokens)

	assert.Len(t, newReleaser(t, under(judge.Drop)).release(early, facts.ByMaxAge), 3, "a trace cut short is never dropped")

	c = newReleaser(t, under(judge.Drop))
	assert.Len(t, c.release(early[:2], 0), 2, "a warning drops nothing")
	assert.Len(t, c.release(early[2:], 0), 1, "nor does an error that comes late")

	settings := under(judge.Drop)
	settings.Rules = map[string]judge.RuleSettings{"outlives_agent": {Action: judge.Repair}}
	assert.Len(t, whole(t, settings, early), 3, "repairs run first")

	settings = under(judge.Annotate)
	settings.Rules = map[string]judge.RuleSettings{"call_unresolved": {Action: judge.Drop}}
	assert.Empty(t, whole(t, settings, early[:2]), "a rule's own action may drop on a warning")
}

func TestIgnoreChangesNoBillAndNoCall(t *testing.T) {
	settings := under(judge.Repair)
	settings.Rules = map[string]judge.RuleSettings{}
	for _, name := range rules.Names() {
		settings.Rules[name] = judge.RuleSettings{Action: judge.Ignore}
	}
	for seed := range uint64(50) {
		run := agenttest.Generate(seed, messy)
		out := whole(t, settings, run.Spans)
		assert.Equal(t, run.Tokens, out.Bill())
		assert.Equal(t, run.Calls, out.Calls())
		assert.Equal(t, run.Spans.PlainSum(), out.PlainSum())
		assert.Empty(t, out.With(attr.Findings))
		assert.Len(t, out, len(run.Spans))
	}
}

func TestIgnoreToolsMatchesWholeNames(t *testing.T) {
	b, _, _ := overrun()
	for pattern, calls := range map[string]int{"search": 0, "sea|search": 0, "s.*": 0, "sea": 1, "earch": 1} {
		settings := under(judge.Annotate)
		settings.IgnoreTools = []string{pattern}
		assert.Len(t, whole(t, settings, b.Spans[:2]).Calls(), calls, pattern)
	}
}

func TestOverrides(t *testing.T) {
	b, _, _ := overrun()
	ignore := map[string]judge.RuleSettings{"outlives_agent": {Action: judge.Ignore}}
	for name, test := range map[string]struct {
		overrides []judge.Override
		verdict   string
	}{
		"by resource": {[]judge.Override{{Conditions: []string{`resource.attributes["service.name"] == "support-bot"`}, Action: judge.Repair}}, "repaired"},
		"no match":    {[]judge.Override{{Conditions: []string{`resource.attributes["service.name"] == "other"`}, Action: judge.Repair}}, "violated"},
		"inherited":   {[]judge.Override{{Conditions: []string{"false", `span.attributes["gen_ai.agent.name"] == "planner"`}, Rules: ignore}}, "clean"},
		"first wins":  {[]judge.Override{{Conditions: []string{"true"}, Action: judge.Repair}, {Conditions: []string{"true"}, Rules: ignore}}, "repaired"},
		"failing":     {[]judge.Override{{Conditions: []string{`ParseJSON(span.name)["a"] == 1`}, Action: judge.Drop}}, "violated"},
	} {
		t.Run(name, func(t *testing.T) {
			settings := under(judge.Annotate)
			settings.Overrides = test.overrides
			assert.Equal(t, test.verdict, whole(t, settings, b.Spans).Named("agent")[attr.Verdict])
		})
	}
}

func TestGatewayWithOtherSettingsReplacesAPlaceholderWithTheRealSpan(t *testing.T) {
	b, _, _ := overrun()
	sidecar := newReleaser(t, under(judge.Repair))
	first := sidecar.release(b.Spans[:2], 0)
	require.Len(t, first.With(attr.Synthetic), 1)

	settings := under(judge.Repair)
	settings.Closure = rules.Containment
	gateway := newReleaser(t, settings)
	out := gateway.release(slices.Concat(first, sidecar.release(b.Spans[2:], 0)), 0)
	assert.Empty(t, out.With(attr.Synthetic))
	assert.Equal(t, 1, gateway.last.Replaced)
	assert.Equal(t, []agenttest.Call{{Name: "search", Outcome: "executed", Attempts: 1}}, out.Calls())
}

func TestOthersAreLeftAlone(t *testing.T) {
	b := agenttest.NewBuilder(1)
	root := b.Add(agenttest.Root, "GET", 0, 10, agenttest.Attributes{"input_tokens": 5, attr.Verdict: "forged"})
	b.Add(root, "SELECT", 5, 0, nil)
	resent := slices.Concat(b.Spans, b.Spans[:1])
	assert.Equal(t, resent.Canonical(), whole(t, under(judge.Drop), resent).Canonical())
}

func TestForgedBillIsRewritten(t *testing.T) {
	b, agent, _ := overrun()
	agent.Attributes().PutInt(attr.BillableInput, 1_000_000)
	assert.Equal(t, agenttest.Tokens{Input: 100, Output: 10}, whole(t, under(judge.Annotate), b.Spans).Bill())
}

func TestDamagedHistoryCutsTheTraceShort(t *testing.T) {
	b, _, _ := overrun()
	c := newReleaser(t, under(judge.Annotate))
	c.history = history.History{Facts: []byte{9, 9}, GenAI: true}
	assert.Equal(t, "memory", c.release(b.Spans, 0).Named("agent")[attr.Incomplete])
}

func TestUsageThatIsOnlyACopyNeverBills(t *testing.T) {
	b, kind := agenttest.NewBuilder(1), "langsmith.span.kind"
	chain := b.Add(agenttest.Root, "chain", 0, 900, agenttest.Usage(200, 20).With(agenttest.Attributes{kind: "chain"}))
	b.Add(chain, "first", 10, 100, agenttest.Usage(100, 10).With(agenttest.Attributes{kind: "llm"}))
	b.Add(chain, "last", 300, 400, agenttest.Usage(200, 20).With(agenttest.Attributes{kind: "llm"}))
	b.Add(chain, "parser", 600, 700, agenttest.Usage(200, 20).With(agenttest.Attributes{kind: "parser"}))
	out := whole(t, under(judge.Repair), b.Spans)
	assert.Equal(t, agenttest.Tokens{Input: 300, Output: 30}, out.Bill())
	assert.Equal(t, out.Bill(), out.PlainSum())
	assert.Empty(t, out.With(attr.Findings))
}

func BenchmarkRecordings(b *testing.B) {
	spans, err := agenttest.Read("../../../testdata/corpus")
	require.NoError(b, err)
	traces := map[pcommon.TraceID]agenttest.Spans{}
	for _, span := range spans {
		traces[span.TraceID()] = append(traces[span.TraceID()], span)
	}
	c := newReleaser(b, under(judge.Repair))
	for b.Loop() {
		b.StopTimer()
		var copies []agenttest.Spans
		for _, trace := range traces {
			copies = append(copies, trace.Clone())
		}
		b.StartTimer()
		for _, trace := range copies {
			c.judgeAll(trace, 0)
		}
	}
	b.ReportMetric(float64(b.Elapsed().Nanoseconds())/float64(b.N*len(spans)), "ns/span")
}

func TestRepairTakesTheCostOffADuplicate(t *testing.T) {
	b := agenttest.NewBuilder(1)
	priced := agenttest.Chat(100, 10).With(agenttest.Attributes{"gen_ai.usage.cost": 0.5})
	b.Add(b.Add(agenttest.Root, "outer", 0, 100, priced), "inner", 1, 99, priced)
	out := whole(t, under(judge.Repair), b.Spans)
	assert.InDelta(t, 0.5, out.Named("inner")["gen_ai.usage.cost"], 0)
	assert.NotContains(t, out.Named("outer"), "gen_ai.usage.cost")
	assert.InDelta(t, 0.5, out.Named("outer")[attr.Original+"gen_ai.usage.cost"], 0)
	assert.Equal(t, b.Spans.Named("outer")["gen_ai.usage.cost"], whole(t, under(judge.Annotate), out).Named("outer")[attr.Original+"gen_ai.usage.cost"])
}

func TestDuplicateLosesItsCountsAndSaysThatItHasNone(t *testing.T) {
	b, settings := agenttest.NewBuilder(1), under(judge.Repair)
	b.Add(b.Add(agenttest.Root, "outer", 0, 100, agenttest.Chat(100, 10)), "inner", 1, 99, agenttest.Chat(100, 10))
	once := whole(t, settings, b.Spans)
	assert.NotContains(t, once.Named("outer"), "gen_ai.usage.input_tokens")
	assert.JSONEq(t, `{"input": 0, "output": 0}`, once.Named("outer")["langfuse.observation.usage_details"].(string))
	assert.Equal(t, agenttest.Tokens{Input: 100, Output: 10}, once.PlainSum())
	assert.Equal(t, once.Canonical(), whole(t, settings, once).Canonical())
}

func TestOnlyRecordThatBackendsCanReadIsNotZeroed(t *testing.T) {
	b := agenttest.NewBuilder(1)
	outer := b.Add(agenttest.Root, "outer", 0, 100, agenttest.Chat(100, 10))
	b.Add(b.Add(outer, "middle", 1, 99, agenttest.Chat(100, 10)), "inner", 2, 98, agenttest.Attributes{
		"langfuse.observation.type": "generation", "langfuse.observation.usage_details": `{"input":100,"output":10}`,
	})
	out := whole(t, under(judge.Repair), b.Spans)
	assert.Equal(t, agenttest.Tokens{Input: 100, Output: 10}, out.PlainSum())
	assert.Equal(t, agenttest.Tokens{Input: 100, Output: 10}, out.Bill())
}

func TestTwiceIsOnceWithoutScopes(t *testing.T) {
	recordings, err := agenttest.Recordings("../../../testdata")
	require.NoError(t, err)
	for _, recording := range recordings {
		spans, err := agenttest.Read(recording.Path)
		require.NoError(t, err)
		byTrace := map[pcommon.TraceID]agenttest.Spans{}
		for _, span := range spans {
			span.Origin.Scope.Scope().SetName("")
			byTrace[span.TraceID()] = append(byTrace[span.TraceID()], span)
		}
		for _, trace := range byTrace {
			once := whole(t, under(judge.Repair), trace)
			assert.True(t, slices.Equal(once.Canonical(), whole(t, under(judge.Repair), once).Canonical()), recording.Path)
		}
	}
}

func TestInstrumentationsAreToldApartWithoutScopes(t *testing.T) {
	for second, want := range map[string]int64{"acme.entity": 100, "gen_ai.request.seed": 200} {
		b := agenttest.NewBuilder(1)
		agent := b.Add(agenttest.Root, "agent", 0, 1000, agenttest.Agent("a"))
		b.Add(agent, "one", 10, 500, agenttest.Chat(100, 10))
		b.Add(agent, "other", 11, 499, agenttest.Chat(100, 10).With(agenttest.Attributes{second: 1}))
		td := b.Spans.Traces()
		td.ResourceSpans().At(0).ScopeSpans().At(0).Scope().SetName("")
		assert.Equal(t, want, whole(t, under(judge.Annotate), agenttest.SpansOf(td)).Bill().Input, second)
	}
}
