package ledgertest

import (
	"context"
	"fmt"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/query"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
)

// World returns batches of records from January to March 2025, in which much has to be joined:
// traces in parts, responses that two traces or a log record, ids that are reused, and approvals that cross months.
func World(t testing.TB, seed uint64) (batches [][]*record.Record) {
	w := world{Rig: NewRig(t), rng: rand.New(rand.NewPCG(seed, 22))}
	for range 14 {
		// Much happens around the turn of a month, and much at the same time.
		w.now = Day(time.Month(2+w.rng.IntN(2)), 1).Add(time.Duration(w.rng.IntN(9)-5) * []time.Duration{time.Second, 20 * time.Second, 50 * time.Hour}[w.rng.IntN(3)])
		[]func(){w.runInParts, w.echoes, w.approval, w.codingAgent}[w.rng.IntN(4)]()
	}
	return w.batches
}

type world struct {
	*Rig
	rng     *rand.Rand
	now     time.Time
	traces  uint64
	batches [][]*record.Record
}

func (w *world) pick(choices ...string) string { return choices[w.rng.IntN(len(choices))] }

func (w *world) builder(later time.Duration) *agenttest.Builder {
	w.traces++
	b := agenttest.NewBuilder(w.traces)
	b.Origin = w.now.Add(later)
	return b
}

func (w *world) send(spans agenttest.Spans) {
	if records := w.Send(spans).Take(); len(records) > 0 {
		w.batches = append(w.batches, records)
	}
}

func (w *world) emit(at pcommon.Timestamp, name string, attributes agenttest.Attributes) {
	w.Emit(at, name, attributes)
	w.batches = append(w.batches, w.Take())
}

func (w *world) randomID() string {
	return fmt.Sprintf("id_%016x%016x", w.rng.Uint64(), w.rng.Uint64())
}

func (w *world) runInParts() {
	spans := agenttest.Generate(1000+w.rng.Uint64N(1e6), agenttest.Options{Faults: true, Echoes: true, Start: w.now}).Spans
	spans[len(spans)-1].Attributes().PutStr("team", w.pick("a", "b"))
	for part := range slices.Chunk(spans, 1+w.rng.IntN(len(spans))) {
		w.send(part)
	}
}

func (w *world) echoes() {
	id := w.pick("", "short", w.randomID(), w.randomID())
	for range 1 + w.rng.IntN(3) {
		b := w.builder([]time.Duration{0, 0, 10 * time.Second, 72 * time.Hour}[w.rng.IntN(4)])
		b.Scope = w.pick("framework", "client")
		b.Add(agenttest.Root, "chat", 0, 900, agenttest.Chat(int64(100+50*w.rng.IntN(2)), 10).With(agenttest.Attributes{
			"gen_ai.response.id": id, "team": w.pick("a", "a", "b", ""), attr.Model: w.pick("model-1", "model-1", "model-1", "model-2"),
		}))
		w.send(b.Spans)
	}
}

func (w *world) approval() {
	id, more := w.pick("call_0", w.randomID()), agenttest.Attributes{"gen_ai.conversation.id": w.pick("", "x", "y")}
	b := w.builder(0)
	b.Add(b.Add(agenttest.Root, "agent", 0, 100, agenttest.Agent("planner").With(more)), "chat", 1, 90, agenttest.Chat(100, 10, agenttest.Request{Name: "refund", ID: id}))
	w.send(b.Spans)
	for attempt := range w.rng.IntN(3) {
		b = w.builder(time.Duration(attempt+1) * []time.Duration{5 * time.Second, 100 * time.Hour}[w.rng.IntN(2)])
		tool := b.Add(b.Add(agenttest.Root, "agent", 0, 100, agenttest.Agent("planner").With(more)), "tool", 1, 5, agenttest.Tool("refund", id))
		if w.rng.IntN(2) == 0 {
			agenttest.Fail(tool)
		}
		w.send(b.Spans)
	}
}

func (w *world) codingAgent() {
	session, b := agenttest.Attributes{"session.id": w.pick("s", "t")}, w.builder(0)
	agent := b.Add(agenttest.Root, "agent", 0, 200_000, agenttest.Agent("coder").With(session).With(agenttest.Usage(600, 30)).With(agenttest.Attributes{"team": "a"}))
	hasSpans := w.rng.IntN(2) == 0
	for i := range 3 {
		end, call := 1000+i*70_000, fmt.Sprint("use_", w.rng.IntN(4))
		if hasSpans {
			b.Add(agent, "chat", end-900, end, agenttest.Chat(int64(100*(i+1)), 10))
			b.Add(agent, "tool", end+10, end+50, agenttest.Tool("Bash", call))
		}
		w.emit(b.At(end), "claude_code.api_request", session.With(agenttest.Attributes{"model": "model-1", "input_tokens": 100 * (i + 1), "output_tokens": 10}))
		w.emit(b.At(end+50), "claude_code.tool_result", session.With(agenttest.Attributes{"tool_name": "Bash", "tool_use_id": call, "success": "true"}))
	}
	w.send(b.Spans)
}

// CheckSettling gives a World to the books in any order, with resends, interruptions and closes in between.
// At every moment they must equal the reduction from scratch, and no closed month may change.
func CheckSettling(b *Books, seed uint64) {
	rng, batches, prices := rand.New(rand.NewPCG(seed, 23)), World(b, seed), Prices(2, 10, "model-1")
	rng.Shuffle(len(batches), func(i, j int) { batches[i], batches[j] = batches[j], batches[i] })
	b.Price(prices)
	var sent []*record.Record
	invoices := map[string][]string{}
	verify := func() {
		compare(b, b.Reader(nil), FromScratch(sent, Table(b, prices)), fmt.Sprintf("seed %d, after %d records", seed, len(sent)))
		for period, invoice := range invoices {
			require.Equal(b, invoice, Lines(Bill(b, b.Reader(nil), period)), "seed %d, %s", seed, period)
		}
	}
	for i, batch := range batches {
		b.Append(batch)
		sent = append(sent, batch...)
		switch rng.IntN(10) {
		case 0:
			b.Append(batches[rng.IntN(i+1)])
		case 1:
			interrupted, cancel := context.WithTimeout(b.Context(), time.Duration(rng.IntN(3000))*time.Microsecond)
			_, _ = b.Step(interrupted) // It may or may not have committed.
			cancel()
			b.Ledger = settle.New(b.DB)
		case 2:
			verify()
		case 3:
			if month := time.Month(len(invoices) + 1); month <= time.February && rng.IntN(3) == 0 {
				period := fmt.Sprintf("from=2025-%02d&to=2025-%02d&by=team&by=model&by=doubt&by=day", month, month+1)
				invoices[period] = Lines(Bill(b, b.CloseMonth(month).Reader(nil), period))
			}
		default:
			b.SettleAll()
		}
	}
	verify()
	b.SettleAll()
	verify()
}

func compare(t testing.TB, got, want *settle.Reader, when string) {
	// An adjustment counts in the month that it is about.
	for _, keys := range [...]string{"by=usage_month&by=team&by=model&by=doubt", "by=trace&by=request&by=agent"} {
		require.Equal(t, Lines(Bill(t, want, keys)), Lines(Bill(t, got, keys)), when)
	}
	list := func(reader *settle.Reader) (lines []string) {
		calls, caveats := Calls(t, reader, "")
		for _, c := range calls {
			lines = append(lines, fmt.Sprint(c.Time, c.TraceID, c.ID, c.Name, c.Outcome, c.Failed, c.Attempts, c.AnswerTraceID, c.Dimensions, c.Doubt))
		}
		require.NoError(t, reader.Read(t.Context(), func(v *settle.View) error {
			for _, count := range new(query.Query).FindingCounts(v) {
				lines = append(lines, fmt.Sprint(*count))
			}
			return nil
		}))
		return append(lines, fmt.Sprint(caveats.Doubts))
	}
	require.Equal(t, list(want), list(got), when)
}
