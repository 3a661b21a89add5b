package settle_test

import (
	"bytes"
	"database/sql"
	"errors"
	"flag"
	"fmt"
	"os"
	"path/filepath"
	"slices"
	"strconv"
	"sync"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"
	"go.opentelemetry.io/collector/pdata/pcommon"

	"github.com/agentcontractprocessor/agentcontractprocessor/internal/agenttest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/attr"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/genai/facts"
	. "github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/ledgertest"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/price"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/record"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/reduce"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/settle"
	"github.com/agentcontractprocessor/agentcontractprocessor/internal/ledger/source"
)

const (
	january  = "from=2025-01&to=2025-02"
	february = "from=2025-02&to=2025-03"
)

var usual = Prices(2, 10, "model-1")

func lines(b *Books, text string) []string { return Lines(Bill(b, b.Reader(nil), text)) }

var seeds = flag.Uint64("seeds", 40, "how many worlds to settle")

func TestSettlingInAnyOrderEqualsTheReductionFromScratch(t *testing.T) {
	for seed := range *seeds {
		t.Run(strconv.FormatUint(seed, 10), func(t *testing.T) {
			t.Parallel()
			books := NewBooks(t, "")
			CheckSettling(books, seed)
			assertViews(t, books)
		})
	}
}

func openSQL(t *testing.T, path string) *sql.DB {
	db, err := sql.Open("sqlite", path)
	require.NoError(t, err)
	t.Cleanup(func() { require.NoError(t, db.Close()) })
	return db
}

// assertViews requires plain sums over the views to be the bill.
func assertViews(t *testing.T, b *Books) {
	db, total := openSQL(t, b.Datasource), Bill(t, b.Reader(nil), "").Total
	for _, view := range []string{"agent_requests", "agent_daily"} {
		var requests, input int64
		var cost float64
		require.NoError(t, db.QueryRow("SELECT sum(requests), sum(input_tokens), total(cost) FROM "+view).Scan(&requests, &input, &cost))
		assert.Equal(t, []int64{total.Requests, total.InputTokens}, []int64{requests, input}, view)
		assert.InDelta(t, total.Dollars().Float(), cost, 1e-9, view)
	}
	var count int
	calls, _ := Calls(t, b.Reader(nil), "")
	require.NoError(t, db.QueryRow("SELECT count(*) FROM agent_calls").Scan(&count))
	assert.Len(t, calls, count)
}

func TestAKeyThatBecomesCrowdedLetsGoOfWhatItJoined(t *testing.T) {
	books, rig := NewBooks(t, ""), NewRig(t)
	var all []*record.Record
	for n := range 70 {
		records := rig.Send(Run(uint64(n+1), Day(1, 1).Add(time.Duration(n)*time.Hour), "a", agenttest.Attributes{"gen_ai.response.id": "constant"})).Take()
		all = append(all, records...)
		books.Append(records).SettleAll()
		require.Equal(t, Lines(Bill(t, FromScratch(all, nil), "")), lines(books, ""), "after %d", n+1)
	}
	assert.Equal(t, []string{": 70 7000/700 $0 70? 0!"}, lines(books, ""))
}

func TestSeveralSettleOneLedger(t *testing.T) {
	first := NewBooks(t, "").Price(usual)
	var workers sync.WaitGroup
	for worker := range uint64(3) {
		books := NewBooks(t, first.Datasource)
		workers.Go(func() {
			for n := range uint64(30) {
				// Each run is sent to every gateway.
				books.Send(Run(1+(n+10*worker)%30, Day(1, 5), "a", nil)).SettleAll()
			}
		})
	}
	workers.Wait()
	assert.Equal(t, []string{": 30 3000/300 $0.009 0? 0!"}, lines(first, ""))
	assertViews(t, first)
}

func TestWhatIsLearntOfAClosedMonthIsAnAdjustment(t *testing.T) {
	late, id := Run(2, Day(1, 31), "b", nil), agenttest.Attributes{"gen_ai.response.id": "chatcmpl-Zk83hsPq0aLm92XbTr4Yw1Ne"}
	books := NewBooks(t, "").Send(Run(1, Day(1, 20), "a", id), late[:1]).Price(usual).CloseMonth(time.January)
	invoice := lines(books, january+"&by=team")
	require.Equal(t, []string{": 1 100/10 $0.0003 0? 0!", "a: 1 100/10 $0.0003 0? 0!"}, invoice)

	// A late root, a late run, and the first record of a response that was billed as a replay.
	books.Price(Prices(20, 100, "model-1")).Send(late[1:], Run(3, Day(1, 30), "c", nil), Run(4, Day(1, 19), "d", id), Run(5, Day(2, 2), "c", nil))
	for range 2 {
		assert.Equal(t, invoice, lines(books, january+"&by=team"))
		assert.Equal(t, []string{
			"2025-01,b: 1 100/10 $0.0003 0? 0!", "2025-01,c: 1 100/10 $0.0003 0? 0!", "2025-01,d: 1 100/10 $0.0003 0? 0!",
			"2025-01,: -1 -100/-10 $-0.0003 0? 0!", "2025-01,a: -1 -100/-10 $-0.0003 0? 0!", "2025-02,c: 1 100/10 $0.003 0? 0!",
		}, lines(books, february+"&by=usage_month&by=team"))
		books.SettleAll()
	}
	assertViews(t, books)
}

func TestCloseIsRefused(t *testing.T) {
	books := NewBooks(t, "").Send(Run(1, Day(1, 20), "a", agenttest.Attributes{attr.Model: "unlisted"})).Price(usual)
	require.ErrorContains(t, books.Close(t.Context(), Day(2, 1), Day(2, 28), true), "has not ended")
	require.Equal(t, settle.UnpricedError(1), books.Close(t.Context(), Day(2, 1), Day(3, 1), false))
	require.ErrorIs(t, books.CloseMonth(time.February).Close(t.Context(), Day(1, 1), Day(3, 1), true), settle.ErrClosed)
}

func TestNewPrices(t *testing.T) {
	for _, retention := range []time.Duration{0, time.Hour} {
		other := agenttest.Attributes{attr.Model: "model-2"}
		books := NewBooks(t, "").Send(Run(1, Day(1, 10), "a", nil), Run(2, Day(1, 11), "a", other), Run(3, Day(2, 10), "a", nil)).Price(usual).CloseMonth(time.January)
		_, err := books.Prune(t.Context(), time.Now(), retention)
		require.NoError(t, err)
		require.NoError(t, books.SetPrices(t.Context(), Prices(4, 20, "model-1", "model-2")))
		assert.Equal(t, []string{": 1 100/10 $0.0006 0? 0!"}, lines(books, february), "before any step")
		for _, prices := range [][]price.File{Prices(4, 20, "model-1", "model-2"), Prices(4, 20, "model-2", "model-1")} {
			books.Price(prices)
			assert.Equal(t, []string{": 2 200/20 $0.0003 1? 0!"}, lines(books, january))
			assert.Equal(t, []string{"2025-01: 0 0/0 $0.0006 -1? 0!", "2025-02: 1 100/10 $0.0006 0? 0!"}, lines(books, february+"&by=usage_month"), retention)
		}
	}
}

func TestOtherPricesGiveWhatTheyWouldFromScratch(t *testing.T) {
	tiered := Table(t, []price.File{{Text: `[{"id": "openai", "models": [{"id": "m", "match": {"starts_with": "model"}, "prices": [
	{"prices": {"input_mtok": {"base": 1, "tiers": [{"start": 120, "price": 3}]}, "output_mtok": 7}},
	{"constraint": {"start_date": "2025-02-03"}, "prices": {"input_mtok": 5, "output_mtok": 9}}]}]}]`}})
	records := slices.Concat(World(t, 1)...)
	books := NewBooks(t, "").Append(records[:len(records)/2]).Price(usual).Append(records[len(records)/2:])
	for _, table := range []*price.Table{tiered, Table(t, Prices(3, 4, "model-2"))} {
		for _, text := range []string{"by=model&by=doubt", "by=trace&top=3", "where=priced%3Dfalse", "from=2025-01-31T23:59:57&by=unit"} {
			assert.Equal(t, Lines(Bill(t, FromScratch(records, table), text)), Lines(Bill(t, books.Reader(table), text)), text)
		}
	}
}

func TestRetentionKeepsTotals(t *testing.T) {
	id := agenttest.Attributes{"gen_ai.response.id": "chatcmpl-Zk83hsPq0aLm92XbTr4Yw1Ne"}
	books := NewBooks(t, "").Send(Run(1, Day(1, 30).Add(time.Hour), "a", id), Run(2, Day(2, 10), "b", nil)).Price(usual)
	before := lines(books, "by=day&by=team")
	deleted, err := books.Prune(t.Context(), Day(2, 1), time.Hour)
	require.NoError(t, err)
	assert.Equal(t, 1, deleted)
	assert.Equal(t, before, lines(books, "by=day&by=team"))
	assert.Empty(t, Bill(t, books.Reader(nil), january).Doubts)
	for _, text := range []string{january + "&by=trace", january + "&by=trace&top=5", january + "&by=request"} {
		assert.Equal(t, []string{": 1 100/10 $0.0003 0? 0!"}, lines(books, text), text)
	}
	assert.Equal(t, "retention", Bill(t, books.Reader(nil), "to=2025-01-30T00:30").Doubts[0].Reason, "a day is cut")
	_, caveats := Calls(t, books.Reader(nil), january)
	assert.Equal(t, "retention", caveats.Doubts[0].Reason)

	books.Send(Run(3, Day(2, 2), "a", id)).SettleAll()
	assert.Equal(t, []string{": 1 100/10 $0.0003 0? 0!", "retention: 1 100/10 $0.0003 0? 1!"}, lines(books, february+"&by=doubt"), "a replay of what is gone")
}

func TestDimensionsWithNoGenAISpanWaitADay(t *testing.T) {
	b := agenttest.NewBuilder(1)
	b.Add(agenttest.Root, "GET /", 0, 10, agenttest.Attributes{"team": "a"})
	books := NewBooks(t, "").Send(b.Spans).SettleAll()
	for after, want := range []int64{1, 0} {
		_, err := books.Prune(t.Context(), time.Now().Add(time.Duration(after)*25*time.Hour), 0)
		require.NoError(t, err)
		status, err := books.Status(t.Context())
		require.NoError(t, err)
		assert.Equal(t, want, status.Records)
	}
}

func filesHave(t *testing.T, path, text string) (found bool) {
	paths, _ := filepath.Glob(path + "*")
	for _, path := range paths {
		content, err := os.ReadFile(path)
		require.NoError(t, err)
		found = found || bytes.Contains(content, []byte(text))
	}
	return found
}

func TestAnErasedValueDoesNotComeBack(t *testing.T) {
	run := Run(1, Day(1, 10), "a", agenttest.Attributes{"user.id": "leaver@example.com"})
	books := NewBooks(t, "").Send(run[:1], Run(2, Day(1, 10), "a", agenttest.Attributes{"user.id": "stayer"})).Price(usual).CloseMonth(time.January)
	require.True(t, filesHave(t, books.Datasource, "leaver@"))
	_, _, err := books.Erase(t.Context(), facts.Attribute{Key: "user.id", Value: "leaver@example.com"})
	require.NoError(t, errors.Join(err, books.DB.Vacuum(t.Context())))

	books.Send(run[1:]).SettleAll()
	assert.Equal(t, []string{"erased: 1 100/10 $0.0003 0? 0!", "stayer: 1 100/10 $0.0003 0? 0!"}, lines(books, "by=user.id"))
	assert.False(t, filesHave(t, books.Datasource, "leaver@"))
	assertViews(t, books)
}

func TestSeveralDatabasesCountWhatTheyShareOnce(t *testing.T) {
	first := NewBooks(t, "").Send(Run(1, Day(1, 1), "a", nil), Run(2, Day(1, 2), "a", nil)).Price(usual).CloseMonth(time.January)
	second := NewBooks(t, "").Send(Run(2, Day(1, 2), "a", nil), Run(3, Day(1, 3), "a", nil))
	reader := settle.NewReader(&source.Set{Databases: []*source.Database{{DB: first.DB}, {DB: second.DB}}, Files: &source.Files{}}, nil)
	bill := Bill(t, reader, "")
	assert.Equal(t, []string{": 3 300/30 $0.0009 0? 0!"}, Lines(bill))
	assert.Contains(t, bill.Warnings[0], "closed months")

	second.Price(Prices(1, 1, "model-1"))
	assert.Nil(t, Bill(t, reader, "").Total.Cost, "their prices differ")
}

func TestADamagedBatchIsOneDoubt(t *testing.T) {
	books := NewBooks(t, "").Send(Run(1, Day(1, 1), "a", nil)).Send(Run(2, Day(1, 2), "a", nil))
	_, err := openSQL(t, books.Datasource).Exec("UPDATE agent_ledger_inbox SET batch = x'ffffff' WHERE id = 1")
	require.NoError(t, err)
	for range 2 {
		assert.Equal(t, []string{": 1 100/10 $0 1? 1!"}, lines(books, ""))
		assert.Equal(t, "record_damaged", Bill(t, books.Reader(nil), january).Doubts[0].Reason, "it may belong in any period")
		books.SettleAll()
	}
	assertViews(t, books)
}

func TestEqualRequestsInOneMinuteAreNotAllCompared(t *testing.T) {
	books, rig := NewBooks(t, ""), NewRig(t)
	send := func(number uint64, scope string) {
		b := agenttest.NewBuilder(number)
		b.Origin, b.Scope = Day(3, 5), scope
		b.Add(agenttest.Root, "chat", 0, 900, agenttest.Chat(100, 10))
		before := len(rig.Records)
		books.Append(rig.Send(b.Spans).Records[before:])
	}
	// Two instrumentations seem to have recorded one request.
	send(1, "client")
	send(2, "framework")
	assert.Equal(t, []string{": 1 100/10 $0 1? 1!"}, Lines(Bill(t, books.SettleAll().Reader(nil), "")))

	const all = 2 * reduce.NearCrowd
	for number := uint64(3); number <= all; number++ {
		if send(number, "client"); number%200 == 0 {
			books.SettleAll()
		}
	}
	want := []string{fmt.Sprintf(": %d %d/%d $0 %[1]d? %[1]d!", all, 100*all, 10*all)}
	assert.Equal(t, want, Lines(Bill(t, FromScratch(rig.Records, nil), "")))
	assert.Equal(t, want, Lines(Bill(t, books.SettleAll().Reader(nil), "")))
}

func TestACrowdOfOneInstrumentationRaisesNoDoubt(t *testing.T) {
	books := NewBooks(t, "")
	for number := range uint64(2 * reduce.NearCrowd) {
		if books.Send(Run(number+1, Day(3, 5), "a", nil)); number%200 == 0 {
			books.SettleAll()
		}
	}
	assert.Empty(t, Bill(t, books.Reader(nil), "").Doubts)
}

func TestALargeTraceIsSettledInFewerStepsThanAsManySmallOnes(t *testing.T) {
	steps := func(traces int) (count int) {
		books, rig := NewBooks(t, ""), NewRig(t)
		books.SetStepBytes(20_000)
		for i := range 40 {
			run := Run(uint64(i+1), Day(time.January, 5).Add(time.Duration(i)*time.Hour), "payments", nil)
			for _, span := range run {
				span.SetTraceID(pcommon.TraceID{byte(i%traces + 1)})
			}
			books.Append(slices.Repeat(rig.Send(run).Take(), 10))
		}
		require.NoError(t, books.Settle(t.Context(), func(settle.Progress) { count++ }))
		return count
	}
	assert.LessOrEqual(t, steps(1), 2)
	assert.GreaterOrEqual(t, steps(40), 8)
}
