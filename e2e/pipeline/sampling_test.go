package pipeline

import (
	"math/rand/v2"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"github.com/tidwall/gjson"
	"go.opentelemetry.io/collector/pdata/pcommon"
	"go.opentelemetry.io/collector/pdata/ptrace"

	"github.com/agentcontractprocessor/agentcontractprocessor/e2e/harness"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
)

// sampleAndRedact sends spans through the example, and returns what the backend got and what the ledger bills.
func sampleAndRedact(t *testing.T, spans agenttest.Spans, percentage string, configs ...string) (agenttest.Spans, agenttest.Tokens) {
	var sink harness.Sink
	c := harness.Run(t, harness.Setup{
		Example: "sample-and-redact", Configs: append(configs, harness.Quick),
		Env: append(harness.Serve(t, sink.Add).Env(), "SAMPLING_PERCENTAGE="+percentage),
	})
	require.NoError(t, harness.Dial(t, c).SendSpans(t.Context(), spans, 200))
	c.Drain(t)
	require.NoError(t, c.Stop())
	total := gjson.Get(harness.Command(t, "", nil, harness.CLI, "bill", "--format", "json", filepath.Join(c.Dir, "ledger.db")), "total")
	return sink.Spans(), agenttest.Tokens{Input: total.Get("input_tokens").Int(), Output: total.Get("output_tokens").Int()}
}

func TestSamplingKeepsEveryViolatedTraceAndTheWholeBill(t *testing.T) {
	t.Parallel()
	random := rand.NewChaCha8([32]byte{})
	var runs []agenttest.Run
	var spans agenttest.Spans
	var bill agenttest.Tokens
	for n := range uint64(600) {
		run := agenttest.Generate(n, agenttest.Options{Faults: n%3 == 0})
		var id pcommon.TraceID
		_, _ = random.Read(id[:])
		for _, span := range run.Spans {
			span.SetTraceID(id)
			// Neither lets a sender decide.
			span.Attributes().PutInt("sampling.priority", int64(n%2))
			span.TraceState().FromRaw([]string{"", "ot=th:not-a-threshold", "ot=rv:ffffffffffffff", "vendor.key=1"}[n%4])
		}
		runs, spans = append(runs, run), append(spans, run.Spans...)
		bill.Add(run.Tokens)
	}
	stored, billed := sampleAndRedact(t, spans, "10")
	assert.Equal(t, bill, billed)

	spansOf := map[pcommon.TraceID]int{}
	for _, span := range stored {
		spansOf[span.TraceID()]++
	}
	var violated, healthy, sampled float64
	for _, run := range runs {
		kept := spansOf[run.Spans[0].TraceID()]
		if len(run.Errors) > 0 {
			violated++
		} else if healthy++; kept == 0 {
			continue
		} else {
			sampled++
		}
		assert.Len(t, run.Spans, kept, "errors: %v", run.Errors)
	}
	assert.Greater(t, violated, 20.0)
	assert.InDelta(t, 0.1, sampled/healthy, 0.05)
}

// texts returns every string in the spans, by where it is.
func texts(spans agenttest.Spans, visit func(key, text string)) {
	attributes := func(m pcommon.Map) {
		for key, value := range m.All() {
			visit(key, value.AsString())
		}
	}
	for _, span := range spans {
		visit("name", span.Name())
		visit("status", span.Status().Message())
		attributes(span.Attributes())
		attributes(span.Origin.Resource.Resource().Attributes())
		attributes(span.Origin.Scope.Scope().Attributes())
		for _, event := range span.Events().All() {
			visit("event", event.Name())
			attributes(event.Attributes())
		}
		for _, link := range span.Links().All() {
			attributes(link.Attributes())
		}
	}
}

// phrases adds the sentences in a text, which may be JSON to any depth.
func phrases(text string, found map[string]bool) {
	value := gjson.Parse(text)
	switch valid := gjson.Valid(text); {
	case valid && value.Type == gjson.String:
		phrases(value.Str, found)
	case valid && value.Type == gjson.JSON:
		value.ForEach(func(_, member gjson.Result) bool {
			phrases(member.Raw, found)
			return true
		})
	case strings.Count(strings.TrimSpace(text), " ") >= 2:
		found[text] = true
	}
}

func TestRedactionKeepsContentFromTheBackend(t *testing.T) {
	t.Parallel()
	const planted = "a private matter"
	var spans agenttest.Spans
	for _, directory := range []string{"corpus", "frameworks", "emitters", "corners", "reported"} {
		recordings, err := agenttest.Recordings(harness.Path("testdata", directory))
		require.NoError(t, err)
		for _, recording := range recordings {
			if !strings.HasSuffix(recording.Path, ".logs.json") {
				spans = append(spans, harness.Read(t, recording.Path)...)
			}
		}
	}
	// An emitter that nobody has seen may put content anywhere.
	b := agenttest.NewBuilder(1)
	span := b.Add(agenttest.Root, "chat", 0, 10, agenttest.Chat(10, 1).With(agenttest.Attributes{"acme.said": planted}))
	span.Status().SetCode(ptrace.StatusCodeError)
	span.Status().SetMessage(planted)
	span.Events().AppendEmpty().Attributes().PutStr("acme.said", planted)
	span.Links().AppendEmpty().Attributes().PutStr("acme.said", planted)
	b.Spans[0].Origin.Resource.Resource().Attributes().PutStr("process.command_line", planted)
	b.Spans[0].Origin.Scope.Scope().Attributes().PutStr("acme.said", planted)
	spans = append(spans, b.Spans...)

	// The mock model's tools take cities.
	content := map[string]bool{planted: true, "Paris": true, "Oslo": true}
	texts(spans, func(key, text string) {
		if attr.MayHoldContent(key) {
			phrases(text, content)
		}
	})
	require.Greater(t, len(content), 50)

	stored, billed := sampleAndRedact(t, spans, "100")
	assert.GreaterOrEqual(t, len(stored.IDs()), len(spans.IDs()))
	assert.Positive(t, billed.Input)
	assert.NotEmpty(t, stored.With(attr.BillableInput))
	seen, leaks := map[string]bool{}, map[string]string{}
	texts(stored, func(key, text string) {
		if seen[key+text] {
			return
		}
		seen[key+text] = true
		for phrase := range content {
			if strings.Contains(text, phrase) {
				leaks[key] = phrase
			}
		}
	})
	assert.Empty(t, leaks)
	t.Logf("%d spans, %d phrases", len(stored), len(content))
}

// The docs warn of this order.
func TestRedactionBeforeTheJudgeHidesFaults(t *testing.T) {
	t.Parallel()
	b := agenttest.NewBuilder(1)
	agent := b.Add(agenttest.Root, "invoke_agent", 0, 100, agenttest.Agent("support"))
	b.Add(agent, "chat", 10, 20, agenttest.Chat(100, 10, agenttest.Request{Name: "refund", ID: "call_1"}))
	b.Add(agent, "chat", 50, 60, agenttest.Chat(200, 20))
	for order, isViolated := range map[string]bool{"agent_contract": true, "redaction, agent_contract": false} {
		stored, _ := sampleAndRedact(t, b.Spans, "100", "service: {pipelines: {traces: {processors: ["+order+"]}}}")
		require.Len(t, stored, len(b.Spans))
		assert.Equal(t, isViolated, slices.Contains(stored.Findings("error"), "call_without_span"), order)
	}
}

func TestSamplingKeepsAnEarlierThreshold(t *testing.T) {
	t.Parallel()
	// An earlier sampler kept one trace in two, by a random value that any threshold passes.
	const state = "vendor.key=1,ot=rv:ffffffffffffff;th:8"
	healthy := agenttest.Generate(1, agenttest.Options{}).Spans
	b := agenttest.NewBuilder(2)
	b.Add(b.Add(agenttest.Root, "agent", 0, 100, agenttest.Agent("support")), "tool", 10, 5000, agenttest.Tool("refund", "call_1"))
	spans := slices.Concat(healthy, b.Spans)
	for _, span := range spans {
		span.TraceState().FromRaw(state)
	}
	stored, _ := sampleAndRedact(t, spans, "50")
	require.Len(t, stored, len(spans))
	for _, span := range stored {
		want := map[bool]string{true: "th:8", false: "th:c"}[span.TraceID() == b.ID]
		assert.Contains(t, span.TraceState().AsRaw(), want)
	}
}
