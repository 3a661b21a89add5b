package reduce_test

import (
	"cmp"
	"math/rand/v2"
	"os"
	"slices"
	"strconv"
	"testing"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/history"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/contract/judge"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/otlp/pack"
)

func TestCutsResendsAndRestartsChangeNothing(t *testing.T) {
	for seed := range uint64(600) {
		rng, r := rand.New(rand.NewPCG(seed, 13)), newRig(t)
		r.settings.Action = []judge.Action{judge.Annotate, judge.Repair}[seed%2]
		run := agenttest.Generate(seed, agenttest.Options{Faults: true, Echoes: true})
		top := slices.IndexFunc(run.Spans, func(span pack.Span) bool { return span.Name() == "invoke_agent agent0" })
		run.Spans[top].Attributes().PutStr("team", "payments")
		spans := run.Spans
		if rng.IntN(3) == 0 {
			spans = spans.Shuffled(rng)
		}
		gateways := []*gateway{r.gateway(), r.gateway(), r.gateway()}
		for len(spans) > 0 {
			size, g := 1+rng.IntN(min(len(spans), 8)), gateways[rng.IntN(len(gateways))]
			g.release(spans[:size], []facts.Incomplete{0, 0, facts.ByMaxAge, facts.ByMemory}[rng.IntN(4)])
			switch rng.IntN(8) {
			case 0: // The sender did not hear the answer, and sends some again.
				size -= rng.IntN(size + 1)
			case 1:
				g.history = g.history.Shrunk()
			case 2:
				*g = *r.gateway()
				g.restarted = true
			case 3: // So does the processor.
				r.records = append(r.records, r.records[rng.IntN(len(r.records)+1):]...)
			}
			spans = spans[size:]
		}
		if seed%4 < 2 {
			r.records = slices.DeleteFunc(r.records, func(row *record.Record) bool { return !row.IsNeeded() })
		}
		require.Equal(t, bill{teams: map[string]agenttest.Tokens{"payments": run.Tokens}}, r.bill(), "seed %d", seed)
		require.Equal(t, run.Calls, r.audit(), "seed %d", seed)
	}
}

func TestMoreThanFitsInMemory(t *testing.T) {
	r := newRig(t)
	var want agenttest.Tokens
	g, calls := r.gateway(), 0
	for n := uint64(0); calls < 17_000; n++ {
		run := agenttest.Generate(n, agenttest.Options{})
		g.history = history.History{}
		g.release(run.Spans, 0)
		want.Add(run.Tokens)
		calls += len(run.Calls)
	}
	assert.Equal(t, want, r.bill().total())
	got := r.calls()
	assert.Len(t, got, calls)
	assert.True(t, slices.IsSortedFunc(got, func(a, b *reduce.Call) int { return cmp.Compare(a.Time, b.Time) }))
}

func TestLogEventsWithNoTraceAreManyBatches(t *testing.T) {
	r, b := newRig(t), agenttest.NewBuilder(1)
	for i := range 1000 {
		r.log(b.At(i), "claude_code.api_request", agenttest.Attributes{"input_tokens": 3, "output_tokens": 1})
	}
	assert.Equal(t, agenttest.Tokens{Input: 3000, Output: 1000}, r.bill().total())
}

func TestTMPDIRSaysWhereToSort(t *testing.T) {
	r := newRig(t)
	for i := range 40_000 {
		r.records = append(r.records, &record.Record{ID: strconv.Itoa(i)})
	}
	t.Setenv("TMPDIR", os.DevNull)
	assert.ErrorContains(t, reduce.Requests(t.Context(), r.source(), nil), "TMPDIR")
}

func TestRecordsWithoutFacts(t *testing.T) {
	for seed := range uint64(300) {
		r, run := newRig(t), agenttest.Generate(seed, agenttest.Options{Faults: true, Echoes: true})
		g, cut := r.gateway(), 1+int(seed)%(len(run.Spans)-1)
		g.release(run.Spans[:cut], 0)
		g.release(run.Spans[cut:], 0)
		r.records = slices.DeleteFunc(slices.Concat(r.records, r.records), func(row *record.Record) bool { return row.Event == record.FactsEvent })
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
		require.Equal(t, requests[i].ID, call.ID)
	}
}

func TestDamagedFactsAreAnError(t *testing.T) {
	r := newRig(t).send(agenttest.Generate(1, agenttest.Options{}).Spans)
	i := slices.IndexFunc(r.records, func(row *record.Record) bool { return row.Event == record.FactsEvent })
	r.records[i].Facts = r.records[i].Facts[:5]
	assert.ErrorContains(t, reduce.Requests(t.Context(), r.source(), func(*reduce.Request) error { return nil }), r.records[i].ID)
}

// FuzzRecordsWithoutFacts reduces two records that say anything.
func FuzzRecordsWithoutFacts(f *testing.F) {
	records := newRig(f).send(agenttest.Generate(3, agenttest.Options{Faults: true}).Spans).records
	for i, r := range records[1:] {
		f.Add(r.Attributes, records[i].Attributes, r.Dimensions, uint64(r.Time))
	}
	f.Fuzz(func(t *testing.T, first, second, dimensions string, at uint64) {
		r := &rig{TB: t}
		for i, attributes := range []string{first, second} {
			for _, event := range []string{record.UsageEvent, record.CallEvent} {
				r.records = append(r.records, &record.Record{
					ID: event + strconv.Itoa(i), Event: event, Time: pcommon.Timestamp(at), TraceID: [16]byte{1}, SpanID: [8]byte{byte(i + 1)},
					Dimensions: dimensions, Attributes: attributes,
				})
			}
		}
		once, calls := r.bill(), r.audit()
		require.GreaterOrEqual(t, min(once.total().Input, once.total().Output), int64(0))
		r.records = append(r.records, r.records...)
		require.Equal(t, once, r.bill())
		require.Equal(t, calls, r.audit())
	})
}

func FuzzFacts(f *testing.F) {
	for seed := range uint64(8) {
		for _, row := range newRig(f).send(agenttest.Generate(seed, agenttest.Options{Faults: true, Echoes: true}).Spans).records {
			if row.Facts != nil {
				f.Add(row.Facts)
			}
		}
	}
	f.Fuzz(func(t *testing.T, encoded []byte) {
		r := &rig{TB: t}
		for _, event := range []string{record.FactsEvent, record.LogUsageEvent, record.LogRequestsEvent} {
			r.records = append(r.records, &record.Record{ID: event, Event: event, TraceID: [16]byte{1}, Facts: encoded})
		}
		_, damage := facts.Decode(nil, encoded)
		err := reduce.Requests(t.Context(), r.source(), func(*reduce.Request) error { return nil })
		require.Equal(t, damage == nil, err == nil)
		err = reduce.Calls(t.Context(), r.source(), func(*reduce.Call) bool { return true }, func(*reduce.Call) error { return nil })
		require.Equal(t, damage == nil, err == nil)
	})
}
