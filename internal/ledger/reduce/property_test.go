package reduce_test

import (
	"math/rand/v2"
	"slices"
	"strconv"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/doubt"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

func TestCutsResendsAndRestartsChangeNothing(t *testing.T) {
	for seed := range uint64(600) {
		rng, r := rand.New(rand.NewPCG(seed, 13)), newRig(t)
		r.Settings.Action = []judge.Action{judge.Annotate, judge.Repair}[seed%2]
		run := agenttest.Generate(seed, agenttest.Options{Faults: true, Echoes: true})
		top := slices.IndexFunc(run.Spans, func(span pack.Span) bool { return span.Name() == "invoke_agent agent0" })
		run.Spans[top].Attributes().PutStr("team", "payments")
		spans := run.Spans
		if rng.IntN(3) == 0 {
			spans = spans.Shuffled(rng)
		}
		gateways := []*ledgertest.Gateway{r.Gateway(), r.Gateway(), r.Gateway()}
		for len(spans) > 0 {
			size, g := 1+rng.IntN(min(len(spans), 8)), gateways[rng.IntN(len(gateways))]
			g.Release(spans[:size], []facts.Incomplete{0, 0, facts.ByMaxAge, facts.ByMemory}[rng.IntN(4)])
			switch rng.IntN(8) {
			case 0: // The sender did not hear the answer, and sends some again.
				size -= rng.IntN(size + 1)
			case 1:
				g.History = g.History.Shrunk()
			case 2:
				*g = *r.Gateway()
				g.Restarted = true
			case 3: // So does the processor.
				r.Records = append(r.Records, r.Records[rng.IntN(len(r.Records)+1):]...)
			}
			spans = spans[size:]
		}
		require.Equal(t, bill{teams: map[string]agenttest.Tokens{"payments": run.Tokens}}, r.bill(), "seed %d", seed)
		require.Equal(t, run.Calls, r.audit(), "seed %d", seed)
	}
}

func TestLogEventsWithEqualCountsAreEachBilled(t *testing.T) {
	r, b := newRig(t), agenttest.NewBuilder(1)
	for i := range 1000 {
		r.Emit(b.At(i), "claude_code.api_request", agenttest.Attributes{"input_tokens": 3, "output_tokens": 1})
	}
	assert.Equal(t, agenttest.Tokens{Input: 3000, Output: 1000}, r.bill().total())
}

func TestRecordsWithoutFacts(t *testing.T) {
	for seed := range uint64(300) {
		r, run := newRig(t), agenttest.Generate(seed, agenttest.Options{Faults: true, Echoes: true})
		r.KeepSummaries = true
		g, cut := r.Gateway(), 1+int(seed)%(len(run.Spans)-1)
		g.Release(run.Spans[:cut], 0)
		g.Release(run.Spans[cut:], 0)
		r.Records = slices.Concat(r.Records, r.Records)
		require.Equal(t, run.Tokens, r.bill().total(), "seed %d", seed)
		require.Equal(t, run.Calls, r.audit(), "seed %d", seed)
	}
}

func TestASpanWithThousandsOfRequests(t *testing.T) {
	requests := make([]agenttest.Request, 3000)
	for i := range requests {
		requests[i] = agenttest.Request{Name: "search", ID: "call_" + strconv.Itoa(i)}
	}
	b := agenttest.NewBuilder(1)
	b.Add(b.Add(agenttest.Root, "agent", 0, 1000, agenttest.Agent("planner")), "chat", 10, 200, agenttest.Chat(100, 10, requests...))
	calls := newRig(t).send(b.Spans, b.Spans[1:]).calls()
	require.Len(t, calls, len(requests))
	for i, call := range calls {
		require.Equal(t, requests[i].ID, call.CallID)
	}
}

func TestDamagedFactsAreOneDoubt(t *testing.T) {
	healthy := agenttest.Generate(2, agenttest.Options{})
	r := newRig(t).send(agenttest.Generate(1, agenttest.Options{}).Spans, healthy.Spans)
	i := slices.IndexFunc(r.Records, func(row *record.Record) bool { return row.Event == record.FactsEvent })
	r.Records[i].Facts = r.Records[i].Facts[:5]
	assert.Equal(t, bill{teams: map[string]agenttest.Tokens{"": healthy.Tokens}, doubtful: 1}, r.bill())
	assert.Equal(t, healthy.Calls, r.audit())
}

// Independent runs share trace, span, response and call ids, counts and times, in every mix.
func TestRunsThatCollideAreEachCountedOrDoubtful(t *testing.T) {
	for seed := range uint64(1500) {
		rng, r := rand.New(rand.NewPCG(seed, 19)), newRig(t)
		runs, ran := 2+rng.IntN(4), 0
		type place struct {
			trace uint64
			start time.Duration
		}
		taken := map[place]bool{}
		for run := range runs {
			at := place{uint64(1 + rng.IntN(3)), []time.Duration{0, 0, 3 * time.Second, time.Hour, 240 * time.Hour}[rng.IntN(5)]}
			// Spans with one trace id, one span id and one start are copies by definition.
			for taken[at] {
				at.trace++
			}
			taken[at] = true
			b := agenttest.NewBuilder(at.trace)
			b.Origin, b.Service = ledgertest.Day(1, 1).Add(at.start), []string{"shop", "help"}[rng.IntN(2)]
			response := []string{"", "chatcmpl-1", "chatcmpl-" + strconv.Itoa(run)}[rng.IntN(3)]
			agent := b.Add(agenttest.Root, "agent", 0, 1000, agenttest.Agent("planner").With(attributes{"team": strconv.Itoa(rng.IntN(2))}))
			b.Add(agent, "chat", 10, 200, agenttest.Chat(100, 10, agenttest.Request{Name: "refund", ID: "call_0"}).With(attributes{"gen_ai.response.id": response}))
			if rng.IntN(2) == 0 {
				ran++
				b.Add(agent, "tool", 210, 300, agenttest.Tool("refund", "call_0"))
			}
			r.send(b.Spans)
		}
		got, executed, doubtful := r.bill(), 0, false
		require.True(t, got.total().Input == int64(100*runs) || got.doubtful > 0, "seed %d: %v of %d runs", seed, got, runs)
		for _, c := range r.calls() {
			if doubtful = doubtful || c.Doubts != 0; c.Outcome == facts.Executed {
				executed++
			}
		}
		require.True(t, len(r.calls()) == runs && executed == ran || doubtful, "seed %d: %v of %d runs, of which %d ran", seed, outcomes(r), runs, ran)
	}
}

// FuzzRecordsWithoutFacts reduces two records that say anything.
func FuzzRecordsWithoutFacts(f *testing.F) {
	seeds := newRig(f)
	seeds.KeepSummaries = true
	records := seeds.send(agenttest.Generate(3, agenttest.Options{Faults: true}).Spans).Records
	for i, r := range records[1:] {
		f.Add(r.Attributes, records[i].Attributes, string(r.Dimensions), uint64(r.Time))
	}
	f.Fuzz(func(t *testing.T, first, second, dimensions string, at uint64) {
		r := rig{&ledgertest.Rig{TB: t}}
		for i, attributes := range []string{first, second} {
			for _, event := range []string{record.UsageEvent, record.CallEvent} {
				r.Records = append(r.Records, &record.Record{
					ID: event + strconv.Itoa(i), Event: event, Time: pcommon.Timestamp(at), TraceID: [16]byte{1}, SpanID: [8]byte{byte(i + 1)},
					Dimensions: record.Dimensions(dimensions), Attributes: attributes,
				})
			}
		}
		once, calls := r.bill(), r.audit()
		require.GreaterOrEqual(t, min(once.total().Input, once.total().Output), int64(0))
		r.Records = append(r.Records, r.Records...)
		require.Equal(t, once, r.bill())
		require.Equal(t, calls, r.audit())
	})
}

func FuzzFacts(f *testing.F) {
	for seed := range uint64(8) {
		for _, row := range newRig(f).send(agenttest.Generate(seed, agenttest.Options{Faults: true, Echoes: true}).Spans).Records {
			if row.Facts != nil {
				f.Add(row.Facts)
			}
		}
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		r := rig{&ledgertest.Rig{TB: t}}
		for _, event := range []string{record.FactsEvent, record.LogUsageEvent, record.LogRequestsEvent} {
			r.Records = append(r.Records, &record.Record{ID: event, Event: event, TraceID: [16]byte{1}, Facts: encoded})
		}
		_, damage := facts.Decode(nil, encoded)
		isDamaged := func(request *reduce.Request) bool { return request.Doubts&doubt.RecordDamaged != 0 }
		require.Equal(t, damage != nil || len(encoded) == 0, slices.ContainsFunc(r.reduce().Requests, isDamaged))
	})
}
